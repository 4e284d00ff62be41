//! One set's store: a StatefulSet, a Service for each replica, and a budget.

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::Service, policy::v1::PodDisruptionBudget};
use pawl_protocol::{Quorums, SetId};
use serde_json::{Value, json};

use super::{
    Builder,
    container::{TLS_DIR, probe},
    merged,
    pod::budget,
};
use crate::{
    cluster::Ports,
    names::{self, PEER_PORT, SET, STORE_PORT, THROWAWAY},
};

const DATA_DIR: &str = "/var/lib/pawl";

impl Builder<'_> {
    pub(super) fn store(&self, set: SetId) -> Vec<Value> {
        let name = names::store(&self.name(), set);
        // A throwaway's successor must not reach the old replicas while they terminate.
        let own = json!({SET: set.to_string(), THROWAWAY: self.cluster.throwaway_uid()});
        let selector = merged(self.selector("store"), own);
        let Quorums { replicas, read, write } = self.cluster.spec.shape().quorums;

        let service = |index| self.replica_service(&format!("{name}-{index}"), &selector);
        let mut objects: Vec<_> = (0..replicas).map(service).collect();
        // With no replica to spare, a budget would only block every drain for good.
        if let spare @ 1.. = replicas.saturating_sub(read.max(write)) {
            let spec = budget(&selector, spare);
            objects.push(self.object::<PodDisruptionBudget>(&name, "store", spec));
        }
        objects.push(self.object::<StatefulSet>(&name, "store", self.replicas(set, &selector)));
        objects
    }

    /// An address that outlives the pod, because DNS would cache a pod's absence past a lease.
    fn replica_service(&self, pod: &str, selector: &Value) -> Value {
        let spec = json!({
            "selector": merged(selector.clone(), json!({"statefulset.kubernetes.io/pod-name": pod})),
            // An empty replica is not ready, and must be reached to be filled.
            "publishNotReadyAddresses": true,
            "ports": [{"name": "tcp-peer", "port": STORE_PORT, "targetPort": PEER_PORT}],
        });
        self.object::<Service>(pod, "store", spec)
    }

    fn replicas(&self, set: SetId, selector: &Value) -> Value {
        let store = &self.cluster.spec.store;
        let mut container = self.container("store", Ports::default());
        container
            .env("PAWL_SET", set)
            .env_from("PAWL_REPLICA", json!({"fieldRef": {"fieldPath": "metadata.name"}}))
            .env("PAWL_DATA", DATA_DIR)
            .env("PAWL_RUN_DIR", TLS_DIR)
            .add("volumeMounts", json!({"name": "data", "mountPath": DATA_DIR}))
            .set("readinessProbe", probe("/readyz", Ports::default(), 3));
        let labels = merged(self.labels("store"), selector.clone());
        json!({
            "replicas": store.replicas,
            "selector": {"matchLabels": selector},
            // No replica is ready until all are there to be formatted.
            "podManagementPolicy": "Parallel",
            // Time for every member to reconnect before the next replica restarts.
            "minReadySeconds": 5,
            "template": self.pod(&store.pod, labels, selector, container),
            "persistentVolumeClaimRetentionPolicy": {
                "whenDeleted": if store.storage.retain { "Retain" } else { "Delete" },
                "whenScaled": "Retain",
            },
            "volumeClaimTemplates": [{
                "metadata": {"name": "data"},
                "spec": {
                    "accessModes": ["ReadWriteOnce"],
                    "storageClassName": store.storage.class_name,
                    "resources": {"requests": {"storage": store.storage.size}},
                },
            }],
        })
    }
}
