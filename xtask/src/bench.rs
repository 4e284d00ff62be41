//! `cargo xtask bench`.

use anyhow::{Context, Result, ensure};

use crate::shell::cargo;

/// Measure Pawl beside Valkey, PostgreSQL and empty servers. Give `-- --help` for the options.
///
/// It needs Linux, two quiet cores, and the programs of Valkey 9 and PostgreSQL on PATH.
#[derive(clap::Args)]
pub struct Args {
    /// The parts to run, and their options.
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut bench = cargo("bench");
        bench.args(["--locked", "--package", "pawl-ids", "--bench", "peers", "--"]);
        let status = bench.args(self.arguments).status().context("cannot start cargo")?;
        ensure!(status.success(), "the benchmark failed");
        Ok(())
    }
}
