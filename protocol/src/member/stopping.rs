//! A clean stop: ending every section, and leaving its release in the store for whoever comes next.

use std::ops::RangeInclusive;

use super::*;

/// The most keys of one set whose values are stored, if all its owners stop. Each has its sections'
/// share. In the sections that do not fit, every key goes on above the highest.
const MAX_STORED_KEYS: usize = 100_000;

impl Member {
    /// Stops serving for good. Returns the call that stores the releases which nobody has asked
    /// for, if there are any. If that call fails, the stop costs what a crash does.
    ///
    /// `unused` are the blocks that were in hand. They must never be served after this is called.
    pub fn stop(
        &mut self,
        now: Moment,
        unused: &[(TagId, RangeInclusive<u64>)],
    ) -> Option<StoreRequest> {
        (self.leaving, self.stopped) = (true, true);
        // Ordered: every section ends before the call exists, as before the reply to a taker.
        for section in (0..self.config.shape.sections).map(Section) {
            self.end(now, section);
        }
        let sections = self.kept.values().filter(|kept| !kept.collected).count();
        let mut room = MAX_STORED_KEYS * sections / usize::from(self.config.shape.sections);
        let mut raises = Vec::new();
        for (section, kept) in self.kept.iter().filter(|(_, kept)| !kept.collected) {
            let mut handover = kept.transfer.abridged();
            handover.give_back(unused);
            let fits = handover.counters.len() <= room;
            room -= if fits { handover.counters.len() } else { 0 };
            let limits = handover.to_stored(fits, kept.horizons.clone());
            raises.push((RecordId::release_of(*section), handover.fence, limits));
        }
        (!raises.is_empty()).then_some(StoreRequest::Raise(raises))
    }
}
