//! What the API server and the webhook refuse, and what the operator does with the rest.

use serde_json::json;

use crate::harness::*;

#[test]
fn the_api_server_refuses_bad_values_and_changes_to_fixed_fields() {
    let _turn = shared();
    let namespace = Namespace::new("rules");
    for (spec, reason) in [
        ("lease: soon", "must be a duration from 100ms to 60s"),
        ("lease: 99ms", "must be a duration from 100ms to 60s"),
        ("sections: 20000", "less than or equal to 16384"),
        ("floor: 10, maxValue: 10", "floor must be below maxValue"),
        ("store: {readQuorum: 1}", "readQuorum must be from 2 to replicas"),
        ("store: {replicas: 5, readQuorum: 2}", "must exceed replicas"),
        ("store: {etcd: {endpoints: [etcd]}}", "must be a URL"),
        ("sidecar: {counterMemory: 1Ki}", "from 1Mi"),
        ("sidecar: {ports: {http: 7410}}", "the ports must differ"),
        ("segments: [{tag: a}, {tag: a}]", "Duplicate value"),
        ("segments: [{tag: a, retain: 3}]", "need a period"),
        ("snowflakes: [{name: a, timeBits: 42}]", "add up to at most 63"),
        ("snowflakes: [{name: a, workerIds: {max: 1024}}]", "must fit in workerBits"),
        ("stepp: 5", "unknown field"),
    ] {
        assert_refused(namespace.declare("ids", spec), reason);
    }
    assert_refused(namespace.declare("1.ids", ""), "Services are named after it");

    // With no spec at all, so that the rules have only defaults for old values.
    namespace
        .apply("{apiVersion: pawl.dev/v1alpha1, kind: SequenceCluster, metadata: {name: ids}}")
        .unwrap();
    let patch = |spec: &str| {
        let mut patch = kubectl(&namespace.name, "patch seqc ids --type merge --patch");
        attempt(patch.arg(format!("spec: {{{spec}}}")), "")
    };
    assert_refused(patch("sets: 2"), "is fixed");
    patch("floor: 5, maxValue: 9223372036854775807, segments: [{tag: a, start: 5}]").unwrap();
    for (spec, reason) in [
        ("floor: 4", "only rises"),
        ("floor: null", "only rises"),
        ("store: {storage: {retain: false}}", "is fixed"),
        ("segments: [{tag: a, start: 4}]", "only rises"),
        ("segments: [{tag: a, start: 5, ordered: true}]", "is fixed"),
        ("segments: [{tag: a, start: 5, period: day}]", "period is fixed"),
        ("snowflakes: [{name: default, workerBits: 9}]", "add a layout of another name"),
    ] {
        assert_refused(patch(spec), reason);
    }
    assert!(namespace.kubectl("explain seqc.spec.headroom").contains("ceiling"));
}

#[test]
fn only_listed_namespaces_join_and_a_refused_pod_is_told_why() {
    let _turn = shared();
    let (home, guest) = (Namespace::with_cluster("home", SMALL), Namespace::new("guest"));
    let mut pod = Namespace::idle_pod("guest");
    assert_refused(guest.apply(&pod), "has no such SequenceCluster");
    pod["metadata"]["annotations"] = json!({"pawl.dev/namespace": home.name});
    assert_refused(guest.apply(&pod), "is not in spec.allowedNamespaces");

    home.declare("ids", &format!("{SMALL}, allowedNamespaces: [{}]", guest.name)).unwrap();
    let mut clashing = pod.clone();
    clashing["spec"]["containers"][0]["ports"] = json!([{"containerPort": 7412}]);
    assert_refused(guest.apply(&clashing), "uses port 7412");

    let (visitor, resident) = (guest.start(&pod), home.caller());
    home.await_calm(2);
    assert!(visitor.number("next 42") < resident.number("next 42"));
}

#[test]
fn a_malformed_cluster_says_so_and_stops_no_other() {
    let _turn = shared();
    let namespace = Namespace::new("malformed");
    namespace.declare("shapeless", "store: {affinity: {nodeAffinity: 7}}").unwrap();
    namespace
        .declare("martian", "segments: [{tag: a, period: day, timeZone: Mars/Olympus}]")
        .unwrap();
    // The API server takes this number, and the operator's type cannot hold it.
    namespace.declare("garbled", "segments: [{tag: a, period: day, timeZone: Nowhere}]").unwrap();
    let patch = json!({"status": {"members": 1_u64 << 32}});
    namespace.kubectl(&format!("patch seqc garbled --subresource status --type merge -p {patch}"));
    until("it is reported", || {
        namespace.kubectl("events --for seqc/garbled").contains("Unreadable")
    });
    namespace.declare("ids", SMALL).unwrap();
    namespace.await_condition("StoreReady", "True");
    assert_eq!(namespace.caller().number("next 42"), 1);

    for (name, reason, cause) in
        [("shapeless", "ApplyFailed", "nodeAffinity"), ("martian", "InvalidSpec", "Mars/Olympus")]
    {
        let degraded = eventually(reason, || {
            namespace
                .status_of(name)
                .condition("Degraded")
                .filter(|it| it.reason == reason)
                .cloned()
        });
        assert!(degraded.message.contains(cause), "{degraded:?}");
    }
    until("an event says so", || namespace.kubectl("events --for seqc/martian").contains("Mars"));
}

#[test]
fn the_operator_repairs_its_own_objects_and_takes_nobody_elses() {
    let _turn = shared();
    let namespace = Namespace::with_cluster("drift", SMALL);
    namespace.kubectl("delete networkpolicy ids-store");
    until("the policy is back", || namespace.attempt("get networkpolicy ids-store").is_ok());
    namespace.kubectl("scale statefulset ids-store-0 --replicas 0");
    let replicas = "get statefulset ids-store-0 --output jsonpath={.spec.replicas}";
    until("the replica is back", || namespace.kubectl(replicas) == "1");

    namespace.kubectl("create service clusterip ids --tcp 80");
    namespace.declare("ids", &format!("{SMALL}, allocators: {{replicas: 1}}")).unwrap();
    assert!(
        namespace.await_condition("Degraded", "ApplyFailed").contains("belongs to something else")
    );
    assert_eq!(namespace.kubectl("get service ids --output jsonpath={.spec.ports[*].port}"), "80");
}

#[test]
fn nothing_is_written_or_logged_while_nothing_changes() {
    let _turn = shared();
    let namespace = Namespace::with_cluster("quiet", SMALL);
    let member = namespace.caller();
    namespace.await_calm(1);
    let traces = || {
        let revisions = "--output jsonpath={..metadata.resourceVersion}";
        let ledger = format!("get configmap ledger.{}.ids.0 {revisions}", namespace.name);
        [
            namespace.kubectl(&format!("get seqc,sts,svc,networkpolicy,events {revisions}")),
            run(&mut kubectl(SYSTEM, &ledger)),
            member.log(),
            namespace.pods(STORES)[0].log(),
        ]
    };
    // Far longer than the operator's rounds, though it may take a few tries to find calm.
    until("five seconds leave no trace", || {
        let before = traces();
        std::thread::sleep(std::time::Duration::from_secs(5));
        traces() == before
    });
}

#[test]
fn an_idle_cluster_is_ready_and_a_sidecar_fits_its_pods_class_and_quota() {
    let _turn = shared();
    let spec = format!("{SMALL}, sidecar: {{env: {{TZ: Asia/Shanghai}}}}");
    let namespace = Namespace::with_cluster("quota", &spec);
    assert!(namespace.await_condition("Ready", "True").contains("No pod has joined"));
    let ours = "sidecar: {env: {PAWL_CLUSTER: other}}";
    assert_refused(namespace.declare("other", ours), "may begin with PAWL_");

    // The pod as the API server would store it.
    let admitted = |resources: serde_json::Value| {
        let mut pod = Namespace::idle_pod("app");
        pod["spec"]["containers"][0]["resources"] = resources;
        let mut create = kubectl(&namespace.name, "create --dry-run=server -o json -f -");
        attempt(&mut create, &pod.to_string())
    };
    let class = |resources| {
        let pod: serde_json::Value = serde_json::from_str(&admitted(resources).unwrap()).unwrap();
        assert_eq!(
            pod["spec"]["initContainers"][0]["env"].to_string().matches("Shanghai").count(),
            1
        );
        pod["status"]["qosClass"].clone()
    };
    assert_eq!(class(json!({})), "BestEffort");
    namespace.kubectl("create quota limited --hard limits.cpu=8,limits.memory=8Gi");
    until("the quota is in force", || {
        admitted(json!({})).is_err_and(|it| it.contains("must specify"))
    });
    let limits = json!({"cpu": "1000m", "memory": "1Gi"});
    assert_eq!(
        class(json!({"limits": limits, "requests": {"cpu": 1, "memory": "1024Mi"}})),
        "Guaranteed"
    );
    assert_eq!(class(json!({"limits": limits, "requests": {"cpu": "10m"}})), "Burstable");
}

#[test]
fn with_no_arguments_the_image_serves_other_pods_as_pawl_dev() {
    let _turn = shared();
    let namespace = Namespace::new("dev");
    let [server, caller] = ["server", "caller"].map(|name| {
        let mut pod = Namespace::idle_pod(name);
        pod["metadata"]["labels"] = json!({"app": name});
        pod["spec"]["containers"][0]["args"].take();
        namespace.start(&pod)
    });
    assert_eq!(caller.number(&format!("next 42 --address {}:7410", server.ip())), 1);
    assert_eq!(server.number("next 42"), 2);
}
