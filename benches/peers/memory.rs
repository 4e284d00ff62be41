//! What keys cost in memory, and whether they all outlast a move.

use anyhow::Result;
use pawl_harness::Redis;
use pawl_protocol::{Settings, Shape};
use tokio::time::Instant;

use crate::{
    drive::{KEYS, fill, valkey_key},
    ours::{Ours, join, settings},
    report::{Figures, Goal::AtMost, goal, goals},
    server::{MIB, OTHER_CORE, SERVER_CORE, Server, Target, memory, pin},
};

fn once(work: &str, figure: f64, most: f64) {
    goal(work, &Figures(vec![figure]), AtMost(most));
}

pub async fn run() -> Result<()> {
    let valkey = Server::valkey(false).await?;
    let theirs = growth(&valkey.target, 0..2 * KEYS, valkey_key).await? / (2 * KEYS) as f64;
    println!("\nA text key takes Valkey {theirs:.1} bytes.");
    goals();
    for threads in ["1", "2", "4"] {
        let ours = Ours::start_with(settings(), 1, &[("PAWL_THREADS", threads)]).await?;
        let (own, id) = (ours.own("resp"), ours.owners[0].id());
        pin(id, &format!("{SERVER_CORE},{OTHER_CORE}"))?;
        let idle = memory(id, "VmRSS")?;
        let bytes = growth(&own, 0..2 * KEYS, valkey_key).await? / (2 * KEYS) as f64;
        once(&format!("Bytes a text key at 2,000,000, threads: {threads}"), bytes, 22.0);
        growth(&own, 2 * KEYS..10 * KEYS, valkey_key).await?;
        let grown = (memory(id, "VmHWM")? - idle) / MIB;
        once(&format!("MiB grown at 10,000,000, threads: {threads}"), grown, 76.0);
    }
    for sections in [Shape::default().sections, 64] {
        dense(sections).await?;
    }
    Ok(())
}

/// Fills a sidecar with 10,000,000 uids, and moves them all to another.
async fn dense(sections: u16) -> Result<()> {
    let (uids, shape) = (10 * KEYS, Shape { sections, ..Shape::default() });
    let settings = Settings { shape, ..settings() };
    let mut ours = Ours::start_with(settings, 1, &[("PAWL_THREADS", "4")]).await?;
    // In no order, which is the dearer way to fill a block.
    let scattered = |n: u64| (n * 6_180_339 % uids).to_string();
    let bytes = growth(&ours.own("resp"), 0..uids, scattered).await? / uids as f64;
    once(&format!("Bytes a dense uid at 10,000,000, in {sections} sections"), bytes, 5.0);

    let (began, heir) = (Instant::now(), join(&ours.cluster, "heir", 1).await?);
    ours.cluster.retire(std::mem::replace(&mut ours.owners[0], heir)).await;
    ours.cluster.until_owned_by(&[&ours.owners[0]]).await;
    let work = format!("Of those, uids with a gap after a move of {:.1?}", began.elapsed());
    // Each stands at 1, so a floor that covered them would show in a uid that has had no call.
    let (mut redis, mut gaps) = (Redis::connect(ours.own("resp").address).await?, 0);
    for first in (0..uids + KEYS).step_by(5000) {
        redis.send(&Vec::from_iter((first..first + 5000).map(|uid| format!("GET {uid}")))).await?;
        for uid in first..first + 5000 {
            let value = redis.receive().await?.map_err(anyhow::Error::msg)?;
            gaps += u32::from(value != u64::from(uid < uids));
        }
    }
    once(&work, gaps.into(), 0.0);
    Ok(())
}

/// The bytes by which these keys make a server grow. One connection brings them, which moves from
/// thread to thread.
async fn growth(
    target: &Target,
    keys: std::ops::Range<u64>,
    name: impl Fn(u64) -> String,
) -> Result<f64> {
    let before = memory(target.processes[0], "VmRSS")?;
    fill(target, keys.map(name)).await?;
    Ok(memory(target.processes[0], "VmRSS")? - before)
}
