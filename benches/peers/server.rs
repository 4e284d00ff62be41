//! Servers that are not Pawl, and the weighing of any process.

use std::{
    fs,
    net::{SocketAddr, TcpListener},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use pawl_harness::until;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpStream,
    process::{Child, Command},
};

pub const MIB: f64 = (1 << 20) as f64;
pub const SERVER_CORE: &str = "0";
pub const OTHER_CORE: &str = "1";

/// Where to send work, and the processes whose CPU it costs.
#[derive(Clone)]
pub struct Target {
    pub address: SocketAddr,
    pub processes: Vec<u32>,
}

impl Target {
    pub fn cpu(&self) -> Result<Duration> {
        let threads = self.processes.iter().map(|id| thread_cpus(*id));
        Ok(threads.collect::<Result<Vec<_>>>()?.concat().into_iter().sum())
    }
}

/// The time that each of a process's threads has run, in user and kernel mode.
pub fn thread_cpus(process: u32) -> Result<Vec<Duration>> {
    let ran = |thread: std::io::Result<fs::DirEntry>| {
        let line = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
        line.split(' ').next()?.parse().ok().map(Duration::from_nanos)
    };
    Ok(fs::read_dir(format!("/proc/{process}/task"))?.filter_map(ran).collect())
}

/// A line of a process's status, such as `VmRSS`, in bytes.
pub fn memory(process: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find(|line| line.starts_with(field)).context("no such field")?;
    Ok(line.split_whitespace().nth(1).context("no size")?.parse::<f64>()? * 1024.0)
}

/// Confines a process, and what it starts later, to these cores.
pub fn pin(process: u32, cores: &str) -> Result<()> {
    let mut taskset = std::process::Command::new("taskset");
    let pinned = taskset.args(["-apc", cores, &process.to_string()]).output();
    ensure!(pinned.context("cannot start taskset")?.status.success(), "this needs two cores");
    Ok(())
}

pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

/// A running server. Dropping it kills it.
pub struct Server {
    pub target: Target,
    _child: Child,
    _folder: Option<TempDir>,
}

impl Server {
    /// Valkey, with every write synced or with persistence off.
    pub async fn valkey(synced: bool) -> Result<Self> {
        Self::valkey_with(synced, &[]).await
    }

    /// The same, with these further flags.
    pub async fn valkey_with(synced: bool, flags: &[&str]) -> Result<Self> {
        let (address, folder) = (free_address()?, TempDir::new()?);
        let mut valkey = Command::new("valkey-server");
        valkey.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""]);
        valkey.args(["--appendonly", if synced { "yes" } else { "no" }, "--appendfsync", "always"]);
        // A rewrite would fork, and the child's CPU would go uncounted.
        valkey.args(["--auto-aof-rewrite-percentage", "0"]).args(flags).current_dir(&folder);
        let child = valkey.stdout(Stdio::null()).kill_on_drop(true).spawn();
        let child = child.context("cannot start valkey-server; put Valkey's programs on PATH")?;
        until("Valkey listens", async || TcpStream::connect(address).await.ok()).await;
        Self::pinned(child, address, Some(folder))
    }

    /// This program, as an empty server.
    pub async fn empty(kind: &str) -> Result<Self> {
        let mut empty = Command::new(std::env::current_exe()?);
        let mut child =
            empty.args(["--empty", kind]).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        Self::pinned(child, lines.next_line().await?.context("it did not listen")?.parse()?, None)
    }

    fn pinned(child: Child, address: SocketAddr, folder: Option<TempDir>) -> Result<Self> {
        let id = child.id().context("it has exited")?;
        pin(id, SERVER_CORE)?;
        Ok(Self { target: Target { address, processes: vec![id] }, _child: child, _folder: folder })
    }
}
