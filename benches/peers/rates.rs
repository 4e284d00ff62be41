//! Calls a second, and a CPU-second.

use anyhow::Result;

use crate::{
    Options, chart,
    drive::{KEYS, Load, Run, TEXT_KEYS, fill, race, text_key, valkey_key},
    ours::{Ours, settings},
    report::{Figures, Goal::AtLeast, goal, goals, round, table},
    server::Server,
};

const NAMES: [&str; 5] = [
    "Pawl, own keys",
    "Pawl, forwarded",
    "Valkey, persistence off",
    "Valkey, every write synced",
    "An empty server",
];

pub fn both(runs: &[Run]) -> String {
    format!("{} / {}", round(Figures::rate(runs).median()), round(Figures::per_cpu(runs).median()))
}

pub fn cpu_ratio(ours: &[Run], theirs: &[Run]) -> Figures {
    Figures::per_cpu(ours).over(&Figures::per_cpu(theirs))
}

fn rate_ratio(ours: &[Run], theirs: &[Run]) -> Figures {
    Figures::rate(ours).over(&Figures::rate(theirs))
}

pub async fn redis(options: &Options) -> Result<()> {
    let ours = Ours::start(settings(), 1).await?;
    let (off, synced) = (Server::valkey(false).await?, Server::valkey(true).await?);
    let (own, forwarded, empty) =
        (ours.own("resp"), ours.forwarded("resp"), Server::empty("resp").await?);
    for target in [&own, &off.target, &synced.target] {
        fill(target, (0..KEYS).map(valkey_key)).await?;
    }
    let targets = [&own, &forwarded, &off.target, &synced.target, &empty.target];
    let all = async |flags| race(options, targets.map(|it| (it, Load::Valkey(flags)))).await;
    let (one, fifty, piped) = (all("-c 1").await?, all("-c 50").await?, all("-c 50 -P 64").await?);
    table(&["Calls a second / a CPU-second", "1 client", "50 clients", "50 pipelines of 64"]);
    for (index, name) in NAMES.iter().enumerate() {
        println!(
            "| {name} | {} | {} | {} |",
            both(&one[index]),
            both(&fifty[index]),
            both(&piped[index])
        );
    }
    if let Some(path) = &options.chart {
        let bars =
            NAMES.iter().zip(&piped).map(|(name, runs)| (*name, Figures::per_cpu(runs).median()));
        let title = "INCR on 1,000,000 keys, in 50 pipelines of 64: calls a CPU-second";
        std::fs::write(path, chart::bars(title, &Vec::from_iter(bars.take(4))))?;
    }

    let batches = Ours::start(settings(), 1).await?;
    fill(&batches.own("resp"), (0..KEYS).map(text_key)).await?;
    fill(&batches.own("resp"), (0..KEYS).map(|uid| uid.to_string())).await?;
    let uids = |endpoint| format!("--door {endpoint} -c 4 -b 1000 --keys {KEYS}");
    let (many, stream, text) = (uids("grpc"), uids("stream"), uids("grpc") + " --key-prefix k");
    let grpc = batches.own("grpc");
    let [many, stream, text] = [&many, &stream, &text].map(|flags| (&grpc, Load::Pawl(flags)));
    let valkey = (&off.target, Load::Valkey("-c 50 -P 64"));
    let [many, stream, text, valkey] = race(options, [many, stream, text, valkey]).await?;
    table(&["gRPC, 1,000 keys a message", "Calls a second / a CPU-second"]);
    println!("| `NextMany`, uids | {} |\n| `NextMany`, text keys | {} |", both(&many), both(&text));

    goals();
    for (work, ratio, least) in [
        (
            "Redis endpoint, own keys, pipelined: × Valkey, per CPU",
            cpu_ratio(&piped[0], &piped[2]),
            3.2,
        ),
        (
            "Redis endpoint, own keys, 50 clients: × Valkey, per CPU",
            cpu_ratio(&fifty[0], &fifty[2]),
            1.2,
        ),
        ("Forwarded, pipelined: × Valkey, per CPU", cpu_ratio(&piped[1], &piped[2]), 1.0),
        ("`NextMany` of 1,000 uids: × pipelined Valkey, per CPU", cpu_ratio(&many, &valkey), 5.0),
        ("`Stream` of 1,000 uids: × pipelined Valkey, per CPU", cpu_ratio(&stream, &valkey), 5.0),
        ("`NextMany` of 1,000 text keys: × the same", cpu_ratio(&text, &valkey), 5.0),
    ] {
        goal(work, &ratio, AtLeast(least));
    }
    Ok(())
}

pub async fn endpoints(options: &Options) -> Result<()> {
    let ours = Ours::start(settings(), 1).await?;
    fill(&ours.own("resp"), (0..KEYS).map(text_key)).await?;
    let (grpc, http) = (ours.own("grpc"), ours.own("http"));
    let (no_grpc, no_http) = (Server::empty("grpc").await?, Server::empty("http").await?);
    let [unary, plain, merged, unmerged] =
        [("grpc", 50), ("http", 50), ("client", 200), ("grpc", 200)]
            .map(|(endpoint, clients)| format!("--door {endpoint} -c {clients} {TEXT_KEYS}"));
    let entrants = [
        (&grpc, &unary),
        (&no_grpc.target, &unary),
        (&http, &plain),
        (&no_http.target, &plain),
        (&grpc, &merged),
        (&grpc, &unmerged),
    ];
    let runs = race(options, entrants.map(|(target, flags)| (target, Load::Pawl(flags)))).await?;
    table(&["Endpoint", "Calls a second / a CPU-second"]);
    for (name, index) in [("Unary gRPC", 0), ("HTTP", 2), ("The Rust client, 200 tasks", 4)] {
        println!("| {name} | {} |", both(&runs[index]));
    }
    goals();
    goal("Unary gRPC: × an empty handler, per CPU", &cpu_ratio(&runs[0], &runs[1]), AtLeast(0.9));
    goal("HTTP: × an empty handler, per CPU", &cpu_ratio(&runs[2], &runs[3]), AtLeast(0.9));
    goal(
        "The Rust client, 200 tasks: × the unary rate",
        &rate_ratio(&runs[4], &runs[5]),
        AtLeast(10.0),
    );

    table(&["Kind, on the Redis endpoint", "One a request", "64 a request"]);
    let resp = ours.own("resp");
    for (name, kind) in [
        ("Segment", "segment --tag blocks"),
        ("Ordered segment", "ordered --ordered-tag ordered"),
        ("Snowflake", "snowflake"),
        ("UUID v7", "uuid"),
    ] {
        let [one, many] =
            [1, 64].map(|batch| format!("--door resp -c 50 -b {batch} --kind {kind}"));
        let [one, many] =
            race(options, [(&resp, Load::Pawl(&one)), (&resp, Load::Pawl(&many))]).await?;
        println!("| {name} | {} | {} |", both(&one), both(&many));
    }
    Ok(())
}
