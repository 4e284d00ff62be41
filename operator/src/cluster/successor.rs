//! A cluster that carries on from a saved one, when nothing else of that is left.

use kube::api::ObjectMeta;
use pawl_protocol::{WallTime, settings::BadSetting};

use super::{Segment, SequenceCluster};
use crate::{kubernetes::timestamp, names::RECOVER};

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
    /// Its own spec is not valid.
    #[error("in its spec, {0}")]
    Invalid(BadSetting),
    /// There is no room above a ceiling.
    #[error("above its ceilings, {0}. Raise that maxValue in the saved file")]
    NoRoom(BadSetting),
}

impl SequenceCluster {
    /// A cluster like this one that starts above its ceilings, and a further `headrooms` times
    /// each headroom, for the values that were served after the copy was made.
    pub fn successor(&self, headrooms: u32) -> Result<Self, NoSuccessor> {
        let ceilings = self.status.as_ref().and_then(|status| status.ceilings.as_ref());
        let ceilings = ceilings.ok_or(NoSuccessor::NoCeilings)?;
        let above = |ceiling: u64, headroom: u64| {
            ceiling.saturating_add(headroom.saturating_mul(headrooms.into()))
        };
        let mut spec = self.spec.clone();
        // Only a declared tag has a start, and a removed one must not begin again at 1.
        for tag in ceilings.segments.keys() {
            if spec.segments.iter().all(|segment| segment.tag != *tag) {
                let description = Some("Had been removed; declared to keep its ceiling.".into());
                spec.segments.push(Segment { tag: tag.clone(), description, ..Segment::default() });
            }
        }
        let settings = spec.settings().map_err(NoSuccessor::Invalid)?;

        spec.floor = spec.floor.max(above(ceilings.sequences, settings.headroom));
        for (segment, tag) in spec.segments.iter_mut().zip(&settings.tags) {
            // A tag with no ceiling yet may have been served since.
            let ceiling = ceilings.segments.get(&tag.name).copied().unwrap_or(tag.start);
            segment.start = tag.start.max(above(ceiling, tag.headroom).saturating_add(1));
        }
        for (snowflake, layout) in spec.snowflakes.iter_mut().zip(&settings.layouts) {
            // The next tick, since the ceiling's own may have been used.
            let after = WallTime(ceilings.snowflake_time) + layout.time_unit;
            snowflake.not_before = Some(timestamp(after.max(layout.not_before)).to_string());
        }
        spec.settings().map_err(NoSuccessor::NoRoom)?;

        let ObjectMeta { name, namespace, labels, mut annotations, .. } = self.metadata.clone();
        let stale = [RECOVER, "kubectl.kubernetes.io/last-applied-configuration"];
        annotations.iter_mut().for_each(|all| all.retain(|key, _| !stale.contains(&key.as_str())));
        let annotations = annotations.filter(|all| !all.is_empty());
        let metadata = ObjectMeta { name, namespace, labels, annotations, ..ObjectMeta::default() };
        Ok(Self { metadata, spec, status: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::cluster;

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
            assert_eq!(spec.snowflakes[0].not_before.as_deref(), Some("2027-01-01T00:00:00.001Z"));
            (spec.floor, spec.segments.iter().map(|it| it.start).collect::<Vec<_>>())
        };
        assert_eq!(starts(0), (70_000, vec![8001, 901]));
        assert_eq!(starts(2), (90_000, vec![10_001, 20_901]));
        assert_eq!(saved.successor(0).unwrap().metadata.uid, None);
    }

    #[test]
    fn no_successor_is_made_without_ceilings_or_without_room() {
        let refusal = |saved: SequenceCluster| saved.successor(1).unwrap_err().to_string();
        assert!(refusal(cluster("{}")).contains("no status.ceilings"));
        let full = refusal(saved("segments: [{tag: order, maxValue: 8500}]"));
        assert!(full.contains("\"order\"") && full.contains("Raise that maxValue"), "{full}");
    }
}
