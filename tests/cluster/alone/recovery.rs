//! Losing data while no operator runs.

use crate::{harness::*, recovery::*};

#[test]
fn the_status_alone_keeps_a_cluster_from_starting_over() {
    let _turn = alone();
    let namespace = Namespace::with_cluster("status", &format!("store: {{replicas: 1}}, {TAGGED}"));
    let before = draw(&namespace.caller());
    namespace.kubectl("delete pod caller --now");

    // With no operator running, nothing remembers the table.
    install("--set replicas=0");
    lose_ledger(&namespace);
    lose_volumes(&namespace);
    install("");
    follow(&namespace, "Approve the recovery");
    assert_above(&namespace.caller(), before);
}
