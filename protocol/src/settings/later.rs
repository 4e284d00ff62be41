//! The fixed fields of tags and layouts that the first release lacks.
//!
//! It would serve such a name as if the field were not there. So the name is stored in a part of
//! the table that it skips, and is unknown to its sidecars.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::Tag;
use crate::{
    LayoutId, TagId,
    sabotage::{Flaw, flawed},
    series::Series,
    snowflake::{Layout, Packing},
};

/// The largest stride.
pub const MAX_STRIDE: u16 = 1_000;
/// The most worker bits that the first release accepts.
const FIRST_RELEASES_WORKER_BITS: u8 = 16;

/// Those fields, for each name that has any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaterFields {
    /// The tags that give out only every so many values.
    pub strides: BTreeMap<TagId, Stride>,
    /// The layouts whose sequence stands above their worker id, as in Sonyflake.
    pub sequence_first: BTreeSet<LayoutId>,
    /// The tags that start over each year. Their cycles say a month.
    pub yearly: BTreeSet<TagId>,
    /// The tags that stand for series.
    pub series: BTreeMap<TagId, Series>,
}

impl LaterFields {
    /// A tag's stride.
    pub fn stride(&self, tag: TagId) -> Stride {
        self.strides.get(&tag).copied().unwrap_or_default()
    }

    /// How a layout's fields make an ID.
    pub fn packing(&self, layout: &Layout) -> Packing {
        Packing::new(layout.clone(), self.sequence_first.contains(&layout.id()))
    }

    pub(crate) fn hides_tag(&self, tag: &Tag) -> bool {
        let id = tag.id();
        self.strides.contains_key(&id) || self.yearly.contains(&id) || self.series.contains_key(&id)
    }

    pub(crate) fn hides_layout(&self, layout: &Layout) -> bool {
        self.sequence_first.contains(&layout.id())
            || layout.worker_bits > FIRST_RELEASES_WORKER_BITS
    }

    /// Gives a tag the fields that it has in `other`.
    pub(crate) fn copy_tag(&mut self, tag: TagId, other: &Self) {
        self.strides.remove(&tag);
        self.strides.extend(other.strides.get_key_value(&tag));
        self.yearly.remove(&tag);
        self.yearly.extend(other.yearly.get(&tag));
        self.series.remove(&tag);
        self.series.extend(other.series.get(&tag).map(|series| (tag, series.clone())));
    }

    /// The same for a layout.
    pub(crate) fn copy_layout(&mut self, layout: LayoutId, other: &Self) {
        self.sequence_first.remove(&layout);
        self.sequence_first.extend(other.sequence_first.get(&layout));
    }

    /// Takes in the fields of every name of `other`.
    pub(crate) fn extend(&mut self, other: Self) {
        let Self { strides, sequence_first, yearly, series } = other;
        self.strides.extend(strides);
        self.sequence_first.extend(sequence_first);
        self.yearly.extend(yearly);
        self.series.extend(series);
    }
}

/// The values that leave `offset` when divided by `step`. Clusters with other offsets have none of
/// them.
///
/// A tag's owner knows nothing of it, and counts every number. A sidecar takes `step` numbers for
/// each value, and passes over those that are not its cluster's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride {
    step: u16,
    offset: u16,
}

impl Default for Stride {
    fn default() -> Self {
        Self { step: 1, offset: 0 }
    }
}

impl Stride {
    /// A stride, unless `step` is above [`MAX_STRIDE`] or `offset` is not below it.
    pub fn new(step: u16, offset: u16) -> Option<Self> {
        (step <= MAX_STRIDE && offset < step).then_some(Self { step, offset })
    }

    /// How far apart its values are.
    pub fn step(self) -> u32 {
        self.step.into()
    }

    /// What they leave when divided by that.
    pub fn offset(self) -> u32 {
        self.offset.into()
    }

    /// Its values among these numbers, lowest first.
    #[inline]
    pub fn within(self, numbers: RangeInclusive<u64>) -> impl Iterator<Item = u64> {
        let (first, last) = numbers.into_inner();
        let (step, offset) = (u64::from(self.step), u64::from(self.offset));
        let is_plain = step == 1 || flawed(Flaw::OffsetIgnored);
        let gap = if is_plain { 0 } else { (offset + step - first % step) % step };
        (first + gap..=last).step_by(self.step.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_run_of_numbers_is_split_among_the_offsets() {
        for (step, first) in (1..6).flat_map(|step| (1..12).map(move |first| (step, first))) {
            let numbers = first..=first + 3 * u64::from(step) - 1;
            let mut all = Vec::new();
            for offset in 0..step {
                let own =
                    Vec::from_iter(Stride::new(step, offset).unwrap().within(numbers.clone()));
                assert_eq!(own.len(), 3);
                assert!(own.iter().all(|value| value % u64::from(step) == offset.into()));
                all.extend(own);
            }
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(numbers));
        }
    }
}
