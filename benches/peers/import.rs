//! `pawl import redis`, beside listing the same keys with `valkey-cli --scan`.

use std::{process::Stdio, time::Instant};

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::{
    Options,
    ours::{Ours, pawl, settings},
    report::{Figures, Goal, goal, goals},
    server::Server,
};

/// A million counters, most of them small and a few in the billions.
const FILL: &str = "for i = 1, 1000000 do \
                    redis.call('SET', 'seq:' .. i, math.floor(9e9 / i + math.random(1000))) end";

pub async fn run(options: &Options) -> Result<()> {
    let valkey = Server::valkey(false).await?;
    let address = valkey.target.address;
    let cli = |words: &[&str]| {
        let mut cli = Command::new("valkey-cli");
        cli.args(["-p", &address.port().to_string()]).args(words);
        cli
    };
    seconds(&mut cli(&["-e", "EVAL", FILL, "0"])).await?;

    let (mut scans, mut firsts, mut repeats) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..options.rounds {
        let ours = Ours::start(settings(), 2).await?;
        let mut import = Command::new(pawl());
        import.args(["import", "redis", &format!("redis://{address}"), "--match", "seq:*"]);
        import.args(["--address", &ours.forwarded("grpc").address.to_string()]);
        scans.push(seconds(&mut cli(&["--scan", "--count", "4000"])).await?);
        firsts.push(seconds(&mut import).await?);
        repeats.push(seconds(&mut import).await?);
    }
    let scans = Figures(scans);
    goals();
    for (run, taken) in [("first", Figures(firsts)), ("second", Figures(repeats))] {
        goal(
            &format!("Seconds for a million counters, the {run} time"),
            &taken,
            Goal::AtMost(60.0),
        );
        println!("| The same, over a scan of their keys | {} | | |", taken.over(&scans));
    }
    Ok(())
}

async fn seconds(command: &mut Command) -> Result<f64> {
    let began = Instant::now();
    ensure!(command.stdout(Stdio::null()).status().await?.success(), "{command:?} failed");
    Ok(began.elapsed().as_secs_f64())
}
