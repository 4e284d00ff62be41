//! Memory, the cost of doing nothing, and the time to a first value.

use std::time::Duration;

use anyhow::Result;
use pawl_harness::Process;
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use crate::{
    Options,
    drive::{KEYS, fill, valkey_key},
    ours::{Ours, join, pawl, settings},
    report::{Figures, Goal::AtMost, goal, goals},
    server::{Server, Target, memory},
};

const MIB: f64 = (1 << 20) as f64;
/// Long enough for several of everything that a sidecar does by the clock.
const IDLE: Duration = Duration::from_secs(10);

pub async fn run(options: &Options) -> Result<()> {
    let once = |figure| Figures(vec![figure]);
    goals();
    let ours = Ours::start(settings(), 1).await?;
    let (own, owner) = (ours.own("resp"), &ours.owners[0]);
    let (before, began) = (own.cpu()?, Instant::now());
    sleep(IDLE).await;
    let share = (own.cpu()? - before).as_secs_f64() / began.elapsed().as_secs_f64();
    let idle = memory(owner.id(), "VmRSS")?;
    goal("An idle owner of every section: % of a core", &once(share * 100.0), AtMost(0.5));
    let bystander = join(&ours.cluster, "bystander", 0).await?;
    sleep(IDLE).await;
    for (name, id) in [("An idle owner", owner.id()), ("An idle forwarder", bystander.id())] {
        let shared = memory(id, "RssFile")? / MIB;
        let work = format!("{name}: MiB resident, {shared:.1} of it the shared binary");
        goal(&work, &once(memory(id, "VmRSS")? / MIB), AtMost(15.0));
    }

    let valkey = Server::valkey(false).await?;
    let work = format!(
        "Resident bytes a key, at 1,000,000 (Valkey: {:.0})",
        bytes_a_key(&valkey.target).await?
    );
    goal(&work, &once(bytes_a_key(&own).await?), AtMost(24.0));
    fill(&own, (KEYS..10 * KEYS).map(valkey_key)).await?;
    let grown = (memory(owner.id(), "VmHWM")? - idle) / MIB;
    let work =
        format!("MiB of counters at 10,000,000 keys (the process grew by {grown:.0} at most)");
    let counters = owner.metric("pawl_counter_memory_bytes").await / MIB;
    goal(&work, &once(counters), AtMost(settings().counter_memory as f64 / MIB));

    let starts = start_of_dev(options).await?;
    goal("`pawl dev` after SIGKILL, to the first value, in ms", &starts, AtMost(200.0));
    Ok(())
}

async fn bytes_a_key(target: &Target) -> Result<f64> {
    let before = memory(target.processes[0], "VmRSS")?;
    fill(target, (0..KEYS).map(valkey_key)).await?;
    Ok((memory(target.processes[0], "VmRSS")? - before) / KEYS as f64)
}

async fn start_of_dev(options: &Options) -> Result<Figures> {
    let (folder, mut command) = (TempDir::new()?, Process::command(pawl(), "dev"));
    command.arg("--data").arg(folder.path());
    let mut times = Vec::new();
    for _ in 0..=options.rounds {
        let began = Instant::now();
        let mut dev = Process::start(&mut command).await.map_err(anyhow::Error::msg)?;
        dev.redis().await.value("INCR 42").await;
        times.push(began.elapsed().as_secs_f64() * 1000.0);
        let target = Target { address: dev.port("resp"), processes: Vec::new() };
        fill(&target, (0..KEYS / 10).map(valkey_key)).await?;
        dev.kill().await;
    }
    // The first start had no data.
    Ok(Figures(times.split_off(1)))
}
