//! Faults that Kubernetes' API cannot cause: signals, cut nodes, and a frozen API server.

use std::{thread::sleep, time::Duration};

use crate::{
    harness::*,
    kinds::{EVERY_KIND, TAGS},
};

mod day_two;
mod release;

#[test]
fn others_see_no_error_when_an_owner_or_a_store_is_killed_or_frozen() {
    let _turn = alone();
    let namespace = Namespace::with_cluster("owners", TAGS);
    let load = Load::start(&namespace, 3, EVERY_KIND);

    let victim = &load.pods()[0];
    victim.signal("SIGKILL");
    until("the sidecar restarts", || load.pods()[0].restarts() > victim.restarts());
    load.settle(3);
    load.assert_failed_over("an owner killed", victim);

    let victim = &load.pods()[1];
    let frozen = freeze(victim);
    // They are answered for its keys only once its lease has run out.
    load.await_answers(&load.others(victim));
    drop(frozen);
    load.settle(3);
    load.assert_failed_over("an owner frozen past its lease", victim);

    let store = &namespace.pods(STORES)[0];
    store.signal("SIGKILL");
    until("the store restarts", || namespace.pods(STORES)[0].restarts() > store.restarts());
    load.settle(3);
    load.assert_unharmed("a store replica killed");
    load.verify();
}

#[test]
fn others_see_no_error_when_a_node_is_cut_with_its_owner_and_store() {
    let _turn = alone();
    let namespace = Namespace::with_cluster("cut", "");
    let load = Load::start(&namespace, 3, "");
    // The API server reaches Services through node1. Of the others, the leader's is the harder.
    let node = if leader().node() == "node3" { "node3" } else { "node2" };
    let by = if leader().node() == node { "the leader's node cut" } else { "a node cut" };
    let victim = load.pods().into_iter().find(|pod| pod.node() == node).unwrap();

    let fault = cut(node);
    load.await_answers(&load.others(&victim));
    namespace.await_condition("Degraded", "True");
    drop(fault);
    load.settle(3);
    load.assert_failed_over(by, &victim);
    load.verify();
}

#[test]
fn failover_outlives_the_leading_operator_and_two_leaders_do_no_harm() {
    let _turn = alone();
    let namespace = Namespace::with_cluster("leader", "");
    let load = Load::start(&namespace, 3, "");

    let victim = &load.pods()[0];
    leader().signal("SIGKILL");
    let frozen = freeze(victim);
    load.await_answers(&load.others(victim));
    drop(frozen);
    load.settle(3);
    load.assert_failed_over("the leading operator killed as an owner freezes", victim);

    // It wakes believing that it leads, with a plan for a table that has since moved on.
    until("both operators run", || operators().iter().all(Pod::is_ready));
    let deposed = leader();
    let frozen = freeze(&deposed);
    until("the standby leads", || leader().name != deposed.name);
    load.scale(2);
    drop(frozen);
    until("both operators run", || operators().iter().all(Pod::is_ready));
    load.scale(3);
    load.assert_unharmed("two leaders");
    load.verify();
}

#[test]
fn serving_goes_on_while_the_api_server_is_away_and_watches_resume() {
    let _turn = alone();
    let namespace = Namespace::with_cluster("away", SMALL);
    let load = Load::start(&namespace, 2, "");

    let away = pause_api();
    sleep(Duration::from_secs(60));
    drop(away);
    // Only an operator whose watch has resumed finds the new pod.
    load.scale(3);
    load.assert_unharmed("the API server away for a minute");
    load.verify();
}

#[test]
fn with_both_operators_down_sidecars_serve_and_unlabelled_pods_start() {
    let _turn = alone();
    let namespace = Namespace::with_cluster("down", SMALL);
    let load = Load::start(&namespace, 2, "");
    install("--set replicas=0");
    until("no operator is left", || operators().is_empty());

    let mut plain = Namespace::idle_pod("plain");
    assert_refused(namespace.apply(&plain), "inject.pawl.dev");
    plain["metadata"]["labels"] = serde_json::json!({"app": "plain"});
    namespace.start(&plain);
    load.await_answers(&load.pods());
    load.assert_unharmed("both operators down");

    // The only replica can come back only with the certificate that it cached.
    let store = &namespace.pods(STORES)[0];
    store.signal("SIGKILL");
    until("the store restarts", || namespace.pods(STORES)[0].restarts() > store.restarts());
    load.await_answers(&load.pods());
    install("");
    load.verify();
}
