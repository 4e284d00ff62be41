//! Segment IDs: from blocks in hand or, for an ordered tag, from its owner.

use std::{sync::Arc, time::Duration};

use pawl_protocol::{
    Period, Table, TagId,
    settings::{MAX_COUNT, Tag},
};

use super::{IdService, MAX_LISTED, period};
use crate::{
    error::{Cause, Error, quoted},
    metrics::{Kind, Subject},
    routing::{Call, check_count},
};

/// A tag's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The values, lowest first if the tag is ordered.
    pub values: Vec<u64>,
    /// The day, month or year that they count within, if the tag starts over.
    pub period: Option<String>,
}

/// A tag's values from `first` to `last`, which are `step` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The lowest.
    pub first: u64,
    /// The highest.
    pub last: u64,
    /// The tag's stride.
    pub step: u32,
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
        let _claim = self.claim_list(count)?;
        let table = self.table_for(name, deadline).await?;
        let taken = self.take(&table, self.declared(&table, name)?, count, deadline);
        self.while_declared(name, taken).await
    }

    /// A block of a plain tag, with at least one value and at most `most`.
    pub async fn block(
        &self,
        name: &str,
        most: u64,
        deadline: Option<Duration>,
    ) -> Result<Block, Error> {
        let most = check_count(most, MAX_COUNT)?;
        let table = self.table_for(name, deadline).await?;
        let tag = self.declared(&table, name)?;
        if !tag.in_blocks() || tag.random_increment > 1 {
            return Err(Error::invalid(format!(
                "the tag {name:?} is ordered, has a period or takes random steps, so it has no \
                 blocks: ask for its values as a segment"
            )));
        }
        let taken = async {
            let (id, cache) = (tag.id(), self.block_caches.of(tag.id()));
            let run = cache.take_run(&self.router, &table, tag, most, deadline).await?;
            let (first, step) = (*run.start(), table.extension().later.stride(id).step());
            let driver = self.router.driver(self.router.shape.place_tag(id).set);
            driver.check_max_value(id, first)?;
            // `maxValue` may have been lowered since the block came.
            let last = tag.max_value.clamp(first, *run.end());
            Ok(Block { first, last: last - (last - first) % u64::from(step), step })
        };
        self.while_declared(name, taken).await
    }

    /// Counts a call on a tag, and gets the table that would declare it.
    async fn table_for(&self, name: &str, deadline: Option<Duration>) -> Result<Arc<Table>, Error> {
        self.metrics().note_calls(Kind::Segment, 1);
        self.metrics().hottest.note(1, |_| Some(Subject::Tag(name)));
        let table = self.table_of(TagId::of(name), deadline).await;
        table.inspect_err(|error| self.metrics().note_error(error))
    }

    fn declared<'a>(&self, table: &'a Table, name: &str) -> Result<&'a Tag, Error> {
        let id = TagId::of(name);
        let tag = table.tag(id).filter(|tag| tag.name == name && table.series(id).is_none());
        tag.ok_or_else(|| undeclared(name)).inspect_err(|error| self.metrics().note_error(error))
    }

    async fn while_declared<T>(
        &self,
        name: &str,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let outcome = self.unless_removed(TagId::of(name), call).await;
        let outcome = outcome.unwrap_or_else(|| Err(undeclared(name)));
        outcome.inspect_err(|error| self.metrics().note_error(error))
    }

    /// The table of the set that a tag lives in.
    pub(super) async fn table_of(
        &self,
        tag: TagId,
        deadline: Option<Duration>,
    ) -> Result<Arc<Table>, Error> {
        self.table(self.router.shape.place_tag(tag).set, deadline).await
    }

    /// Runs a call on a tag, and gives it up as soon as the tag is no longer declared.
    pub(super) async fn unless_removed<F: Future>(&self, tag: TagId, call: F) -> Option<F::Output> {
        let driver = self.router.driver(self.router.shape.place_tag(tag).set);
        let removed = || driver.table().filter(|table| table.tag(tag).is_none());
        tokio::select! {
            biased;
            outcome = call => Some(outcome),
            _ = self.wait_for(removed) => None,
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
        let (period, name) = period::present(table, tag)?.unzip();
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
    pub(crate) async fn reserved(
        &self,
        table: &Table,
        tag: &Tag,
        deadline: Duration,
    ) -> Result<u64, Error> {
        let period = period::present(table, tag)?.map_or(Period::ALWAYS, |(period, _)| period);
        let mut calls = [Call::tag(tag.id(), period, 0)];
        self.router.run(&mut calls, Some(deadline)).await;
        Ok(calls[0].outcome()?.last)
    }
}

fn undeclared(name: &str) -> Error {
    let message = format!("there is no tag {}; add it to spec.segments", quoted(name));
    Error::caused(Cause::Undeclared, message)
}
