//! The service `Sequences`.

use std::time::Duration;

use futures::stream::BoxStream;
use pawl_api::v1::{
    reduced::{Reduced, Sequences},
    *,
};
use pawl_protocol::{BadKey, Key};
use tonic::{Request, Response, Status, Streaming};

use super::{Api, Reply, deadline, status, stream};
use crate::{Call, Error, Span, doors::check_keys};

#[tonic::async_trait]
impl Sequences for Api {
    type StreamStream = BoxStream<'static, Result<StreamResponse, Status>>;

    async fn next(&self, request: Request<NextRequest>) -> Reply<NextResponse> {
        let NextRequest { key, count } = request.get_ref();
        let call = parse(key).and_then(|key| Call::next(key, count.unwrap_or(1).into()));
        let Span { first, last } = self.one(call, deadline(&request)).await.map_err(status)?;
        Ok(Response::new(NextResponse { first, last }))
    }

    async fn current(&self, request: Request<CurrentRequest>) -> Reply<CurrentResponse> {
        let call = parse(&request.get_ref().key).map(Call::current);
        let span = self.one(call, deadline(&request)).await.map_err(status)?;
        Ok(Response::new(CurrentResponse { value: span.last }))
    }

    async fn next_many(
        &self,
        request: Request<Reduced<NextManyRequest>>,
    ) -> Reply<NextManyResponse> {
        let Reduced { keys, rest, .. } = request.get_ref();
        let calls = calls(keys, &rest.uids, &rest.counts, Call::next);
        let values = self.many(calls, deadline(&request), |span| span.first).await;
        Ok(Response::new(NextManyResponse { values: values.map_err(status)? }))
    }

    async fn current_many(
        &self,
        request: Request<Reduced<CurrentManyRequest>>,
    ) -> Reply<CurrentManyResponse> {
        let Reduced { keys, rest, .. } = request.get_ref();
        let calls = calls(keys, &rest.uids, &[], |key, _| Ok(Call::current(key)));
        let values = self.many(calls, deadline(&request), |span| span.last).await;
        Ok(Response::new(CurrentManyResponse { values: values.map_err(status)? }))
    }

    async fn stream(
        &self,
        request: Request<Streaming<Reduced<StreamRequest>>>,
    ) -> Reply<Self::StreamStream> {
        Ok(Response::new(stream::answer(self.0.clone(), request.into_inner())))
    }
}

impl Api {
    async fn one(
        &self,
        call: Result<Call, Error>,
        deadline: Option<Duration>,
    ) -> Result<Span, Error> {
        let mut calls = [call?];
        self.0.allocator.run(&mut calls, deadline).await;
        calls[0].outcome()
    }

    async fn many(
        &self,
        calls: Result<Vec<Call>, Error>,
        deadline: Option<Duration>,
        value: impl Fn(Span) -> u64,
    ) -> Result<Vec<u64>, Error> {
        let mut calls = calls?;
        self.0.allocator.run(&mut calls, deadline).await;
        let mut values = Vec::with_capacity(calls.len());
        for call in &calls {
            values.push(value(call.outcome()?));
        }
        Ok(values)
    }
}

/// A batch's calls, all checked before any runs.
pub fn calls(
    keys: &[Result<Key, BadKey>],
    uids: &[u64],
    counts: &[u32],
    call: impl Fn(Key, u64) -> Result<Call, Error>,
) -> Result<Vec<Call>, Error> {
    let size = keys.len() + uids.len();
    check_keys(size)?;
    if !counts.is_empty() && counts.len() != size {
        let message = format!("{size} keys need {size} counts or none, not {}", counts.len());
        return Err(Error::invalid(message));
    }
    let count = |index: usize| counts.get(index).map_or(1, |&count| count.into());
    let mut calls = Vec::with_capacity(size);
    for &key in keys {
        calls.push(call(key?, count(calls.len()))?);
    }
    for &uid in uids {
        calls.push(call(Key::Uid(uid), count(calls.len()))?);
    }
    Ok(calls)
}

fn parse(key: &str) -> Result<Key, Error> {
    Ok(Key::parse(key.as_bytes())?)
}
