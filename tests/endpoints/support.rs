//! Running `pawl`, and plain clients of its endpoints.

use serde_json::Value;

mod command;
mod halves;
mod http;
mod ports;
mod redis;
mod server;

pub use command::{Ran, pawl, pawl_reading};
pub use halves::Halves;
pub use http::Http;
pub use ports::Ports;
pub use redis::{Redis, encoded};
pub use server::Server;

pub const PAWL: &str = env!("CARGO_BIN_EXE_pawl");
pub const TOKEN: &str = "sesame";
/// A spec with every kind of ID.
pub const KINDS: &str = "{
    segments: [{tag: order, start: 500}, {tag: invoice, ordered: true}, {tag: receipt, period: day}],
    series: [{name: ticket, period: day}],
    snowflakes: [{name: default}, {name: js, epoch: '2020-01-01T00:00:00Z', timeUnit: 10ms,
        timeBits: 38, workerBits: 7, sequenceBits: 8}]}";

/// Turns what would hang into a failure.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(pawl_harness::PATIENCE, work).await.expect("no answer")
}

/// A list of values that came as strings.
#[track_caller]
pub fn numbers(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap().parse().unwrap()).collect()
}
