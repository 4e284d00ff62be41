//! The container that runs Pawl, and its volumes, in each kind of pod.

use k8s_openapi::api::core::v1::ResourceRequirements;
use pawl_protocol::SetId;
use serde_json::{Value, json};

use super::{Builder, merged, without_nulls};
use crate::{
    cluster::Ports,
    identity::AUDIENCE,
    names::{self, CONTAINER, OPERATOR, PEER_PORT, STORE_PORT},
};

/// The image's user.
pub(super) const USER: u32 = 65532;

const TOKEN_DIR: &str = "/var/run/pawl/token";
/// In memory, and gone with the pod.
pub(super) const TLS_DIR: &str = "/var/run/pawl/tls";
const ETCD_DIR: &str = "/var/run/pawl/etcd";

/// The variable that tells a member on etcd which Kubernetes cluster it is in.
pub const ETCD_OWNER: &str = "PAWL_ETCD_OWNER";

/// A container, and the volumes that it needs from its pod.
pub struct Container {
    pub spec: Value,
    pub volumes: Vec<Value>,
    pub(super) peer_port: u16,
}

impl Container {
    pub(super) fn set(&mut self, field: &str, value: Value) -> &mut Self {
        self.spec[field] = value;
        self
    }

    pub(super) fn add(&mut self, list: &str, item: Value) -> &mut Self {
        if let Some(items) = self.spec[list].as_array_mut() {
            items.push(item);
        }
        self
    }

    pub(super) fn env(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.add("env", json!({"name": name, "value": value.to_string()}))
    }

    pub(super) fn env_from(&mut self, name: &str, source: Value) -> &mut Self {
        self.add("env", json!({"name": name, "valueFrom": source}))
    }

    pub(super) fn port(&mut self, name: &str, port: u16) -> &mut Self {
        self.add("ports", json!({"name": name, "containerPort": port}))
    }

    /// Applies a spec's own image and resources, where it has them.
    pub(super) fn tune(
        &mut self,
        image: &Option<String>,
        resources: &Option<ResourceRequirements>,
    ) -> &mut Self {
        if let Some(image) = image {
            self.set("image", json!(image));
        }
        if let Some(resources) = resources {
            self.set("resources", json!(resources));
        }
        self
    }

    fn mount(&mut self, name: &str, path: &str, source: Value) -> &mut Self {
        self.volumes.push(merged(json!({"name": name}), source));
        self.add("volumeMounts", json!({"name": name, "mountPath": path}))
    }
}

pub(super) fn probe(path: &str, ports: Ports, failures: u32) -> Value {
    json!({
        "httpGet": {"path": path, "port": ports.admin},
        "periodSeconds": 1,
        "timeoutSeconds": 2,
        "failureThreshold": failures,
    })
}

impl Builder<'_> {
    /// The native sidecar of an application's pod, whose own user is `pod_user`.
    ///
    /// It has no readiness probe: a store outage must not pull applications from their Services.
    pub fn sidecar(&self, pod_user: Option<u64>) -> Container {
        let sidecar = &self.cluster.spec.sidecar;
        let mut container = self.member("127.0.0.1");
        container.tune(&sidecar.image, &sidecar.resources).set("restartPolicy", json!("Always"));
        // Any other user is left alone, since platforms such as OpenShift choose it.
        if pod_user == Some(0) {
            container.spec["securityContext"]["runAsUser"] = json!(USER);
        }
        Container { spec: without_nulls(container.spec), ..container }
    }

    /// A member whose doors listen on `host`.
    pub(super) fn member(&self, host: &str) -> Container {
        let spec = &self.cluster.spec;
        let (shape, ports) = (spec.shape(), spec.sidecar.ports);
        let mut container = self.container("sidecar", ports);
        container
            .env("PAWL_SETS", shape.sets)
            .env("PAWL_SECTIONS", shape.sections)
            .env("PAWL_SECTION_SIZE", shape.section_size)
            .env("PAWL_READ_QUORUM", shape.quorums.read)
            .env("PAWL_WRITE_QUORUM", shape.quorums.write)
            .env("PAWL_GRPC", format!("{host}:{}", ports.doors.grpc))
            .env("PAWL_HTTP", format!("{host}:{}", ports.doors.http))
            .env("PAWL_RESP", format!("{host}:{}", ports.doors.resp));
        let Some(etcd) = &spec.store.etcd else {
            let replicas = (0..spec.sets).flat_map(|set| names::replicas(self.cluster, SetId(set)));
            container.env("PAWL_STORE", replicas.collect::<Vec<_>>().join(","));
            return container;
        };
        container.env("PAWL_ETCD", etcd.endpoints.join(","));
        container.env(ETCD_OWNER, &self.installation.kubernetes_id);
        if let Some(secret) = &etcd.secret_name {
            let source = json!({"secret": {"secretName": secret}});
            container.env("PAWL_ETCD_LOGIN", ETCD_DIR).mount("pawl-etcd", ETCD_DIR, source);
            if etcd.endpoints.iter().any(|url| url.starts_with("https:")) {
                container.env("PAWL_ETCD_TLS", ETCD_DIR);
            }
        }
        container
    }

    /// What every role has: an identity, two ports, and no privileges.
    pub(super) fn container(&self, role: &str, ports: Ports) -> Container {
        let installation = self.installation;
        let spec = json!({
            "name": CONTAINER,
            "image": installation.image,
            "args": [role, "--output", installation.log_format],
            "env": [],
            "ports": [],
            "volumeMounts": [],
            "resources": {"requests": {"cpu": "20m", "memory": "32Mi"}},
            "startupProbe": probe("/healthz", ports, 120),
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "runAsNonRoot": true,
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        });
        let token = json!({"audience": AUDIENCE, "expirationSeconds": 3600, "path": "token"});
        let token = json!({"projected": {"sources": [{"serviceAccountToken": token}]}});
        let issuer = format!("https://{OPERATOR}.{}.svc:{STORE_PORT}", installation.namespace);
        let mut container = Container { spec, volumes: Vec::new(), peer_port: ports.peer };
        container
            .port(PEER_PORT, ports.peer)
            .port("pawl-admin", ports.admin)
            .mount("pawl-token", TOKEN_DIR, token)
            .mount("pawl-tls", TLS_DIR, json!({"emptyDir": {"medium": "Memory"}}))
            .env("PAWL_CLUSTER", names::of(self.cluster))
            .env("PAWL_PEER", format!("0.0.0.0:{}", ports.peer))
            .env("PAWL_ADMIN", format!("0.0.0.0:{}", ports.admin))
            .env("PAWL_LOG_FORMAT", &installation.log_format)
            .env("PAWL_TLS_DIR", TLS_DIR)
            .env("PAWL_ISSUER", issuer)
            .env("PAWL_ISSUER_CA", &installation.authority)
            .env("PAWL_ISSUER_TOKEN_FILE", format!("{TOKEN_DIR}/token"));
        container
    }
}
