use prometheus_client::{encoding::text::encode, registry::Registry};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{fake_api::FakeApi, *};
use crate::{Options, identity::authority::Authority};

const CLUSTERS: &str = "sequenceclusters";

/// A cluster with allocators. Its etcd is the fake API server, so it never gets a store.
fn cluster(namespace: &str, name: &str, etcd: &str) -> Value {
    json!({
        "apiVersion": "pawl.dev/v1alpha1",
        "kind": "SequenceCluster",
        "metadata": {"namespace": namespace, "name": name, "uid": format!("uid-of-{name}")},
        "spec": {"store": {"etcd": {"endpoints": [etcd]}}, "allocators": {"replicas": 1}},
    })
}

async fn start(client: kube::Client, leading: bool) -> Arc<Context> {
    let unused = "127.0.0.1:0".parse().unwrap();
    let options = Options {
        namespace: "pawl-system".into(),
        pod: "operator".into(),
        pod_ip: [127, 0, 0, 1].into(),
        image: "pawl".into(),
        log_format: "json".into(),
        certificate_lifetime: Duration::from_secs(60),
        https: unused,
        admin: unused,
    };
    let authority = Authority::load(&client, &options.namespace).await.unwrap();
    let (context, triggers) =
        Context::new(client, &options, authority, "id".into(), Arc::default()).await;
    context.leading.send_replace(leading);
    tokio::spawn(run(triggers, context.clone()));
    context
}

fn has_metrics(context: &Context, cluster: &str) -> bool {
    let (mut registry, mut text) = (Registry::default(), String::new());
    registry.register_collector(Box::new(context.metrics.clone()));
    encode(&mut text, &registry).unwrap();
    text.contains(cluster)
}

async fn until(what: &str, holds: impl Fn() -> bool) {
    let poll = async {
        while !holds() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(Duration::from_secs(10), poll).await.unwrap_or_else(|_| panic!("waited until {what}"));
}

#[tokio::test]
async fn a_malformed_or_stuck_cluster_holds_up_no_other() {
    let api = FakeApi::default();
    let (url, client) = api.serve().await;
    let mut malformed = cluster("shop", "malformed", &url);
    malformed["spec"]["sets"] = "many".into();
    api.put(CLUSTERS, malformed);
    api.put(CLUSTERS, cluster("stuck", "slow", &url));
    api.put(CLUSTERS, cluster("shop", "listed", &url));
    start(client, true).await;
    api.put(CLUSTERS, cluster("shop", "later", &url));
    for name in ["listed", "later"] {
        until("it has a status", || api.get(CLUSTERS, name).unwrap()["status"].is_object()).await;
        assert!(api.get("deployments", &format!("{name}-allocator")).is_some());
    }
}

#[tokio::test]
async fn only_a_deleted_object_is_applied_again() {
    let api = FakeApi::default();
    let (url, client) = api.serve().await;
    api.put(CLUSTERS, cluster("shop", "ids", &url));
    let context = start(client, true).await;
    let watched = || context.watches.owned.iter().map(|(_, all)| all.len()).sum::<usize>();
    until("every object is watched", || watched() == 4).await;
    let make_again = async || {
        api.delete("services", "ids");
        until("the Service is back", || api.get("services", "ids").is_some()).await;
        api.get("deployments", "ids-allocator")
    };
    // A pass that began before the watch had shown the Deployment may still apply it once more.
    make_again().await;
    assert_eq!(make_again().await, make_again().await);
}

#[tokio::test]
async fn a_standby_writes_nothing_and_forgets_a_deleted_cluster() {
    let api = FakeApi::default();
    let (url, client) = api.serve().await;
    let context = start(client, false).await;
    for is_held_by_a_finalizer in [false, true] {
        let mut written = api.put(CLUSTERS, cluster("shop", "ids", &url));
        until("it has metrics", || has_metrics(&context, "shop/ids")).await;
        assert_eq!(api.get(CLUSTERS, "ids").as_ref(), Some(&written));
        assert_eq!(api.get("services", "ids"), None);
        if is_held_by_a_finalizer {
            written["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
            api.put(CLUSTERS, written);
        } else {
            api.delete(CLUSTERS, "ids");
        }
        until("its metrics are gone", || !has_metrics(&context, "shop/ids")).await;
    }
}

#[tokio::test]
async fn clusters_that_came_and_went_during_an_outage_are_noticed() {
    let api = FakeApi::default();
    let (url, client) = api.serve().await;
    api.put(CLUSTERS, cluster("shop", "old", &url));
    let context = start(client, false).await;
    until("the old one has metrics", || has_metrics(&context, "shop/old")).await;
    api.delete(CLUSTERS, "old");
    api.put(CLUSTERS, cluster("shop", "new", &url));
    api.expire_events();
    until("the new one has metrics", || has_metrics(&context, "shop/new")).await;
    until("the old one has none", || !has_metrics(&context, "shop/old")).await;
}
