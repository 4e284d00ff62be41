//! The history file, which `pawl bench` writes and `pawl verify` reads: one JSON object a line.
//!
//! Every line stands alone, so a history survives being cut short, appended to or rotated as a log.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    os::unix::fs::FileExt,
    path::Path,
    thread,
};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use uuid::Uuid;

/// The format of the lines that this release writes and reads.
pub const VERSION: u32 = 1;

/// Lines that wait to be written. Past this, the load waits for the disk.
const MAX_QUEUED: usize = 1024;

/// One line: a request with its answer, or a finished run's report.
#[derive(Serialize, Deserialize)]
pub struct Line {
    /// The format's version.
    pub v: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Exchange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<serde_json::Value>,
}

/// A request and its answer.
#[derive(Serialize, Deserialize)]
pub struct Exchange {
    pub op: Op,
    /// The keys, one for each value; or the one tag or layout.
    pub names: Vec<String>,
    /// How many adjacent values each key took. `values` has the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
    /// The value that each key was advanced to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<u64>,
    /// The series that the keys count in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    /// Decimal numbers or UUIDs, and null where a call failed.
    pub values: Vec<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Nanoseconds since the machine booted, on a clock that its pods share and that never steps.
    pub start: u64,
    pub end: u64,
    /// Milliseconds since 1970 at `start`, for comparing machines.
    pub wall: u64,
}

/// What a request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    Next,
    Current,
    Segment,
    OrderedSegment,
    Snowflake,
    Uuid,
    Advance,
    Series,
}

impl Op {
    /// Whether each of its calls is on a key.
    pub fn has_keys(self) -> bool {
        matches!(self, Self::Next | Self::Current | Self::Advance | Self::Series)
    }

    /// Reads a value that this kind of request returns.
    pub fn value(self, text: &str) -> Result<u128, String> {
        let value = match self {
            Self::Uuid => Uuid::parse_str(text).ok().map(|uuid| uuid.as_u128()),
            _ => text.parse::<u64>().ok().map(u128::from),
        };
        value.ok_or_else(|| format!("{text:?} is not an ID"))
    }
}

/// A thread that writes lines as they come, so that a killed run loses only its last moments.
pub struct Recorder {
    pub lines: mpsc::Sender<Line>,
    thread: thread::JoinHandle<io::Result<()>>,
}

impl Recorder {
    /// Appends to a file, or writes to standard output if `path` is `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let to: Box<dyn Write + Send> = if path == Path::new("-") {
            Box::new(io::stdout())
        } else {
            Box::new(append_to(path).with_context(|| format!("cannot write {}", path.display()))?)
        };
        let (lines, queue) = mpsc::channel(MAX_QUEUED);
        Ok(Self { lines, thread: thread::spawn(move || write(queue, to)) })
    }

    /// Waits until every line is written. All other senders must have been dropped.
    pub fn finish(self) -> Result<()> {
        drop(self.lines);
        let written = self.thread.join().map_err(|_| anyhow!("the history's writer panicked"))?;
        written.context("cannot write the history")
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        let mut last = [0];
        file.read_exact_at(&mut last, end)?;
        // A killed run's torn line must not swallow this run's first.
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
    }
    Ok(file)
}

fn write(mut queue: mpsc::Receiver<Line>, to: impl Write) -> io::Result<()> {
    let mut to = BufWriter::with_capacity(64 << 10, to);
    let mut lines = Vec::new();
    while queue.blocking_recv_many(&mut lines, MAX_QUEUED) > 0 {
        for line in lines.drain(..) {
            serde_json::to_writer(&mut to, &line)?;
            to.write_all(b"\n")?;
        }
        to.flush()?;
    }
    Ok(())
}
