//! Counts and latencies, and the report made from them.

use std::{collections::BTreeMap, fmt, time::Duration};

use anyhow::Result;
use hdrhistogram::Histogram;
use serde::Serialize;

use super::work::Reply;

/// The most causes of failure told apart.
const MAX_CAUSES: usize = 16;
/// Latencies are counted up to an hour, in nanoseconds.
const MAX_LATENCY: u64 = 3600 * 1_000_000_000;

/// A run so far.
pub struct Tally {
    calls: u64,
    errors: u64,
    causes: BTreeMap<String, u64>,
    latency: Histogram<u64>,
}

/// A finished run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    seconds: f64,
    /// Calls that were answered.
    pub calls: u64,
    calls_per_second: f64,
    errors: u64,
    pub causes: BTreeMap<String, u64>,
    /// At a fixed rate, the calls that were due but not yet started when the run ended.
    unsent: u64,
    /// Of requests, failed ones too.
    latency_micros: Latency,
}

#[derive(Serialize)]
struct Latency {
    p50: f64,
    p99: f64,
    p999: f64,
    max: f64,
}

impl Tally {
    pub fn new() -> Result<Self> {
        let latency = Histogram::new_with_max(MAX_LATENCY, 3)?;
        Ok(Self { calls: 0, errors: 0, causes: BTreeMap::new(), latency })
    }

    pub fn add(&mut self, reply: &Reply, took: Duration) {
        self.latency.saturating_record(took.as_nanos().try_into().unwrap_or(u64::MAX));
        let errors = reply.values.iter().filter(|value| value.is_none()).count() as u64;
        self.calls += reply.values.len() as u64 - errors;
        self.errors += errors;
        if let Some(cause) = &reply.error {
            let fits = self.causes.len() < MAX_CAUSES || self.causes.contains_key(cause);
            let cause = if fits { cause } else { "other causes" };
            *self.causes.entry(cause.into()).or_default() += errors;
        }
    }

    pub fn report(&self, took: Duration, unsent: u64) -> Report {
        let at = |quantile| self.latency.value_at_quantile(quantile) as f64 / 1000.0;
        Report {
            seconds: took.as_secs_f64(),
            calls: self.calls,
            calls_per_second: (self.calls as f64 / took.as_secs_f64()).round(),
            errors: self.errors,
            causes: self.causes.clone(),
            unsent,
            latency_micros: Latency { p50: at(0.5), p99: at(0.99), p999: at(0.999), max: at(1.0) },
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} calls, {} errors", self.calls, self.errors)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seconds, calls, calls_per_second, errors, unsent, .. } = self;
        let Latency { p50, p99, p999, max } = self.latency_micros;
        writeln!(f, "calls    {calls} in {seconds:.1} s, {calls_per_second} a second")?;
        writeln!(
            f,
            "latency  p50 {p50:.0} µs, p99 {p99:.0} µs, p99.9 {p999:.0} µs, max {max:.0} µs"
        )?;
        if *unsent > 0 {
            writeln!(f, "unsent   {unsent} calls were due when the run ended")?;
        }
        write!(f, "errors   {errors}")?;
        self.causes.iter().try_for_each(|(cause, count)| write!(f, "\n  {count} × {cause}"))
    }
}
