//! `Sequences.Stream`. It has no task of its own: a client that stops reading stops being read.

use std::{sync::Arc, time::Duration};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use pawl_api::v1::{Failure, MAX_KEYS, StreamRequest, StreamResponse, reduced::Reduced};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::{Status, Streaming};

use super::{MAX_DEADLINE, bad_message, batch::calls, code, status};
use crate::{
    budget::{Account, Claim},
    routing::Call,
    server::state::ServerState,
};

/// Batches of one stream that are being answered. Later ones wait, so held ones must not fill it.
const MAX_BATCHES: usize = 8192;
/// Calls in those batches.
const MAX_CALLS: usize = 4 * MAX_KEYS;
/// What a batch takes while it is being answered, besides its calls.
const BATCH_BYTES: usize = 1 << 10;
/// The most causes of failure told apart in one response. The rest share the last one's words.
const MAX_CAUSES: usize = 16;

struct Batch {
    id: u64,
    calls: Vec<Call>,
    deadline: Option<Duration>,
    _room: OwnedSemaphorePermit,
    _claim: Claim,
}

/// Answers batches until the client ends, a batch is refused, or the sidecar shuts down.
pub fn answer(
    state: Arc<ServerState>,
    account: Account,
    requests: Streaming<Reduced<StreamRequest>>,
) -> BoxStream<'static, Result<StreamResponse, Status>> {
    let room = Arc::new(Semaphore::new(MAX_CALLS));
    // A refusal ends the stream, so it is kept until the batches before it are answered.
    let refusal = Arc::new(Mutex::new(None));
    let ending = stream::iter([refusal.clone()]).filter_map(async |kept| kept.lock().take());
    let service = state.service.clone();
    let count = move |status: &Status| service.metrics().refusals.note("grpc", 1, status.message());
    requests
        .take_until(state.closing.child_token().cancelled_owned())
        .then(move |request| admit(request, room.clone(), account.clone()))
        .scan(refusal, |refusal, batch| {
            std::future::ready(batch.map_err(|status| *refusal.lock() = Some(status)).ok())
        })
        .map(move |batch| run(state.clone(), batch))
        .buffer_unordered(MAX_BATCHES)
        .map(Ok)
        .chain(ending.inspect(count).map(Err))
        .boxed()
}

async fn admit(
    request: Result<Reduced<StreamRequest>, Status>,
    room: Arc<Semaphore>,
    account: Account,
) -> Result<Batch, Status> {
    let Reduced { keys, rest: StreamRequest { uids, counts, id, deadline_ms, .. }, .. } =
        request.map_err(|status| bad_message(&status).unwrap_or(status))?;
    let call =
        |key, count| if count == 0 { Ok(Call::current(key)) } else { Call::next(key, count) };
    let calls = calls(&keys, &uids, &counts, call).map_err(status)?;
    let deadline =
        (deadline_ms > 0).then(|| Duration::from_millis(deadline_ms.into()).min(MAX_DEADLINE));
    let _claim = account.claim(BATCH_BYTES + size_of_val(&calls[..])).map_err(status)?;
    let room = room.acquire_many_owned(calls.len() as u32).await;
    Ok(Batch { id, calls, deadline, _room: room.expect("the semaphore is never closed"), _claim })
}

async fn run(state: Arc<ServerState>, mut batch: Batch) -> StreamResponse {
    state.service.run(&mut batch.calls, batch.deadline).await;
    let mut failures: Vec<Failure> = Vec::new();
    let values = (0..).zip(&batch.calls).map(|(index, call)| match call.outcome() {
        Ok(span) => span.first,
        Err(error) => {
            let (code, message) = (code(&error).into(), error.to_string());
            let full = failures.len() >= MAX_CAUSES;
            match failures.iter_mut().rfind(|it| it.code == code && (full || it.message == message))
            {
                Some(failure) => failure.calls.push(index),
                None => failures.push(Failure { calls: vec![index], code, message }),
            }
            0
        }
    });
    let values = values.collect();
    for Failure { calls, message, .. } in &failures {
        state.service.metrics().refusals.note("grpc", calls.len() as u64, message);
    }
    StreamResponse { values, failures, id: batch.id }
}
