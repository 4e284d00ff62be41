//! The kinds of ID besides sequences.

use std::{sync::Arc, time::Duration};

use pawl_protocol::{SetId, Table};
use tokio::time::timeout_at;
use uuid::Uuid;

use crate::{Allocator, Error, call::check_count, metrics::Kind};

mod period;
mod segment;
mod snowflake;
mod stock;

pub use segment::Segment;
pub use stock::Stocks;

/// The most values that one call lists.
const MAX_LISTED: u32 = 10_000;

/// How many values to pass over, so that the next is from 1 to `increment` above the last.
#[inline]
pub fn random_skip(increment: u32) -> u32 {
    // The thread's generator is a cryptographic one.
    if increment > 1 { rand::random_range(0..increment) } else { 0 }
}

impl Allocator {
    /// UUIDs of version 4 or 7. Those of version 7 rise within this process.
    pub fn uuids(&self, version: u64, count: u64) -> Result<Vec<Uuid>, Error> {
        let make = match version {
            4 => Uuid::new_v4,
            7 => Uuid::now_v7,
            _ => return Err(Error::invalid(format!("a UUID's version is 4 or 7, not {version}"))),
        };
        let count = check_count(count, MAX_LISTED)?;
        self.metrics().note_calls(Kind::Uuid, 1);
        Ok((0..count).map(|_| make()).collect())
    }

    /// A set's table, which a member that has only just started must wait for.
    async fn table(&self, set: SetId, deadline: Option<Duration>) -> Result<Arc<Table>, Error> {
        let seat = &self.router.seats[usize::from(set.0)];
        if let Some(table) = seat.table() {
            return Ok(table);
        }
        let waited = timeout_at(self.router.until(deadline), self.wait_for(|| seat.table())).await;
        waited.map_err(|_| seat.lack_of_table()).map_err(|(cause, why)| Error::caused(cause, why))
    }

    /// Waits until `look` finds something, which a new table may bring.
    async fn wait_for<T>(&self, look: impl Fn() -> Option<T>) -> T {
        loop {
            let changed = self.router.shared.changed.notified();
            if let Some(found) = look() {
                return found;
            }
            changed.await;
        }
    }
}
