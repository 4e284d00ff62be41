//! Namespaces that come back from a backup or from Git, under load.

use crate::{
    harness::*,
    kinds::{EVERY_KIND, TAGS},
    recovery::{follow, lose_ledger},
};

mod testbed;

/// Deletes the load's pods, the cluster, its volumes and its ledger.
fn lose_everything(namespace: &Namespace, load: &Load) {
    load.stop();
    namespace.kubectl("delete seqc ids --cascade=foreground");
    namespace.kubectl(&format!("delete pvc --selector {STORES}"));
    lose_ledger(namespace);
}

#[test]
fn a_cluster_that_comes_back_without_its_status_does_not_start_over() {
    let _turn = shared();
    let namespace = Namespace::with_cluster("bare", &format!("{SMALL}, {TAGS}"));
    let load = Load::start(&namespace, 1, EVERY_KIND);
    let saved = SavedObject::cluster(&namespace);
    let managers = namespace.kubectl("get seqc ids --show-managed-fields --output yaml");
    assert!(managers.contains("manager: pawl-ceilings"), "{managers}");

    lose_everything(&namespace, &load);
    saved.restore();
    follow(&namespace, "Approve the recovery");
    load.scale(1);
    load.verify();
}

#[test]
fn with_a_clock_floor_the_manifest_alone_is_enough() {
    let _turn = shared();
    let tags = "{tag: order, clockFloor: 100000}, {tag: unused}";
    let spec = format!("{SMALL}, clockFloor: 1000000, segments: [{tags}]");
    let namespace = Namespace::with_cluster("git", &spec);
    assert!(namespace.await_condition("ClockFloor", "NotCovered").contains("the tag \"unused\"."));
    assert_refused(namespace.declare("ids", SMALL), "clockFloor only rises");
    let load = Load::start(&namespace, 1, "--kind sequence,segment,snowflake --tag order");

    lose_everything(&namespace, &load);
    namespace.declare("ids", &spec).unwrap();
    namespace.await_condition("StoreReady", "True");
    load.scale(1);
    load.verify();
}
