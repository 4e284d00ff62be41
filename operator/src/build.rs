//! From a cluster to the objects that it owns. Nothing here does I/O.

use kube::{Resource, ResourceExt};
use pawl_protocol::SetId;
use serde_json::{Value, json};

use crate::{
    cluster::SequenceCluster,
    names::{self, COMPONENT, INSTANCE, MANAGED_BY, OPERATOR},
};

mod allocators;
mod container;
mod mesh;
mod network;
mod pod;
mod store;

pub use container::ETCD_OWNER;
pub use mesh::exclude_from_meshes;

/// What the objects take from the operator's own installation.
#[derive(Clone, Debug)]
pub struct Installation {
    pub namespace: String,
    pub image: String,
    pub log_format: String,
    /// The authority's certificate, in PEM.
    pub authority: String,
    /// Tells this Kubernetes cluster from others that share an etcd with it.
    pub kubernetes_id: String,
}

/// Builds one cluster's objects.
pub struct Builder<'a> {
    pub cluster: &'a SequenceCluster,
    pub installation: &'a Installation,
}

impl Builder<'_> {
    /// Every object, in the order to apply them: a name resolves before a pod can ask for it.
    pub fn objects(&self) -> Vec<Value> {
        let spec = &self.cluster.spec;
        let mut objects = Vec::new();
        if spec.store.etcd.is_none() {
            objects.push(self.store_policy());
            objects.extend((0..spec.sets).flat_map(|set| self.store(SetId(set))));
        }
        if spec.allocators.replicas > 0 {
            objects.push(self.allocator_policy());
            objects.extend(self.allocators());
        }
        objects.into_iter().map(without_nulls).collect()
    }

    fn name(&self) -> String {
        self.cluster.name_any()
    }

    fn selector(&self, component: &str) -> Value {
        json!({"app.kubernetes.io/name": "pawl", INSTANCE: self.name(), COMPONENT: component})
    }

    fn labels(&self, component: &str) -> Value {
        merged(self.selector(component), json!({MANAGED_BY: OPERATOR}))
    }

    fn object<K>(&self, name: &str, component: &str, spec: Value) -> Value
    where
        K: Resource<DynamicType = ()>,
    {
        json!({
            "apiVersion": K::api_version(&()),
            "kind": K::kind(&()),
            "metadata": {
                "name": name,
                "namespace": names::of(self.cluster).namespace,
                "labels": self.labels(component),
                "ownerReferences": [{
                    "apiVersion": SequenceCluster::api_version(&()),
                    "kind": SequenceCluster::kind(&()),
                    "name": self.name(),
                    "uid": self.cluster.uid(),
                    "controller": true,
                }],
            },
            "spec": spec,
        })
    }
}

/// `base`, with the fields of `more` added or replaced.
fn merged(mut base: Value, more: Value) -> Value {
    json_patch::merge(&mut base, &more);
    base
}

/// Drops unset fields, which server-side apply would otherwise claim.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => (fields.into_iter())
            .filter(|(_, field)| !field.is_null())
            .map(|(name, field)| (name, without_nulls(field)))
            .collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{cluster, installation};

    fn objects(spec: &str) -> Vec<Value> {
        Builder { cluster: &cluster(spec), installation: &installation() }.objects()
    }

    fn listed(spec: &str) -> Vec<String> {
        let name = |it: &Value| format!("{}/{}", it["kind"], it["metadata"]["name"]);
        objects(spec).iter().map(|it| name(it).replace('"', "")).collect()
    }

    #[test]
    fn an_empty_spec_builds_a_store() {
        insta::assert_yaml_snapshot!(objects("{}"));
    }

    #[test]
    fn allocators_on_etcd_build_no_store() {
        insta::assert_yaml_snapshot!(objects(
            "{store: {etcd: {endpoints: ['https://etcd:2379'], secretName: etcd-client}},
              allowedNamespaces: [billing],
              allocators: {replicas: 2, tokenSecret: token, nodeSelector: {pool: ids},
                           labels: {team: a, pawl.dev/cluster: other},
                           service: {name: leaf, ports: {http: 8080}}}}"
        ));
    }

    #[test]
    fn the_secret_of_a_plain_http_etcd_is_for_logging_in_and_not_for_tls() {
        let cluster = cluster("store: {etcd: {endpoints: ['http://etcd:2379'], secretName: a}}");
        let sidecar = Builder { cluster: &cluster, installation: &installation() }.sidecar(None);
        let env = sidecar.spec["env"].to_string();
        assert!(env.contains("PAWL_ETCD_LOGIN") && !env.contains("PAWL_ETCD_TLS"), "{env}");
    }

    #[test]
    fn each_set_has_its_own_store_and_one_replica_blocks_no_drain() {
        let expected = [
            "NetworkPolicy/ids-store",
            "Service/ids-store-0-0",
            "StatefulSet/ids-store-0",
            "Service/ids-store-1-0",
            "StatefulSet/ids-store-1",
        ];
        assert_eq!(listed("{sets: 2, store: {replicas: 1}}"), expected);
    }

    #[test]
    fn no_label_makes_a_store_pod_a_member() {
        let objects = objects("store: {labels: {pawl.dev/cluster: ids, team: a}}");
        let labels = &objects.last().unwrap()["spec"]["template"]["metadata"]["labels"];
        assert!(labels[names::CLUSTER].is_null() && labels["team"] == "a", "{labels}");
    }

    #[test]
    fn ports_that_a_spec_excludes_from_a_mesh_are_added_to_pawls_own() {
        const KEY: &str = "config.linkerd.io/skip-outbound-ports";
        let pod = format!("annotations: {{{KEY}: '2379'}}");
        let objects = objects(&format!(
            "{{store: {{{pod}}}, allocators: {{replicas: 1, {pod}}}, sidecar: {{ports: {{peer: 9000}}}}}}"
        ));
        let excluded =
            objects.iter().map(|it| &it["spec"]["template"]["metadata"]["annotations"][KEY]);
        let excluded: Vec<_> = excluded.filter_map(Value::as_str).collect();
        assert_eq!(excluded, ["2379,7413", "2379,7413,9000"]);
    }

    #[test]
    fn the_budget_keeps_the_larger_quorum() {
        let objects = objects("{store: {replicas: 5, readQuorum: 2, writeQuorum: 4}}");
        let budget = objects.iter().find(|it| it["kind"] == "PodDisruptionBudget").unwrap();
        assert_eq!(budget["spec"]["maxUnavailable"], 1);
    }
}
