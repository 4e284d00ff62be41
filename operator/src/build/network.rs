//! Who may reach the pods that a cluster owns.
//!
//! Applications' pods get no policy, since one that selects a pod shuts out all other traffic.

use k8s_openapi::api::networking::v1::NetworkPolicy;
use serde_json::{Value, json};

use super::Builder;
use crate::{
    cluster::Ports,
    names::{self, CLUSTER, COMPONENT},
};

impl Builder<'_> {
    pub(super) fn store_policy(&self) -> Value {
        let replicas = json!({"podSelector": {"matchLabels": self.selector("store")}});
        let ingress = self.peers_and_metrics(Ports::default(), Some(replicas));
        self.policy(&format!("{}-store", self.name()), "store", ingress)
    }

    pub(super) fn allocator_policy(&self) -> Value {
        let ports = self.cluster.spec.sidecar.ports;
        let mut ingress = self.peers_and_metrics(ports, None);
        ingress.push(json!({
            "from": [{"namespaceSelector": self.joining_namespaces()}],
            "ports": [{"port": ports.doors.grpc}, {"port": ports.doors.http}, {"port": ports.doors.resp}],
        }));
        self.policy(&self.allocators_name(), "allocator", ingress)
    }

    fn peers_and_metrics(&self, ports: Ports, also: Option<Value>) -> Vec<Value> {
        let members = json!({
            "namespaceSelector": self.joining_namespaces(),
            "podSelector": {"matchLabels": {CLUSTER: self.name()}},
        });
        let operator = json!({
            "namespaceSelector": named(vec![self.installation.namespace.clone()]),
            "podSelector": {"matchLabels": {"app.kubernetes.io/name": "pawl", COMPONENT: "operator"}},
        });
        let peers: Vec<_> = [members, operator].into_iter().chain(also).collect();
        vec![
            json!({"from": peers, "ports": [{"port": ports.peer}]}),
            json!({"ports": [{"port": ports.admin}]}),
        ]
    }

    fn joining_namespaces(&self) -> Value {
        let own = names::of(self.cluster).namespace;
        named([&[own][..], &self.cluster.spec.allowed_namespaces].concat())
    }

    fn policy(&self, name: &str, component: &str, ingress: Vec<Value>) -> Value {
        let spec = json!({
            "podSelector": {"matchLabels": self.selector(component)},
            "policyTypes": ["Ingress"],
            "ingress": ingress,
        });
        self.object::<NetworkPolicy>(name, component, spec)
    }
}

fn named(namespaces: Vec<String>) -> Value {
    let key = "kubernetes.io/metadata.name";
    json!({"matchExpressions": [{"key": key, "operator": "In", "values": namespaces}]})
}
