//! One set's store: a StatefulSet, a Service for each replica, and a budget.

use k8s_openapi::{
    api::{
        apps::v1::{StatefulSet, StatefulSetPersistentVolumeClaimRetentionPolicy, StatefulSetSpec},
        core::v1::{
            EnvVarSource, ObjectFieldSelector, PersistentVolumeClaim, PersistentVolumeClaimSpec,
            Service, ServiceSpec, VolumeResourceRequirements,
        },
    },
    apimachinery::pkg::api::resource::Quantity,
};
use kube::api::{DynamicObject, ObjectMeta};
use pawl_protocol::{Quorums, SetId};

use super::{
    Builder, Labels,
    container::{PawlContainer, TLS_DIR, probe},
    dynamic, matching,
    network::service_port,
    pod::{budget, template},
    with_label,
};
use crate::{
    cluster::{Ports, Storage},
    names::{self, PEER_PORT, SET, STORE_PORT, THROWAWAY},
};

const DATA_DIR: &str = "/var/lib/pawl";
const DATA_VOLUME: &str = "data";

impl Builder<'_> {
    pub(super) fn store(&self, set: SetId) -> Vec<DynamicObject> {
        let name = names::store(&self.name(), set);
        let mut selector = with_label(self.selector("store"), SET, set);
        // A throwaway's successor must not reach the old replicas while they terminate.
        if let Some(uid) = self.cluster.throwaway_uid() {
            selector.insert(THROWAWAY.into(), uid.into());
        }
        let Quorums { replicas, read, write } = self.cluster.spec.shape().quorums;

        let service = |index| self.replica_service(&format!("{name}-{index}"), &selector);
        let mut objects: Vec<_> = (0..replicas).map(service).map(dynamic::object).collect();
        // With no replica to spare, a budget would only block every drain for good.
        if let spare @ 1.. = replicas.saturating_sub(read.max(write)) {
            objects.push(dynamic::object(budget(self.metadata(&name, "store"), &selector, spare)));
        }
        let replicas = self.stateful_set(&name, set, &selector);
        objects.push(dynamic::stateful_set(replicas, &self.cluster.spec.store.pod));
        objects
    }

    /// An address that outlives the pod, because DNS would cache a pod's absence past a lease.
    fn replica_service(&self, pod: &str, selector: &Labels) -> Service {
        let spec = ServiceSpec {
            selector: Some(with_label(selector.clone(), "statefulset.kubernetes.io/pod-name", pod)),
            // An empty replica is not ready, and must be reached to be filled.
            publish_not_ready_addresses: Some(true),
            ports: Some(vec![service_port("tcp-peer", STORE_PORT, PEER_PORT)]),
            ..Default::default()
        };
        Service { metadata: self.metadata(pod, "store"), spec: Some(spec), status: None }
    }

    fn stateful_set(&self, name: &str, set: SetId, selector: &Labels) -> StatefulSet {
        let store = &self.cluster.spec.store;
        let retention = StatefulSetPersistentVolumeClaimRetentionPolicy {
            when_deleted: Some(if store.storage.retain { "Retain" } else { "Delete" }.into()),
            when_scaled: Some("Retain".into()),
        };
        let spec = StatefulSetSpec {
            replicas: Some(store.replicas.into()),
            selector: matching(selector),
            // No replica is ready until all are there to be formatted.
            pod_management_policy: Some("Parallel".into()),
            // Time for every member to reconnect before the next replica restarts.
            min_ready_seconds: Some(5),
            template: template(&store.pod, selector.clone(), selector, self.replica_container(set)),
            persistent_volume_claim_retention_policy: Some(retention),
            volume_claim_templates: Some(vec![claim(&store.storage)]),
            ..Default::default()
        };
        StatefulSet { metadata: self.metadata(name, "store"), spec: Some(spec), status: None }
    }

    fn replica_container(&self, set: SetId) -> PawlContainer {
        let name = ObjectFieldSelector { field_path: "metadata.name".into(), api_version: None };
        let mut container = self.container("store", Ports::default());
        container
            .env("PAWL_SET", set)
            .env_from("PAWL_REPLICA", EnvVarSource { field_ref: Some(name), ..Default::default() })
            .env("PAWL_DATA", DATA_DIR)
            .env("PAWL_RUN_DIR", TLS_DIR)
            .mount(DATA_VOLUME, DATA_DIR);
        container.spec.readiness_probe = Some(probe("/readyz", Ports::default(), 3));
        container
    }
}

fn claim(storage: &Storage) -> PersistentVolumeClaim {
    let requests = Some([("storage".into(), Quantity(storage.size.clone()))].into());
    let spec = PersistentVolumeClaimSpec {
        access_modes: Some(vec!["ReadWriteOnce".into()]),
        storage_class_name: storage.class_name.clone(),
        resources: Some(VolumeResourceRequirements { requests, limits: None }),
        ..Default::default()
    };
    let metadata = ObjectMeta { name: Some(DATA_VOLUME.into()), ..Default::default() };
    PersistentVolumeClaim { metadata, spec: Some(spec), status: None }
}
