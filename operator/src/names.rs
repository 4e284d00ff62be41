//! The labels, annotations and names by which Pawl's objects find one another.

use kube::{ResourceExt, api::ObjectMeta};
use pawl_api::link::ClusterName;
use pawl_protocol::{ReplicaId, SetId};

use crate::cluster::SequenceCluster;

/// The label by which a pod joins a cluster.
pub const CLUSTER: &str = "pawl.dev/cluster";
/// The annotation that names the cluster's namespace, if it is not the pod's.
pub const NAMESPACE: &str = "pawl.dev/namespace";
/// The annotation that overrides a pod's weight.
pub const WEIGHT: &str = "pawl.dev/weight";
/// The annotation by which a person approves a recovery.
pub const RECOVER: &str = "pawl.dev/recover";
/// The annotation in which the operator keeps a copy of the ceilings.
pub const CEILINGS: &str = "pawl.dev/ceilings";
/// The annotation by which a person says that a time has come, though only one clock says so.
pub const TRUST_CLOCK: &str = "pawl.dev/trust-clock";
/// The annotation that lists deleted clusters from which a new one is not to carry on.
pub const UNRELATED_TO: &str = "pawl.dev/unrelated-to";
/// The annotation by which a person gives a predecessor's store up, to start above its ceilings.
pub const PREDECESSOR_LOST: &str = "pawl.dev/predecessor-lost";
/// The label of a cluster that the operator has made, to read a deleted one's store.
pub const STAND_IN: &str = "pawl.dev/stand-in";
/// The label of a ledger's cluster.
pub const NAME: &str = "pawl.dev/name";
/// The label of a store pod's set.
pub const SET: &str = "pawl.dev/set";
/// The label, holding a cluster's uid, of what must not outlive that cluster.
pub const THROWAWAY: &str = "pawl.dev/throwaway";

pub const APPLICATION: &str = "app.kubernetes.io/name";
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

/// A replica's PersistentVolumeClaim.
pub fn claim(cluster: &str, set: SetId, replica: ReplicaId) -> String {
    format!("data-{}-{replica}", store(cluster, set))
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
