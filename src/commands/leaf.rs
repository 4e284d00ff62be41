//! `pawl import leaf` and `pawl export leaf`: moving segment tags from Meituan's Leaf, and back.

use anyhow::Result;

use crate::output::Output;

mod export;
mod import;
mod number;
mod read;

/// Turn another ID service's state into a SequenceCluster.
#[derive(clap::Subcommand)]
pub enum Import {
    Leaf(import::Args),
}

/// Turn a SequenceCluster into another ID service's state.
#[derive(clap::Subcommand)]
pub enum Export {
    Leaf(export::Args),
}

impl Import {
    pub fn run(self, output: Output) -> Result<()> {
        let Self::Leaf(args) = self;
        args.run(output)
    }
}

impl Export {
    pub fn run(self, output: Output) -> Result<()> {
        let Self::Leaf(args) = self;
        args.run(output)
    }
}
