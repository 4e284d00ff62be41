//! The `PAWL.*` commands. Each gives one string, or an array if it was given a count.

use std::time::Duration;

use pawl_api::v1::{DEFAULT_LAYOUT, DEFAULT_UUID_VERSION};

use super::{reply::Writer, words::Words};
use crate::{
    error::Error,
    ids::IdService,
    server::request::{number, text},
};

pub struct Ids<'a> {
    kind: Kind<'a>,
    count: Option<u64>,
}

enum Kind<'a> {
    Series { name: &'a str, key: &'a str, with_value: bool },
    Segment { tag: &'a str, with_period: bool },
    Block { tag: &'a str },
    Snowflake { layout: &'a str },
    SnowflakesAt { layout: &'a str, time: &'a str },
    Uuid { version: u64 },
}

impl<'a> Ids<'a> {
    pub fn series(words: Words<'a>) -> Result<Self, Error> {
        let with_value = words.is(3, "WITHVALUE");
        let named =
            words.get(1).zip(words.get(2)).filter(|_| words.len() == 3 + usize::from(with_value));
        let (name, key) = named.ok_or_else(|| words.usage("series key [WITHVALUE]"))?;
        Ok(Self {
            kind: Kind::Series { name: text(name)?, key: text(key)?, with_value },
            count: None,
        })
    }

    pub fn segment(mut words: Words<'a>) -> Result<Self, Error> {
        let usage = "tag [count] [WITHPERIOD]";
        let with_period = words.len() > 2 && words.is(words.len() - 1, "WITHPERIOD");
        words.places = &words.places[..words.len() - usize::from(with_period)];
        let tag = text(words.get(1).ok_or_else(|| words.usage(usage))?)?;
        Self::counted(Kind::Segment { tag, with_period }, words, usage)
    }

    pub fn block(words: Words<'a>) -> Result<Self, Error> {
        let usage = "tag count";
        let tag = words.get(1).filter(|_| words.len() == 3).ok_or_else(|| words.usage(usage))?;
        Self::counted(Kind::Block { tag: text(tag)? }, words, usage)
    }

    pub fn snowflake(words: Words<'a>) -> Result<Self, Error> {
        let layout = words.get(1).map_or(Ok(DEFAULT_LAYOUT), text)?;
        if let Some(time) = words.get(3).filter(|_| words.len() == 4 && words.is(2, "AT")) {
            return Ok(Self {
                kind: Kind::SnowflakesAt { layout, time: text(time)? },
                count: Some(2),
            });
        }
        Self::counted(Kind::Snowflake { layout }, words, "[layout [count | AT time]]")
    }

    pub fn uuid(words: Words<'a>) -> Result<Self, Error> {
        let version = words.get(1).map(|word| number("a version", word)).transpose()?;
        let version = version.unwrap_or(DEFAULT_UUID_VERSION.into());
        Self::counted(Kind::Uuid { version }, words, "[4|7 [count]]")
    }

    fn counted(kind: Kind<'a>, words: Words<'a>, usage: &str) -> Result<Self, Error> {
        if words.len() > 3 {
            return Err(words.usage(usage));
        }
        Ok(Self { kind, count: words.get(2).map(|word| number("a count", word)).transpose()? })
    }

    /// Writes the reply, or nothing if it fails.
    pub async fn run(
        &self,
        service: &IdService,
        deadline: Option<Duration>,
        to: &mut Writer,
    ) -> Result<(), Error> {
        let count = self.count.unwrap_or(1);
        match self.kind {
            Kind::Series { name, key, with_value: false } => {
                to.string(service.series(name, key, deadline).await?.text);
            }
            Kind::Series { name, key, with_value: true } => {
                let numbered = service.series(name, key, deadline).await?;
                to.array(3);
                to.optional(numbered.period);
                to.string(numbered.text);
                to.decimal(numbered.value);
            }
            Kind::Segment { tag, with_period } => {
                let segment = service.segment(tag, count, deadline).await?;
                if with_period {
                    to.array(2);
                    to.optional(segment.period);
                }
                self.list(to, segment.values, Writer::decimal);
            }
            Kind::Block { tag } => {
                let block = service.block(tag, count, deadline).await?;
                self.list(to, vec![block.first, block.last, block.step.into()], Writer::decimal);
            }
            Kind::Snowflake { layout } => {
                self.list(to, service.snowflake(layout, count, deadline).await?, Writer::decimal);
            }
            Kind::SnowflakesAt { layout, time } => {
                let ids = service.snowflakes_at(layout, time).await?;
                self.list(to, vec![*ids.start(), *ids.end()], Writer::decimal);
            }
            Kind::Uuid { version } => self.list(to, service.uuids(version, count)?, |to, uuid| {
                to.string(uuid.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()));
            }),
        }
        Ok(())
    }

    fn list<T>(&self, to: &mut Writer, values: Vec<T>, write: impl Fn(&mut Writer, T)) {
        if self.count.is_some() {
            to.array(values.len());
        }
        values.into_iter().for_each(|value| write(to, value));
    }
}
