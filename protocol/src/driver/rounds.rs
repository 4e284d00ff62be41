//! The pace of the arbiter's rounds, and which table a round may push to the members.

use std::time::Duration;

use crate::{
    Moment,
    arbiter::{Decision, Roster, RoundOutcome, StoreState},
    evidence::LedgerEntry,
    sabotage::{Flaw, flawed},
};

/// The pause after every round, however much news there is.
pub const LEAST_PAUSE: Duration = Duration::from_millis(10);
/// The whole pause between rounds, unless there is news. It is part of every failover.
const LEADING: Duration = Duration::from_millis(100);
const WATCHING: Duration = Duration::from_secs(1);
/// How long nothing must have happened before rounds are left out: longer than any change that is
/// planned waits for its time.
const SETTLING: Duration = Duration::from_secs(4);

/// Leaves out the rounds of a set that is at rest, all but one a second. Each calls every replica.
///
/// A round that is left out decides nothing, so no guarantee rests on this.
#[derive(Debug, Default)]
pub struct Rest {
    stirred_at: Option<Moment>,
    round_at: Moment,
}

impl Rest {
    /// Takes in news, or a round that has failed.
    pub fn stir(&mut self, now: Moment) {
        self.stirred_at = Some(now);
    }

    /// Takes in what a round has decided.
    pub fn note(&mut self, now: Moment, outcome: &RoundOutcome) {
        let Decision { store, write, task, .. } = &outcome.decision;
        let is_whole = matches!(store, StoreState::Ready { missing } if missing.is_empty());
        let is_idle = write.is_none() && task.is_none() && outcome.admit.is_empty();
        if !(is_whole && is_idle && outcome.notices.is_empty()) {
            self.stir(now);
        }
    }

    /// Whether to run a round, now that the pause after the last one is over.
    pub fn is_due(&mut self, now: Moment, roster: &Roster) -> bool {
        // An owner that freezes sends no news: only its answer is late.
        if !roster.is_at_rest(now) && !flawed(Flaw::RestsThroughSilence) {
            self.stir(now);
        }
        let is_settling = now < *self.stirred_at.get_or_insert(now) + SETTLING;
        let is_due = is_settling || now >= self.round_at + (WATCHING - LEADING / 2);
        if is_due {
            self.round_at = now;
        }
        is_due
    }
}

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
