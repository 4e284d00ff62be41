//! The webhook that gives labelled pods their sidecar.

use std::net::SocketAddr;

use kube::{
    api::DynamicObject,
    core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
};
use pawl_api::link::ClusterName;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Context, Error,
    build::{Builder, ETCD_OWNER, Host, mesh_exclusions},
    cluster::Ports,
    kubernetes, ledger,
    names::{
        self, ALSO, CLUSTER, CONTAINER, Membership, NAMESPACE, PEER_PORT, SOCKETS, WAIT, WEIGHT,
    },
};

/// The most that one pod joins. Each is read within the time that the API server gives the webhook.
const MAX_CLUSTERS: usize = 8;

const CONTAINER_LISTS: [&str; 2] = ["/spec/initContainers", "/spec/containers"];

type Review = AdmissionReview<DynamicObject>;

/// Answers the API server with a patch, or with the reason for refusing the pod.
pub async fn review(review: Review, context: &Context) -> Review {
    let request: AdmissionRequest<DynamicObject> = match review.try_into() {
        Ok(request) => request,
        Err(error) => return AdmissionResponse::invalid(error).into_review(),
    };
    let response = AdmissionResponse::from(&request);
    let answer = match patch(&request, context).await {
        Ok(patch) => response.with_patch(patch).unwrap_or_else(AdmissionResponse::invalid),
        Err(reason) => response.deny(reason),
    };
    answer.into_review()
}

async fn patch(
    request: &AdmissionRequest<DynamicObject>,
    context: &Context,
) -> Result<json_patch::Patch, Error> {
    let namespace = request.namespace.as_deref().unwrap_or_default();
    let pod = request.object.as_ref();
    let memberships = pod.map(|pod| names::joined_by(&pod.metadata, namespace)).unwrap_or_default();
    if memberships.len() > MAX_CLUSTERS {
        return Err(Error::Refused(format!("a pod can join at most {MAX_CLUSTERS} clusters")));
    }
    // The pod stays plain JSON, so that fields from a newer Kubernetes survive.
    let pod = serde_json::to_value(pod)?;
    let mut injected = pod.clone();
    // Each goes in front, and the first is to end up there.
    for membership in memberships.iter().rev() {
        let cluster = kubernetes::cluster(&context.client, &membership.cluster).await?;
        let cluster = cluster.ok_or_else(|| missing(membership))?;
        let (authority, routes) = (context.issuer.authority(), ledger::routes(&cluster, context));
        let (installation, authority) = (&context.installation, &authority.certificate);
        let builder = Builder { cluster: &cluster, installation, authority, routes: &routes };
        injected =
            inject(injected, namespace, &membership.suffix, &builder).map_err(Error::Refused)?;
    }
    Ok(json_patch::diff(&pod, &injected))
}

fn missing(Membership { cluster: ClusterName { namespace, name }, suffix }: &Membership) -> Error {
    let (label, place) = match suffix.is_empty() {
        true => (CLUSTER.into(), format!("the annotation {NAMESPACE}")),
        false => (format!("{ALSO}{name}"), "the label's value".into()),
    };
    Error::Refused(format!(
        "the label {label} names {name:?}, but the namespace {namespace:?} has no such \
         SequenceCluster; create it, or name its namespace in {place}"
    ))
}

fn inject(
    mut pod: Value,
    namespace: &str,
    suffix: &str,
    builder: &Builder,
) -> Result<Value, String> {
    let name = format!("{CONTAINER}{suffix}");
    let ports = builder.cluster.spec.sidecar.ports;
    if !builder.cluster.admits(namespace) {
        return Err(format!(
            "the namespace {namespace:?} is not in spec.allowedNamespaces of the SequenceCluster {}",
            names::of(builder.cluster)
        ));
    }
    check_weight(&pod)?;
    if containers(&pod).any(|it| is_ours(it) && it["name"] == name) {
        correct_etcd_owner(&mut pod, &builder.installation.kubernetes_id);
        return Ok(pod);
    }
    check_room(&pod, &name, ports)?;

    let resources = |it: &Value| Deserialize::deserialize(&it["resources"]).unwrap_or_default();
    let resources = containers(&pod).map(resources).collect();
    let [waits, wants_sockets] =
        [WAIT, SOCKETS].map(|it| pod["metadata"]["annotations"][it] == "true");
    let user = pod["spec"]["securityContext"]["runAsUser"].as_u64();
    let host = Host { user, resources, waits, wants_sockets, suffix: suffix.into() };
    let sidecar = builder.sidecar(&host);
    if let Some(mount) = &sidecar.shared {
        for list in CONTAINER_LISTS {
            for container in items_mut(&mut pod, list).filter(|container| !is_ours(container)) {
                let mounts = items(&container["volumeMounts"]).cloned().chain([json!(mount)]);
                container["volumeMounts"] = mounts.collect();
            }
        }
    }
    let spec = &mut pod["spec"];
    // First, so that the application's own init containers can ask for IDs.
    let first = [json!(sidecar.spec)].into_iter();
    spec["initContainers"] = first.chain(items(&spec["initContainers"]).cloned()).collect();
    let volumes = sidecar.volumes.iter().map(|volume| json!(volume));
    spec["volumes"] = items(&spec["volumes"]).cloned().chain(volumes).collect();
    let annotations = &mut pod["metadata"]["annotations"];
    for (key, excluded) in mesh_exclusions(ports.peer, |key| annotations[key].as_str()) {
        annotations[key] = excluded.into();
    }
    Ok(pod)
}

/// A pod from another Kubernetes cluster's backup comes with its sidecar, and with the id that
/// opens that cluster's keys in etcd. It gets this one's instead.
fn correct_etcd_owner(pod: &mut Value, id: &str) {
    for list in CONTAINER_LISTS {
        let ours = items_mut(pod, list).filter(|container| is_ours(container));
        let variables = ours.flat_map(|container| items_mut(container, "/env"));
        for variable in variables.filter(|variable| variable["name"] == ETCD_OWNER) {
            variable["value"] = id.into();
        }
    }
}

fn check_weight(pod: &Value) -> Result<(), String> {
    match pod["metadata"]["annotations"][WEIGHT].as_str() {
        Some(text) if text.parse::<u16>().is_err() => Err(format!(
            "the annotation {WEIGHT} must be a whole number from 0 to 65535, but is {text:?}"
        )),
        _ => Ok(()),
    }
}

fn check_room(pod: &Value, own_name: &str, ports: Ports) -> Result<(), String> {
    if pod["spec"]["hostNetwork"] == true {
        return Err("with hostNetwork the sidecar would be open to the whole node; call the \
                    Service of spec.allocators instead"
            .into());
    }
    let Ports { doors, peer, admin } = ports;
    let taken = [doors.grpc, doors.http, doors.resp, peer, admin];
    for container in containers(pod) {
        let name = &container["name"];
        if name == own_name {
            return Err(format!("the container name {name} is the sidecar's; choose another"));
        }
        let tcp = items(&container["ports"]).filter(|it| it["protocol"] != "UDP");
        let declared = tcp.filter_map(|port| port["containerPort"].as_u64());
        let mut used = declared.chain(undeclared_ports(container));
        if let Some(port) = used.find(|used| taken.map(u64::from).contains(used)) {
            return Err(format!(
                "the container {name} uses port {port}, which the sidecar needs; move it, or \
                 change spec.sidecar.ports in the SequenceCluster"
            ));
        }
    }
    Ok(())
}

/// Another sidecar's endpoints are on localhost, and so are not among its container's ports.
fn undeclared_ports(container: &Value) -> impl Iterator<Item = u64> {
    let values = items(&container["env"]).filter(|_| is_ours(container));
    let addresses = values.filter_map(|it| it["value"].as_str()).flat_map(|it| it.split(','));
    let addresses = addresses.filter_map(|address| address.parse::<SocketAddr>().ok());
    addresses.map(|address| address.port().into())
}

fn is_ours(container: &Value) -> bool {
    container["name"].as_str().is_some_and(|name| name.starts_with(CONTAINER))
        && items(&container["ports"]).any(|it| it["name"] == PEER_PORT)
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["spec"]["initContainers"]).chain(items(&pod["spec"]["containers"]))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn items_mut<'a>(
    parent: &'a mut Value,
    list: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        build::Installation,
        testing::{builder, installation, manifest},
    };

    fn yaml(text: &str) -> Value {
        serde_yaml::from_str(text).unwrap()
    }

    fn injected(pod: Value, namespace: &str) -> Result<Value, String> {
        let cluster = manifest("allowedNamespaces: [billing]");
        inject(pod, namespace, "", &builder(&cluster, &installation()))
    }

    #[test]
    fn the_sidecar_comes_first_and_once_and_the_rest_survives() {
        let pod = yaml(
            "{metadata: {annotations: {config.linkerd.io/skip-outbound-ports: '3306'}},
              spec: {fieldOfTheFuture: 1, initContainers: [{name: migrate, another: 2}],
                     containers: [{name: app}], volumes: [{name: cache}]}}",
        );
        let once = injected(pod, "billing").unwrap();
        assert_eq!(injected(once.clone(), "billing").unwrap(), once);
        insta::assert_yaml_snapshot!(once);
    }

    #[test]
    fn a_pod_restored_from_another_kubernetes_cluster_loses_that_clusters_id() {
        let cluster = manifest("store: {etcd: {endpoints: ['http://etcd:2379']}}");
        let admit = |pod, id: &str| {
            let installation = Installation { kubernetes_id: id.into(), ..installation() };
            inject(pod, "shop", "", &builder(&cluster, &installation)).unwrap()
        };
        let saved = admit(yaml("spec: {}"), "first");
        let restored = admit(saved.clone(), "second");
        assert_ne!(restored, saved);
        assert_eq!(restored, admit(yaml("spec: {}"), "second"));
    }

    #[test]
    fn a_second_sidecar_needs_ports_of_its_own_and_shares_no_name_with_the_first() {
        let second = |ports: &str| {
            let cluster =
                manifest(&format!("sidecar: {{ports: {{{ports}, peer: 8413, admin: 8414}}}}"));
            let pod = injected(yaml("spec: {}"), "shop").unwrap();
            inject(pod, "shop", "-ids", &builder(&cluster, &installation()))
        };
        assert!(second("grpc: 8410, http: 8411").unwrap_err().contains("uses port 7412"));
        let spec = &second("grpc: 8410, http: 8411, resp: 8412").unwrap()["spec"];
        let names = items(&spec["initContainers"])
            .chain(items(&spec["volumes"]))
            .map(|it| it["name"].clone());
        let expected = "[pawl-ids, pawl, pawl-token, pawl-tls, pawl-token-ids, pawl-tls-ids]";
        assert_eq!(Value::from_iter(names), yaml(expected));
    }

    #[test]
    fn the_sidecar_of_a_root_pod_is_not_root() {
        let pod = injected(yaml("spec: {securityContext: {runAsUser: 0}}"), "shop").unwrap();
        assert_eq!(pod["spec"]["initContainers"][0]["securityContext"]["runAsUser"], 65532);
    }

    #[test]
    fn a_refusal_gives_its_reason() {
        for (pod, namespace, reason) in [
            ("spec: {}", "other", "\"other\" is not in spec.allowedNamespaces"),
            (
                "spec: {containers: [{name: a, ports: [{containerPort: 7411}]}]}",
                "shop",
                "port 7411",
            ),
            ("spec: {containers: [{name: pawl}]}", "shop", "is the sidecar's"),
            ("spec: {hostNetwork: true}", "shop", "hostNetwork"),
            ("metadata: {annotations: {pawl.dev/weight: heavy}}", "shop", "\"heavy\""),
        ] {
            let message = injected(yaml(pod), namespace).unwrap_err();
            assert!(message.contains(reason), "{message}");
        }
    }
}
