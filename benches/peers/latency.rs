//! How long calls take. At a fixed rate each is timed from when it was due, so stalls count.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result};
use pawl_harness::until;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::process::Command;

use crate::{
    Options,
    drive::{KEYS, Load, TEXT_KEYS, fill, pawl_bench, race, read, text_key},
    ours::{Ours, join, pawl, settings},
    report::{Figures, Goal::AtMost, goal, goals, round, table},
    server::Server,
};

pub async fn run(options: &Options) -> Result<()> {
    let mut ours = Ours::start(settings(), 1).await?;
    let (off, synced) = (Server::valkey(false).await?, Server::valkey(true).await?);
    let (own, forwarded) = (ours.own("resp"), ours.forwarded("resp"));
    for target in [&own, &off.target, &synced.target] {
        fill(target, (0..KEYS).map(text_key)).await?;
    }
    let paced = format!("--door resp -c 50 --rate 10000 {TEXT_KEYS}");
    let targets = [&own, &forwarded, &off.target, &synced.target];
    let runs = race(options, targets.map(|target| (target, Load::Pawl(&paced)))).await?;
    table(&["Microseconds, at 10,000 calls a second", "p50", "p99", "p99.9"]);
    let names = ["Pawl, own keys", "Pawl, forwarded", "Valkey, persistence off", "Valkey, synced"];
    for (name, runs) in names.iter().zip(runs) {
        let at = |quantile| round(Figures::of(&runs, |run| run.latency(quantile)).median());
        println!("| {name} | {} | {} | {} |", at("p50"), at("p99"), at("p999"));
    }

    goals();
    let slowed = hot_key(options, &ours).await?;
    goal("One hot key, 10 ms added to store writes: × the usual p99.9", &slowed, AtMost(2.0));
    let [errors, gaps, longest] = planned_moves(options, &mut ours).await?;
    goal("Planned moves of 1,000,000 keys: errors", &errors, AtMost(0.0));
    goal("Planned moves: gaps", &gaps, AtMost(0.0));
    goal("Planned moves: the longest call, in ms", &longest, AtMost(50.0));
    Ok(())
}

/// Each run is on a new key, so that it includes the growing of the step.
async fn hot_key(options: &Options, ours: &Ours) -> Result<Figures> {
    let mut ratios = Vec::new();
    for round in 0..options.rounds {
        let mut tails = Vec::new();
        for delay in [0, 10] {
            let wires = &ours.owners[0].to_store;
            wires.iter().for_each(|wire| wire.slow(Duration::from_millis(delay)));
            let flags = format!("--door resp -c 8 -b 64 --keys 1 --key-prefix hot{round}-{delay}-");
            tails.push(
                Load::Pawl(&flags).run(&ours.own("resp"), options.seconds).await?.latency("p999"),
            );
        }
        ratios.push(tails[1] / tails[0]);
    }
    ours.owners[0].to_store.iter().for_each(|wire| wire.slow(Duration::ZERO));
    Ok(Figures(ratios))
}

/// In each round a pod joins and takes half, and then the old one leaves and hands over the rest.
async fn planned_moves(options: &Options, ours: &mut Ours) -> Result<[Figures; 3]> {
    let mut figures = [(); 3].map(|()| Figures(Vec::new()));
    for round in 0..options.rounds {
        let history = NamedTempFile::new()?;
        // Few enough keys that each is called on both sides of a move.
        let flags = "--door resp -c 50 --rate 5000 --keys 1000 --key-prefix k -d 0";
        let mut bench = pawl_bench(&ours.forwarded("resp"), flags);
        let bench = bench.arg("--record").arg(history.path()).stdout(Stdio::piped()).spawn()?;
        let recorded = || history.as_file().metadata().map_or(0, |file| file.len());
        until("calls are recorded", async || (recorded() > 0).then_some(())).await;

        let new = join(&ours.cluster, &format!("heir {round}"), 1).await?;
        ours.cluster.until_owned_by(&[&ours.owners[0], &new]).await;
        ours.cluster.retire(std::mem::replace(&mut ours.owners[0], new)).await;
        ours.cluster.until_owned_by(&[&ours.owners[0]]).await;

        let id =
            bench.id().and_then(|id| Pid::from_raw(id as i32)).context("the load has ended")?;
        kill_process(id, Signal::TERM)?;
        let report: Value = serde_json::from_slice(&bench.wait_with_output().await?.stdout)?;
        let verdict =
            read(Command::new(pawl()).args(["verify", "-o", "json"]).arg(history.path())).await?;
        let verdict: Value = serde_json::from_str(&verdict)?;
        let number = |value: &Value| value.as_f64().context("a figure is missing");
        figures[0].0.push(number(&report["errors"])?);
        figures[1].0.push(number(&verdict["gapCount"])?);
        figures[2].0.push(number(&report["latencyMicros"]["max"])? / 1000.0);
    }
    // These targets allow no bad round.
    Ok(figures.map(|it| Figures(vec![it.0.into_iter().fold(0.0, f64::max)])))
}
