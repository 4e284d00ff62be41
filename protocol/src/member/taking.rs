//! Taking a section: acquire it, wait until nobody else serves it, and begin.

use super::*;
use crate::section::SectionState;

/// A section that is being taken.
#[derive(Debug)]
pub(super) struct Claim {
    fence: Fence,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    Due,
    Acquiring,
    Waiting(Wait),
    /// The counters are among the owned sections, and open when the first `Raise` is done.
    Raising,
}

impl Claim {
    pub fn deadlines(&self) -> impl Iterator<Item = Moment> {
        self.wait().into_iter().flat_map(Wait::deadlines)
    }

    pub fn wait(&self) -> Option<&Wait> {
        if let Stage::Waiting(wait) = &self.stage { Some(wait) } else { None }
    }

    pub fn wait_mut(&mut self) -> Option<&mut Wait> {
        if let Stage::Waiting(wait) = &mut self.stage { Some(wait) } else { None }
    }
}

impl Member {
    pub(super) fn claim(&mut self, section: Section, fence: Fence) {
        if self.stopped {
            return;
        }
        let taken = &mut self.taken[usize::from(section.0)];
        // Unique: a fence is taken once. Answers and releases are matched by their fence, so a
        // second turn under it could be given the first turn's, which are out of date.
        if fence.epoch > *taken {
            *taken = fence.epoch;
            self.claims.insert(section, Claim { fence, stage: Stage::Due });
        } else {
            self.highest_fence = self.highest_fence.max(*taken);
            self.ended.insert(RecordId::Section(section), fence);
        }
    }

    /// One `Acquire` for everything that is due.
    pub(super) fn acquisition(&mut self, now: Moment) -> Option<StoreRequest> {
        // An `Acquire` carries the table, which would hide that a store has been rolled back.
        if now >= self.owned.lease_until() {
            return None;
        }
        let mut claims = self.due_workers();
        claims.extend(self.due_stored_releases(now));
        for (section, claim) in &mut self.claims {
            if matches!(claim.stage, Stage::Due) {
                claim.stage = Stage::Acquiring;
                claims.push((RecordId::Section(*section), claim.fence));
            }
        }
        let table = self.table.clone().filter(|_| !claims.is_empty())?;
        Some(StoreRequest::Acquire { table, claims })
    }

    pub(super) fn acquired(
        &mut self,
        now: Moment,
        id: RecordId,
        fence: Fence,
        stored: Option<Record>,
        ages: &RenewalAges,
    ) {
        if let Some(section) = id.released_section() {
            return self.read_stored_release(section, stored);
        }
        // Somebody has acquired it under a later fence, and can raise past the limits just read.
        if let Some(stored) = stored.as_ref().filter(|stored| stored.fence > fence) {
            return self.refused(now, id, fence, stored.fence);
        }
        let section = match id {
            RecordId::Section(section) => section,
            RecordId::Worker(layout, _) => return self.acquired_worker(now, layout, fence, stored),
        };
        // An answer for an earlier fence says nothing of what was raised after it.
        let claim = self.claims.get_mut(&section).filter(|claim| claim.fence == fence);
        let Some((claim, table)) = claim.zip(self.table.as_ref()) else { return };
        let Some(record) = stored else {
            claim.stage = Stage::Due;
            return;
        };
        let raised_by = record.raised_by;
        claim.stage = Stage::Waiting(Wait::new(now, &self.config, table, record, ages));
        // This member may itself have raised last, and then releases to itself.
        if let Some(transfer) = raised_by.and_then(|fence| self.collect(section, fence)) {
            // A copy that stayed would double the counters, in every section when a floor rises.
            self.kept.remove(&section);
            self.begin(section, Some(transfer));
        }
    }

    /// The raises that [`Break::RaiseBeforeWait`] makes.
    pub(super) fn early_raises(
        &self,
        now: Moment,
    ) -> impl Iterator<Item = (RecordId, Fence, Limits)> {
        let waiting =
            self.claims.iter().filter(move |(_, it)| it.wait().is_some_and(|it| it.asks_at(now)));
        waiting
            .map(|(section, claim)| (RecordId::Section(*section), claim.fence, Limits::default()))
    }

    /// Puts a waiting section's counters among the owned sections. Nobody else may still serve it.
    pub(super) fn begin(&mut self, section: Section, transfer: Option<Transfer>) {
        let Some((claim, table)) = self.claims.get_mut(&section).zip(self.table.clone()) else {
            return;
        };
        if let Stage::Waiting(wait) = std::mem::replace(&mut claim.stage, Stage::Raising) {
            // The first `Raise` is planned from here and no sooner. It puts this fence in
            // `raised_by`, which tells the next taker that every earlier owner has stopped. Until
            // it is done the section answers nothing, not even a read, because a taker that does
            // not see it would accept the last owner's lower counters.
            let state = SectionState::begin(
                claim.fence,
                table,
                wait.limits,
                transfer,
                self.config.memory.clone(),
            );
            *self.owned.section(section) = Some(Box::new(state));
            self.to_raise.insert(section);
        }
    }
}
