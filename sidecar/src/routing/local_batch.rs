//! Serving one batch of calls on this member's sections, for its own callers or for a peer.

use pawl_protocol::*;

/// A [`LeasedBatch`] whose values take the random steps that the table asks for.
pub struct LocalBatch<'a> {
    batch: LeasedBatch<&'a OwnedSections>,
    table: &'a Table,
}

impl<'a> LocalBatch<'a> {
    /// How many calls to prefetch at a time: about as many as a processor can fetch at once.
    pub const RUN: usize = 16;

    /// `now` must have been read after the batch's bytes were.
    #[inline]
    pub fn new(owned: &'a OwnedSections, table: &'a Table, now: Moment) -> Self {
        Self { batch: LeasedBatch::new(owned, now), table }
    }

    /// Returns the last value taken, or the current one.
    #[inline(always)]
    pub fn take(&mut self, section: Section, counter: Counter, count: u32) -> Result<u64, Miss> {
        let skip = || if count > 0 { random_skip(increment(self.table, counter)) } else { 0 };
        self.batch.take(section, counter, count, skip)
    }

    /// Moves a key up to `target`, and returns where it stood before.
    pub fn advance(&mut self, section: Section, key: u64, target: u64) -> Result<u64, Miss> {
        self.batch.advance(section, key, target)
    }
}

#[inline]
fn increment(table: &Table, counter: Counter) -> u32 {
    match counter {
        Counter::Key(_) => table.settings.random_increment,
        // A block's holder spaces out its values itself.
        Counter::Tag(tag, _) => {
            table.tag(tag).filter(|tag| !tag.in_blocks()).map_or(1, |tag| tag.random_increment)
        }
    }
}

/// How many values to pass over, so that the next is from 1 to `increment` above the last.
#[inline]
pub fn random_skip(increment: u32) -> u32 {
    // The thread's generator is a cryptographic one.
    if increment > 1 { rand::random_range(0..increment) } else { 0 }
}
