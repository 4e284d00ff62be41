//! Restores that bring the volumes back too.

use super::*;

#[test]
fn a_namespace_that_is_restored_as_velero_does_waits_for_approval_and_repeats_nothing() {
    let _turn = shared();
    let namespace = Namespace::with_cluster("velero", TAGS);
    let load = Load::start(&namespace, 2, EVERY_KIND);
    let (cluster, ledger) = (SavedObject::cluster(&namespace), SavedObject::ledger(&namespace));
    let volumes = SavedVolumes::of(&namespace);
    load.outrun_the_limits();

    lose_everything(&namespace, &load);
    ledger.restore();
    volumes.restore(&namespace);
    cluster.restore();
    assert!(namespace.await_condition("StoreLost", "True").contains("lost or restored"));
    follow(&namespace, "Approve the recovery");
    load.scale(2);
    load.verify();
}

#[test]
fn copies_of_the_volumes_are_not_taken_for_the_volumes() {
    let _turn = shared();
    let namespace = Namespace::with_cluster("copies", SMALL);
    // With no member, nothing is written after the snapshot: only the volume's identity can tell.
    until("the volume is on record", || SavedObject::ledger(&namespace).marks()[0] > 0);
    let volumes = SavedVolumes::of(&namespace);
    namespace.kubectl("delete seqc ids --cascade=foreground");
    namespace.kubectl(&format!("delete pvc --selector {STORES}"));
    volumes.restore(&namespace);
    namespace.declare("ids", SMALL).unwrap();
    let message = namespace.await_condition("StoreLost", "True");
    assert!(message.contains("ids-store-0-0 is on a copy of its volume"), "{message}");
}
