//! Forgetting counters, at the memory cap or when there are too many to hand over.
//!
//! A key that is forgotten goes on from the floor, so the floor must rise to the highest of them.
//! The keys that are furthest ahead are therefore remembered: else one runaway would drag the floor
//! after it, a little at each eviction, and never seem far ahead.

use super::{counters::highest, hot_keys::CROWD, *};

/// The most counters that outlast an eviction. Any runaway may be among them, since a private limit
/// lasts only until the shared one overtakes it.
pub(super) const MAX_KEPT: usize = CROWD;

impl SectionState {
    /// Grows the counters or, at the memory cap, drops most of them and lifts the floor instead.
    #[cold]
    pub(super) fn make_room(&mut self) {
        if self.counters.grow() {
            return;
        }
        // Keeping a quarter frees memory. Keeping every costly one may take some, up to 13 KiB.
        let negligible = self.negligible_lift();
        let costly = self.counters.iter().filter(|(_, value)| *value > negligible).count();
        let keep = costly.max(self.counters.len().div_ceil(4)).min(MAX_KEPT);
        let (floor, kept) = self.keeping_highest(keep);
        self.floor = floor;
        self.counters.reset_to(&kept);
    }

    /// At most `keep` of the highest shared counters, and a floor that covers all the others.
    pub(super) fn keeping_highest(&self, keep: usize) -> (u64, Vec<(u64, u64)>) {
        let keep = if flawed(Flaw::EvictionLiftsToHighest) { 0 } else { keep };
        let mut kept = highest(self.shared_keys(), keep + 1);
        let floor = kept.get(keep).map_or(self.floor, |(_, value)| self.floor.max(*value));
        kept.retain(|(_, value)| *value > floor);
        (floor, kept)
    }

    /// Sets a key's shared counter.
    pub(super) fn put(&mut self, key: u64, value: u64) {
        if self.counters.lacks_room_at(self.counters.find(key)) {
            self.make_room();
        }
        self.counters.store(self.counters.find(key), key, value);
    }
}
