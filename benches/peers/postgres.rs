//! PostgreSQL with its defaults, which sync every commit.

use std::{fs, os::unix::fs::chown, process::Stdio};

use anyhow::{Context, Result};
use pawl_harness::until;
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    Options,
    drive::{KEYS, Load, fill, read, valkey_key},
    ours::{Ours, settings},
    report::{Figures, round, table},
    server::{SERVER_CORE, free_address, pin},
};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;
const UPSERT: &str = "\\set key random(1, 1000000)
INSERT INTO counters VALUES (:key, 1)
ON CONFLICT (key) DO UPDATE SET value = counters.value + 1 RETURNING value;";

pub async fn run(options: &Options) -> Result<()> {
    let (folder, port) = (TempDir::new()?, free_address()?.port().to_string());
    let user = geteuid().is_root().then_some(NOBODY);
    chown(&folder, user, user)?;
    let program = |name: &str| {
        let mut command = Command::new(name);
        command.current_dir(&folder).env("PGDATA", folder.path().join("data")).env("PGPORT", &port);
        command.envs([("PGHOST", "127.0.0.1"), ("PGUSER", "bench"), ("PGDATABASE", "postgres")]);
        user.inspect(|user| _ = command.uid(*user).gid(*user));
        command.kill_on_drop(true);
        command
    };
    let made = read(program("initdb").args(["--no-sync", "-A", "trust", "-U", "bench"])).await;
    made.context("put PostgreSQL's programs on PATH")?;
    let mut server = program("postgres").args(["-k", ""]).stderr(Stdio::null()).spawn()?;
    let id = server.id().context("PostgreSQL has exited")?;
    pin(id, SERVER_CORE)?;
    until("PostgreSQL listens", async || read(&mut program("pg_isready")).await.ok()).await;
    let schema = format!(
        "CREATE SEQUENCE ids; CREATE TABLE counters (key bigint PRIMARY KEY, value bigint);
         INSERT INTO counters SELECT generate_series(1, {KEYS}), 1; CHECKPOINT"
    );
    read(program("psql").args(["-c", &schema])).await?;

    let ours = Ours::start(settings(), 1).await?;
    fill(&ours.own("resp"), (0..KEYS).map(valkey_key)).await?;
    table(&["PostgreSQL", "Clients", "Calls a second", "Pawl's own keys, times that"]);
    for (name, script) in [("`nextval`", "SELECT nextval('ids');"), ("Upsert by key", UPSERT)] {
        fs::write(folder.path().join("script"), script)?;
        for clients in ["1", "50"] {
            let (mut theirs, mut pawl) = (Figures(Vec::new()), Figures(Vec::new()));
            for _ in 0..options.rounds {
                let mut bench = program("pgbench");
                bench.args(["-n", "-M", "prepared", "-f", "script", "-c", clients]);
                let said = read(bench.args(["-T", &options.seconds.to_string()])).await?;
                let rate = said.split("tps = ").nth(1).and_then(|rest| rest.split(' ').next());
                theirs.0.push(rate.context("no rate")?.parse()?);
                let flags = format!("-c {clients}");
                pawl.0.push(
                    Load::Valkey(&flags).run(&ours.own("resp"), options.seconds).await?.per_second,
                );
            }
            println!(
                "| {name} | {clients} | {} | {} |",
                round(theirs.median()),
                pawl.over(&theirs)
            );
        }
    }
    // Unlike SIGKILL, this ends its children and frees its shared memory.
    kill_process(Pid::from_raw(id as i32).context("no process id")?, Signal::QUIT)?;
    server.wait().await?;
    Ok(())
}
