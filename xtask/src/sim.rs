//! `cargo xtask sim`: builds the simulator with optimisation, and runs it.

use std::{ffi::OsString, process::Command};

use anyhow::Result;

use crate::shell;

/// Run the deterministic simulator.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The simulator's own flags, which `--help` lists.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut build = shell::cargo("build");
        build.args(["--locked", "--profile=sim", "--package=pawl-sim", "--example=sim"]);
        shell::run(Command::new(shell::built(&mut build, "sim", &[])?).args(self.flags))
    }
}
