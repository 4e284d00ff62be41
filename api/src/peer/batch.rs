//! Forwarded calls and their outcomes, which travel as columns so that a call costs no allocation.

use pawl_protocol::*;

use super::{BadMessage, wire};

/// Each miss, and its number on the wire.
const MISSES: [(Miss, wire::Miss); 10] = [
    (Miss::NotServed, wire::Miss::NotServed),
    (Miss::NoLease, wire::Miss::NoLease),
    (Miss::Limit, wire::Miss::Limit),
    (Miss::Ceiling, wire::Miss::Ceiling),
    (Miss::Undeclared, wire::Miss::Undeclared),
    (Miss::Busy, wire::Miss::Busy),
    (Miss::Exhausted, wire::Miss::Exhausted),
    (Miss::Expired, wire::Miss::Expired),
    (Miss::FarAhead, wire::Miss::FarAhead),
    (Miss::Full, wire::Miss::Full),
];

/// A call's outcome, as it travels.
#[inline]
pub fn encode_outcome(outcome: Result<u64, Miss>) -> i64 {
    match outcome {
        Ok(value) => value as i64,
        Err(miss) => !MISSES.iter().find(|it| it.0 == miss).map_or(0, |it| it.1 as i64),
    }
}

/// Reads [`encode_outcome`].
#[inline]
pub fn decode_outcome(outcome: i64) -> Result<u64, Miss> {
    let miss = || MISSES.iter().find(|it| it.1 as i64 == !outcome).map(|it| it.0);
    outcome.try_into().map_err(|_| miss().unwrap_or(Miss::NotServed))
}

impl wire::Batch {
    /// The counter of a call that stands for the next of `advances`.
    pub const ADVANCE: Counter = Counter::Tag(TagId(0), Period(u32::MAX - 1));

    /// Adds a call.
    #[inline]
    pub fn push(&mut self, section: Section, counter: Counter, count: u32) {
        let (counter, period) = match counter {
            Counter::Key(key) => (key, 0),
            Counter::Tag(tag, period) => (tag.0, period.0 + 1),
        };
        self.sections.push(section.0.into());
        self.counters.push(counter);
        self.periods.push(period);
        self.counts.push(count);
    }

    /// Adds a call that moves a key up to `target`.
    pub fn push_advance(&mut self, section: Section, key: u64, target: u64) {
        self.push(section, Self::ADVANCE, 0);
        self.advances.push(wire::Advance { key, target });
    }

    /// Makes room for more calls.
    pub fn reserve(&mut self, calls: usize) {
        self.sections.reserve(calls);
        self.counters.reserve(calls);
        self.periods.reserve(calls);
        self.counts.reserve(calls);
    }

    /// Adds another batch's calls.
    pub fn append(&mut self, other: Self) {
        self.version = self.version.max(other.version);
        self.sections.extend(other.sections);
        self.counters.extend(other.counters);
        self.periods.extend(other.periods);
        self.counts.extend(other.counts);
        self.advances.extend(other.advances);
    }

    /// The calls, in order.
    pub fn calls(
        &self,
    ) -> Result<impl Iterator<Item = (Section, Counter, u32)> + Clone, BadMessage> {
        let size = self.counts.len();
        if [self.sections.len(), self.counters.len(), self.periods.len()] != [size; 3] {
            return Err(BadMessage::Malformed("a batch's lists differ in length"));
        }
        Ok((0..size).map(|index| {
            let id = self.counters[index];
            let tag = |period| Counter::Tag(TagId(id), Period(period));
            let counter = self.periods[index].checked_sub(1).map_or(Counter::Key(id), tag);
            // No set has this many sections, so nobody serves it.
            let section = Section(self.sections[index].try_into().unwrap_or(u16::MAX));
            (section, counter, self.counts[index])
        }))
    }
}
