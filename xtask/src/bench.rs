//! `cargo xtask bench`.

use anyhow::Result;

use crate::shell::{cargo, run};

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
        bench.args([
            "--locked",
            "--profile=dist",
            "--package",
            "pawl-ids",
            "--bench",
            "peers",
            "--",
        ]);
        run(bench.args(self.arguments))
    }
}
