//! Taking a section: acquire it, then make sure that nobody else still serves it.

use super::*;
use crate::section::SectionState;

/// The most sections in one request for a release, which bounds its reply at about 20 MB.
const MAX_RELEASED_AT_ONCE: usize = 64;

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
    Waiting {
        limits: Limits,
        raised_by: Fence,
        /// Later tables do not move this.
        until: Moment,
        /// When to ask for a release, unless a request is on its way or cannot help.
        ask_at: Option<Moment>,
    },
    /// The counters are among the owned sections, and open when the first `Raise` is done.
    Raising,
}

impl Claim {
    pub fn deadlines(&self) -> impl Iterator<Item = Moment> {
        let deadlines = match self.stage {
            Stage::Waiting { until, ask_at, .. } => [Some(until), ask_at],
            _ => [None, None],
        };
        deadlines.into_iter().flatten()
    }
}

impl Member {
    pub(super) fn claim(&mut self, section: Section, fence: Fence) {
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
        self.owned.leased(now).ok()?;
        let mut claims = self.due_workers();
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
    ) {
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
        let Some(Record { limits, raised_by, .. }) = stored else {
            claim.stage = Stage::Due;
            return;
        };
        match raised_by {
            Some(raised_by) if raised_by.member == self.config.id || !self.config.alone => {
                // Ordered: the wait runs from the answer, when a quorum is known to have the table.
                // Any later renewal ends the old owner's section, and any earlier lease is over
                // within `wait`. From the sending, the old owner could renew meanwhile.
                let until = if broken(Break::NoWait) { now } else { now + table.wait };
                claim.stage = Stage::Waiting { limits, raised_by, until, ask_at: Some(now) };
                // This member may itself have raised last, and then releases to itself.
                if let Some(handover) = self.collect(section, raised_by) {
                    self.begin(section, Some(handover));
                }
            }
            _ => {
                // Nobody can be serving: a value needs a `Raise`, which would show in `raised_by`,
                // and the fence now refuses any that is late. Or a lock proves the others gone.
                let raised_by = Fence::default();
                claim.stage = Stage::Waiting { limits, raised_by, until: now, ask_at: None };
            }
        }
    }

    /// Begins the sections whose wait is over.
    pub(super) fn finish_waits(&mut self, now: Moment) {
        let over =
            |claim: &Claim| matches!(claim.stage, Stage::Waiting { until, .. } if until <= now);
        let over = self.claims.iter().filter(|(_, claim)| over(claim)).map(|(section, _)| *section);
        for section in over.collect::<Vec<_>>() {
            self.begin(section, None);
        }
    }

    /// The raises that [`Break::RaiseBeforeWait`] makes.
    pub(super) fn early_raises(&self) -> impl Iterator<Item = (RecordId, Fence, Limits)> {
        let waiting = |claim: &Claim| matches!(claim.stage, Stage::Waiting { ask_at: Some(_), .. });
        let waiting = self.claims.iter().filter(move |(_, claim)| waiting(claim));
        waiting
            .map(|(section, claim)| (RecordId::Section(*section), claim.fence, Limits::default()))
    }

    pub(super) fn ask_for_releases(&mut self, now: Moment) -> Vec<Action> {
        let Some(table) = &self.table else { return Vec::new() };
        let mut asks = BTreeMap::<MemberId, Vec<_>>::new();
        for (section, claim) in &mut self.claims {
            if let Stage::Waiting { raised_by, ask_at, .. } = &mut claim.stage
                && ask_at.take_if(|ask_at| *ask_at <= now).is_some()
            {
                asks.entry(raised_by.member).or_default().push((*section, raised_by.epoch));
            }
        }
        let mut actions = Vec::new();
        for (member, sections) in asks {
            let Some(peer) = table.peers.get(&member) else { continue };
            actions.extend(sections.chunks(MAX_RELEASED_AT_ONCE).map(|sections| {
                Action::Ask(peer.address.clone(), Release { member, sections: sections.to_vec() })
            }));
        }
        actions
    }

    pub(super) fn released(
        &mut self,
        now: Moment,
        asked: &Release,
        handovers: Option<Vec<(Section, Handover)>>,
    ) {
        let Some(handovers) = handovers else {
            for (section, _) in &asked.sections {
                let stage = self.claims.get_mut(section).map(|claim| &mut claim.stage);
                if let Some(Stage::Waiting { ask_at, .. }) = stage {
                    *ask_at = Some(now + RETRY);
                }
            }
            return;
        };
        // A section that the reply leaves out is unknown there, which is no release.
        for (section, handover) in handovers {
            let stage = self.claims.get(&section).map(|claim| &claim.stage);
            // Ordered: only the fence in `raised_by` can end the wait. Its holder raised after all
            // earlier owners had stopped, so its word covers them too. Anyone else's would leave
            // that holder serving, and bring lower counters.
            if let Some(Stage::Waiting { raised_by, .. }) = stage
                && (*raised_by == handover.fence || broken(Break::ReleaseFromWrongMember))
            {
                self.begin(section, Some(handover));
            }
        }
    }

    /// Puts a waiting section's counters among the owned sections. Nobody else may still serve it.
    pub(super) fn begin(&mut self, section: Section, handover: Option<Handover>) {
        let Some((claim, table)) = self.claims.get_mut(&section).zip(self.table.clone()) else {
            return;
        };
        if let Stage::Waiting { limits, .. } = std::mem::replace(&mut claim.stage, Stage::Raising) {
            // The first `Raise` is planned from here and no sooner. It puts this fence in
            // `raised_by`, which tells the next taker that every earlier owner has stopped. Until
            // it is done the section answers nothing, not even a read, because a taker that does
            // not see it would accept the last owner's lower counters.
            let state = SectionState::begin(
                claim.fence,
                table,
                limits,
                handover,
                self.config.memory.clone(),
            );
            *self.owned.section(section) = Some(Box::new(state));
            self.to_raise.insert(section);
        }
    }
}
