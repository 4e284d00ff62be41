//! Pawl as it is deployed: many owners, callers who make one call at a time, sockets and blocks.

use std::{hint::black_box, time::Duration};

use anyhow::Result;
use pawl_client::Client;
use tempfile::TempDir;
use tokio::time::Instant;

use crate::{
    Options,
    drive::{KEYS, Load, fill, race, text_key, valkey_key},
    ours::{Ours, settings},
    rates::{both, cpu_ratio},
    report::{Figures, Goal::AtLeast, goal, goals, table},
    server::{Server, Target, thread_cpus},
    valkey_cluster::{Routing, ValkeyCluster},
};

const OWNERS: usize = 20;

pub async fn run(options: &Options) -> Result<()> {
    many_owners(options).await?;
    one_at_a_time(options).await
}

async fn many_owners(options: &Options) -> Result<()> {
    let (many, two) = (Ours::start(settings(), OWNERS).await?, Ours::start(settings(), 2).await?);
    let (on_many, on_two) = (many.forwarded("resp"), two.forwarded("resp"));
    for target in [&on_many, &on_two] {
        fill(target, (0..KEYS).map(text_key)).await?;
    }
    let valkey = ValkeyCluster::start(OWNERS).await?;
    let [to_many, to_two] = [&on_many, &on_two].map(|target| Routing::new(vec![target.address]));
    let entrants = [(&on_many, &to_many), (&on_two, &to_two), (&valkey.target, &valkey.routing)];
    let runs = race(options, entrants.map(|(target, routing)| (target, Load::Routed(routing))));
    let [many, two, valkey] = runs.await?;
    table(&["50 pipelines of 64", "Calls a second / a CPU-second of all servers"]);
    for (name, runs) in
        [("20 owners", &many), ("2 owners", &two), ("Valkey Cluster of 20", &valkey)]
    {
        println!("| {name} | {} |", both(runs));
    }
    goals();
    goal(
        "20 owners, pipelined: × a Valkey Cluster of 20",
        &cpu_ratio(&many, &valkey),
        AtLeast(2.5),
    );
    goal("The same: × 2 owners", &cpu_ratio(&many, &two), AtLeast(0.6));
    Ok(())
}

async fn one_at_a_time(options: &Options) -> Result<()> {
    let folder = TempDir::new()?;
    let [our_path, their_path] =
        ["pawl", "valkey"].map(|it| format!("{}/{it}", folder.path().display()));
    let with_socket = format!("127.0.0.1:0,unix:{our_path}");
    let ours = Ours::start_with(settings(), 1, &[("PAWL_RESP", &with_socket)]).await?;
    let valkey = Server::valkey_with(false, &["--unixsocket", &their_path]).await?;
    let (own, forwarded, theirs) = (ours.own("resp"), ours.forwarded("resp"), &valkey.target);
    for target in [&own, theirs] {
        fill(target, (0..KEYS).map(valkey_key)).await?;
    }
    let [our_socket, their_socket] = [our_path, their_path].map(|path| format!("-c 50 -s {path}"));
    let entrants: [(_, &Target, &str); _] = [
        ("One client, forwarded", &forwarded, "-c 1"),
        ("One client, Valkey", theirs, "-c 1"),
        ("50 clients, own keys, Unix socket", &own, &our_socket),
        ("50 clients, Valkey, TCP", theirs, "-c 50"),
        ("50 clients, Valkey, Unix socket", theirs, &their_socket),
    ];
    let runs =
        race(options, entrants.map(|(_, target, flags)| (target, Load::Valkey(flags)))).await?;
    table(&["One call at a time", "Calls a second / a CPU-second"]);
    for ((name, ..), runs) in entrants.iter().zip(&runs) {
        println!("| {name} | {} |", both(runs));
    }
    goals();
    goal("One forwarded call at a time: × Valkey", &cpu_ratio(&runs[0], &runs[1]), AtLeast(0.5));
    let valkeys_own = cpu_ratio(&runs[4], &runs[3]);
    let work = format!("50 clients, Unix socket: × Valkey over TCP (Valkey's own: {valkeys_own})");
    goal(&work, &cpu_ratio(&runs[2], &runs[3]), AtLeast(1.6));
    let rates = blocks(options, &ours.forwarded("grpc")).await?;
    goal("IDs from the Rust client's blocks: millions a CPU-second", &rates, AtLeast(100.0));
    Ok(())
}

/// The CPU of the sidecars counts, with that of this process.
async fn blocks(options: &Options, target: &Target) -> Result<Figures> {
    const BETWEEN_LOOKS: u32 = 1_000_000;
    let mut blocks = Client::new(&target.address.to_string())?.blocks("blocks");
    let cpu = || {
        Ok::<_, anyhow::Error>(
            target.cpu()? + thread_cpus(std::process::id())?.iter().sum::<Duration>(),
        )
    };
    let mut rates = Vec::new();
    for _ in 0..options.rounds {
        let (before, began, mut millions) = (cpu()?, Instant::now(), 0.0);
        while began.elapsed() < Duration::from_secs(options.seconds.into()) {
            for _ in 0..BETWEEN_LOOKS {
                black_box(blocks.next().await?);
            }
            millions += 1.0;
        }
        // It is held to the clock too, so that waiting for blocks does not pass for speed.
        rates.push(millions / (cpu()? - before).max(began.elapsed()).as_secs_f64());
    }
    Ok(Figures(rates))
}
