//! The pace of the arbiter's rounds, and which table a round may push to the members.

use std::time::Duration;

use crate::{arbiter::Decision, evidence::LedgerEntry};

/// The pause after every round, however much news there is.
pub const LEAST_PAUSE: Duration = Duration::from_millis(10);
/// The whole pause between rounds, unless there is news. It is part of every failover.
const LEADING: Duration = Duration::from_millis(100);
const WATCHING: Duration = Duration::from_secs(1);

/// How long to wait for news once [`LEAST_PAUSE`] is over. A round that wrote a table is followed
/// at once, since the next step often waits only for that write.
pub fn wait_for_news(leading: bool, wrote: bool) -> Option<Duration> {
    (!wrote).then_some(if leading { LEADING } else { WATCHING } - LEAST_PAUSE)
}

/// Whether the ledger's table may go to the members, after a round that began by reading `read`.
///
/// Ask only once the round's swap has succeeded: a table that lost the swap shares its version with
/// another. Push it after the round's task has ended, whether or not that worked.
pub fn may_push(read: Option<&LedgerEntry>, decision: &Decision) -> bool {
    // A restored ledger that waits to be rebuilt has nothing to say to members.
    decision.write.is_some() || read.is_some_and(|ledger| !ledger.is_copy)
}
