//! Making an ID of its fields, and taking it apart.

use std::ops::RangeInclusive;

use super::Layout;
use crate::{WallTime, WorkerId};

/// A layout, with the order of its two low fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packing {
    pub(super) layout: Layout,
    worker_shift: u8,
    sequence_shift: u8,
}

/// What an ID is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fields {
    /// The start of its tick.
    pub time: WallTime,
    /// Who made it. Another generator's may be above any [`WorkerId`].
    pub worker: u32,
    /// Its number within the tick.
    pub sequence: u32,
}

impl Packing {
    pub(crate) fn new(layout: Layout, is_sequence_first: bool) -> Self {
        let (worker_shift, sequence_shift) =
            if is_sequence_first { (0, layout.worker_bits) } else { (layout.sequence_bits, 0) };
        Self { layout, worker_shift, sequence_shift }
    }

    /// Takes an ID apart, unless it has more bits than the layout.
    pub fn decode(&self, id: u64) -> Option<Fields> {
        let Layout { time_bits, worker_bits, sequence_bits, .. } = self.layout;
        let field = |shift: u8, bits: u8| ((id >> shift) & ((1 << bits) - 1)) as u32;
        let tick = id >> self.time_shift();
        (tick >> time_bits == 0).then(|| Fields {
            time: self.layout.time_of(tick),
            worker: field(self.worker_shift, worker_bits),
            sequence: field(self.sequence_shift, sequence_bits),
        })
    }

    /// The lowest and the highest ID of the tick that `time` falls in, if the layout has one.
    pub fn ids_at(&self, time: WallTime) -> Option<RangeInclusive<u64>> {
        let tick = self.layout.tick_at(time).filter(|tick| tick >> self.layout.time_bits == 0)?;
        Some(tick << self.time_shift()..=((tick + 1) << self.time_shift()) - 1)
    }

    pub(super) fn encode(&self, tick: u64, worker: WorkerId, sequence: u32) -> u64 {
        tick << self.time_shift()
            | u64::from(worker.0) << self.worker_shift
            | u64::from(sequence) << self.sequence_shift
    }

    fn time_shift(&self) -> u8 {
        self.layout.worker_bits + self.layout.sequence_bits
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn packing(unit_millis: u64, bits: [u8; 3], is_sequence_first: bool) -> Packing {
        let (time_unit, [time_bits, worker_bits, sequence_bits]) =
            (Duration::from_millis(unit_millis), bits);
        let layout =
            Layout { time_unit, time_bits, worker_bits, sequence_bits, ..Layout::default() };
        Packing::new(Layout { epoch: WallTime(1000), ..layout }, is_sequence_first)
    }

    #[test]
    fn sonyflakes_and_baidus_fields_are_where_they_put_them() {
        let (sony, baidu) = (packing(10, [39, 16, 8], true), packing(1000, [28, 22, 13], false));
        let id = sony.encode(5, WorkerId(0xabcd), 0x12);
        assert_eq!(id, 0x0512_abcd);
        assert_eq!(
            sony.decode(id),
            Some(Fields { time: WallTime(1050), worker: 0xabcd, sequence: 0x12 })
        );
        let id = 5 << 35 | 4_000_000 << 13 | 7;
        assert_eq!(
            baidu.decode(id),
            Some(Fields { time: WallTime(6000), worker: 4_000_000, sequence: 7 })
        );
    }

    #[test]
    fn the_ids_of_a_time_are_all_those_of_its_tick() {
        let packing = packing(10, [39, 16, 8], true);
        assert_eq!(packing.ids_at(WallTime(1059)), Some(0x0500_0000..=0x05ff_ffff));
        let end = packing.layout.end();
        assert_eq!(*packing.ids_at(WallTime(end.0 - 1)).unwrap().end(), i64::MAX as u64);
        assert_eq!([WallTime(999), end].map(|time| packing.ids_at(time)), [None, None]);
    }
}
