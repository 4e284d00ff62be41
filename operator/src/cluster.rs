//! The `SequenceCluster` resource. The doc comments on its fields are what `kubectl explain` shows.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

mod document;
mod kinds;
mod manifest;
mod remembered;
mod schema;
mod series;
mod settings;
mod status;
mod successor;
mod workloads;

pub use crate::compat::in_cluster::*;
pub use document::{BadDocument, parse};
pub use kinds::*;
pub use manifest::Manifest;
pub use remembered::BadCeilings;
pub use schema::definition;
pub(crate) use settings::bytes;
pub use status::*;
pub use successor::NoSuccessor;
pub use workloads::*;

/// How a cluster makes IDs, and the pods that it runs. Every field is optional.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "pawl.dev",
    version = "v1alpha1",
    kind = "SequenceCluster",
    shortname = "seqc",
    namespaced,
    status = "SequenceClusterStatus",
    derive = "PartialEq",
    doc = "A store, and the sidecars that serve IDs from it. A pod joins with the label pawl.dev/cluster."
)]
#[serde(default, rename_all = "camelCase")]
pub struct SequenceClusterSpec {
    /// Shares of the keys, each with its own store, so that a fault stays inside one. Fixed.
    pub sets: u16,
    /// Units of ownership in each set. A section's keys share one stored limit. Fixed.
    pub sections: u16,
    /// How many adjacent uids stay in one section. Fixed.
    pub section_size: u64,
    /// The least by which a stored limit rises, and so the usual gap after a crash. It counts as
    /// at most a hundredth of what is left below maxValue.
    pub step: u64,
    /// Every sequence value is above this. Only rises.
    pub floor: u64,
    /// No sequence value is above this. The default is safe in JavaScript.
    pub max_value: u64,
    /// How far the ceiling runs ahead of the highest limit: the jump after losing every disk.
    /// The default counts as at most a hundredth of maxValue, and any other value as at most a
    /// quarter, but neither as less than step.
    pub headroom: u64,
    /// Above 1, each call advances a sequence by a random amount up to this.
    pub random_increment: u32,
    /// How long a sidecar may serve without hearing from the store. Failover takes a little longer.
    pub lease: String,
    /// The most sidecars that own sections in each set. The others only forward.
    pub max_owners: u16,
    /// Where the limits are kept.
    pub store: StoreSpec,
    /// The container that labelled pods get.
    pub sidecar: SidecarSpec,
    /// Sidecars with no application, behind a Service.
    pub allocators: AllocatorsSpec,
    /// Other namespaces whose pods may join, with the label and the annotation pawl.dev/namespace.
    pub allowed_namespaces: Vec<String>,
    /// Named counters, served from blocks or in order.
    pub segments: Vec<Segment>,
    /// Named Snowflake layouts. A list given here replaces the default one.
    pub snowflakes: Vec<Snowflake>,
    /// How far a sidecar's wall clock may be from its peers' and still make Snowflake IDs.
    pub max_clock_skew: String,
}

impl Default for SequenceClusterSpec {
    fn default() -> Self {
        let usual = pawl_protocol::Settings::default();
        Self {
            sets: usual.shape.sets,
            sections: usual.shape.sections,
            section_size: usual.shape.section_size,
            step: usual.step,
            floor: usual.floor,
            max_value: usual.max_value,
            headroom: usual.headroom,
            random_increment: usual.random_increment,
            lease: "500ms".into(),
            max_owners: usual.max_owners,
            store: StoreSpec::default(),
            sidecar: SidecarSpec::default(),
            allocators: AllocatorsSpec::default(),
            allowed_namespaces: Vec::new(),
            segments: Vec::new(),
            snowflakes: vec![Snowflake::default()],
            max_clock_skew: "5s".into(),
        }
    }
}

impl SequenceCluster {
    /// Whether pods in `namespace` may join.
    pub(crate) fn admits(&self, namespace: &str) -> bool {
        self.metadata.namespace.as_deref() == Some(namespace)
            || self.spec.allowed_namespaces.iter().any(|allowed| allowed == namespace)
    }

    /// The uid, if this cluster's data is to go with it. An etcd's data is never deleted.
    pub(crate) fn throwaway_uid(&self) -> Option<&str> {
        let store = &self.spec.store;
        self.metadata.uid.as_deref().filter(|_| !store.storage.retain && store.etcd.is_none())
    }
}
