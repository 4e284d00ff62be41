//! The load over the Redis protocol. Its sequence calls work on Redis and Valkey too.

use std::io::{self, ErrorKind};

use anyhow::{Result, anyhow, bail};
use pawl_api::{
    error::Explained,
    redis::{Frame, FrameReader, encode},
};
use tokio::{
    io::AsyncWriteExt,
    net::tcp::{OwnedReadHalf, OwnedWriteHalf},
};

use super::{
    target::Target,
    work::{Reply, Request},
};
use crate::history::Op;

/// A RESP2 connection.
pub struct Resp {
    replies: Replies,
    writer: OwnedWriteHalf,
    commands: Vec<u8>,
}

impl Resp {
    pub async fn connect(target: &Target) -> Result<Self> {
        let (reader, mut writer) = target.socket().await?.into_split();
        let mut replies = Replies(FrameReader::new(reader));
        let mut commands = Vec::new();
        if let Some(token) = &target.access.token {
            encode(&mut commands, &["AUTH", token.trim()]);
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
                (Op::Current, _) => encode(commands, &["GET", &key]),
                (Op::Advance, _) => {
                    encode(commands, &["PAWL.ADVANCE", &key, &request.target.to_string()]);
                }
                (Op::Series, _) => {
                    encode(commands, &["PAWL.NEXT", request.series, &key, "WITHVALUE"])
                }
                (_, 1) => encode(commands, &["INCR", &key]),
                _ => encode(commands, &["INCRBY", &key, &count]),
            }
        }
        match request.op {
            Op::Next | Op::Current | Op::Advance | Op::Series => {}
            Op::Segment | Op::OrderedSegment => {
                encode(commands, &["PAWL.SEGMENT", request.name, &size, "WITHPERIOD"]);
            }
            Op::Snowflake => encode(commands, &["PAWL.SNOWFLAKE", request.name, &size]),
            Op::Uuid => encode(commands, &["PAWL.UUID", "7", &size]),
        }
        // Both at once: a deep pipeline's replies can fill the socket before it is all sent.
        let written = async { Ok(writer.write_all(commands).await?) };
        Ok(tokio::try_join!(written, replies.to(request))?.1)
    }
}

struct Replies(FrameReader<OwnedReadHalf>);

impl Replies {
    async fn to(&mut self, request: &Request<'_>) -> Result<Reply> {
        let mut reply = Reply::default();
        if (request.numbers.is_empty() || request.op == Op::Series)
            && let Err(cause) = self.next().await?
        {
            return Ok(request.failed(cause));
        }
        // After the period comes the head of a segment's values, or a series' text.
        if matches!(request.op, Op::Segment | Op::OrderedSegment | Op::Series) {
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

    /// The next scalar or refusal. A nil and the head of an array have no text.
    async fn next(&mut self) -> Result<Result<Option<&str>, String>> {
        Ok(match self.0.next().await.map_err(with_advice)? {
            Frame::Integer(text) | Frame::Status(text) => Ok(Some(text)),
            Frame::Bulk(bytes) => Ok(Some(str::from_utf8(bytes)?)),
            Frame::Null | Frame::Array(_) => Ok(None),
            Frame::Error(cause) => Err(cause.into()),
            other => bail!("{other} is not a reply in RESP2"),
        })
    }
}

fn with_advice(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::InvalidData => {
            Explained::with_source(format!("{error}: check --door"), error).into()
        }
        _ => error.into(),
    }
}
