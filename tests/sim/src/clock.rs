//! One machine's clocks.

use std::ops::Range;

use pawl_protocol::{Moment, Now, WallTime};

use crate::agenda::{MS, Micros, SECOND};

/// Nanoseconds that a monotonic clock counts in a true microsecond.
pub type Rate = u64;

/// Within what Ordered and Current rest on: the fastest runs 1.05 times the slowest.
pub const SOUND_RATES: Range<Rate> = 1_000..1_051;
/// From a tenth of true speed to four times it.
pub const WILD_RATES: Range<Rate> = 100..4_000;

pub const HOUR_MILLIS: i64 = 3_600_000;
pub const DAY_MILLIS: i64 = 24 * HOUR_MILLIS;

/// A run begins six seconds before a midnight in 2026, so that it crosses into a new period.
const DAWN: u64 = 20_800 * DAY_MILLIS as u64 - 6 * SECOND / MS;

/// What a wall clock that is right reads.
pub fn true_wall(time: Micros) -> WallTime {
    WallTime(DAWN + time / MS)
}

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    rate: Rate,
    /// A true time, and what the monotonic clock read then.
    anchor: (Micros, Moment),
    /// How far the wall clock is ahead, in milliseconds.
    pub error: i64,
}

impl Clock {
    pub fn new(time: Micros, reading: Moment, rate: Rate) -> Self {
        Self { rate, anchor: (time, reading), error: 0 }
    }

    pub fn read(&self, time: Micros) -> Now {
        let (since, Moment(then)) = self.anchor;
        let wall = WallTime(true_wall(time).0.saturating_add_signed(self.error));
        Now { moment: Moment(then + (time - since) * self.rate), wall }
    }

    pub fn set_rate(&mut self, time: Micros, rate: Rate) {
        (self.anchor, self.rate) = ((time, self.read(time).moment), rate);
    }

    /// The true time from `time` until the monotonic clock reads `moment`.
    pub fn until(&self, time: Micros, moment: Moment) -> Micros {
        moment.0.saturating_sub(self.read(time).moment.0).div_ceil(self.rate)
    }
}
