//! One `pawl` process.

use std::{
    collections::BTreeMap,
    fs,
    net::SocketAddr,
    path::Path,
    process::{ExitStatus, Stdio},
    thread,
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    process::{Child, Command},
    time::timeout,
};

use crate::{PATIENCE, Redis};

/// Lets the system choose a port.
pub const ANY_PORT: &str = "127.0.0.1:0";

/// A running role. Dropping it kills it.
pub struct Process {
    child: Child,
    /// Each one's addresses, with commas between.
    ports: BTreeMap<String, String>,
    log: NamedTempFile,
}

impl Process {
    /// A command for a role, which binds only ports that the system chooses.
    pub fn command(pawl: &Path, role: &str) -> Command {
        let mut command = Command::new(pawl);
        command.env_clear().arg(role).env("PAWL_OUTPUT", "json").env("PAWL_THREADS", "1");
        for port in ["GRPC", "HTTP", "RESP", "PEER", "ADMIN"] {
            command.env(format!("PAWL_{port}"), ANY_PORT);
        }
        command
    }

    /// Starts a role and waits until it listens. If it exits instead, returns what it logged.
    pub async fn start(command: &mut Command) -> Result<Self, String> {
        let mut process = Self::spawn(command.stdout(Stdio::piped()));
        let mut lines = BufReader::new(process.child.stdout.take().expect("a pipe")).lines();
        let line = timeout(PATIENCE, lines.next_line()).await.expect("pawl listens or exits");
        match line.expect("a pipe") {
            Some(line) => process.ports = serde_json::from_str(&line).expect("a map of ports"),
            None => {
                assert!(!process.exit().await.success(), "{}", process.log());
                return Err(process.log());
            }
        }
        Ok(process)
    }

    /// Starts any program, and waits for nothing.
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().expect("a file");
        command.stderr(log.reopen().expect("a file")).kill_on_drop(true);
        Self { child: command.spawn().expect("it starts"), ports: BTreeMap::new(), log }
    }

    /// The TCP address of `grpc`, `http`, `resp`, `admin` or `peer`.
    pub fn port(&self, name: &str) -> SocketAddr {
        self.ports[name].split(',').find_map(|it| it.parse().ok()).expect("one is of TCP")
    }

    /// A client of its Redis endpoint.
    pub async fn redis(&self) -> Redis {
        Redis::connect(self.port("resp")).await.expect("the Redis endpoint is open")
    }

    /// What its admin port answers, with the head.
    pub async fn page(&self, path: &str) -> String {
        let mut socket = TcpStream::connect(self.port("admin")).await.expect("an admin port");
        socket
            .write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
            .await
            .expect("a request");
        let mut page = String::new();
        socket.read_to_string(&mut page).await.expect("a page");
        page
    }

    /// The sum of a metric's series. `name` may go on with the first of their labels.
    pub async fn metric(&self, name: &str) -> f64 {
        let page = self.page("/metrics").await;
        let series = page.lines().filter(|line| line.starts_with(name));
        series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    }

    /// All that it has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).expect("a log")
    }

    /// Its process id, while it runs.
    pub fn id(&self) -> u32 {
        self.child.id().expect("it has not been waited for")
    }

    /// Sends SIGSTOP, and waits until that has taken hold.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        let stopped = rustix::process::WaitOptions::UNTRACED;
        rustix::process::waitpid(Some(self.pid()), stopped).expect("it stops");
    }

    /// Sends SIGCONT.
    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    /// Sends SIGKILL, and waits for the end.
    pub async fn kill(&mut self) {
        self.child.kill().await.expect("it can be killed");
    }

    /// Sends SIGTERM.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Sends SIGTERM, and waits for a clean exit.
    pub async fn stop(&mut self) {
        self.terminate();
        assert!(self.exit().await.success(), "{}", self.log());
    }

    /// Waits until it exits.
    pub async fn exit(&mut self) -> ExitStatus {
        timeout(PATIENCE, self.child.wait()).await.expect("it exits").expect("a status")
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.id() as i32).expect("a process id")
    }

    fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).expect("it takes signals");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- {:?}\n{}", self.ports, self.log());
        }
    }
}
