//! Stores that are slow, partly down, or away.

use std::time::Duration;

use pawl_harness::{Cluster, Load, Wire, until};
use pawl_protocol::{Key, SetId, Settings, Shape};

use crate::{impatient, owner_and_forwarder, pawl, settings};

#[tokio::test]
async fn one_frozen_or_dead_replica_fails_no_call() {
    let (mut cluster, owner, other, load) = owner_and_forwarder(settings()).await;
    cluster.stores.replicas[0].process.freeze();
    load.witness.ask(&other, "INCRBY raised 1000000").await.unwrap();
    cluster.stores.replicas[0].restart().await.unwrap();
    cluster.until_whole().await;
    cluster.stores.replicas[1].process.kill().await;
    cluster.retire(owner).await;
    load.witness.ask(&other, "INCRBY raised 1000000").await.unwrap();
    load.finish().await.without_errors();
}

#[tokio::test]
async fn without_a_quorum_calls_fail_with_the_cause_and_with_one_they_work_again() {
    let (mut cluster, owner, other, load) = owner_and_forwarder(impatient()).await;
    for replica in &mut cluster.stores.replicas[1..] {
        replica.process.kill().await;
    }
    for sidecar in [&owner, &other] {
        let error = until("calls fail", async || {
            let error = load.witness.ask(sidecar, "INCR k0").await.err();
            error.filter(|error| error.contains("cannot reach a quorum of the store"))
        });
        assert!(error.await.starts_with("-TRYAGAIN"));
    }
    cluster.stores.replicas[2].restart().await.unwrap();
    load.flows_on(&other).await;
    load.finish().await;
}

#[tokio::test]
async fn raising_ahead_goes_on_after_one_raise_has_failed() {
    let settings = Settings { lease: Duration::from_secs(30), step: 1000, ..settings() };
    let cluster = Cluster::start(pawl(), settings).await;
    let owner = cluster.join("owner", 1).await;
    let mut redis = owner.redis().await;
    let mut value = redis.value("INCR k").await;
    for cut in [true, false] {
        // A raise that only one replica has yet shows in some reads, and not in others.
        let room = async || Some(cluster.limit("k").await).filter(|limit| *limit > value);
        let limit = until("there is room", room).await;
        let failures = owner.metric("pawl_store_failures").await;
        owner.to_store.iter().filter(|_| cut).for_each(Wire::cut);
        // Up to the limit and no further, so that no caller is waiting for the raise.
        value = redis.value(&format!("INCRBY k {}", limit - value)).await;
        let failed = async || owner.metric("pawl_store_failures").await > failures;
        until("the raise fails", async || (!cut || failed().await).then_some(())).await;
        owner.to_store.iter().for_each(Wire::heal);
        until("the limit rises", async || (cluster.limit("k").await > limit).then_some(())).await;
    }
}

#[tokio::test]
async fn a_burst_on_a_small_step_and_a_slow_store_takes_few_raises() {
    let (_cluster, owner, _other, load) =
        owner_and_forwarder(Settings { step: 1, ..settings() }).await;
    let witness = load.witness.clone();
    load.finish().await.without_errors();
    owner.to_store.iter().for_each(|wire| wire.slow(Duration::from_millis(50)));
    let writes = async || owner.metric("pawl_store_seconds_count{call=\"write\"").await;
    let (mut redis, earlier) = (owner.redis().await, writes().await);
    let first = redis.value("INCR burst").await;
    for batch in 1..=100 {
        let replies = witness.pipeline(&mut redis, &vec!["INCR burst".into(); 500]).await.unwrap();
        assert_eq!(replies[499], Ok(first + batch * 500));
    }
    assert!(writes().await - earlier < 50.0, "{} writes", writes().await - earlier);
}

#[tokio::test]
async fn one_sets_outage_leaves_the_other_sets_keys_alone() {
    let settings = Settings { shape: Shape { sets: 2, ..settings().shape }, ..settings() };
    let cluster = Cluster::start(pawl(), settings).await;
    let (first, second) = (cluster.join("first", 1).await, cluster.join("second", 1).await);
    cluster.until_owned_by(&[&first, &second]).await;
    let disjoint = |it: &pawl_operator::arbiter::ArbiterStatus| {
        let mut tables = it.sets.iter().flat_map(|set| &set.table);
        tables.all(|table| table.shares().len() == 1).then_some(())
    };
    cluster.until("each set has its own owner", disjoint).await;
    cluster.until_owned_by(&[&first, &second]).await;

    let set_of = |key: &String| cluster.shape().place(Key::parse(key.as_bytes()).unwrap()).set;
    let keys = (0..40).map(|key| format!("k{key}")).filter(|key| set_of(key) == SetId(1));
    let mut load = Load::of(keys.map(|key| format!("INCR {key}")));
    cluster.stores.replicas[..3].iter().for_each(|replica| replica.process.freeze());
    for sidecar in [&first, &second] {
        load.put_on(sidecar);
        let lease = async || sidecar.metric("pawl_lease_left_seconds{set=\"0\"").await;
        until("set 0 is down", async || (lease().await == 0.0).then_some(())).await;
        load.flows_on(sidecar).await;
    }
    load.finish().await.without_errors();
}
