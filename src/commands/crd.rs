//! `pawl crd`.

use std::io::stdout;

use anyhow::Result;

use crate::output::Output;

/// Print the CustomResourceDefinition of SequenceCluster.
#[derive(clap::Args)]
pub struct Args;

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let definition = pawl_operator::cluster::definition();
        match output {
            Output::Text => Ok(serde_yaml::to_writer(stdout(), &definition)?),
            Output::Json => output.print(&definition),
        }
    }
}
