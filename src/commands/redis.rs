//! `pawl import redis`: advancing each key to where its counter stands in Redis.

use std::{path::PathBuf, pin::pin};

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use indicatif::{ProgressBar, ProgressStyle};
use pawl_client::{Client, Error};
use pawl_protocol::Settings;

use super::call::Target;
use crate::{input, output::Output};

mod forecast;
mod report;
mod source;

use forecast::Heights;
use report::{LeftOut, Report};
use source::{Counter, Page, Source};

/// So many of the longest keys fit in one request.
const BATCH: usize = 4000;
/// Each batch waits for the store once or twice, so several are on their way.
const BATCHES_IN_FLIGHT: usize = 4;
/// Finding a refused key costs a dozen calls. Past this many, the cause is in the spec.
const MAX_REFUSED: usize = 100;

/// Copy counters from a live Redis or Redis Cluster, each to its own key.
///
/// No key is ever lowered, so it is safe to run again. Redis is only read.
#[derive(clap::Args)]
pub struct Args {
    /// redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS. Any node of a cluster.
    #[arg(env = "PAWL_REDIS_URL", hide_env_values = true)]
    url: String,
    /// Only the keys that match this pattern, as in Redis's SCAN.
    #[arg(long = "match", env = "PAWL_MATCH", value_name = "PATTERN", default_value = "*")]
    pattern: String,
    /// Copy nothing, and say how far a crash would make the keys jump.
    #[arg(long, env = "PAWL_DRY_RUN")]
    dry_run: bool,
    /// The SequenceCluster that a dry run reckons with. The defaults if unset.
    #[arg(long, env = "PAWL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

impl Args {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self, output: Output) -> Result<()> {
        let mut heights = self.dry_run.then(|| self.settings()).transpose()?.map(Heights::new);
        let source = Source::open(&self.url, self.target.access.timeout).await?;
        if source.is_replica {
            output
                .warn("this Redis is a replica, and may lag. Make the last run against its master");
        }
        let (client, mut report) = (self.target.client()?, Report::default());
        let style = ProgressStyle::with_template("{spinner} {elapsed}  {human_pos} counters")?;
        let progress = ProgressBar::no_length().with_style(style);

        let pages = source.pages(&self.pattern).map_ok(async |mut page| {
            if !self.dry_run {
                copy(&client, &mut page).await.map_err(|error| self.target.advise(error))?;
            }
            Ok(page)
        });
        let mut pages = pin!(pages.try_buffer_unordered(BATCHES_IN_FLIGHT));
        while let Some(page) = pages.try_next().await? {
            let page = match &mut heights {
                Some(heights) => heights.add(page),
                None => page,
            };
            progress.inc(page.counters.len() as u64);
            report.add(page);
            if !self.dry_run && report.refused.count >= MAX_REFUSED {
                break;
            }
        }
        progress.finish_and_clear();
        source.check_unmoved().await?;

        report.forecast = heights.map(Heights::forecast);
        output.print(&report)?;
        let refused = report.refused.count;
        ensure!(refused == 0, "the copy is not whole: mend what was refused, and run it again");
        let matched = report.counters + report.not_counters.count;
        ensure!(matched > 0, "no key matches {:?} in that database", self.pattern);
        Ok(())
    }

    fn settings(&self) -> Result<Settings> {
        let Some(path) = &self.config else { return Ok(Settings::default()) };
        input::manifest(path)?.settings().with_context(|| format!("cannot use {}", path.display()))
    }
}

/// Advances a page's keys, and moves those that Pawl refuses to its list of them.
async fn copy(client: &Client, page: &mut Page) -> Result<(), Error> {
    let counters = std::mem::take(&mut page.counters);
    let mut batches: Vec<&[Counter]> = counters.chunks(BATCH).collect();
    while let Some(batch) = batches.pop().filter(|_| page.refused.len() < MAX_REFUSED) {
        match (client.advance_many(batch).await, batch) {
            (Ok(_), _) => page.counters.extend_from_slice(batch),
            (Err(Error::OutOfRange(why)), [(key, _)]) => page.refused.push(LeftOut::new(key, why)),
            (Err(Error::OutOfRange(_)), _) => batches.extend(batch.chunks(batch.len().div_ceil(2))),
            (Err(error), _) => return Err(error),
        }
    }
    Ok(())
}
