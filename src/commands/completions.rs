//! `pawl completions`.

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

/// Print a completion script for a shell.
///
/// For bash, add this to ~/.bashrc: source <(pawl completions bash)
#[derive(clap::Args)]
pub struct Args {
    /// The shell.
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // The generator panics when a write fails, so it gets a writer that cannot.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "pawl", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
