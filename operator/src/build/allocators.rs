//! Sidecars with no application: a Deployment, its Service and a budget.

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service, policy::v1::PodDisruptionBudget};
use serde_json::{Value, json};

use super::{Builder, container::probe, merged, pod::budget};
use crate::names::CLUSTER;

impl Builder<'_> {
    pub(super) fn allocators(&self) -> [Value; 3] {
        let service = &self.cluster.spec.allocators.service;
        let (name, selector) = (self.allocators_name(), self.selector("allocator"));
        let port = |name, port| json!({"name": name, "port": port, "targetPort": name});
        let ports = [
            port("grpc", service.ports.grpc),
            port("http", service.ports.http),
            port("tcp-resp", service.ports.resp),
        ];
        let service_name = service.name.clone().unwrap_or_else(|| self.name());
        let service = json!({"selector": selector, "ports": ports});
        [
            self.object::<Service>(&service_name, "allocator", service),
            self.object::<PodDisruptionBudget>(&name, "allocator", budget(&selector, 1)),
            self.object::<Deployment>(&name, "allocator", self.deployment(&selector)),
        ]
    }

    pub(super) fn allocators_name(&self) -> String {
        format!("{}-allocator", self.name())
    }

    fn deployment(&self, selector: &Value) -> Value {
        let spec = &self.cluster.spec;
        let (allocators, ports) = (&spec.allocators, spec.sidecar.ports);
        let mut container = self.member("0.0.0.0");
        container
            .port("grpc", ports.doors.grpc)
            .port("http", ports.doors.http)
            .port("tcp-resp", ports.doors.resp)
            // Not /readyz: while the store is down, callers still get blocks, UUIDs and the cause.
            .set("readinessProbe", probe("/healthz", ports, 3))
            // The doors must answer until the Service has dropped this pod.
            .set("lifecycle", json!({"preStop": {"sleep": {"seconds": 3}}}));
        if let Some(secret) = &allocators.token_secret {
            container
                .env_from("PAWL_TOKEN", json!({"secretKeyRef": {"name": secret, "key": "token"}}));
        }
        let labels = merged(self.labels("allocator"), json!({CLUSTER: self.name()}));
        json!({
            "replicas": allocators.replicas,
            "selector": {"matchLabels": selector},
            "strategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": "25%"}},
            "template": self.pod(&allocators.pod, labels, selector, container),
        })
    }
}
