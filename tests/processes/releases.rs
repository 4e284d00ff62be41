//! The last release and this checkout in one cluster, under the checkout's arbiter.
//!
//! `cargo xtask compat --binaries` builds the release, and runs these.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use pawl_client::Client;
use pawl_harness::{Cluster, Load, Sidecar, until};
use pawl_protocol::{
    Quorums, SetId, Settings, StoreId, TagId, WorkerId,
    arbiter::{MoveStep, Notice},
    history::Subject,
    settings::{Stride, Tag},
    snowflake::Layout,
};

use crate::{
    moves::{place, until_it_waits_for},
    pawl, settings,
};

fn released() -> PathBuf {
    env::var_os("PAWL_RELEASED").expect("`cargo xtask compat --binaries` runs this test").into()
}

/// A cluster under load, in which one sidecar holds every section and the only worker id.
struct Mixed {
    cluster: Cluster,
    owner: Sidecar,
    load: Load,
}

impl Mixed {
    /// Starts with nothing but the release, and a table that holds what the release cannot read.
    async fn start() -> Self {
        let tag = |name| Tag::new(name, &settings());
        let tags = vec![
            Tag { block_size: 10, ..tag("blocks") },
            Tag { ordered: true, ..tag("ordered") },
            tag("removed"),
        ];
        let layout = Layout { worker_ids: WorkerId(7)..=WorkerId(7), ..Layout::default() };
        let settings = Settings { tags, layouts: vec![layout], ..settings() };
        let cluster = Cluster::start(&released(), settings).await;
        let owner = cluster.join("first", 1).await;
        cluster.until_owned_by(&[&owner]).await;

        let mut redis = owner.redis().await;
        redis.value("PAWL.SEGMENT removed").await;
        cluster.change(|inputs| inputs.settings.tags.retain(|tag| tag.name != "removed"));
        until("the tag is unknown", async || redis.ask("PAWL.SEGMENT removed").await.err()).await;

        let keys = (0..32).flat_map(|key| [format!("INCR k{key}"), format!("GET k{key}")]);
        let kinds = ["PAWL.SEGMENT blocks", "PAWL.SEGMENT ordered", "PAWL.SNOWFLAKE default"];
        let mut load = Load::of(keys.chain(kinds.map(String::from)));
        load.put_on(&owner);
        let mixed = Self { cluster, owner, load };
        mixed.until_the_owner_serves().await;
        mixed
    }

    async fn until_the_owner_serves(&self) {
        self.cluster.until_owned_by(&[&self.owner]).await;
        let holds = async || (self.owner.metric("pawl_worker_ids").await == 1.0).then_some(());
        until("it holds the worker id", holds).await;
        self.load.flows_on(&self.owner).await;
        let client = Client::new(&self.owner.port("grpc").to_string()).expect("an address");
        assert_eq!(client.uuid(7, 2).await.expect("UUIDs").len(), 2);
        assert_ne!(self.cluster.table(SetId(0)).extension(), &Default::default());
    }

    /// Adds a sidecar that takes over the callers, and forwards their calls. It becomes `owner`,
    /// and the sidecar that is returned must go.
    async fn add_successor(&mut self, name: &str, binary: &Path) -> Sidecar {
        self.cluster.join_from_now_on_as(binary);
        let successor = self.cluster.join(name, 0).await;
        // A pod's own callers end before it does. A reply that they lost would look like a gap.
        self.load.end_callers().await;
        self.load.put_on(&successor);
        self.load.flows_on(&successor).await;
        assert!(successor.metric("pawl_forwarded_calls").await > 0.0);
        std::mem::replace(&mut self.owner, successor)
    }

    async fn hand_over_to(&mut self, name: &str, binary: &Path) {
        let last = self.add_successor(name, binary).await;
        self.cluster.weigh(&self.owner, 1);
        self.cluster.retire(last).await;
        self.until_the_owner_serves().await;
    }

    async fn fail_over_to(&mut self, name: &str, binary: &Path) {
        self.add_successor(name, binary).await.kill().await;
        self.until_the_owner_serves().await;
    }

    async fn until_lease_is(&self, millis: u128, is_held: bool) {
        let look = async || {
            let lease = self.cluster.table(SetId(0)).settings.lease;
            let has_notice = self.cluster.notices().contains(&Notice::LeaseHeld(lease));
            (lease.as_millis() == millis && has_notice == is_held).then_some(())
        };
        until(&format!("the lease is {millis} ms"), look).await;
    }

    async fn upgrade_replica(&mut self, index: usize) {
        self.cluster.stores.replicas[index].replace_with(pawl()).await;
        self.until_replica_serves(index).await;
    }

    /// Asks the replica itself, because the arbiter may not have noticed that it was away.
    async fn until_replica_serves(&self, index: usize) {
        let replica = &self.cluster.stores.replicas[index].process;
        let ready = async || replica.page("/readyz").await.contains("200 OK").then_some(());
        until("the replica is ready", ready).await;
        self.load.flows_on(&self.owner).await;
    }
}

#[tokio::test]
#[ignore = "needs the last release's binary"]
async fn an_upgrade_fails_no_call_and_leaves_no_gap() {
    let mut mixed = Mixed::start().await;
    // Both ways, while the store has none, one, two and three new replicas.
    for upgraded in 0..=3 {
        mixed.hand_over_to(&format!("new {upgraded}"), pawl()).await;
        mixed.hand_over_to(&format!("old {upgraded}"), &released()).await;
        if upgraded < 3 {
            mixed.upgrade_replica(upgraded).await;
        }
    }
    let mut gaps = mixed.load.finish().await.without_errors().summary.gaps;
    // What is left of a pod's blocks ends with it.
    gaps.remove(&Subject::Tag("blocks".into(), None));
    assert_eq!(gaps.iter().find(|(_, gaps)| gaps.count > 0), None);
}

#[tokio::test]
#[ignore = "needs the last release's binary"]
async fn a_kill_of_either_release_fails_no_call_on_the_other() {
    let mut mixed = Mixed::start().await;
    mixed.upgrade_replica(0).await;
    // First the new replica is down, and then an old one, so that every quorum needs both releases.
    for index in [0, 1] {
        mixed.cluster.stores.replicas[index].process.kill().await;
        mixed.fail_over_to(&format!("new {index}"), pawl()).await;
        mixed.fail_over_to(&format!("old {index}"), &released()).await;
        mixed.cluster.stores.replicas[index].restart().await.unwrap();
        mixed.until_replica_serves(index).await;
    }
    mixed.load.finish().await.without_errors();
}

#[tokio::test]
#[ignore = "needs the last release's binary"]
async fn a_lease_that_the_release_rejects_waits_for_its_replicas_and_sidecars() {
    let mut mixed = Mixed::start().await;
    mixed.cluster.change(|inputs| inputs.settings.lease = Duration::from_millis(300));
    for index in 0..3 {
        mixed.until_lease_is(500, true).await;
        mixed.upgrade_replica(index).await;
    }
    mixed.until_lease_is(500, true).await;
    mixed.hand_over_to("new", pawl()).await;
    mixed.until_lease_is(300, false).await;

    // One that joins later serves nothing until the lease has been put back.
    mixed.hand_over_to("late", &released()).await;
    mixed.until_lease_is(500, true).await;
    mixed.load.finish().await.without_errors();
}

#[tokio::test]
#[ignore = "needs the last release's binary"]
async fn a_tag_with_a_stride_waits_for_the_release_which_later_does_not_see_it() {
    let mut mixed = Mixed::start().await;
    let (odd, stride) = (TagId::of("odd"), Stride::new(2, 1).unwrap());
    mixed.cluster.change_policy(|policy| _ = policy.later.strides.insert(odd, stride));
    mixed.cluster.change(|inputs| inputs.settings.tags.push(Tag::new("odd", &settings())));
    for index in 0..3 {
        mixed.upgrade_replica(index).await;
    }
    assert_eq!(mixed.cluster.notices(), [Notice::NameHeld("odd".into())]);
    mixed.hand_over_to("new", pawl()).await;
    let mut redis = mixed.owner.redis().await;
    assert_eq!(until("it is served", async || redis.ask("PAWL.SEGMENT odd").await.ok()).await, 1);

    mixed.cluster.join_from_now_on_as(&released());
    let late = mixed.cluster.join("late", 1).await;
    mixed.load.put_on(&late);
    mixed.load.flows_on(&late).await;
    let refusal = late.redis().await.ask("PAWL.SEGMENT odd").await.unwrap_err();
    assert!(refusal.contains("there is no tag"), "{refusal}");
    assert_eq!(redis.value("PAWL.SEGMENT odd").await, 3);
    mixed.load.finish().await.without_errors();
}

#[tokio::test]
#[ignore = "needs the last release's binary"]
async fn an_advance_waits_for_a_new_owner_and_holds_under_an_old_one() {
    let mut mixed = Mixed::start().await;
    let old = mixed.add_successor("new", pawl()).await;
    let mut redis = mixed.owner.redis().await;
    redis.send(&["PAWL.DEADLINE 500", "PAWL.ADVANCE far 9000000000", "INCR far"]).await.unwrap();
    redis.receive().await.unwrap().unwrap_err();
    for _ in 0..2 {
        let refusal = redis.receive().await.unwrap().unwrap_err();
        assert!(refusal.contains("runs an earlier release"), "{refusal}");
    }
    mixed.cluster.weigh(&mixed.owner, 1);
    mixed.cluster.retire(old).await;
    mixed.owner.redis().await.value("PAWL.ADVANCE far 9000000000").await;
    mixed.fail_over_to("old", &released()).await;
    assert!(mixed.owner.redis().await.value("INCR far").await > 9_000_000_000);
    mixed.load.finish().await.without_errors();
}

#[tokio::test]
#[ignore = "needs the last release's binary"]
async fn a_series_waits_for_the_release_which_later_owns_none_of_it() {
    let mut mixed = Mixed::start().await;
    mixed.cluster.declare_series("ticket");
    for index in 0..3 {
        mixed.upgrade_replica(index).await;
    }
    assert_eq!(mixed.cluster.notices(), [Notice::NameHeld("series/ticket".into())]);
    mixed.hand_over_to("new", pawl()).await;
    let mut redis = mixed.owner.redis().await;
    let first = until("it is served", async || redis.ask("PAWL.NEXT ticket 7").await.ok()).await;

    mixed.cluster.join_from_now_on_as(&released());
    let late = mixed.cluster.join("late", 1).await;
    mixed.load.put_on(&late);
    mixed.load.flows_on(&late).await;
    assert_eq!((first, redis.value("PAWL.NEXT ticket 7").await), (7_000_001, 7_000_002));
    mixed.load.finish().await.without_errors();
}

#[tokio::test]
#[ignore = "needs the last release's binary"]
async fn a_move_waits_for_the_releases_replicas_and_sidecars() {
    let mut mixed = Mixed::start().await;
    let _first = place(&mixed.cluster).await;
    mixed.cluster.join_from_now_on_as(pawl());
    let stores = mixed.cluster.start_stores(StoreId(1), Quorums::majority(1)).await;
    let _next = mixed.cluster.want(StoreId(1), &stores);
    for index in 0..2 {
        until_it_waits_for(&mixed.cluster, MoveStep::Replicas).await;
        mixed.upgrade_replica(index).await;
    }
    until_it_waits_for(&mixed.cluster, MoveStep::Pods(vec!["first".into()])).await;
    mixed.hand_over_to("new", pawl()).await;
    mixed.cluster.until_on(StoreId(1)).await;
    mixed.until_the_owner_serves().await;
    mixed.load.finish().await.without_errors();
}
