//! The load over the Redis protocol. Its sequence calls work on Redis and Valkey too.

use std::io::Write;

use anyhow::{Context, Result, anyhow, bail};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::tcp::{OwnedReadHalf, OwnedWriteHalf},
};

use super::{
    door::Target,
    work::{Reply, Request},
};
use crate::history::Op;

/// Above any line that the door sends.
const MAX_LINE_BYTES: u64 = 64 << 10;

/// A RESP2 connection.
pub struct Resp {
    replies: Replies,
    writer: OwnedWriteHalf,
    commands: Vec<u8>,
}

impl Resp {
    pub async fn connect(target: &Target) -> Result<Self> {
        let (reader, mut writer) = target.socket().await?.into_split();
        let mut replies = Replies { reader: BufReader::new(reader), line: String::new() };
        let mut commands = Vec::new();
        if let Some(token) = &target.access.token {
            encode(&mut commands, &["AUTH", token.trim()])?;
            writer.write_all(&commands).await?;
            replies.next().await?.map_err(|cause| anyhow!(cause))?;
        }
        Ok(Self { replies, writer, commands })
    }

    pub async fn send(&mut self, request: &Request<'_>) -> Result<Reply> {
        let Self { replies, writer, commands } = self;
        commands.clear();
        let (size, count) = (request.size.to_string(), request.count.to_string());
        for key in request.keys() {
            match (request.op, request.count) {
                (Op::Current, _) => encode(commands, &["GET", &key])?,
                (_, 1) => encode(commands, &["INCR", &key])?,
                _ => encode(commands, &["INCRBY", &key, &count])?,
            }
        }
        match request.op {
            Op::Next | Op::Current => {}
            Op::Segment | Op::OrderedSegment => {
                encode(commands, &["PAWL.SEGMENT", request.name, &size, "WITHPERIOD"])?;
            }
            Op::Snowflake => encode(commands, &["PAWL.SNOWFLAKE", request.name, &size])?,
            Op::Uuid => encode(commands, &["PAWL.UUID", "7", &size])?,
        }
        // Both at once: a deep pipeline's replies can fill the socket before it is all sent.
        let written = async { Ok(writer.write_all(commands).await?) };
        Ok(tokio::try_join!(written, replies.to(request))?.1)
    }
}

fn encode(to: &mut Vec<u8>, words: &[&str]) -> std::io::Result<()> {
    write!(to, "*{}\r\n", words.len())?;
    words.iter().try_for_each(|word| write!(to, "${}\r\n{word}\r\n", word.len()))
}

struct Replies {
    reader: BufReader<OwnedReadHalf>,
    line: String,
}

impl Replies {
    async fn to(&mut self, request: &Request<'_>) -> Result<Reply> {
        let mut reply = Reply::default();
        if request.numbers.is_empty()
            && let Err(cause) = self.next().await?
        {
            return Ok(request.failed(cause));
        }
        if matches!(request.op, Op::Segment | Op::OrderedSegment) {
            reply.period = self.next().await?.ok().flatten().map(str::to_owned);
            self.next().await?.map_err(|cause| anyhow!(cause))?;
        }
        // INCRBY answers with the last of its values.
        let more = if request.op == Op::Next { u128::from(request.count - 1) } else { 0 };
        for _ in 0..request.size {
            let value = self.next().await?.and_then(|text| request.op.value(text.unwrap_or("0")));
            reply.push(value.map(|last| last.saturating_sub(more)));
        }
        Ok(reply)
    }

    /// The next scalar, nil, array length or refusal. None of the strings asked for spans lines.
    async fn next(&mut self) -> Result<Result<Option<&str>, String>> {
        self.read_line().await?;
        if self.line == "$-1\r\n" {
            return Ok(Ok(None));
        }
        if self.line.starts_with('$') {
            self.read_line().await?;
            return Ok(Ok(Some(self.line.trim_end())));
        }
        match self.line.trim_end().split_at_checked(1) {
            Some((":" | "+" | "*", text)) => Ok(Ok(Some(text))),
            Some(("-", cause)) => Ok(Err(cause.into())),
            _ => bail!("{:?} is not the Redis protocol: check --door", self.line),
        }
    }

    async fn read_line(&mut self) -> Result<()> {
        self.line.clear();
        (&mut self.reader).take(MAX_LINE_BYTES).read_line(&mut self.line).await?;
        self.line.ends_with('\n').then_some(()).context("the connection closed")
    }
}
