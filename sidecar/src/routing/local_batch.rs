//! Serving one batch of calls on this member's sections, for its own callers or for a peer.

use std::collections::BTreeMap;

use pawl_protocol::*;

/// One batch's use of a desk, under one check of the lease.
pub struct LocalBatch<'a> {
    leased: Result<Leased<'a>, Miss>,
    table: &'a Table,
    /// Once a call has missed, later ones on its counter miss too, or they would overtake it.
    missed: BTreeMap<Counter, Miss>,
}

impl<'a> LocalBatch<'a> {
    /// How many calls to prefetch at a time: about as many as a processor can fetch at once.
    pub const RUN: usize = 16;

    /// `now` must have been read after the batch's bytes were.
    #[inline]
    pub fn new(desk: &'a Desk, table: &'a Table, now: Moment) -> Self {
        Self { leased: desk.leased(now), table, missed: BTreeMap::new() }
    }

    /// Returns the last value taken, or the current one.
    #[inline(always)]
    pub fn take(&mut self, section: Section, counter: Counter, count: u32) -> Result<u64, Miss> {
        let leased = self.leased?;
        if let Some(miss) = self.missed.get(&counter) {
            return Err(*miss);
        }
        let skip = if count > 0 { random_skip(self.increment(counter)) } else { 0 };
        let taken = leased.take(section, Op { counter, count, skip });
        if let Err(miss) = taken
            && !miss.is_final()
        {
            self.missed.insert(counter, miss);
        }
        taken
    }

    #[inline]
    fn increment(&self, counter: Counter) -> u32 {
        match counter {
            Counter::Key(_) => self.table.settings.random_increment,
            // A block's holder spaces out its values itself.
            Counter::Tag(tag, _) => {
                let tag = self.table.tag(tag).filter(|tag| !tag.in_blocks());
                tag.map_or(1, |tag| tag.random_increment)
            }
        }
    }
}

/// How many values to pass over, so that the next is from 1 to `increment` above the last.
#[inline]
pub fn random_skip(increment: u32) -> u32 {
    // The thread's generator is a cryptographic one.
    if increment > 1 { rand::random_range(0..increment) } else { 0 }
}
