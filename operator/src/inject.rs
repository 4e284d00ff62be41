//! The webhook that gives labelled pods their sidecar.

use kube::{
    Client,
    api::DynamicObject,
    core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
};
use pawl_api::link::ClusterName;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Error,
    build::{Builder, ETCD_OWNER, Host, Installation, mesh_exclusions},
    cluster::Ports,
    kubernetes,
    names::{self, CLUSTER, CONTAINER, NAMESPACE, PEER_PORT, WEIGHT},
};

type Review = AdmissionReview<DynamicObject>;

/// Answers the API server with a patch, or with the reason for refusing the pod.
pub async fn review(review: Review, client: &Client, installation: &Installation) -> Review {
    let request: AdmissionRequest<DynamicObject> = match review.try_into() {
        Ok(request) => request,
        Err(error) => return AdmissionResponse::invalid(error).into_review(),
    };
    let response = AdmissionResponse::from(&request);
    let answer = match patch(&request, client, installation).await {
        Ok(patch) => response.with_patch(patch).unwrap_or_else(AdmissionResponse::invalid),
        Err(reason) => response.deny(reason),
    };
    answer.into_review()
}

async fn patch(
    request: &AdmissionRequest<DynamicObject>,
    client: &Client,
    installation: &Installation,
) -> Result<json_patch::Patch, Error> {
    let namespace = request.namespace.as_deref().unwrap_or_default();
    let pod = request.object.as_ref();
    let Some(wanted) = pod.and_then(|pod| names::joined_by(&pod.metadata, namespace)) else {
        return Ok(json_patch::Patch::default());
    };
    let Some(cluster) = kubernetes::cluster(client, &wanted).await? else {
        let ClusterName { namespace, name } = wanted;
        return Err(Error::Refused(format!(
            "the label {CLUSTER} names {name:?}, but the namespace {namespace:?} has no such \
             SequenceCluster; create it, or name its namespace in the annotation {NAMESPACE}"
        )));
    };
    // The pod stays plain JSON, so that fields from a newer Kubernetes survive.
    let pod = serde_json::to_value(pod)?;
    let builder = Builder { cluster: &cluster, installation };
    let injected = inject(pod.clone(), namespace, &builder).map_err(Error::Refused)?;
    Ok(json_patch::diff(&pod, &injected))
}

fn inject(mut pod: Value, namespace: &str, builder: &Builder) -> Result<Value, String> {
    let ports = builder.cluster.spec.sidecar.ports;
    if !builder.cluster.admits(namespace) {
        return Err(format!(
            "the namespace {namespace:?} is not in spec.allowedNamespaces of the SequenceCluster {}",
            names::of(builder.cluster)
        ));
    }
    check_weight(&pod)?;
    if containers(&pod).any(is_ours) {
        correct_etcd_owner(&mut pod, &builder.installation.kubernetes_id);
        return Ok(pod);
    }
    check_room(&pod, ports)?;

    let resources = |it: &Value| Deserialize::deserialize(&it["resources"]).unwrap_or_default();
    let resources = containers(&pod).map(resources).collect();
    let spec = &mut pod["spec"];
    let user = spec["securityContext"]["runAsUser"].as_u64();
    let sidecar = builder.sidecar(&Host { user, resources });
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
    for list in ["/spec/initContainers", "/spec/containers"] {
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

fn check_room(pod: &Value, ports: Ports) -> Result<(), String> {
    if pod["spec"]["hostNetwork"] == true {
        return Err("with hostNetwork the sidecar would be open to the whole node; call the \
                    Service of spec.allocators instead"
            .into());
    }
    let Ports { doors, peer, admin } = ports;
    let taken = [doors.grpc, doors.http, doors.resp, peer, admin];
    for container in containers(pod) {
        let name = &container["name"];
        if name == CONTAINER {
            return Err(format!("the container name {name} is the sidecar's; choose another"));
        }
        let tcp = items(&container["ports"]).filter(|it| it["protocol"] != "UDP");
        let mut used = tcp.map(|port| &port["containerPort"]);
        if let Some(port) = used.find(|&used| taken.iter().any(|port| used == port)) {
            return Err(format!(
                "the container {name} uses port {port}, which the sidecar needs; move it, or \
                 change spec.sidecar.ports in the SequenceCluster"
            ));
        }
    }
    Ok(())
}

fn is_ours(container: &Value) -> bool {
    container["name"] == CONTAINER && items(&container["ports"]).any(|it| it["name"] == PEER_PORT)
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
    use crate::testing::{installation, manifest};

    fn yaml(text: &str) -> Value {
        serde_yaml::from_str(text).unwrap()
    }

    fn injected(pod: Value, namespace: &str) -> Result<Value, String> {
        let cluster = manifest("allowedNamespaces: [billing]");
        inject(pod, namespace, &Builder { cluster: &cluster, installation: &installation() })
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
            inject(pod, "shop", &Builder { cluster: &cluster, installation: &installation })
                .unwrap()
        };
        let saved = admit(yaml("spec: {}"), "first");
        let restored = admit(saved.clone(), "second");
        assert_ne!(restored, saved);
        assert_eq!(restored, admit(yaml("spec: {}"), "second"));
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
