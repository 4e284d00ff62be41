//! The operator's metrics. A cluster's are replaced as a whole, so none outlives what it measured.

use std::{
    collections::BTreeMap,
    fmt,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;
use pawl_api::link::ClusterName;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, NoLabelSet},
    metrics::MetricType,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    Leading,
    Certificates,
    Condition,
    Idle,
    Members,
    OutdatedMembers,
    UnservedSections,
    MissingReplicas,
    Moves,
    ClockSkew,
    MaxClockSkew,
    Ceiling,
    MaxValue,
    Room,
    LayoutEnd,
}

impl Metric {
    fn name_and_help(self) -> (&'static str, &'static str) {
        match self {
            Self::Leading => ("leading", "Whether this replica is the one that writes."),
            Self::Certificates => ("certificates", "Pods' requests for a certificate."),
            Self::Condition => ("condition", "Whether a condition in the status is true."),
            Self::Idle => ("idle", "Whether no pod has joined, and no allocator is asked for."),
            Self::Members => ("members", "Sidecars that answer and hold a lease."),
            Self::OutdatedMembers => ("outdated_members", "Sidecars of another release."),
            Self::UnservedSections => ("unserved_sections", "Sections that nobody serves."),
            Self::MissingReplicas => ("missing_replicas", "Store replicas, silent or empty."),
            Self::Moves => ("moves", "Sections that have left their owner."),
            Self::ClockSkew => ("clock_skew_seconds", "The furthest clock from the median."),
            Self::MaxClockSkew => ("max_clock_skew_seconds", "The setting maxClockSkew."),
            Self::Ceiling => ("ceiling", "No value ever returned is above this."),
            Self::MaxValue => ("max_value", "The setting maxValue."),
            Self::Room => ("room", "Values left between the highest limit and maxValue."),
            Self::LayoutEnd => ("layout_end_seconds", "When a layout's time bits run out."),
        }
    }

    fn is_counter(self) -> bool {
        matches!(self, Self::Certificates | Self::Moves)
    }
}

type Labels = Vec<(&'static str, String)>;

/// Values, each with the labels in `common` and its own.
#[derive(Debug, Default)]
pub struct Samples {
    common: Labels,
    values: Vec<(Metric, Labels, f64)>,
}

impl Samples {
    // Prometheus setups already use `cluster` and `namespace` for where a sample came from.
    pub fn new(cluster: &ClusterName) -> Self {
        Self { common: vec![("sequence_cluster", cluster.to_string())], values: Vec::new() }
    }

    pub fn add(&mut self, metric: Metric, labels: &[(&'static str, &str)], value: f64) {
        let own = labels.iter().map(|(name, value)| (*name, (*value).to_owned()));
        self.values.push((metric, self.common.iter().cloned().chain(own).collect(), value));
    }
}

#[derive(Debug, Default)]
pub struct Metrics {
    leading: AtomicBool,
    issued: AtomicU64,
    refused: AtomicU64,
    /// By the clusters' uids.
    clusters: Mutex<BTreeMap<String, Samples>>,
}

impl Metrics {
    pub fn set_leading(&self, leading: bool) {
        self.leading.store(leading, Relaxed);
    }

    pub fn count_certificate(&self, issued: bool) {
        if issued { &self.issued } else { &self.refused }.fetch_add(1, Relaxed);
    }

    pub fn show(&self, uid: &str, samples: Samples) {
        self.clusters.lock().insert(uid.into(), samples);
    }

    pub fn forget(&self, uid: &str) {
        self.clusters.lock().remove(uid);
    }
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut own = Samples::default();
        own.add(Metric::Leading, &[], u8::from(self.leading.load(Relaxed)).into());
        for (outcome, count) in [("issued", &self.issued), ("refused", &self.refused)] {
            own.add(Metric::Certificates, &[("outcome", outcome)], count.load(Relaxed) as f64);
        }
        let clusters = self.clusters.lock();
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (metric, labels, value) in clusters.values().chain([&own]).flat_map(|it| &it.values) {
            families.entry(*metric).or_default().push((labels, value));
        }
        for (metric, samples) in families {
            let (name, help) = metric.name_and_help();
            let name = format!("pawl_operator_{name}");
            let kind = if metric.is_counter() { MetricType::Counter } else { MetricType::Gauge };
            let mut family = encoder.encode_descriptor(&name, help, None, kind)?;
            for (labels, value) in samples {
                let mut sample = family.encode_family(labels)?;
                match kind {
                    MetricType::Counter => {
                        sample.encode_counter::<NoLabelSet, _, u64>(value, None)?
                    }
                    _ => sample.encode_gauge(value)?,
                }
            }
        }
        Ok(())
    }
}
