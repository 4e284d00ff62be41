//! Ending a section, and keeping it a while for whoever takes it next.

use super::*;

/// How long an ended section is kept: longer than a healthy taker needs to ask for it.
const KEEP: Duration = Duration::from_secs(10);

/// An ended section.
#[derive(Debug)]
pub(super) struct Kept {
    pub transfer: Transfer,
    pub horizons: BTreeMap<TagId, Period>,
    pub until: Moment,
    /// Whether anyone has asked for it. It stays, in case the reply is lost or the taker is replaced.
    pub collected: bool,
}

impl Member {
    /// A [`Self::transfer`] in one message, for a taker that can read no other.
    pub fn release(&mut self, now: Moment, asked: &Release) -> Vec<(Section, Handover)> {
        let transfers = self.transfer(now, asked).into_iter();
        transfers.map(|(section, transfer)| (section, transfer.abridged())).collect()
    }

    /// Stops serving these sections for good, and hands over those that it has.
    pub fn transfer(&mut self, now: Moment, asked: &Release) -> Vec<(Section, Transfer)> {
        let mut transfers = Vec::new();
        let sections = self.config.shape.sections;
        for &(section, epoch) in asked.sections.iter().filter(|(it, _)| it.0 < sections) {
            let fence = Fence { epoch, member: asked.member };
            // The taker may have had the newer table first, so the section may still be served
            // here. It ends before the reply exists, because the taker skips its wait on that
            // reply.
            if self.owned.section(section).as_ref().is_some_and(|state| state.fence() == fence) {
                if broken(Break::FenceTakenTwice) {
                    let transfer = self.owned.section(section).as_ref().map(|it| it.snapshot());
                    transfers.extend(transfer.map(|transfer| (section, transfer)));
                    continue;
                }
                self.end(now, section);
                // The table may still give it to this member. The report of this makes the arbiter
                // hand out a new epoch, since the old one is never served again.
                self.ended.insert(RecordId::Section(section), fence);
            }
            transfers.extend(self.collect(section, fence).map(|transfer| (section, transfer)));
        }
        transfers
    }

    /// The counters of a section that this member served under `fence`.
    pub(super) fn collect(&mut self, section: Section, fence: Fence) -> Option<Transfer> {
        let kept = self.kept.get_mut(&section)?;
        // Only the counters of the fence that raised last are the newest. Those of an earlier turn
        // as owner are below what others have served since.
        let wanted = kept.transfer.fence == fence || broken(Break::ReleaseFromWrongMember);
        kept.collected |= wanted;
        wanted.then(|| kept.transfer.clone())
    }

    pub(super) fn end(&mut self, now: Moment, section: Section) {
        if broken(Break::RaiseBeforeWait) {
            self.begin(section, None);
        }
        self.claims.remove(&section);
        // Unique: the counters leave their place, under the lock that every call takes, before they
        // are copied. A value served after the copy would be served again by the taker.
        let state = self.owned.section(section).take();
        if let Some(state) = state {
            let (transfer, horizons) = state.end();
            let kept = Kept { transfer, horizons, until: now + KEEP, collected: false };
            self.kept.insert(section, kept);
        }
    }

    /// Ends what is held under `fence`, because the store has a higher one.
    pub(super) fn refused(&mut self, now: Moment, id: RecordId, fence: Fence, stored: Fence) {
        self.highest_fence = self.highest_fence.max(stored.epoch);
        // A refusal may come late, for a fence that has been replaced here. It must not end the new
        // one.
        let held = match id {
            RecordId::Section(section) => {
                let held =
                    self.table.as_ref().and_then(|table| table.fence(section)) == Some(fence);
                if held {
                    self.end(now, section);
                }
                held
            }
            RecordId::Worker(layout, _) => self.end_worker(layout, fence),
        };
        if held {
            self.ended.insert(id, fence);
        }
    }
}
