//! Clean stops, after which the next start carries on at the next value.

use std::time::Duration;

use pawl_harness::{Cluster, Load};
use pawl_protocol::Settings;
use tempfile::tempdir;

use crate::{dev::dev, pawl, settings};

const TAGS: &str = "segments: [{tag: blocks}, {tag: ordered, ordered: true}, \
                    {tag: daily, period: day, maxValue: 999}]";

#[tokio::test]
async fn restarts_of_dev_skip_no_value_of_any_kind() {
    let folder = tempdir().unwrap();
    for run in 1..=4 {
        let mut dev = dev(folder.path(), TAGS).await.unwrap();
        let mut redis = dev.redis().await;
        for command in ["INCR 42", "INCR text", "PAWL.SEGMENT blocks", "PAWL.SEGMENT ordered"] {
            assert_eq!(redis.value(command).await, run, "{command}");
        }
        // It is less if midnight has passed.
        assert!(redis.value("PAWL.SEGMENT daily").await <= run);
        assert_eq!(redis.value("GET 43").await, 0);
        dev.stop().await;
    }
}

#[tokio::test]
async fn what_a_stop_of_dev_stored_is_not_used_again_after_a_crash() {
    let folder = tempdir().unwrap();
    let mut load = Load::of(["INCR 42", "PAWL.SEGMENT blocks", "PAWL.SEGMENT ordered"]);
    for is_clean in [true, false, false, true, true, false, true] {
        let mut dev = dev(folder.path(), TAGS).await.unwrap();
        load.put_on(&dev);
        load.flows_on(&dev).await;
        if is_clean { dev.stop().await } else { dev.kill().await }
    }
    load.finish().await;
}

#[tokio::test]
async fn the_last_member_exits_with_no_successor_which_later_goes_on_with_no_gap_and_no_wait() {
    // Outwaiting this lease would take longer than the deadline.
    let settings = Settings { lease: Duration::from_secs(60), ..settings() };
    let cluster = Cluster::start(pawl(), settings).await;
    for run in 1..=3 {
        let last = cluster.join(&format!("run {run}"), 1).await;
        assert_eq!(last.redis().await.value("INCR k").await, run);
        cluster.retire(last).await;
    }
}
