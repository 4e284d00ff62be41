//! `pawl restore`.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use pawl_operator::cluster::{self, SequenceCluster};

use crate::{output::Output, yaml};

/// Twice the most that the API server stores of one object.
const MAX_BYTES: u64 = 4 << 20;

/// Print a SequenceCluster that starts above a saved one's ceilings.
///
/// This is for when the volumes and the ledger are both gone. The old cluster must have stopped.
#[derive(clap::Args)]
pub struct Args {
    /// The output of `kubectl get sequencecluster NAME --output yaml`. `-` is standard input.
    saved: PathBuf,
    /// Start this many headrooms above the ceilings, for values served since the copy was made.
    #[arg(long, env = "PAWL_HEADROOMS", value_name = "N", default_value_t = 1)]
    headrooms: u32,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let successor =
            self.successor().with_context(|| format!("cannot restore {}", self.saved.display()))?;
        for segment in successor.spec.segments.iter().filter(|segment| segment.period.is_some()) {
            eprintln!(
                "note: every period of the tag {:?} now starts at {}; docs/recovery.md says how \
                 to lower that later",
                segment.tag, segment.start
            );
        }
        match output {
            Output::Text => output.print(&yaml::block(&serde_yaml::to_value(&successor)?)),
            Output::Json => output.print(&serde_json::to_value(&successor)?),
        }
    }

    fn successor(&self) -> Result<SequenceCluster> {
        let source: Box<dyn Read> = if self.saved == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(&self.saved)?)
        };
        let text = io::read_to_string(source.take(MAX_BYTES + 1))?;
        ensure!(text.len() as u64 <= MAX_BYTES, "it is larger than {MAX_BYTES} bytes");
        Ok(cluster::parse(&text)?.successor(self.headrooms)?)
    }
}
