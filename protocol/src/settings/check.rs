//! The checks that settings pass before any table carries them.

use std::{
    collections::BTreeSet,
    fmt::{Debug, Display},
    ops::RangeInclusive,
    time::Duration,
};

use super::*;
use crate::{
    HIGHEST_VALUE, Revision, WorkerId,
    record::RELEASES,
    series::{self, Series},
};

/// A setting that cannot be used, named as in a `SequenceCluster`'s `spec`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field} {problem}")]
pub struct BadSetting {
    /// The field's path.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

type Checked = Result<(), BadSetting>;

fn require(holds: bool, field: &str, problem: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(BadSetting { field: field.into(), problem: problem.into() }) }
}

fn within<T: PartialOrd + Debug>(field: &str, value: T, range: RangeInclusive<T>) -> Checked {
    let (low, high) = (range.start(), range.end());
    let problem = format!("must be from {low:?} to {high:?}, but is {value:?}");
    require(range.contains(&value), field, problem)
}

/// Names a problem by its place in a list.
pub(crate) fn item(list: &str, name: &str, checked: Checked) -> Checked {
    checked.map_err(|bad| BadSetting { field: format!("{list}[{name:?}].{}", bad.field), ..bad })
}

/// The path of a tag in a spec, or of the series that it stands for.
pub(crate) fn path_of_tag(name: &str) -> String {
    let (list, name) = series::name_of(name).map_or(("segments", name), |name| ("series", name));
    format!("{list}[{name:?}]")
}

/// Names a problem by its tag.
pub(crate) fn of_tag(name: &str, checked: Checked) -> Checked {
    checked
        .map_err(|bad| BadSetting { field: format!("{}.{}", path_of_tag(name), bad.field), ..bad })
}

fn distinct<'a>(list: &str, mut names: impl Iterator<Item = &'a String>) -> Checked {
    let mut seen = BTreeSet::new();
    names.try_for_each(|name| require(seen.insert(name), list, format!("has {name:?} twice")))
}

impl Shape {
    /// Checks each field, and that the quorums meet.
    pub fn check(&self) -> Checked {
        within("sets", self.sets, 1..=MAX_SETS)?;
        within("sections", self.sections, 1..=MAX_SECTIONS)?;
        within("sectionSize", self.section_size, 1..=HIGHEST_VALUE)?;
        let Quorums { replicas, read, write } = self.quorums;
        within("store.replicas", replicas, 1..=MAX_REPLICAS)?;
        within("store.readQuorum", read, replicas.min(2)..=replicas)?;
        within("store.writeQuorum", write, replicas.min(2)..=replicas)?;
        require(
            read + write > replicas,
            "store.readQuorum",
            "plus writeQuorum must exceed replicas",
        )
    }
}

impl Settings {
    /// Checks each field, and the fields against one another.
    pub fn check(&self) -> Checked {
        let (ms, seconds) = (Duration::from_millis, Duration::from_secs);
        self.shape.check()?;
        within("step", self.step, 1..=1_000_000_000)?;
        within("maxValue", self.max_value, 1..=HIGHEST_VALUE)?;
        within("floor", self.floor, 0..=self.max_value - 1)?;
        within("headroom", self.headroom, self.step..=HIGHEST_VALUE)?;
        within("randomIncrement", self.random_increment, 1..=MAX_COUNT)?;
        within("lease", self.lease, Revision::CURRENT.least_lease()..=seconds(60))?;
        within("maxOwners", self.max_owners, 1..=1024)?;
        within("sidecar.counterMemory", self.counter_memory, 1 << 20..=1 << 40)?;
        within("sidecar.deadline", self.deadline, ms(10)..=seconds(300))?;
        within("maxClockSkew", self.max_clock_skew, seconds(1)..=seconds(3600))?;
        within("the number of segments", self.tags.len(), 0..=MAX_TAGS)?;
        within("the number of snowflakes", self.layouts.len(), 0..=MAX_LAYOUTS)?;
        distinct("segments", self.tags.iter().map(|tag| &tag.name))?;
        distinct("snowflakes", self.layouts.iter().map(|layout| &layout.name))?;
        self.tags.iter().try_for_each(|tag| of_tag(&tag.name, tag.check()))?;
        self.layouts.iter().try_for_each(|layout| item("snowflakes", &layout.name, layout.check()))
    }

    /// Checks that nothing fixed has changed since `earlier`, and that nothing rising has fallen.
    pub fn check_follows(&self, earlier: &Self) -> Checked {
        let problem = format!("hold {}, and cannot become {}", earlier.shape, self.shape);
        require(self.shape == earlier.shape, "the stored data's fixed settings", problem)?;
        only_rises("floor", earlier.floor, self.floor)?;
        for tag in &self.tags {
            if let Some(old) = earlier.tags.iter().find(|old| old.name == tag.name) {
                of_tag(&tag.name, tag.check_follows(old))?;
            }
        }
        for layout in &self.layouts {
            if let Some(old) = earlier.layout(&layout.name) {
                item("snowflakes", &old.name, layout.check_follows(old))?;
            }
        }
        Ok(())
    }
}

impl LaterFields {
    /// Checks that a tag has the fields that it has in `earlier`.
    pub(crate) fn check_tag_follows(&self, tag: &Tag, earlier: &Self) -> Checked {
        let id = tag.id();
        let (new, old) = (self.stride(id), earlier.stride(id));
        fixed("stride", new.step() == old.step(), old.step())?;
        fixed("offset", new.offset() == old.offset(), old.offset())?;
        let [new, old] = [self, earlier].map(|it| it.yearly.contains(&id));
        fixed("period", new == old, if old { "year" } else { "not year" })?;
        match [self, earlier].map(|it| it.series.get(&id)) {
            [Some(new), Some(old)] => {
                fixed("format", new.format == old.format, &old.format)?;
                fixed("timeZone", new.time_zone == old.time_zone, &old.time_zone)
            }
            [new, old] => require(new == old, "name", "is that of both a series and a tag"),
        }
    }

    /// Checks each series against its tag in `settings`.
    pub fn check(&self, settings: &Settings) -> Checked {
        let series = |tag: &Tag| self.series.get(&tag.id());
        let all = Vec::from_iter(settings.tags.iter().filter_map(|it| Some((it, series(it)?))));
        within("the number of series", all.len(), 0..=series::MAX_SERIES)?;
        all.iter().try_for_each(|(tag, it)| of_tag(&tag.name, self.check_series(tag, it)))?;

        // Those retained, the present one, and one more since months differ in length.
        let periods = |tag: &Tag| tag.cycle.as_ref().map_or(1, |it| usize::from(it.retain) + 2);
        let (mut in_section, mut in_set) = (0, 0);
        for (tag, series) in all {
            in_section += periods(tag) * series.keys_per_section(&settings.shape);
            in_set += periods(tag) * series.max_keys as usize / usize::from(settings.shape.sets);
        }
        let fit = |counters, most, part| {
            let problem = format!(
                "could have {counters} counters in one {part}, which holds {most}; lower maxKeys or \
                 retain, or make a cluster with more {part}s"
            );
            require(counters <= most, "series", problem)
        };
        fit(in_section, series::MAX_SECTION_COUNTERS, "section")?;
        fit(in_set, series::MAX_SET_COUNTERS, "set")
    }

    fn check_series(&self, tag: &Tag, series: &Series) -> Checked {
        let id = tag.id();
        within("maxKeys", series.max_keys, 1..=series::MAX_KEYS)?;
        let is_alone = self.series.range(id.kin()).count() == 1;
        require(is_alone, "name", "hashes too near to another series' name; choose another")?;
        let days = |it: &Cycle| if self.yearly.contains(&id) { 366 } else { it.every.most_days() };
        let dates = tag.cycle.iter().try_for_each(|cycle| series.format.check_dates(days(cycle)));
        (dates.and(series.format.check_boundary(tag.max_value)))
            .map_err(|bad| BadSetting { field: "format".into(), problem: bad.to_string() })
    }

    /// The same for a layout.
    pub(crate) fn check_layout_follows(&self, layout: &Layout, earlier: &Self) -> Checked {
        let [new, old] = [self, earlier].map(|it| it.sequence_first.contains(&layout.id()));
        item("snowflakes", &layout.name, fixed("sequenceFirst", new == old, old))
    }
}

fn only_rises(field: &str, old: u64, new: u64) -> Checked {
    require(new >= old, field, format!("only rises, and was {old}"))
}

fn fixed(field: &str, same: bool, old: impl Display) -> Checked {
    require(same, field, format!("is fixed, and was {old}"))
}

impl Tag {
    fn check(&self) -> Checked {
        within("tag's length in bytes", self.name.len(), 1..=MAX_NAME_BYTES)?;
        within("maxValue", self.max_value, 1..=HIGHEST_VALUE)?;
        within("start", self.start, 1..=self.max_value)?;
        within("blockSize", self.block_size, 1..=MAX_COUNT)?;
        within("headroom", self.headroom, self.block_size.into()..=HIGHEST_VALUE)?;
        within("randomIncrement", self.random_increment, 1..=MAX_COUNT)?;
        self.cycle.iter().try_for_each(|cycle| within("retain", cycle.retain, 1..=400))
    }

    pub(crate) fn check_follows(&self, earlier: &Self) -> Checked {
        let every = |tag: &Self| tag.cycle.as_ref().map(|cycle| cycle.every);
        let zone = |tag: &Self| tag.cycle.as_ref().map(|cycle| cycle.time_zone.clone());
        let period = match every(earlier) {
            Some(Every::Day) => "day",
            Some(Every::Month) => "month",
            None => "unset",
        };
        fixed("period", every(self) == every(earlier), period)?;
        fixed("timeZone", zone(self) == zone(earlier), zone(earlier).unwrap_or_default())?;
        fixed("ordered", self.in_blocks() == earlier.in_blocks(), earlier.ordered)?;
        only_rises("start", earlier.start, self.start)
    }
}

impl Layout {
    fn check(&self) -> Checked {
        within("name's length in bytes", self.name.len(), 1..=MAX_NAME_BYTES)?;
        require(self.id() != RELEASES, "name", "hashes to a reserved id; choose another")?;
        within("epoch in milliseconds", self.epoch.0, 0..=1 << 48)?;
        within("timeUnit", self.time_unit, Duration::from_millis(1)..=Duration::from_secs(1))?;
        let whole = self.time_unit.subsec_nanos().is_multiple_of(1_000_000);
        require(whole, "timeUnit", "must be whole milliseconds")?;
        within("timeBits", self.time_bits, 20..=48)?;
        within("workerBits", self.worker_bits, 1..=24)?;
        within("sequenceBits", self.sequence_bits, 1..=24)?;
        let bits = self.time_bits + self.worker_bits + self.sequence_bits;
        let problem = format!(
            "plus workerBits and sequenceBits must be at most 63, since an ID's top bit is its \
             sign. Write timeBits: {}, which gives the same IDs",
            63 - self.worker_bits - self.sequence_bits
        );
        require(bits <= 63, "timeBits", problem)?;
        let (WorkerId(min), WorkerId(max)) = self.worker_ids.clone().into_inner();
        within("workerIds.max", max, 0..=u16::MAX >> 16_u8.saturating_sub(self.worker_bits))?;
        within("workerIds.min", min, 0..=max)
    }

    /// Checks that the two layouts give every ID the same meaning.
    pub(crate) fn check_follows(&self, earlier: &Self) -> Checked {
        fixed("epoch", self.epoch == earlier.epoch, format!("{} ms after 1970", earlier.epoch.0))?;
        fixed("timeUnit", self.time_unit == earlier.time_unit, format!("{:?}", earlier.time_unit))?;
        fixed("timeBits", self.time_bits == earlier.time_bits, earlier.time_bits)?;
        fixed("workerBits", self.worker_bits == earlier.worker_bits, earlier.worker_bits)?;
        fixed("sequenceBits", self.sequence_bits == earlier.sequence_bits, earlier.sequence_bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WallTime;

    fn with_tag() -> Settings {
        let settings = Settings::default();
        Settings { tags: vec![Tag { start: 5, ..Tag::new("order", &settings) }], ..settings }
    }

    fn changed(change: impl FnOnce(&mut Settings)) -> Settings {
        let mut settings = with_tag();
        change(&mut settings);
        settings
    }

    #[test]
    fn a_bad_setting_is_named_with_its_range() {
        assert_eq!(with_tag().check(), Ok(()));
        let message = |change| changed(change).check().unwrap_err().to_string();
        type Change = fn(&mut Settings);
        let cases: [(Change, &str); 5] = [
            (|s| s.lease = Duration::ZERO, "lease must be from 100ms to 60s, but is 0ns"),
            (|s| s.shape.quorums.read = 1, "store.readQuorum must be from 2 to 3, but is 1"),
            (|s| s.tags.push(s.tags[0].clone()), "segments has \"order\" twice"),
            (|s| s.tags[0].block_size = 0, "segments[\"order\"].blockSize must be from 1 to"),
            (|s| s.layouts[0].time_bits = 42, "snowflakes[\"default\"].timeBits plus workerBits"),
        ];
        for (change, expected) in cases {
            assert!(message(change).starts_with(expected), "{}", message(change));
        }
    }

    #[test]
    fn fixed_settings_stay_and_rising_ones_rise() {
        let follows =
            |change: fn(&mut Settings)| changed(change).check_follows(&with_tag()).is_ok();
        assert!(follows(|s| s.tags[0].start = 6));
        assert!(follows(|s| s.tags.clear()));
        assert!(follows(|s| s.layouts[0].not_before = WallTime(1)));
        assert!(!follows(|s| s.tags[0].start = 4));
        assert!(!follows(|s| s.tags[0].ordered = true));
        assert!(!follows(|s| s.shape.sections = 8));
        assert!(!follows(|s| s.layouts[0].epoch = WallTime(0)));
    }
}
