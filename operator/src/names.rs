//! The labels, annotations and names by which Pawl's objects find one another.

use kube::{ResourceExt, api::ObjectMeta};
use pawl_api::link::ClusterName;
use pawl_protocol::SetId;

use crate::cluster::SequenceCluster;

/// The label by which a pod joins a cluster.
pub const CLUSTER: &str = "pawl.dev/cluster";
/// The annotation that names the cluster's namespace, if it is not the pod's.
pub const NAMESPACE: &str = "pawl.dev/namespace";
/// The annotation that overrides a pod's weight.
pub const WEIGHT: &str = "pawl.dev/weight";
/// The annotation by which a person approves a recovery.
pub const RECOVER: &str = "pawl.dev/recover";
/// The label of a store pod's set.
pub const SET: &str = "pawl.dev/set";
/// The label, holding a cluster's uid, of what must not outlive that cluster.
pub const THROWAWAY: &str = "pawl.dev/throwaway";

pub const INSTANCE: &str = "app.kubernetes.io/instance";
pub const COMPONENT: &str = "app.kubernetes.io/component";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// The operator's Service, webhook configuration and Lease, and its name as a manager.
pub const OPERATOR: &str = "pawl-operator";
/// The container that runs Pawl, in any pod.
pub const CONTAINER: &str = "pawl";
/// That container's port for peers and the arbiter.
pub const PEER_PORT: &str = "pawl-peer";
/// The port of a store replica and of the certificate issuer.
pub const STORE_PORT: u16 = 7413;

pub fn of(cluster: &SequenceCluster) -> ClusterName {
    ClusterName { namespace: cluster.namespace().unwrap_or_default(), name: cluster.name_any() }
}

/// The cluster that a pod in `namespace` asks to join.
pub fn joined_by(pod: &ObjectMeta, namespace: &str) -> Option<ClusterName> {
    let name = label(pod, CLUSTER)?.into();
    Some(ClusterName { namespace: annotation(pod, NAMESPACE).unwrap_or(namespace).into(), name })
}

/// A set's StatefulSet.
pub fn store(cluster: &str, set: SetId) -> String {
    format!("{cluster}-store-{set}")
}

/// The `host:port` of each replica in a set.
pub fn replicas(cluster: &SequenceCluster, set: SetId) -> Vec<String> {
    let ClusterName { namespace, name } = of(cluster);
    let store = store(&name, set);
    let address = |index| format!("{store}-{index}.{namespace}.svc:{STORE_PORT}");
    (0..cluster.spec.store.replicas).map(address).collect()
}

pub fn label<'a>(object: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    object.labels.as_ref()?.get(key).map(String::as_str)
}

pub fn annotation<'a>(object: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    object.annotations.as_ref()?.get(key).map(String::as_str)
}
