//! `pawl import leaf` and `pawl export leaf`: moving segment tags from Meituan's Leaf, and back.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};

use crate::output::Output;

mod export;
mod import;
mod number;
mod read;

/// Room for a dump that holds other tables too.
const MAX_FILE_BYTES: u64 = 256 << 20;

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

/// A file's bytes, or standard input's if `path` is `-`.
fn load(path: &Path) -> Result<Vec<u8>> {
    let cannot = || format!("cannot read {}", path.display());
    let from: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(cannot)?)
    };
    let mut bytes = Vec::new();
    let length = from.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).with_context(cannot)?;
    ensure!(
        length as u64 <= MAX_FILE_BYTES,
        "{}: it is over {} MiB",
        cannot(),
        MAX_FILE_BYTES >> 20
    );
    Ok(bytes)
}
