//! The container that runs Pawl, and its volumes, in each kind of pod.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use k8s_openapi::{
    api::core::v1::{
        Capabilities, Container, ContainerPort, EmptyDirVolumeSource, EnvVar, EnvVarSource,
        HTTPGetAction, Probe, ProjectedVolumeSource, ResourceRequirements, SeccompProfile,
        SecretVolumeSource, SecurityContext, ServiceAccountTokenProjection, Volume, VolumeMount,
        VolumeProjection,
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use pawl_protocol::SetId;

use super::{Builder, resources};
use crate::{
    cluster::Ports,
    identity::AUDIENCE,
    names::{self, CONTAINER, OPERATOR, PEER_PORT, STORE_PORT},
};

/// The image's user.
pub(super) const USER: i64 = 65532;

const TOKEN_DIR: &str = "/var/run/pawl/token";
/// In memory, and gone with the pod.
pub(super) const TLS_DIR: &str = "/var/run/pawl/tls";
const ETCD_DIR: &str = "/var/run/pawl/etcd";

/// The variable that tells a member on etcd which Kubernetes cluster it is in.
pub const ETCD_OWNER: &str = "PAWL_ETCD_OWNER";

/// What the sidecar follows in an application's pod.
#[derive(Default)]
pub struct Host {
    /// The pod's own user.
    pub user: Option<u64>,
    /// Those of each of its containers.
    pub resources: Vec<ResourceRequirements>,
}

/// A container, and the volumes that it needs from its pod.
pub struct PawlContainer {
    pub spec: Container,
    pub volumes: Vec<Volume>,
    pub(super) peer_port: u16,
}

impl PawlContainer {
    pub(super) fn env(&mut self, name: &str, value: impl ToString) -> &mut Self {
        let variable =
            EnvVar { name: name.into(), value: Some(value.to_string()), value_from: None };
        self.spec.env.get_or_insert_default().push(variable);
        self
    }

    pub(super) fn env_from(&mut self, name: &str, source: EnvVarSource) -> &mut Self {
        let variable = EnvVar { name: name.into(), value: None, value_from: Some(source) };
        self.spec.env.get_or_insert_default().push(variable);
        self
    }

    pub(super) fn port(&mut self, name: &str, port: u16) -> &mut Self {
        let (name, container_port) = (Some(name.into()), port.into());
        let port = ContainerPort { name, container_port, ..Default::default() };
        self.spec.ports.get_or_insert_default().push(port);
        self
    }

    pub(super) fn mount(&mut self, volume: &str, path: &str) -> &mut Self {
        let mount =
            VolumeMount { name: volume.into(), mount_path: path.into(), ..Default::default() };
        self.spec.volume_mounts.get_or_insert_default().push(mount);
        self
    }

    /// Mounts a volume that the pod does not have yet.
    fn volume(&mut self, volume: Volume, path: &str) -> &mut Self {
        self.mount(&volume.name, path).volumes.push(volume);
        self
    }

    /// Applies a spec's own image and resources, where it has them.
    pub(super) fn tune(
        &mut self,
        image: &Option<String>,
        resources: &Option<ResourceRequirements>,
    ) {
        if image.is_some() {
            self.spec.image.clone_from(image);
        }
        if resources.is_some() {
            self.spec.resources.clone_from(resources);
        }
    }
}

impl Builder<'_> {
    /// The native sidecar of an application's pod.
    ///
    /// It has no readiness probe: a store outage must not pull applications from their Services.
    pub fn sidecar(&self, host: &Host) -> PawlContainer {
        let sidecar = &self.cluster.spec.sidecar;
        let mut container = self.member(Ipv4Addr::LOCALHOST.into());
        let counters = self.cluster.spec.settings().unwrap_or_default().counter_memory;
        container.spec.resources = Some(resources::beside(&host.resources, counters));
        container.tune(&sidecar.image, &sidecar.resources);
        container.spec.restart_policy = Some("Always".into());
        // Any other user is left alone, since platforms such as OpenShift choose it.
        if host.user == Some(0) {
            container.spec.security_context.get_or_insert_default().run_as_user = Some(USER);
        }
        container
    }

    /// A member whose servers listen on `host`.
    pub(super) fn member(&self, host: IpAddr) -> PawlContainer {
        let spec = &self.cluster.spec;
        let (shape, ports) = (spec.shape(), spec.sidecar.ports);
        let mut container = self.container("sidecar", ports);
        for (name, value) in &self.cluster.additions.sidecar.env {
            container.env(name, value);
        }
        container
            .env("PAWL_SETS", shape.sets)
            .env("PAWL_SECTIONS", shape.sections)
            .env("PAWL_SECTION_SIZE", shape.section_size)
            .env("PAWL_READ_QUORUM", shape.quorums.read)
            .env("PAWL_WRITE_QUORUM", shape.quorums.write)
            .env("PAWL_GRPC", SocketAddr::new(host, ports.doors.grpc))
            .env("PAWL_HTTP", SocketAddr::new(host, ports.doors.http))
            .env("PAWL_RESP", SocketAddr::new(host, ports.doors.resp));
        let Some(etcd) = &spec.store.etcd else {
            let replicas = (0..spec.sets).flat_map(|set| names::replicas(self.cluster, SetId(set)));
            container.env("PAWL_STORE", replicas.collect::<Vec<_>>().join(","));
            return container;
        };
        container.env("PAWL_ETCD", etcd.endpoints.join(","));
        container.env(ETCD_OWNER, &self.installation.kubernetes_id);
        if let Some(secret) = &etcd.secret_name {
            container.env("PAWL_ETCD_LOGIN", ETCD_DIR).volume(etcd_volume(secret), ETCD_DIR);
            if etcd.endpoints.iter().any(|url| url.starts_with("https:")) {
                container.env("PAWL_ETCD_TLS", ETCD_DIR);
            }
        }
        container
    }

    /// What every role has: an identity, two ports, and no privileges.
    pub(super) fn container(&self, role: &str, ports: Ports) -> PawlContainer {
        let installation = self.installation;
        let spec = Container {
            name: CONTAINER.into(),
            image: Some(installation.image.clone()),
            args: Some(vec![role.into(), "--output".into(), installation.log_format.clone()]),
            resources: Some(resources::usual()),
            startup_probe: Some(probe("/healthz", ports, 120)),
            termination_message_policy: Some("FallbackToLogsOnError".into()),
            security_context: Some(unprivileged()),
            ..Default::default()
        };
        let issuer = format!("https://{OPERATOR}.{}.svc:{STORE_PORT}", installation.namespace);
        let mut container = PawlContainer { spec, volumes: Vec::new(), peer_port: ports.peer };
        container
            .port(PEER_PORT, ports.peer)
            .port("pawl-admin", ports.admin)
            .volume(token_volume(), TOKEN_DIR)
            .volume(tls_volume(), TLS_DIR)
            .env("PAWL_CLUSTER", names::of(self.cluster))
            .env("PAWL_PEER", SocketAddr::new(installation.every_address, ports.peer))
            .env("PAWL_ADMIN", SocketAddr::new(installation.every_address, ports.admin))
            .env("PAWL_LOG_FORMAT", &installation.log_format)
            .env("PAWL_TLS_DIR", TLS_DIR)
            .env("PAWL_ISSUER", issuer)
            .env("PAWL_ISSUER_CA", &installation.authority)
            .env("PAWL_ISSUER_TOKEN_FILE", format!("{TOKEN_DIR}/token"));
        container
    }
}

pub(super) fn probe(path: &str, ports: Ports, failures: i32) -> Probe {
    let port = IntOrString::Int(ports.admin.into());
    Probe {
        http_get: Some(HTTPGetAction { path: Some(path.into()), port, ..Default::default() }),
        period_seconds: Some(1),
        timeout_seconds: Some(2),
        failure_threshold: Some(failures),
        ..Default::default()
    }
}

fn unprivileged() -> SecurityContext {
    SecurityContext {
        run_as_non_root: Some(true),
        allow_privilege_escalation: Some(false),
        read_only_root_filesystem: Some(true),
        capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
        seccomp_profile: Some(SeccompProfile {
            type_: "RuntimeDefault".into(),
            localhost_profile: None,
        }),
        ..Default::default()
    }
}

fn token_volume() -> Volume {
    let token = ServiceAccountTokenProjection {
        audience: Some(AUDIENCE.into()),
        expiration_seconds: Some(3600),
        path: "token".into(),
    };
    let source = VolumeProjection { service_account_token: Some(token), ..Default::default() };
    let projected = ProjectedVolumeSource { sources: Some(vec![source]), default_mode: None };
    Volume { name: "pawl-token".into(), projected: Some(projected), ..Default::default() }
}

fn tls_volume() -> Volume {
    let memory = EmptyDirVolumeSource { medium: Some("Memory".into()), ..Default::default() };
    Volume { name: "pawl-tls".into(), empty_dir: Some(memory), ..Default::default() }
}

fn etcd_volume(secret: &str) -> Volume {
    let secret = SecretVolumeSource { secret_name: Some(secret.into()), ..Default::default() };
    Volume { name: "pawl-etcd".into(), secret: Some(secret), ..Default::default() }
}
