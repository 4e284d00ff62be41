//! How a Snowflake ID's bits are divided.

use std::{ops::RangeInclusive, time::Duration};

use super::{Fields, Packing};
use crate::{LayoutId, WallTime, WorkerId, time::millis};

/// A named division of an ID into time, worker id and sequence, from high bits to low.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// What callers ask for.
    pub name: String,
    /// The time of tick 0.
    pub epoch: WallTime,
    /// The length of a tick.
    pub time_unit: Duration,
    /// Bits of ticks.
    pub time_bits: u8,
    /// Bits of worker id.
    pub worker_bits: u8,
    /// Bits of sequence within a tick.
    pub sequence_bits: u8,
    /// The worker ids that Pawl may use.
    pub worker_ids: RangeInclusive<WorkerId>,
    /// No ID carries an earlier time.
    pub not_before: WallTime,
}

/// What an ID is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    /// The start of its tick.
    pub time: WallTime,
    /// Who made it.
    pub worker: WorkerId,
    /// Its number within the tick.
    pub sequence: u32,
}

impl TryFrom<Fields> for Parts {
    type Error = std::num::TryFromIntError;

    fn try_from(Fields { time, worker, sequence }: Fields) -> Result<Self, Self::Error> {
        Ok(Self { time, worker: WorkerId(worker.try_into()?), sequence })
    }
}

/// Twitter's layout, which Leaf uses too.
impl Default for Layout {
    fn default() -> Self {
        Self {
            name: "default".into(),
            epoch: WallTime(1_288_834_974_657),
            time_unit: Duration::from_millis(1),
            time_bits: 41,
            worker_bits: 10,
            sequence_bits: 12,
            worker_ids: WorkerId(0)..=WorkerId(1023),
            not_before: WallTime(0),
        }
    }
}

impl Layout {
    /// The hash that stands for this layout in the store.
    pub fn id(&self) -> LayoutId {
        LayoutId::of(&self.name)
    }

    /// The first time that the time bits cannot hold.
    pub fn end(&self) -> WallTime {
        self.time_of(1 << self.time_bits)
    }

    /// Takes an ID apart, unless it has more bits than this layout or its worker is no [`WorkerId`].
    ///
    /// It is for a layout whose worker id comes first. A [`Packing`] knows the order.
    pub fn decode(&self, id: u64) -> Option<Parts> {
        Packing::new(self.clone(), false).decode(id)?.try_into().ok()
    }

    /// The tick that `time` falls in, unless it is before the epoch.
    pub(crate) fn tick_at(&self, time: WallTime) -> Option<u64> {
        Some(time.0.checked_sub(self.epoch.0)? / millis(self.time_unit))
    }

    pub(crate) fn time_of(&self, tick: u64) -> WallTime {
        WallTime(self.epoch.0 + tick * millis(self.time_unit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_layout_packs_like_leaf() {
        let layout = Layout::default();
        let id = ((1_567_733_700_834 - 1_288_834_974_657) << 22) | (39 << 12) | 3448;
        let parts =
            Parts { time: WallTime(1_567_733_700_834), worker: WorkerId(39), sequence: 3448 };
        assert_eq!(layout.decode(id), Some(parts));
        let tick = layout.tick_at(parts.time).unwrap();
        assert_eq!(Packing::new(layout.clone(), false).encode(tick, parts.worker, 3448), id);
        assert_eq!(layout.decode(1 << 63), None);
    }
}
