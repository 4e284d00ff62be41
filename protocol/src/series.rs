//! Series: numbers that count from 1 for each key and period, and the texts that they make.
//!
//! To the arbiter a series is one ordered tag, with one ceiling. Each key has a counter with a
//! private limit, in a section of the key's own:
//!
//! ```text
//! Counter::Tag( the tag's id: 24 high bits | the key's hash: 40 bits ,  1 | the period: 31 bits )
//! ```
//!
//! It passes for a tag's counter, so that every release stores it and hands it over. This is part of
//! the stored format.

use std::ops::RangeInclusive;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::*;

mod format;

pub use format::{BadFormat, Date, Format, MAX_FORMAT_BYTES};

/// The most series declared at once.
pub const MAX_SERIES: usize = 64;
/// The largest `step` of a series.
pub const MAX_STEP: u32 = 100_000;
/// The largest `maxKeys` of a series.
pub const MAX_KEYS: u32 = 1_000_000;
/// The most counters of all series in a section. etcd stores that as one value, and these fit in it.
pub(crate) const MAX_SECTION_COUNTERS: usize = 32_768;
/// The most in a set, whose whole state one message may have to carry.
pub(crate) const MAX_SET_COUNTERS: usize = 2_000_000;

const TAG_PREFIX: &str = "series/";
const KEY_BITS: u64 = (1 << 40) - 1;
const SERIES_BIT: u32 = 1 << 31;

/// What a series has besides its tag, whose `block_size` is its step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Series {
    /// How a value is written.
    pub format: Format,
    /// The IANA name of the zone whose date a text shows.
    pub time_zone: String,
    /// How many keys a period has room for.
    pub max_keys: u32,
}

impl Series {
    /// A series with these fields.
    pub fn new(format: Format, time_zone: String, max_keys: u32) -> Self {
        Self { format, time_zone, max_keys }
    }

    /// How many keys one section takes in a period. Hashes spread unevenly, hence the margin.
    pub fn keys_per_section(&self, shape: &Shape) -> usize {
        let sections = u32::from(shape.sets) * u32::from(shape.sections);
        2 * self.max_keys.div_ceil(sections) as usize + 16
    }
}

/// The name of the tag that stands for a series.
pub fn tag_name(series: &str) -> String {
    format!("{TAG_PREFIX}{series}")
}

/// The series that a tag of this name would stand for.
pub fn name_of(tag: &str) -> Option<&str> {
    tag.strip_prefix(TAG_PREFIX)
}

/// A tag as a message names it: `the tag "order"`, or `the series "receipt"`.
pub fn describe(tag: &str) -> String {
    name_of(tag).map_or_else(|| format!("the tag {tag:?}"), |name| format!("the series {name:?}"))
}

impl Shape {
    /// Where a series' key lives, and its counter there in one period.
    pub fn place_in_series(&self, tag: TagId, key: &str, period: Period) -> (Place, Counter) {
        // Two hashes, since the keys of one section agree in some bits of the first.
        let place = xxh3_64_with_seed(key.as_bytes(), tag.0);
        let id = xxh3_64_with_seed(key.as_bytes(), place) & KEY_BITS;
        let counter = Counter::Tag(TagId(tag.stem().0 | id), Period(period.0 | SERIES_BIT));
        (self.place_tag(TagId(place)), counter)
    }
}

impl TagId {
    /// The part of a series' id that its counters have too. No two series of a cluster share it.
    pub(crate) fn stem(self) -> Self {
        Self(self.0 & !KEY_BITS)
    }

    /// All the ids of this one's stem.
    pub(crate) fn kin(self) -> RangeInclusive<Self> {
        self.stem()..=Self(self.0 | KEY_BITS)
    }
}

impl Counter {
    /// Whether it counts for one key of a series.
    pub fn is_of_series(self) -> bool {
        matches!(self, Self::Tag(_, period) if period.0 & SERIES_BIT != 0)
    }

    /// The id of the horizon that applies to it, and its period. A series has one for all its keys.
    pub(crate) fn dated(self) -> Option<(TagId, Period)> {
        match self {
            Self::Key(_) => None,
            Self::Tag(id, period) if self.is_of_series() => {
                Some((id.stem(), Period(period.0 & !SERIES_BIT)))
            }
            Self::Tag(id, period) => Some((id, period)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keys_place_and_counter_never_change_between_releases() {
        let tag = TagId::of(&tag_name("receipt"));
        let (place, counter) = Shape::default().place_in_series(tag, "shop42", Period(20_813));
        assert_eq!(place.section, Section(360));
        assert_eq!(counter, Counter::Tag(TagId(0x81df_76b7_0f68_8c16), Period(0x8000_514d)));
        assert_eq!(counter.dated(), Some((tag.stem(), Period(20_813))));
    }
}
