//! Changing the store and the authority under load, with the operator killed halfway.

use std::collections::BTreeSet;

use crate::harness::*;

fn edit(namespace: &Namespace, store: &str) {
    let mut patch = kubectl(&namespace.name, "patch seqc ids --type merge --patch");
    run(patch.arg(format!("spec: {{store: {{{store}}}}}")));
}

fn names(namespace: &Namespace, kinds: &str) -> BTreeSet<String> {
    let names = namespace.kubectl(&format!("get {kinds} --output name"));
    names.lines().filter_map(|it| Some(it.split_once('/')?.1.into())).collect()
}

/// Waits until the move has ended, and nothing is left but these StatefulSets and volume claims.
#[track_caller]
fn await_only(namespace: &Namespace, expected: &[&str]) {
    let expected = BTreeSet::from_iter(expected.iter().map(|it| it.to_string()));
    until(&format!("only {expected:?} are left"), || names(namespace, "sts,pvc") == expected);
    namespace.await_condition("StoreMoving", "Moved");
}

#[track_caller]
fn assert_no_jump(load: &Load) {
    // A pod that ends loses a few answers. A jump is up to the limit, which is 10,000.
    for gaps in load.verify()["gaps"].as_array().unwrap() {
        assert!(gaps["values"].as_str().unwrap().parse::<u64>().unwrap() < 100, "{gaps}");
    }
}

#[test]
fn the_store_grows_and_moves_to_etcd_and_back_with_no_error_and_no_jump() {
    let _turn = alone();
    let (namespace, etcd) = (Namespace::with_cluster("move", SMALL), Etcd::start());
    let load = Load::start(&namespace, 2, "");

    let class = namespace.kubectl("get storageclass --output jsonpath={.items[0].metadata.name}");
    edit(
        &namespace,
        &format!("replicas: 3, writeQuorum: 3, storage: {{size: 2Gi, className: {class}}}"),
    );
    namespace.await_condition("StoreMoving", "True");
    leader().signal("KILL");
    let claims = ["data-ids-store1-0-0", "data-ids-store1-0-1", "data-ids-store1-0-2"];
    await_only(&namespace, &[&claims[..], &["ids-store1-0"]].concat());
    load.settle(2);
    load.assert_unharmed("from one replica to three, with the operator killed");

    etcd.admit(&namespace);
    edit(&namespace, &Etcd::field());
    assert!(
        namespace.await_condition("StoreMoving", "AwaitingPods").contains(&load.pods()[0].name)
    );
    leader().signal("KILL");
    load.restart();
    await_only(&namespace, &[]);
    load.assert_unharmed("from replicas to etcd, with the operator killed");

    edit(&namespace, "etcd: null, replicas: 1, writeQuorum: null");
    namespace.await_condition("StoreMoving", "True");
    leader().signal("KILL");
    await_only(&namespace, &["data-ids-store3-0-0", "ids-store3-0"]);
    drop(etcd);
    load.scale(3);
    load.assert_unharmed("from etcd to one replica, with the operator killed");
    assert_no_jump(&load);

    // With nothing else to go by, the volumes show which store to look for.
    load.stop();
    namespace.kubectl("delete seqc ids --cascade=foreground");
    crate::recovery::lose_ledger(&namespace);
    let storage = format!("storage: {{size: 2Gi, className: {class}}}");
    namespace.declare("ids", &format!("sections: 256, store: {{replicas: 1, {storage}}}")).unwrap();
    crate::recovery::follow(&namespace, "Approve the recovery");
    load.scale(1);
    load.verify();
}

#[test]
fn a_new_authority_replaces_the_old_while_every_pod_runs() {
    let _turn = alone();
    install("--set certificateLifetime=15s");
    let namespace = Namespace::with_cluster("rotate", "sections: 256");
    let load = Load::start(&namespace, 2, "");
    rotate_authority(&namespace, || leader().signal("KILL"));
    load.scale(3);
    load.assert_unharmed("a new authority, with the operator killed");
    assert_no_jump(&load);
    drop(load);
    drop(namespace);
    install("");
}
