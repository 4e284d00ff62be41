//! One round's decision: begin a set, rebuild its ledger, or carry on from it.

use super::{gate::Gate, *};
use crate::settings::LaterFields;

/// The pause between attempts to format or recover replicas. Each costs a version.
const MEND_EVERY: Duration = Duration::from_secs(3);

/// What the arbiter keeps from round to round, so as to pace itself.
#[derive(Debug, Default)]
pub(super) struct Pacing {
    /// The newest table that this arbiter has seen reach a write quorum.
    pub published: Version,
    /// When the lease that dates from this version was first seen on a write quorum.
    pub lease_published: Option<(Version, Moment)>,
    pub wrote_at: Option<Moment>,
    pub mended_at: Option<Moment>,
    pub copied_at: Option<Moment>,
    /// The retired table whose store has been sealed, and the ceilings that its limits came to.
    pub sealed: Option<(Arc<Table>, Bounds)>,
}

/// A round that is being decided.
pub(super) struct Round<'a> {
    pub set: SetId,
    pub input: &'a RoundInput<'a>,
    pub roster: &'a Roster,
    pub records: &'a SurvivingRecords<'a>,
    pub replica_statuses: &'a ReplicaStatuses<'a>,
    pub time: Time,
    /// A version that nothing has used yet.
    pub fresh: Version,
    pub pacing: &'a mut Pacing,
    /// What has been decided so far.
    pub outcome: RoundOutcome,
}

/// Whether nothing has ever been served. An heir's first table has a barrier, but no recovery's.
pub(super) fn is_first_formatting(table: &Contents) -> bool {
    table.formatting && table.barrier <= Epoch(1)
}

impl Round<'_> {
    pub fn decide(mut self) -> RoundOutcome {
        let desired = &self.input.desired.settings;
        match (self.records.current_ledger(), self.records.newest()) {
            (_, Some(known)) if known.settings.shape != desired.shape => {
                self.outcome.decision.refused = desired.check_follows(&known.settings).err();
            }
            (Some(ledger), _) if ledger.table.is_sealed() => self.finish_move(&ledger.table),
            (Some(ledger), _) if ledger.table.extension().heir.is_some() => {
                self.wind_up(&ledger.table)
            }
            (Some(ledger), _) => self.carry_on(&ledger.table),
            (None, Some(newest)) => self.rebuild(newest),
            (None, None) => self.begin(),
        }
        self.outcome
    }

    /// Writes the first table, once every replica has said that it is empty.
    fn begin(&mut self) {
        // A pod that has not answered yet may have the last record of an earlier store.
        if !self.replica_statuses.is_complete() || self.roster.is_settling(self.input.now.moment) {
            return;
        }
        let mut first = Draft::blank(&self.input.desired.settings);
        let remembered = self.records.ceilings();
        let is_held = self.input.policy.held || self.input.siblings.contains(&SetHistory::Unknown);
        if remembered.is_none() && is_held || !self.take_up(&mut first, remembered.is_some()) {
            return;
        }
        self.place(&mut first);
        match remembered {
            // There was a store, so the empty replicas are a loss.
            Some(remembered) => {
                first.ceilings.lift(&remembered);
                ceilings::mark_stale(&mut first, self.time);
            }
            None => {
                first.formatting = true;
                self.pacing.mended_at = Some(self.input.now.moment);
                self.outcome.decision.task =
                    Some(Task::Format(self.replica_statuses.unformatted()));
            }
        }
        self.write_anew(first);
    }

    /// Replaces a ledger that is missing, restored, or behind some other table.
    fn rebuild(&mut self, newest: &Arc<Table>) {
        // With fewer answers, a still newer table could hide behind the jump.
        if !self.replica_statuses.has_quorum() && !self.replica_statuses.is_complete() {
            return;
        }
        let mut next = self.records.merged(newest, Version(self.fresh.0 - 1 + SKIP));
        let has_left = newest.is_sealed() && !flawed(Flaw::CopiedAgain);
        let is_sound = self.replica_statuses.has_quorum()
            && !self.replica_statuses.is_behind(next.settled)
            && !has_left;
        if !is_sound && self.roster.is_settling(self.input.now.moment) {
            return;
        }
        if !is_sound && next.extension.heir.is_none() {
            // First, or a tag that was added after the backup would pass for a removed one.
            self.take_up(&mut next, true);
        }
        next.ceilings.lift(&self.records.ceilings().unwrap_or_default());
        if !is_sound {
            // Neither the limits nor the newest ceilings are known. So a person must approve going
            // on, and what was served since the records were saved must be allowed for.
            next.formatting = false;
            ceilings::mark_stale(&mut next, self.time);
        }
        // Unique: the next store may have served since, and been lost. A new copy would hide that.
        if has_left { self.switch_uncopied(next, newest) } else { self.write_anew(next) }
    }

    fn carry_on(&mut self, ledger: &Arc<Table>) {
        let mut next = Draft::from(&**ledger);
        next.version = self.fresh;
        // Whatever else is written or refused, every replica and member must be able to read it.
        next.set_lease(self.gate().lease(ledger.settings.lease));
        let mut desired = next.clone();
        self.take_up(&mut desired, matches!(self.outcome.decision.store, StoreState::Lost { .. }));
        let approved = &self.input.desired.approved;
        let (write, task) = match self.outcome.decision.store {
            StoreState::Lost { token }
                if approved.contains(&token) && self.replica_statuses.is_complete() =>
            {
                // Tags and rates that came after a backup may have been in use, and so need a floor.
                let mut next = if next.extension.stale_ceilings { desired } else { next };
                self.recover_from_loss(&mut next);
                (Some(next), None)
            }
            // Where a read needs more replicas than a refill does, only a refill ends the wait.
            StoreState::Waiting { .. } if self.replica_statuses.is_complete() => {
                let task = self.refill();
                (task.is_some().then_some(next), task)
            }
            StoreState::Lost { .. } | StoreState::Waiting { .. } => (None, None),
            StoreState::Formatting if self.replica_statuses.unformatted().is_empty() => {
                if !self.input.inspections.iter().all(Inspection::is_saved) {
                    return;
                }
                // A set that served before all had begun would make the others look lost.
                let lags = |it: &SetHistory| matches!(it, SetHistory::Unknown | SetHistory::None);
                if is_first_formatting(ledger) && self.input.siblings.iter().any(lags) {
                    return;
                }
                let mut formatted = desired.clone();
                formatted.formatting = false;
                self.plan(ledger, &mut formatted);
                if clock_floor::has_room(&formatted) {
                    (Some(formatted), Some(Task::Publish))
                } else {
                    self.outcome.notices.push(Notice::AwaitingClock);
                    // A new tag's floor is fixed now, or it would stay ahead of the clock for good.
                    ((desired.floors != ledger.floors).then_some(desired), None)
                }
            }
            // A write comes before each attempt, to prove that formatting has not ended meanwhile.
            StoreState::Formatting => {
                let task =
                    self.may_mend().then(|| Task::Format(self.replica_statuses.unformatted()));
                (task.is_some().then_some(next), task)
            }
            StoreState::Ready { .. } => {
                // The limits themselves are known again.
                desired.extension.stale_ceilings = false;
                self.place(&mut desired);
                self.seal_when_ready(&mut desired);
                let changed = self.plan(ledger, &mut desired);
                match self.refill() {
                    Some(task) => (Some(desired), Some(task)),
                    None => {
                        let due = changed || self.is_unpublished(ledger);
                        (changed.then_some(desired), due.then_some(Task::Publish))
                    }
                }
            }
        };
        (self.outcome.decision.write, self.outcome.decision.task) = (write.map(Draft::seal), task);
    }

    /// Finds a retired set's final ceilings. It is never formatted, recovered or planned again.
    fn wind_up(&mut self, ledger: &Arc<Table>) {
        let mut next = Draft::from(&**ledger);
        next.version = self.fresh;
        let sealed = self.pacing.sealed.take().filter(|(table, _)| table == ledger);
        let store = &self.outcome.decision.store;
        let is_ready = matches!(store, StoreState::Ready { .. });
        if ledger.extension().closed {
            let is_due = is_ready && self.is_unpublished(ledger);
            self.outcome.decision.task = is_due.then_some(Task::Publish);
            return;
        }
        if let Some((_, limits)) = sealed {
            (next.ceilings, next.extension.closed) = (limits, true);
        } else if matches!(store, StoreState::Lost { .. } | StoreState::Formatting) {
            next.ceilings.lift(&self.records.ceilings().unwrap_or_default());
            ceilings::add_margin(&mut next, self.time, 0);
            next.extension.closed = true;
        } else if let Some(task) = self.refill() {
            // The seal may need every replica.
            self.outcome.decision.task = Some(task);
        } else {
            self.outcome.seal = is_ready.then(|| succession::seal(ledger));
            return;
        }
        self.outcome.decision.write = Some(next.seal());
    }

    /// Starts over above everything that the lost store can have allowed.
    fn recover_from_loss(&mut self, next: &mut Draft) {
        // The lost store may have held later tables and fences, from a ledger that was lost too.
        next.version = Version(next.version.0 + SKIP);
        // Old owners may still run. This refuses their fences, and makes takers outwait their leases.
        next.barrier = next.version.into();
        // The new store has no table yet, and must not be taken for one that was rolled back.
        next.settled = Version(0);
        // A longer, earlier lease is outwaited from when the new store first has this table.
        next.lease_since = next.version;
        // Nothing is given out until every replica has the barrier.
        next.formatting = true;
        next.sections.fill(None);
        next.pools.clear();
        self.pacing.mended_at = None;

        // No limit passed a ceiling, so values above the highest on any record are new.
        next.ceilings.lift(&self.records.ceilings().unwrap_or_default());
        ceilings::add_margin(next, self.time, self.input.policy.extra_headrooms);
        let Contents { floors, ceilings, .. } = &mut next.contents;
        floors.lift(ceilings);
        ceilings::keep_ahead(next, self.time, &Bounds::default());
    }

    /// Writes a table that does not follow from the ledger's, and judges the store by that.
    fn write_anew(&mut self, next: Draft) {
        let table = next.seal();
        self.outcome.decision.store = self.replica_statuses.against(&table).state();
        self.outcome.decision.write = Some(table);
    }

    /// Says whether the settings and the policy were taken up, and else notes why not.
    fn take_up(&mut self, next: &mut Draft, is_lost: bool) -> bool {
        let RoundInput { desired, policy, .. } = self.input;
        let mut settings = desired.settings.clone();
        // Unique: a lost store may have served any name, and only those in the table get a floor.
        // A process of an earlier release does not see the ones that would otherwise wait for it.
        let none = LaterFields::default();
        let waiting =
            if is_lost && !flawed(Flaw::HeldThroughRecovery) { &none } else { &policy.later };
        let held = self.gate().hold_back(&mut settings, waiting);
        self.outcome.notices.extend(held);
        let refused = intake::take_up(next, &settings, policy, self.time).err();
        self.outcome.decision.refused = refused;
        self.outcome.decision.refused.is_none()
    }

    fn gate(&self) -> Gate<'_> {
        Gate::new(self.input, self.roster, self.records.newest())
    }

    fn is_unpublished(&self, ledger: &Table) -> bool {
        self.pacing.published != ledger.version || self.replica_statuses.lags()
    }

    /// The refill of an empty replica, if one is due. The fresh version must be written first.
    pub(super) fn refill(&mut self) -> Option<Task> {
        let (replica, boot) = self.replica_statuses.recoverable().filter(|_| self.may_mend())?;
        let reused = broken(Break::GenerationReused);
        Some(Task::Recover(replica, boot, if reused { Generation(0) } else { self.fresh.into() }))
    }

    fn may_mend(&mut self) -> bool {
        let now = self.input.now.moment;
        let due = self.pacing.mended_at.is_none_or(|mended| now.since(mended) >= MEND_EVERY);
        if due {
            self.pacing.mended_at = Some(now);
        }
        due
    }

    /// Brings `next` up to date with the members. Says whether it then differs from the ledger.
    fn plan(&self, ledger: &Table, next: &mut Draft) -> bool {
        let now = self.input.now;
        // A lease granted under an older table may run for the old `wait` after this one is stored.
        if self.pacing.lease_published.is_some_and(|(since, published)| {
            since == next.lease_since && now.moment.since(published) >= next.wait
        }) {
            next.wait = next.settings.wait();
        }
        let view = self.roster.view(now, ledger, &self.replica_statuses.renewing());
        ceilings::keep_ahead(next, self.time, &self.roster.demand(ledger));
        // So that any one set's table is a record of the whole cluster's ceilings.
        for sibling in self.input.used_siblings() {
            next.ceilings.sequences = next.ceilings.sequences.max(sibling.ceilings.sequences);
            for (tag, ceiling) in &mut next.ceilings.tags {
                *ceiling = sibling.ceilings.tag(tag).max(*ceiling);
            }
        }
        next.extension.all_leaving = view.all_leaving().unwrap_or(next.extension.all_leaving);
        // What can wait is gathered, unless a table is to be written anyway.
        let is_due = |pause: Duration, next: &Draft| {
            self.pacing.wrote_at.is_none_or(|at| now.moment.since(at) >= pause)
                || next.differs_from(ledger)
        };
        let pause = self.roster.pause();
        let due = is_due(pause, next);
        owners::assign(next, &view, due);
        if self.set == SetId(0) {
            let due = is_due(pause.max(roster::DEBOUNCE), next);
            workers::assign(next, &view, due);
        }
        let changed = next.differs_from(ledger);
        owners::list_peers(next, ledger, &view);
        if self.pacing.published == ledger.version {
            next.settled = ledger.version;
        }
        changed || owners::lists_first_holder(next, ledger)
    }
}
