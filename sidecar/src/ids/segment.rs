//! Segment IDs: from blocks in hand or, for an ordered tag, from its owner.

use std::time::Duration;

use pawl_api::{clock, error::Explained};
use pawl_protocol::{Period, Table, TagId, settings::Tag};

use super::{IdService, MAX_LISTED, period};
use crate::{
    error::{Cause, Error, ErrorKind, quoted},
    metrics::Kind,
    routing::{Call, check_count},
};

/// A tag's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The values, lowest first if the tag is ordered.
    pub values: Vec<u64>,
    /// The day or month that they count within, if the tag starts over.
    pub period: Option<String>,
}

impl IdService {
    /// The next `count` values of a declared tag.
    pub async fn segment(
        &self,
        name: &str,
        count: u64,
        deadline: Option<Duration>,
    ) -> Result<Segment, Error> {
        let count = check_count(count, MAX_LISTED)?;
        self.metrics().note_calls(Kind::Segment, 1);
        let segment = self.take_while_declared(name, count, deadline).await;
        segment.inspect_err(|error| self.metrics().note_error(error))
    }

    async fn take_while_declared(
        &self,
        name: &str,
        count: u32,
        deadline: Option<Duration>,
    ) -> Result<Segment, Error> {
        let id = TagId::of(name);
        let set = self.router.shape.place_tag(id).set;
        let table = self.table(set, deadline).await?;
        let undeclared = || {
            let message = format!("there is no tag {}; add it to spec.segments", quoted(name));
            Error::caused(Cause::Undeclared, message)
        };
        let tag = table.tag(id).filter(|tag| tag.name == name).ok_or_else(undeclared)?;
        let driver = self.router.driver(set);
        let removed = || driver.table().filter(|table| table.tag(id).is_none());
        tokio::select! {
            biased;
            segment = self.take(&table, tag, count, deadline) => segment,
            _ = self.wait_for(removed) => Err(undeclared()),
        }
    }

    async fn take(
        &self,
        table: &Table,
        tag: &Tag,
        count: u32,
        deadline: Option<Duration>,
    ) -> Result<Segment, Error> {
        let id = tag.id();
        if tag.in_blocks() {
            let cache = self.block_caches.of(id);
            let values = cache.take(&self.router, table, tag, count, deadline).await?;
            let driver = self.router.driver(self.router.shape.place_tag(id).set);
            driver.check_max_value(id, values.iter().copied().max().unwrap_or(0))?;
            return Ok(Segment { values, period: None });
        }
        let (period, name) = present_period(tag)?.unzip();
        let stride = table.extension().later.stride(id);
        let call = |count| Call::tag(id, period.unwrap_or(Period::ALWAYS), count * stride.step());
        // Each value needs a random step of its own.
        let mut calls = match tag.random_increment {
            1 => vec![call(count)],
            _ => vec![call(1); count as usize],
        };
        self.router.run(&mut calls, deadline).await;
        let mut values = Vec::with_capacity(count as usize);
        for call in calls {
            values.extend(call.outcome().map(|span| stride.within(span.first..=span.last))?);
        }
        Ok(Segment { values, period: name })
    }

    /// Where a tag stands at its owner: no sidecar has been given a higher value.
    pub(crate) async fn reserved(&self, tag: &Tag, deadline: Duration) -> Result<u64, Error> {
        let period = present_period(tag)?.map_or(Period::ALWAYS, |(period, _)| period);
        let mut calls = [Call::tag(tag.id(), period, 0)];
        self.router.run(&mut calls, Some(deadline)).await;
        Ok(calls[0].outcome()?.last)
    }
}

fn present_period(tag: &Tag) -> Result<Option<(Period, String)>, Error> {
    let period = tag.cycle.as_ref().map(|cycle| period::at(cycle, clock::now().wall)).transpose();
    period.map_err(|error| {
        let message = Explained::context("this sidecar cannot tell the date", error);
        Error::explained(ErrorKind::Unavailable, message)
    })
}
