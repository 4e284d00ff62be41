//! Moving a set from one store to another.

use pawl_harness::{Cluster, Wire, until};
use pawl_protocol::{
    Quorums, SetId, Settings, Shape, StoreId,
    arbiter::{MoveStep, Notice},
};

use crate::{owner_and_forwarder, settings};

pub async fn until_it_waits_for(cluster: &Cluster, step: MoveStep) {
    let notice = Notice::Moving(step);
    until(&format!("{notice:?}"), async || cluster.notices().contains(&notice).then_some(())).await;
}

/// Names the first store in the tables, as the operator does before it asks for another.
pub async fn place(cluster: &Cluster) -> Vec<Wire> {
    let wires = cluster.want(StoreId(0), &cluster.stores);
    cluster.until_on(StoreId(0)).await;
    wires
}

#[tokio::test]
async fn limits_outlive_every_store_that_they_have_left_and_no_value_is_skipped() {
    let shape = Shape { sets: 2, sections: 300, ..Shape::default() };
    let (mut cluster, mut owner, other, mut load) =
        owner_and_forwarder(Settings { shape, ..settings() }).await;
    load.witness.ask(&other, "INCRBY raised 1000000").await.unwrap();
    let mut wires = vec![place(&cluster).await];
    for (id, replicas) in [(StoreId(1), 1), (StoreId(2), 3)] {
        let stores = cluster.start_stores(id, Quorums::majority(replicas)).await;
        wires.push(cluster.want(id, &stores));
        cluster.until_on(id).await;
        load.flows_on(&other).await;
        for mut left in std::mem::replace(&mut cluster.stores, stores).replicas {
            left.wipe().await;
        }
        load.flows_on(&other).await;
    }
    load.end_callers().await;
    let witness = load.witness.clone();
    load.finish().await.without_errors().without_gaps();

    owner.kill().await;
    assert!(witness.ask(&other, "INCR raised").await.unwrap() > 1_000_000);
}

#[tokio::test]
async fn a_move_waits_for_all_of_the_next_store_and_can_be_called_off() {
    let (cluster, _owner, other, load) = owner_and_forwarder(settings()).await;
    let first = place(&cluster).await;
    let stores = cluster.start_stores(StoreId(1), Quorums::majority(3)).await;
    stores.replicas[2].process.freeze();
    let _next = cluster.want(StoreId(1), &stores);
    until_it_waits_for(&cluster, MoveStep::NextStore).await;
    load.flows_on(&other).await;

    let _first = cluster.want_through(StoreId(0), &cluster.stores, first);
    cluster.until_on(StoreId(0)).await;
    assert_eq!(cluster.table(SetId(0)).stage(), 0);
    load.finish().await.without_errors().without_gaps();
}

#[tokio::test]
async fn a_new_arbiter_finishes_a_move_whose_store_is_sealed() {
    let (mut cluster, owner, other, load) = owner_and_forwarder(settings()).await;
    let _first = place(&cluster).await;
    let stores = cluster.start_stores(StoreId(1), Quorums::majority(3)).await;
    cluster.ledgers[0].leave_at_the_seal();
    let _next = cluster.want(StoreId(1), &stores);
    cluster.until("it is sealed", |it| it.sets[0].table.as_ref()?.is_sealed().then_some(())).await;
    let has_no_lease =
        async || (owner.metric("pawl_lease_left_seconds").await == 0.0).then_some(());
    until("the sealed store gives no lease", has_no_lease).await;

    cluster.operators.clear();
    cluster.ledgers[0].set_away(false);
    cluster.add_operator();
    cluster.until_on(StoreId(1)).await;
    load.flows_on(&other).await;
    load.finish().await.without_errors().without_gaps();
}

#[tokio::test]
#[ignore = "needs etcd: cargo xtask etcd"]
async fn etcd_is_left_and_used_again_with_what_was_raised_meanwhile() {
    let shape = Shape { sections: 300, ..Shape::default() };
    let (cluster, mut owner, other, load) =
        owner_and_forwarder(Settings { shape, ..settings() }).await;
    let _first = place(&cluster).await;
    let mut stores = cluster.start_stores(StoreId(1), Quorums::majority(3)).await;
    let _next = cluster.want(StoreId(1), &stores);
    cluster.until_on(StoreId(1)).await;
    load.witness.ask(&other, "INCRBY raised 1000000").await.unwrap();

    let _last = cluster.want(StoreId(2), &cluster.stores);
    cluster.until_on(StoreId(2)).await;
    stores.replicas.clear();
    owner.kill().await;
    assert!(load.witness.ask(&other, "INCR raised").await.unwrap() > 1_000_000);
    load.finish().await.without_errors();
}
