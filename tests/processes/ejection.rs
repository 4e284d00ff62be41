//! Owners that are alive and no good.

use std::time::Duration;

use pawl_harness::{Cluster, Sidecar, until};
use pawl_protocol::arbiter::{Ejection, Notice};

use crate::{owner_and_forwarder, settings};

async fn until_ejected(cluster: &Cluster, sidecar: &Sidecar, why: Ejection) {
    let notice = Notice::Ejected(sidecar.name.clone(), why);
    until("it is ejected", async || cluster.notices().contains(&notice).then_some(())).await;
}

#[tokio::test]
async fn an_owner_that_its_peers_cannot_reach_loses_its_sections_and_gets_them_back() {
    let (cluster, owner, other, mut load) = owner_and_forwarder(settings()).await;
    let third = cluster.join("third", 0).await;
    load.put_on(&third);
    load.flows_on(&third).await;

    owner.from_peers.cut();
    until_ejected(&cluster, &owner, Ejection::Complaints).await;
    for sidecar in [&owner, &other, &third] {
        load.flows_on(sidecar).await;
    }
    owner.from_peers.heal();
    cluster.until_owned_by(&[&owner]).await;
    load.finish().await.without_errors();
}

#[tokio::test]
async fn an_owner_that_its_peers_find_slow_loses_its_sections() {
    let (cluster, owner, other, mut load) = owner_and_forwarder(settings()).await;
    let third = cluster.join("third", 0).await;
    load.put_on(&third);
    owner.from_peers.slow(Duration::from_millis(200));
    until_ejected(&cluster, &owner, Ejection::Complaints).await;
    load.flows_on(&other).await;
    load.finish().await.without_errors();
}

#[tokio::test]
async fn an_owner_that_falls_silent_twice_is_ejected() {
    let (cluster, owner, other, load) = owner_and_forwarder(settings()).await;
    for _ in 0..2 {
        cluster.until_owned_by(&[&owner]).await;
        owner.freeze();
        cluster.until_owned_by(&[&other]).await;
        owner.thaw();
    }
    until_ejected(&cluster, &owner, Ejection::Failures).await;
    load.flows_on(&owner).await;
    load.finish().await.without_errors();
}
