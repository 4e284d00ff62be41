//! Requests that were answered with an error: all are counted, and a few are logged.

use std::time::Duration;

use parking_lot::Mutex;
use pawl_api::clock;
use pawl_protocol::Moment;
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};

use super::Label;

/// The least time between two lines in the log.
const LOG_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Refusals {
    counts: Family<Label, Counter>,
    /// When the last line was logged, and how many refusals have come since.
    unlogged: Mutex<(Option<Moment>, u64)>,
}

impl Refusals {
    /// Notes `count` refusals, of which one said `why`.
    #[cold]
    pub fn note(&self, endpoint: &'static str, count: u64, why: &str) {
        self.counts.get_or_create(&[("endpoint", endpoint)]).inc_by(count);
        let (now, mut unlogged) = (clock::moment(), self.unlogged.lock());
        unlogged.1 += count;
        if unlogged.0.is_none_or(|logged| now.since(logged) >= LOG_EVERY) {
            let (_, since_last_line) = std::mem::replace(&mut *unlogged, (Some(now), 0));
            drop(unlogged);
            tracing::info!(endpoint, why, since_last_line, "a request was refused");
        }
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("refusals", "Requests that got any error", self.counts.clone());
    }
}
