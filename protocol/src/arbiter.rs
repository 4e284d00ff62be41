//! The arbiter: which table comes next, and what the store needs.
//!
//! Its driver works in rounds, and the order within one matters:
//!
//! ```text
//! read the ledger ─▶ route ─▶ inspect the replicas ─▶ rule ─▶ swap the ledger ─▶ admit ─▶ do the task
//! ```
//!
//! The ledger may be read from a cache, since a stale one fails the swap. If the swap fails, the
//! rest must not be done. Any number of arbiters may run at once.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use crate::{
    evidence::{Inspection, LedgerEntry, Marks},
    replica::Status,
    sabotage::{Break, Flaw, broken, flawed},
    settings::BadSetting,
    table::{Bounds, Contents, Draft},
    *,
};

mod assignment;
mod audit;
mod ceilings;
mod clock;
mod clock_floor;
mod ejection;
mod gate;
mod input;
mod intake;
mod moving;
mod names;
mod owners;
mod records;
mod replica_statuses;
mod roster;
mod round;
mod spread;
pub mod succession;
mod view;
mod workers;

pub use crate::compat::in_arbiter::*;
pub use assignment::SetAssignment;
use audit::{Audit, Auditor};
pub use clock::MAX_LONE_JUMP;
use clock::Time;
use ejection::Conduct;
pub use ejection::Ejection;
pub use input::{Doubt, Notice, Policy, RoundInput, RoundOutcome, SetHistory};
pub use moving::MoveStep;
use records::{SeenTables, SurvivingRecords};
use replica_statuses::ReplicaStatuses;
pub use roster::{Pod, Roster, Suspicion};
use round::{Pacing, Round};
use succession::Inheritance;
pub use view::{Health, Seen, View};

/// How far the version jumps over a history that the ledger does not know.
const SKIP: u64 = 1 << 20;

/// What people have asked for.
#[derive(Clone, Debug, Default)]
pub struct Desired {
    /// The settings, already checked.
    pub settings: Settings,
    /// Ceilings that were shown before. Without a ledger, they prove that there was a store.
    pub remembered: Option<Bounds>,
    /// The tokens of the losses that a person has agreed to recover from.
    pub approved: Vec<u64>,
}

/// How a set's store stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreState {
    /// Too few replicas answer to say more.
    Waiting {
        /// How many answer.
        answering: usize,
        /// How many must.
        needed: usize,
    },
    /// The replicas are being formatted.
    Formatting,
    /// A quorum holds the data.
    Ready {
        /// The replicas that are silent or empty.
        missing: Vec<ReplicaId>,
    },
    /// The data is gone or rolled back. Nothing is served until this token is approved.
    Lost {
        /// Names this loss and no other.
        token: u64,
    },
}

/// What to do once the ledger holds the round's table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Task {
    /// Publish it to the store, tell [`Arbiter::published`], and push it to the members.
    Publish,
    /// Install it on these runs of replicas, as [`replica::State::formatted`].
    Format(Vec<(ReplicaId, BootId)>),
    /// Have the other replicas donate under this generation, and install the result on this run.
    Recover(ReplicaId, BootId, Generation),
}

/// The outcome of a round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// How the store stands.
    pub store: StoreState,
    /// Why the desired settings are not taken up, if they are not.
    pub refused: Option<BadSetting>,
    /// The table to swap into the ledger.
    pub write: Option<Arc<Table>>,
    /// What follows.
    pub task: Option<Task>,
}

impl Decision {
    fn only(store: StoreState) -> Self {
        Self { store, refused: None, write: None, task: None }
    }
}

/// The state machine for one set. Nothing in it needs to survive a restart.
#[derive(Debug)]
pub struct Arbiter {
    set: SetId,
    /// What is known of the pods. The driver keeps it up to date.
    pub roster: Roster,
    auditor: Auditor,
    pacing: Pacing,
    history: SetHistory,
}

impl Arbiter {
    /// An arbiter that knows nothing yet.
    pub fn new(set: SetId) -> Self {
        let (roster, auditor, pacing, history) = Default::default();
        Self { set, roster, auditor, pacing, history }
    }

    /// What its last round showed of the set's past, for the rounds of the other sets.
    pub fn history(&self) -> SetHistory {
        self.history.clone()
    }

    /// Notes that a write quorum has acknowledged this table.
    pub fn published(&mut self, now: Moment, table: &Table) {
        self.pacing.published = table.version;
        if self.pacing.lease_published.is_none_or(|(since, _)| since != table.lease_since) {
            self.pacing.lease_published = Some((table.lease_since, now));
        }
    }

    /// Takes in a quorum's answer to the [`RoundOutcome::seal`] of this table.
    pub fn sealed(&mut self, table: &Arc<Table>, answer: &StoreResponse) {
        // The seal of a move reads no limits.
        if let StoreResponse::Acquired(records) = answer
            && !records.is_empty()
        {
            self.pacing.sealed = Some((table.clone(), succession::final_ceilings(table, records)));
        }
    }

    /// How the store stands, by the replicas' own word.
    pub fn assess(
        desired: &Desired,
        ledger: Option<&Arc<Table>>,
        statuses: &[Status],
    ) -> StoreState {
        ReplicaStatuses::new(desired, ledger, statuses).state()
    }

    /// How the store stands, for an arbiter that only watches. It keeps up with the marks, so
    /// that it knows them when it comes to lead.
    pub fn watch(&mut self, input: &RoundInput) -> StoreState {
        let Some(desired) = &self.locate(input) else { return unasked(input) };
        let input = &RoundInput { desired, ..*input };
        let audit = self.audit(input);
        let replica_statuses = ReplicaStatuses::new(input.desired, input.table(), &audit.statuses);
        SurvivingRecords::new(input, &self.roster).state(&replica_statuses)
    }

    /// [`Self::rule`], for a ledger without marks and replicas that do not count their writes.
    pub fn decide(
        &mut self,
        now: Now,
        desired: &Desired,
        ledger: Option<&Arc<Table>>,
        statuses: &[Status],
    ) -> Decision {
        let ledger = ledger.cloned().map(LedgerEntry::unmarked);
        let inspections = Vec::from_iter(statuses.iter().cloned().map(Inspection::from));
        let policy = Policy::default();
        self.rule(&RoundInput::new(now, desired, &policy, ledger.as_ref(), &inspections)).decision
    }

    /// Decides a round.
    pub fn rule(&mut self, input: &RoundInput) -> RoundOutcome {
        let Some(desired) = &self.locate(input) else { return RoundOutcome::only(unasked(input)) };
        let input = &RoundInput { desired, ..*input };
        let (audit, now) = (self.audit(input), input.now.moment);
        let replica_statuses = ReplicaStatuses::new(input.desired, input.table(), &audit.statuses);
        // While the store is away, nothing moves, and every owner looks bad.
        if let Some(table) =
            input.table().filter(|it| replica_statuses.has_quorum() && !it.is_sealed())
        {
            ejection::review(&mut self.roster, input.now, table, &replica_statuses.renewing());
        }
        let records = SurvivingRecords::new(input, &self.roster);
        self.history = match records.newest() {
            Some(table) if round::is_first_formatting(table) => SetHistory::Beginning,
            Some(table) => SetHistory::Used(table.clone()),
            None if replica_statuses.is_complete() => SetHistory::None,
            None => SetHistory::Unknown,
        };
        let time = Time::agreed(input, &self.roster, records.newest());
        let distrusted = audit.distrusted.iter().map(|(id, doubt)| Notice::Distrusted(*id, *doubt));
        let round = Round {
            set: self.set,
            input,
            roster: &self.roster,
            records: &records,
            replica_statuses: &replica_statuses,
            time,
            fresh: Version(records.highest_version(&audit.marks) + 1),
            pacing: &mut self.pacing,
            outcome: RoundOutcome {
                notices: distrusted.chain(time.notice()).chain(self.roster.ejected()).collect(),
                ..RoundOutcome::only(records.state(&replica_statuses))
            },
        };
        let mut outcome = round.decide();

        if outcome.decision.write.is_some() {
            self.pacing.wrote_at = Some(now);
        }
        // Only a ledger that is current is written for its marks: a copy would then pass for one.
        let due =
            records.current_ledger().filter(|it| self.auditor.wants_save(now, &audit, &it.marks));
        let table = outcome.decision.write.clone().or(due.map(|it| it.table.clone()));
        // A switch has its entry already, with the marks of another store.
        if let Some(table) = table.filter(|_| outcome.entry.is_none()) {
            self.auditor.note_save(now);
            (outcome.entry, outcome.admit) =
                (Some(LedgerEntry::new(table, audit.marks)), audit.admit);
        }
        outcome
    }

    fn audit(&mut self, input: &RoundInput) -> Audit {
        if let Some(table) = input.table() {
            self.roster.seen_tables.add(table);
        }
        let recorded =
            SurvivingRecords::new(input, &self.roster).current_ledger().map(|it| &it.marks);
        self.auditor.audit(input, recorded, &self.roster)
    }
}

/// The state of a store that the round has not asked.
fn unasked(input: &RoundInput) -> StoreState {
    ReplicaStatuses::new(input.desired, None, &[]).incomplete()
}

/// Ends every section and worker id, and gives it back to its owner under a new fence.
fn renew_epochs(next: &mut Contents) {
    let epoch = next.version.into();
    next.sections.iter_mut().flatten().for_each(|fence| fence.epoch = epoch);
    let holders = next.pools.values_mut().flat_map(|pool| pool.holders.values_mut());
    holders.for_each(|(_, held_since)| *held_since = epoch);
}

#[cfg(test)]
mod tests;
