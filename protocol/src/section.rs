//! One section's counters, under one fence.
//!
//! Keys share a limit, except the few that run ahead of the rest. Those, and all tags, have private
//! limits. No value is returned unless a `Raise` under this fence has covered it.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    record::expired,
    sabotage::{Break, Flaw, broken, flawed},
    *,
};

mod advancing;
mod counters;
mod eviction;
mod handover;
mod hint;
mod hot_keys;
mod memory;
mod periods;
mod raising;
mod reserve;
mod series;
mod transfer;

use counters::Counters;
pub use handover::Handover;
pub(crate) use hint::PrefetchHint;
use hot_keys::Crowd;
pub use memory::Memory;
pub use raising::Demand;
use reserve::Reserve;
pub(crate) use reserve::crash_allowance;
pub use transfer::{Incoming, Part, Transfer};

/// One call on one counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Op {
    /// Which counter.
    pub counter: Counter,
    /// How many adjacent values to take. Zero reads the current value.
    pub count: u32,
    /// How many values to pass over first.
    pub skip: u32,
}

/// Why a member gave no value. None was consumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Miss {
    /// Its lease has run out.
    #[error("its lease has run out, because it cannot reach a quorum of the store")]
    NoLease,
    /// It does not hold the section or a worker id, or not yet.
    #[error("it has not finished taking over")]
    NotServed,
    /// The value is above the stored limit.
    #[error("it is waiting for the store to raise a limit")]
    Limit,
    /// The value is above the table's ceiling.
    #[error("it has reached a ceiling, which only a running operator can raise")]
    Ceiling,
    /// Its table has no such tag or layout.
    #[error("its table does not have that name yet")]
    Undeclared,
    /// Every Snowflake ID of the present moment is used.
    #[error("it has used every Snowflake ID of this moment")]
    Busy,
    /// The value would pass `maxValue`, or the layout's time bits.
    #[error("no values are left")]
    Exhausted,
    /// The period is older than the tag retains.
    #[error("the period is past what the tag retains")]
    Expired,
    /// The key could go on only by lifting the limit that it shares with keys far behind it.
    #[error(
        "the key is far ahead of the rest of its section, and would use up their range too: \
         {} other keys there already have private limits. Raise maxValue, or use another key",
        hot_keys::MAX_PRIVATE_KEYS
    )]
    FarAhead,
    /// The key is new to its series, in this period, and its section has no room for another.
    #[error("the series has no room for another key in this period. Raise its maxKeys")]
    Full,
}

impl Miss {
    /// Whether asking again is pointless.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Exhausted | Self::Expired | Self::FarAhead | Self::Full)
    }
}

/// A counter with a limit of its own.
#[derive(Debug)]
struct Private {
    value: u64,
    reserve: Reserve,
}

impl Private {
    /// The highest value that it has, may serve, or has been asked for.
    fn reach(&self) -> u64 {
        self.value.max(self.reserve.limit().0).max(self.reserve.need().unwrap_or(0))
    }
}

/// A held section. The fields that every call reads come before `pusher`, to share cache lines.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct SectionState {
    table: Arc<Table>,
    /// Whether the first `Raise` is done.
    open: bool,
    /// Whether a limit should be raised.
    wanting: bool,
    /// Whether a `Raise` is on its way.
    raising: bool,
    counters: Counters,
    private: BTreeMap<Counter, Private>,
    shared: Reserve,
    /// The key that asked most of the shared limit since the last `Raise`.
    pusher: Option<u64>,
    crowd: Crowd,
    /// Only a tag that has had a counter dropped has a horizon.
    horizons: BTreeMap<TagId, Period>,
    fence: Fence,
}

impl SectionState {
    /// Returns the last value taken, or the current one.
    #[inline]
    pub fn take(&mut self, op: Op) -> Result<u64, Miss> {
        if !(self.open || op.count == 0 && broken(Break::CurrentBeforeRaise)) {
            return Err(Miss::NotServed);
        }
        let advance = u64::from(op.count) + u64::from(op.skip);
        // Each arm makes its counter anew: borrowing `op.counter` costs every call a slow copy.
        match op.counter {
            Counter::Key(key) if !self.private.contains_key(&Counter::Key(key)) => {
                self.take_shared(key, advance)
            }
            Counter::Key(key) => self.take_private(Counter::Key(key), advance, self.key_range()),
            Counter::Tag(tag, period) => {
                let range = self.enter_period(Counter::Tag(tag, period))?;
                self.take_private(Counter::Tag(tag, period), advance, range)
            }
        }
    }

    #[inline]
    fn take_shared(&mut self, key: u64, advance: u64) -> Result<u64, Miss> {
        let mut slot = self.counters.find(key);
        let mut range = self.key_range();
        let mut value = range.advance(self.counters.value(slot), advance)?;
        if advance > 0 && self.counters.lacks_room_at(slot, value) {
            self.make_room(key, value);
            (slot, range) = (self.counters.find(key), self.key_range());
            value = range.advance(self.counters.value(slot), advance)?;
        }
        if value > self.shared.mark() {
            if let Some(outcome) = self.take_if_far_ahead(key, advance) {
                return outcome;
            }
            if self.shared.notice(value) {
                self.wanting = true;
                self.pusher = Some(key);
            }
        }
        if self.open || advance > 0 {
            range.admit(value, self.shared.limit())?;
        }
        if advance > 0 {
            self.counters.store(slot, key, value);
        }
        Ok(value)
    }

    fn take_private(&mut self, counter: Counter, advance: u64, range: Range) -> Result<u64, Miss> {
        let private = self.private.get_mut(&counter).ok_or(Miss::NotServed)?;
        let value = range.advance(private.value, advance)?;
        self.wanting |= private.reserve.notice(value);
        // The stored shared limit covers every key, so a hot one never waits for its promotion.
        let shared = matches!(counter, Counter::Key(_)).then(|| self.shared.limit());
        range.admit(value, private.reserve.limit().max(shared.unwrap_or_default()))?;
        private.value = value;
        Ok(value)
    }

    #[inline]
    fn key_range(&self) -> Range {
        let (ceiling, max_value) = (self.table.ceilings.sequences, self.table.settings.max_value);
        Range { floor: self.counters.floor(), ceiling, max_value }
    }

    pub fn fence(&self) -> Fence {
        self.fence
    }

    /// Whether a `Raise` should be planned.
    #[inline]
    pub fn wants_raise(&self) -> bool {
        self.wanting
    }
}

/// The bounds on a counter that do not come from its limit.
#[derive(Clone, Copy)]
struct Range {
    floor: u64,
    ceiling: Limit,
    max_value: u64,
}

impl Range {
    #[inline]
    fn advance(self, value: u64, advance: u64) -> Result<u64, Miss> {
        let value = value.max(self.floor).saturating_add(advance);
        // A read is refused too. A counter stands above `maxValue` if that has been lowered, and
        // to answer with less than the counter could be less than a value that was returned.
        if value > self.max_value { Err(Miss::Exhausted) } else { Ok(value) }
    }

    #[inline]
    fn admit(self, value: u64, limit: Limit) -> Result<(), Miss> {
        match Limit(value) {
            value if value <= limit => Ok(()),
            value if value <= self.ceiling => Err(Miss::Limit),
            _ => Err(Miss::Ceiling),
        }
    }
}

#[cfg(test)]
mod tests;
