//! What the operator reports about a cluster.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(transform = super::schema::without_defaults)]
pub struct SequenceClusterStatus {
    /// The metadata.generation that this status describes.
    pub observed_generation: i64,
    /// StoreReady, Ready, Degraded and StoreLost, each with a message that says what to do.
    pub conditions: Vec<Condition>,
    /// The floor that every owner enforces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<u64>,
    /// No value ever returned is above these. They are the whole backup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceilings: Option<Ceilings>,
    /// While the store is lost, the value of the annotation pawl.dev/recover that approves
    /// recovery. It is good once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery_token: Option<String>,
    /// Sidecars that answer and hold a lease.
    pub members: u32,
    /// Sidecars of another release than the operator's. Restarting their pods updates them.
    pub outdated_members: u32,
    /// Each set's counts.
    pub sets: Vec<SetStatus>,
}

impl SequenceClusterStatus {
    /// The condition of this type.
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind)
    }
}

/// Bounds on every value ever returned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Ceilings {
    /// For the sequences.
    pub sequences: u64,
    /// For each segment tag. A tag that is no longer declared is listed as "#" and its hash.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub segments: BTreeMap<String, u64>,
    /// For the time in Snowflake IDs, in milliseconds since 1970.
    pub snowflake_time: u64,
}

/// One set's counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SetStatus {
    /// The set's number.
    pub set: u16,
    /// Whether its store has ever been formatted.
    pub formatted: bool,
    /// Store replicas that answer and hold data.
    pub ready_replicas: u8,
    /// Sidecars that own sections.
    pub owners: u32,
    /// Sections that are being served.
    pub served_sections: u32,
}
