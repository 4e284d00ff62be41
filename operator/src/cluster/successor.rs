//! A cluster that carries on from a saved one, when nothing else of that is left.

use std::{
    panic::{RefUnwindSafe, UnwindSafe},
    time::Duration,
};

use kube::api::ObjectMeta;
use pawl_api::clock;
use pawl_protocol::{WallTime, series, settings::BadSetting};

use super::{BadCeilings, Ceilings, Manifest, Segment, SequenceCluster, settings::bad};
use crate::{
    kubernetes::timestamp,
    names::{CEILINGS, RECOVER},
};

/// How far ahead of the clock a cluster's time can have been when it stopped.
const DAY: Duration = Duration::from_hours(24);

/// Why a saved cluster can have no successor.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NoSuccessor {
    /// It says nothing of how far its values went.
    #[error(
        "it has no status.ceilings. Save a cluster with `kubectl get sequencecluster NAME \
         --output yaml` once its store is ready"
    )]
    NoCeilings,
    /// What it says of that cannot be read.
    #[error(transparent)]
    Damaged(#[from] BadCeilings),
    /// Its own spec is not valid.
    #[error("in its spec, {0}")]
    Invalid(BadSetting),
    /// There is no room above a ceiling.
    #[error("above its ceilings, {0}. Raise that maxValue in the saved file")]
    NoRoom(BadSetting),
}

// It was released with these. The parser's error in `Damaged` lacks them, but is only ever read.
impl UnwindSafe for NoSuccessor {}
impl RefUnwindSafe for NoSuccessor {}

impl SequenceCluster {
    /// [`Manifest::successor`], with each removed tag declared again, since this type has no other
    /// place for its ceiling.
    pub fn successor(&self, headrooms: u32) -> Result<Self, NoSuccessor> {
        let Manifest { mut cluster, additions } =
            Manifest::from(self.clone()).successor(headrooms)?;
        for (tag, ceiling) in additions.removed_segments {
            let description = Some("Had been removed; declared to keep its ceiling.".into());
            let start = ceiling.saturating_add(1);
            cluster.spec.segments.push(Segment { tag, description, start, ..Segment::default() });
        }
        cluster.spec.settings().map_err(NoSuccessor::NoRoom)?;
        Ok(cluster)
    }
}

impl Manifest {
    /// A cluster like this one that starts above its ceilings, and a further `headrooms` times
    /// each headroom, for the values that were served after the copy was made.
    ///
    /// What has a `clockFloor` is left as it is, since a new store starts above that by itself.
    pub fn successor(&self, headrooms: u32) -> Result<Self, NoSuccessor> {
        self.successor_at(clock::now().wall, headrooms)
    }

    fn successor_at(&self, now: WallTime, headrooms: u32) -> Result<Self, NoSuccessor> {
        let mut ceilings = Ceilings::from(self.remembered()?.ok_or(NoSuccessor::NoCeilings)?);
        let settings = self.settings().map_err(NoSuccessor::Invalid)?;
        let policy = self.policy().map_err(NoSuccessor::Invalid)?;
        let rates = &policy.clock_floor;
        let above = |ceiling: u64, headroom: u64| {
            ceiling.saturating_add(headroom.saturating_mul(headrooms.into()))
        };
        let (mut spec, mut additions) = (self.spec.clone(), self.additions.clone());

        if rates.sequences.is_none() {
            spec.floor = spec.floor.max(above(ceilings.sequences, settings.headroom));
        }
        for (segment, tag) in spec.segments.iter_mut().zip(&settings.tags) {
            // A tag with no ceiling yet may have been served since.
            let ceiling = ceilings.segments.remove(&tag.name).unwrap_or(tag.start);
            if !rates.tags.contains_key(&tag.id()) {
                segment.start = tag.start.max(above(ceiling, tag.headroom).saturating_add(1));
            }
        }
        // A series has no start, since later periods are to begin at 1 again.
        for tag in &settings.tags[spec.segments.len()..] {
            let ceiling = ceilings.segments.remove(&tag.name).unwrap_or(tag.start);
            if !rates.tags.contains_key(&tag.id()) {
                let floor = additions.removed_segments.entry(tag.name.clone()).or_default();
                *floor = above(ceiling, tag.headroom).max(*floor);
                // One that starts over has room again in its next period.
                if *floor >= tag.max_value && tag.cycle.is_none() {
                    let problem = format!("would start above {floor}, which leaves it no value");
                    return Err(NoSuccessor::NoRoom(bad(series::describe(&tag.name), problem)));
                }
            }
        }
        let removed = ceilings.segments.into_iter();
        additions.removed_segments.extend(removed.map(|it| (it.0, above(it.1, settings.headroom))));
        // The old cluster's time went on with the clock after the copy was made.
        let since = if headrooms > 0 { now + DAY + settings.max_clock_skew } else { WallTime(0) };
        let served_until = WallTime(ceilings.snowflake_time).max(since).max(policy.earlier_time);
        if additions.removed_segments.keys().any(|tag| series::name_of(tag).is_some()) {
            additions.served_until = Some(timestamp(served_until).to_string());
        }
        let layouts = spec.snowflakes.iter_mut().zip(&settings.layouts);
        for (snowflake, layout) in layouts.filter(|_| !rates.is_set()) {
            // The next tick, since the ceiling's own may have been used.
            let after = served_until + layout.time_unit;
            snowflake.not_before = Some(timestamp(after.max(layout.not_before)).to_string());
        }
        spec.settings().map_err(NoSuccessor::NoRoom)?;
        // The ceilings cover its predecessor too, whose ledger is gone with the rest.
        additions.continues = None;

        let ObjectMeta { name, namespace, labels, mut annotations, .. } = self.metadata.clone();
        let stale = [RECOVER, CEILINGS, "kubectl.kubernetes.io/last-applied-configuration"];
        if let Some(annotations) = &mut annotations {
            annotations.retain(|key, _| !stale.contains(&key.as_str()));
        }
        let annotations = annotations.filter(|all| !all.is_empty());
        let metadata = ObjectMeta { name, namespace, labels, annotations, ..ObjectMeta::default() };
        Ok(Self { cluster: SequenceCluster { metadata, spec, status: None }, additions })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{cluster, manifest};

    fn saved(spec: &str) -> SequenceCluster {
        let status = "ceilings: {sequences: 70000, segments: {order: 8000, gone: 900}, \
                      snowflakeTime: 1798761600000}";
        SequenceCluster { status: serde_yaml::from_str(status).unwrap(), ..cluster(spec) }
    }

    #[test]
    fn a_successor_starts_above_every_ceiling_and_forgets_no_tag() {
        let saved = saved("{headroom: 10000, segments: [{tag: order, headroom: 1000}]}");
        let starts = |headrooms| {
            let spec = saved.successor(headrooms).unwrap().spec;
            (spec.floor, spec.segments.iter().map(|it| it.start).collect::<Vec<_>>())
        };
        assert_eq!(starts(0), (70_000, vec![8001, 901]));
        assert_eq!(starts(2), (90_000, vec![10_001, 20_901]));
        assert_eq!(saved.successor(0).unwrap().metadata.uid, None);
    }

    #[test]
    fn its_time_starts_a_day_after_the_restore_however_old_the_copy_is() {
        let (saved, year_later) = (Manifest::from(saved("{}")), WallTime(1_830_297_600_000));
        let not_before = |now, headrooms| {
            saved.successor_at(now, headrooms).unwrap().spec.snowflakes[0]
                .not_before
                .clone()
                .unwrap()
        };
        assert_eq!(not_before(year_later, 1), "2028-01-02T00:00:05.001Z");
        assert_eq!(not_before(year_later, 0), "2027-01-01T00:00:00.001Z");
        assert_eq!(not_before(WallTime(0), 1), "2027-01-01T00:00:00.001Z");
    }

    #[test]
    fn thousands_of_removed_tags_keep_their_ceilings_and_a_clock_floor_is_kept() {
        let mut saved =
            manifest("{clockFloor: 9, segments: [{tag: t0, clockFloor: 8}, {tag: t1}]}");
        let segments = (0..4000).map(|index| (format!("t{index}"), 50)).collect();
        let ceilings = Some(Ceilings { sequences: 70, segments, snowflake_time: 0 });
        saved.cluster.status.get_or_insert_default().ceilings = ceilings;
        let text = serde_yaml::to_string(&saved.successor(0).unwrap()).unwrap();
        let successor: Manifest = text.parse().unwrap();
        let (spec, policy) = (&successor.spec, successor.policy().unwrap());
        assert_eq!((spec.floor, spec.segments[0].start, spec.segments[1].start), (0, 1, 51));
        assert_eq!(policy.clock_floor, saved.policy().unwrap().clock_floor);
        assert_eq!((policy.earlier_tags.len(), policy.earlier_tags["t3999"].0), (3998, 50));
    }

    #[test]
    fn a_series_starts_above_its_ceiling_only_in_the_periods_that_may_have_been_served() {
        let mut saved = manifest("series: [{name: receipt, period: day, maxValue: 999999}]");
        let status = "ceilings: {segments: {series/receipt: 10040}, snowflakeTime: 1798761600000}";
        saved.cluster.status = serde_yaml::from_str(status).unwrap();
        let successor = saved.successor_at(WallTime(1_798_761_600_000), 1).unwrap();
        let successor: Manifest = serde_yaml::to_string(&successor).unwrap().parse().unwrap();
        let policy = successor.policy().unwrap();
        assert_eq!(policy.earlier_tags["series/receipt"].0, 10_040 + 9_999);
        assert_eq!(timestamp(policy.earlier_time).to_string(), "2027-01-02T00:00:05Z");
        assert_eq!(successor.settings().unwrap().tags, saved.settings().unwrap().tags);
    }

    #[test]
    fn no_successor_is_made_without_ceilings_or_without_room() {
        let refusal = |saved: SequenceCluster| saved.successor(1).unwrap_err().to_string();
        assert!(refusal(cluster("{}")).contains("no status.ceilings"));
        let full = refusal(saved("segments: [{tag: order, maxValue: 8500}]"));
        assert!(full.contains("\"order\"") && full.contains("Raise that maxValue"), "{full}");
        let mut full = manifest("series: [{name: ticket, maxValue: 99}]");
        full.cluster.status =
            serde_yaml::from_str("ceilings: {segments: {series/ticket: 95}}").unwrap();
        assert!(matches!(full.successor(1), Err(NoSuccessor::NoRoom(_))));
    }
}
