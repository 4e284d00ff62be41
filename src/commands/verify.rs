//! `pawl verify`.

use std::{fmt, path::PathBuf, time::Duration};

use anyhow::{Result, bail, ensure};
use pawl_protocol::history::{Guarantee, Options, Summary};
use serde::Serialize;

use crate::output::Output;

mod load;

use load::Loaded;

/// Check histories from `pawl bench --record` against Unique, Ordered and Current.
///
/// Give all the histories of one cluster together. The exit status is 1 if a guarantee is broken.
#[derive(clap::Args)]
pub struct Args {
    /// The histories. `-` is standard input.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// For histories from several machines or boots: how far apart their wall clocks may be.
    #[arg(long, env = "PAWL_MAX_SKEW", value_parser = humantime::parse_duration)]
    max_skew: Option<Duration>,
    /// Check only that no value repeats, which needs no clock.
    #[arg(long, env = "PAWL_UNIQUE_ONLY")]
    unique_only: bool,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let loaded = Loaded::read(&self.files, self.max_skew.is_some())?;
        let max_skew = self.max_skew.unwrap_or_default().as_nanos().try_into().unwrap_or(u64::MAX);
        let summary = loaded.history.check(Options { unique_only: self.unique_only, max_skew });
        ensure!(
            summary.calls > 0,
            "the histories hold no answered call and {} failed ones, so there is nothing to check",
            summary.failed
        );
        let verdict = Verdict::new(&summary, &loaded, self.unique_only);
        output.print(&verdict)?;

        let Some(breach) = verdict.breaches.first() else { return Ok(()) };
        if loaded.spans_boots() && !summary.broken.contains_key(&Guarantee::Unique) {
            bail!("{breach}. These histories seem to come from several machines: give --max-skew");
        }
        bail!("{breach}")
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    ok: bool,
    checked: &'static [&'static str],
    calls: u64,
    failed: u64,
    subjects: usize,
    torn_lines: u64,
    breach_count: u64,
    breaches: Vec<Breach>,
    gap_count: u64,
    gaps: Vec<Gaps>,
}

#[derive(Serialize)]
struct Breach {
    guarantee: String,
    message: String,
    lines: [String; 2],
}

#[derive(Serialize)]
struct Gaps {
    subject: String,
    count: u64,
    values: String,
}

impl Verdict {
    fn new(summary: &Summary, loaded: &Loaded, unique_only: bool) -> Self {
        let breaches = summary.breaches.iter().map(|breach| Breach {
            guarantee: format!("{:?}", breach.guarantee),
            message: breach.to_string(),
            lines: [breach.first, breach.second].map(|call| loaded.place(call.id)),
        });
        let gaps = summary.gaps.iter().map(|(subject, gaps)| Gaps {
            subject: subject.to_string(),
            count: gaps.count,
            values: gaps.values.to_string(),
        });
        Self {
            ok: summary.broken.is_empty(),
            checked: if unique_only { &["Unique"] } else { &["Unique", "Ordered", "Current"] },
            calls: summary.calls,
            failed: summary.failed,
            subjects: summary.subjects,
            torn_lines: loaded.torn_lines,
            breach_count: summary.broken.values().sum(),
            breaches: breaches.collect(),
            gap_count: summary.gaps.values().map(|gaps| gaps.count).sum(),
            gaps: gaps.collect(),
        }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} and {})", self.message, self.lines[0], self.lines[1])
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for breach in &self.breaches {
            writeln!(f, "{breach}")?;
        }
        writeln!(f, "calls       {} answered, {} failed", self.calls, self.failed)?;
        writeln!(f, "subjects    {}", self.subjects)?;
        writeln!(f, "gaps        {}, in {} subjects", self.gap_count, self.gaps.len())?;
        if self.torn_lines > 0 {
            writeln!(f, "torn lines  {}, skipped", self.torn_lines)?;
        }
        write!(f, "breaches    {} of {}", self.breach_count, self.checked.join(", "))
    }
}
