//! The arbiter: which table comes next, and what the store needs.
//!
//! Its driver works in rounds, and the order within one matters:
//!
//! ```text
//! read the ledger ─▶ inspect the replicas ─▶ decide ─▶ swap the ledger ─▶ do the task
//! ```
//!
//! The ledger may be read from a cache, since a stale one fails the swap. If the swap fails, the
//! task must not be done. Any number of arbiters may run at once.

use std::{sync::Arc, time::Duration};

use crate::{
    replica::Status,
    sabotage::{Break, broken},
    settings::BadSetting,
    table::{Bounds, Contents},
    *,
};

mod ceilings;
mod homes;
mod owners;
mod roster;
mod spread;
mod survey;
mod workers;

pub use homes::Homes;
pub use roster::{Health, Pod, Roster, Seen, View};
use survey::Survey;

/// How far the version jumps over a history that the ledger does not know.
const SKIP: u64 = 1 << 20;
/// The pause between attempts to format or recover replicas. Each costs a version.
const MEND_EVERY: Duration = Duration::from_secs(3);

/// What people have asked for.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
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
    /// Why the wished settings are not taken up, if they are not.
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
    /// The newest table that this arbiter has seen reach a write quorum.
    published: Version,
    /// When the lease that dates from this version was first seen on a write quorum.
    lease_published: Option<(Version, Moment)>,
    wrote_at: Option<Moment>,
    mended_at: Option<Moment>,
}

impl Arbiter {
    /// An arbiter that knows nothing yet.
    pub fn new(set: SetId) -> Self {
        Self {
            set,
            roster: Roster::default(),
            published: Version(0),
            lease_published: None,
            wrote_at: None,
            mended_at: None,
        }
    }

    /// Notes that a write quorum has acknowledged this table.
    pub fn published(&mut self, now: Moment, table: &Table) {
        self.published = table.version;
        if self.lease_published.is_none_or(|(since, _)| since != table.lease_since) {
            self.lease_published = Some((table.lease_since, now));
        }
    }

    /// How the store stands, for an arbiter that only watches.
    pub fn assess(wishes: &Wishes, ledger: Option<&Arc<Table>>, statuses: &[Status]) -> StoreState {
        Survey::new(wishes, ledger, statuses).state()
    }

    /// Decides a round. The replicas must have been asked after the ledger was read.
    pub fn decide(
        &mut self,
        now: Now,
        wishes: &Wishes,
        ledger: Option<&Arc<Table>>,
        statuses: &[Status],
    ) -> Decision {
        let survey = Survey::new(wishes, ledger, statuses);
        let known = ledger.or(survey.newest());
        let refused = known.and_then(|known| wishes.settings.check_follows(&known.settings).err());
        let refused = refused.or_else(|| ceilings::check_room(known?, &wishes.settings).err());
        let settings =
            known.filter(|_| refused.is_some()).map_or(&wishes.settings, |it| &it.settings);
        let decision = if settings.shape != wishes.settings.shape {
            Decision::only(survey.state())
        } else if let Some(adopted) = survey.adopt(self.roster.newest_version()) {
            Decision { write: Some(adopted.seal()), ..Decision::only(survey.state()) }
        } else if let Some(ledger) = ledger {
            self.carry_on(now, settings, &wishes.approved, ledger, &survey)
        } else {
            self.begin(now, wishes, &survey)
        };
        if decision.write.is_some() {
            self.wrote_at = Some(now.moment);
        }
        Decision { refused, ..decision }
    }

    /// Writes the first table, once every replica has said that it is empty.
    fn begin(&mut self, now: Now, wishes: &Wishes, survey: &Survey) -> Decision {
        if !survey.is_complete() {
            return Decision::only(survey.state());
        }
        let mut first = Contents::new(wishes.settings.clone());
        first.formatting = wishes.remembered.is_none();
        // Remembered ceilings may be out of date, so they count as limits that were reached.
        ceilings::keep_ahead(&mut first, now.wall, &wishes.remembered.clone().unwrap_or_default());
        let task = first.formatting.then(|| Task::Format(survey.unformatted()));
        self.mended_at = task.as_ref().map(|_| now.moment);
        Decision { write: Some(first.seal()), task, ..Decision::only(survey.state()) }
    }

    fn carry_on(
        &mut self,
        now: Now,
        settings: &Settings,
        approved: &[u64],
        ledger: &Arc<Table>,
        survey: &Survey,
    ) -> Decision {
        let store = survey.state();
        let mut next = Contents::clone(ledger);
        next.version = Version(survey.highest_version().max(self.roster.highest_fence().0) + 1);
        let (changed, task) = match store {
            StoreState::Lost { token } if approved.contains(&token) && survey.is_complete() => {
                recover_from_loss(&mut next, now.wall);
                self.mended_at = None;
                (true, None)
            }
            // Where a read needs more replicas than a recovery does, only a recovery ends the wait.
            StoreState::Waiting { .. } if survey.is_complete() => {
                let task = self.recovery(now.moment, survey, next.version);
                (task.is_some(), task)
            }
            StoreState::Lost { .. } | StoreState::Waiting { .. } => (false, None),
            StoreState::Formatting if survey.unformatted().is_empty() => {
                next.formatting = false;
                self.plan(now, settings, ledger, survey, &mut next);
                (true, Some(Task::Publish))
            }
            // A write comes before each attempt, to prove that formatting has not ended meanwhile.
            StoreState::Formatting => {
                let task = self.may_mend(now.moment).then(|| Task::Format(survey.unformatted()));
                (task.is_some(), task)
            }
            StoreState::Ready { .. } => {
                let changed = self.plan(now, settings, ledger, survey, &mut next);
                match self.recovery(now.moment, survey, next.version) {
                    Some(task) => (true, Some(task)),
                    None => {
                        let due = changed || self.published != ledger.version || survey.lags();
                        (changed, due.then_some(Task::Publish))
                    }
                }
            }
        };
        Decision { write: changed.then(|| next.seal()), task, ..Decision::only(store) }
    }

    /// The recovery of an empty replica, if one is due. `fresh` must be written to the ledger first.
    fn recovery(&mut self, now: Moment, survey: &Survey, fresh: Version) -> Option<Task> {
        let (replica, boot) = survey.recoverable().filter(|_| self.may_mend(now))?;
        let generation = if broken(Break::GenerationReused) { Generation(0) } else { fresh.into() };
        Some(Task::Recover(replica, boot, generation))
    }

    fn may_mend(&mut self, now: Moment) -> bool {
        let due = self.mended_at.is_none_or(|mended| now.since(mended) >= MEND_EVERY);
        if due {
            self.mended_at = Some(now);
        }
        due
    }

    /// Brings `next` up to date with the settings and the members. Says whether that changed it.
    fn plan(
        &self,
        now: Now,
        settings: &Settings,
        ledger: &Table,
        survey: &Survey,
        next: &mut Contents,
    ) -> bool {
        let differs =
            |next: &Contents| Contents { version: ledger.version, ..next.clone() } != **ledger;
        self.take_up(now.moment, settings, next);
        let view = self.roster.view(now, ledger, &survey.renewing());
        let reached = Bounds { time: Limit(0), ..self.roster.demand(ledger) };
        ceilings::keep_ahead(next, view.time(settings.max_clock_skew), &reached);
        // What can wait is gathered, unless a table is to be written anyway.
        let is_due = |pause: Duration, next: &Contents| {
            self.wrote_at.is_none_or(|at| now.moment.since(at) >= pause) || differs(next)
        };
        let pause = self.roster.pause();
        owners::assign(next, &view, is_due(pause, next));
        if self.set == SetId(0) {
            workers::assign(next, &view, is_due(pause.max(roster::DEBOUNCE), next));
        }
        let changed = differs(next);
        owners::list_peers(next, ledger, &view);
        if self.published == ledger.version {
            next.settled = ledger.version;
        }
        changed || owners::lists_first_holder(next, ledger)
    }

    fn take_up(&self, now: Moment, settings: &Settings, next: &mut Contents) {
        if settings.lease != next.settings.lease {
            next.lease_since = next.version;
        }
        // A lease granted under an older table may run for the old `wait` after this one is stored.
        let outlasted = self.lease_published.is_some_and(|(since, published)| {
            since == next.lease_since && now.since(published) >= next.wait
        });
        next.wait = if outlasted { settings.wait() } else { next.wait.max(settings.wait()) };
        if Limit(settings.floor) > next.floors.sequences {
            next.floors.sequences = Limit(settings.floor);
            renew_epochs(next);
        }
        next.settings = settings.clone();
    }
}

/// Ends every section and worker id, and gives it back to its owner under a new fence.
fn renew_epochs(next: &mut Contents) {
    let epoch = next.version.into();
    next.sections.iter_mut().flatten().for_each(|fence| fence.epoch = epoch);
    let holders = next.pools.values_mut().flat_map(|pool| pool.holders.values_mut());
    holders.for_each(|(_, held_since)| *held_since = epoch);
}

/// Starts over above everything that the lost store can have allowed.
fn recover_from_loss(next: &mut Contents, wall: WallTime) {
    next.version = Version(next.version.0 + SKIP);
    next.barrier = next.version.into();
    next.settled = Version(0);
    next.lease_since = next.version;
    next.formatting = true;
    next.floors.lift(&next.ceilings);
    next.sections.fill(None);
    next.pools.clear();
    ceilings::keep_ahead(next, wall, &Bounds::default());
}

#[cfg(test)]
mod tests;
