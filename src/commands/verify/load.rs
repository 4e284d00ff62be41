//! Reads history files into one history.

use std::{
    io::{BufRead, Read},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use pawl_protocol::{
    history::{Answer, Call, History, Subject},
    series,
};
use serde::Deserialize;

use crate::{
    history::{Exchange, Line, Op, VERSION},
    input,
};

/// Above the longest line that the limits on a call allow.
const MAX_LINE_BYTES: u64 = 64 << 20;
/// A call's id is its file's index, then this many bits of line number.
const LINE_BITS: u32 = 40;
const NANOS_PER_MILLI: u64 = 1_000_000;

/// The calls of several files.
#[derive(Default)]
pub struct Loaded {
    pub history: History,
    pub torn_lines: u64,
    files: Vec<PathBuf>,
    by_wall_clock: bool,
    /// The earliest and latest wall time, in milliseconds, at which a recorder's machine booted.
    boots: Option<(u64, u64)>,
}

impl Loaded {
    pub fn read(files: &[PathBuf], by_wall_clock: bool) -> Result<Self> {
        let mut loaded = Self { files: files.to_vec(), by_wall_clock, ..Self::default() };
        for (index, path) in files.iter().enumerate() {
            ensure!(!files[..index].contains(path), "{} is given twice", path.display());
            let file =
                input::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            loaded.read_lines(file, (index as u64) << LINE_BITS)?;
        }
        Ok(loaded)
    }

    /// The file and line of a call.
    pub fn place(&self, id: u64) -> String {
        let file = &self.files[(id >> LINE_BITS) as usize];
        format!("{}:{}", file.display(), id % (1 << LINE_BITS))
    }

    /// Whether times since boot were compared although they count from different boots.
    pub fn spans_boots(&self) -> bool {
        !self.by_wall_clock && self.boots.is_some_and(|(first, last)| last - first > 1000)
    }

    fn read_lines(&mut self, mut from: impl BufRead, mut id: u64) -> Result<()> {
        let mut line = Vec::new();
        loop {
            id += 1;
            line.clear();
            let read = from.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
            if read.with_context(|| self.place(id))? == 0 {
                return Ok(());
            }
            self.read_line(line.trim_ascii(), id).with_context(|| self.place(id))?;
        }
    }

    fn read_line(&mut self, text: &[u8], id: u64) -> Result<()> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }

        let line = serde_json::from_slice::<Line>(text);
        let version = match &line {
            Ok(line) => line.v,
            Err(_) => serde_json::from_slice(text).map_or(VERSION, |Versioned { v }| v),
        };
        ensure!(version == VERSION, "this line has format {version}: verify with a newer pawl");
        match line {
            Ok(Line { call: Some(exchange), .. }) => self.record(&exchange, id)?,
            Ok(Line { report: Some(_), .. }) => {}
            Ok(_) => bail!("this line has neither a call nor a report"),
            Err(_) if text.is_empty() => {}
            Err(error) if error.is_eof() => self.torn_lines += 1,
            Err(error) => return Err(error).context("not a line from `pawl bench --record`"),
        }
        Ok(())
    }

    fn record(&mut self, exchange: &Exchange, id: u64) -> Result<()> {
        let Exchange { start, end, wall, .. } = *exchange;
        let took = end.checked_sub(start).context("this call ends before it starts")?;
        let boot = wall.saturating_sub(start / NANOS_PER_MILLI);
        let (first, last) = self.boots.unwrap_or((boot, boot));
        self.boots = Some((first.min(boot), last.max(boot)));

        let (start, end) = if self.by_wall_clock {
            // `wall` was rounded down, so the end is a millisecond later to stay on the safe side.
            let start = wall.saturating_mul(NANOS_PER_MILLI);
            (start, start.saturating_add(took).saturating_add(NANOS_PER_MILLI))
        } else {
            (start, end)
        };
        for (index, value) in exchange.values.iter().enumerate() {
            let answer = value.as_ref().map_or(Ok(Answer::Failed), |it| answer(exchange, it))?;
            self.history.record(subject(exchange, index)?, Call { id, start, end, answer });
        }
        Ok(())
    }
}

fn subject(exchange: &Exchange, index: usize) -> Result<Subject> {
    let name = |index| exchange.names.get(index).cloned().context("this call has too few names");
    Ok(match exchange.op {
        Op::Next | Op::Current | Op::Advance => Subject::Key(name(index)?),
        Op::Series => {
            let series = exchange.series.as_ref().context("this call names no series")?;
            let tag = format!("{}, key {}", series::tag_name(series), name(index)?);
            Subject::Tag(tag, exchange.period.clone())
        }
        Op::Segment | Op::OrderedSegment => Subject::Tag(name(0)?, exchange.period.clone()),
        Op::Snowflake => Subject::Layout(name(0)?),
        Op::Uuid => Subject::Uuids,
    })
}

fn answer(exchange: &Exchange, text: &str) -> Result<Answer> {
    let value = exchange.op.value(text).map_err(anyhow::Error::msg)?;
    let more = exchange.count.unwrap_or(1).checked_sub(1).context("a count is at least 1")?;
    Ok(match exchange.op {
        Op::Next => Answer::Next(value, value + u128::from(more)),
        Op::Current => Answer::Current(value),
        // Later values must be above the target, whatever the answer was.
        Op::Advance => {
            Answer::Current(value.max(exchange.target.context("this call has no target")?.into()))
        }
        Op::OrderedSegment | Op::Series => Answer::Next(value, value),
        Op::Segment if exchange.period.is_some() => Answer::Next(value, value),
        Op::Segment | Op::Snowflake | Op::Uuid => Answer::Unordered(value, value),
    })
}
