//! Series and advanced keys across members and sets.

use pawl_harness::{Cluster, Load, Sidecar, until};
use pawl_protocol::{Settings, Shape};

use crate::{pawl, settings};

const FAR: u64 = 9_000_000_000;

/// Two sets, and a caller that owns nothing.
async fn with_series() -> (Cluster, Sidecar, Sidecar) {
    let shape = Shape { sets: 2, ..settings().shape };
    let cluster = Cluster::start(pawl(), Settings { shape, ..settings() }).await;
    cluster.declare_series("ticket");
    let owner = cluster.join("first", 1).await;
    cluster.until_owned_by(&[&owner]).await;
    let caller = cluster.join("caller", 0).await;
    let mut redis = caller.redis().await;
    until("it is declared", async || redis.ask("PAWL.NEXT ticket 999").await.ok()).await;
    (cluster, owner, caller)
}

fn on_twenty_keys() -> Load {
    Load::of((1..=20).map(|key| format!("PAWL.NEXT ticket {key}")))
}

#[tokio::test]
async fn a_rolling_restart_leaves_no_gap_in_a_series_or_after_an_advance() {
    let ((cluster, mut owner, caller), mut load) = (with_series().await, on_twenty_keys());
    assert_eq!(caller.redis().await.value(&format!("PAWL.ADVANCE far {FAR}")).await, FAR);
    load.put_on(&caller);
    for name in ["second", "third"] {
        load.flows_on(&caller).await;
        let successor = cluster.join(name, 1).await;
        cluster.retire(std::mem::replace(&mut owner, successor)).await;
    }
    load.flows_on(&caller).await;
    load.finish().await.without_errors().without_gaps();
    assert_eq!(caller.redis().await.value("INCR far").await, FAR + 1);
}

#[tokio::test]
async fn a_crash_costs_each_key_of_a_series_a_step_at_most() {
    let ((cluster, mut owner, caller), mut load) = (with_series().await, on_twenty_keys());
    caller.redis().await.value(&format!("PAWL.ADVANCE 7 {FAR}")).await;
    load.put_on(&caller);
    load.flows_on(&caller).await;
    owner.kill().await;
    cluster.until_owned_by(&[&caller]).await;
    load.flows_on(&caller).await;
    // Besides the step, a reply may have been lost.
    for (key, gaps) in load.finish().await.without_errors().summary.gaps {
        assert!(gaps.values <= 10 + 1, "{key}: {gaps:?}");
    }
    let mut redis = caller.redis().await;
    assert_eq!(redis.value("PAWL.NEXT ticket 555").await, 555_000_001);
    assert!(redis.value("INCR 7").await > FAR && redis.value("INCR 8").await < 100_000);
}
