//! One stream to one owner. It sends whatever is waiting as one batch, and never waits for more.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use pawl_api::{
    link::{Link, cause},
    peer::{
        decode_outcome,
        wire::{Batch, BatchReply, member_client::MemberClient},
    },
};
use pawl_protocol::Miss;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use crate::seat::Seat;

/// Callers whose calls wait to be sent. Later ones wait for room.
const MAX_WAITING: usize = 1024;
/// Batches on their way.
const MAX_IN_FLIGHT: usize = 64;
/// A batch takes no more callers once it has this many calls.
const FULL_BATCH: usize = 16_384;

type Outcomes = Vec<Result<u64, Miss>>;

/// One caller's calls. Dropping it tells the caller that the link failed.
struct Parcel {
    batch: Batch,
    reply: oneshot::Sender<Outcomes>,
}

/// The callers of one batch, each with its number of calls.
type Callers = Vec<(usize, oneshot::Sender<Outcomes>)>;

/// Its task ends when it is dropped.
pub struct Forwarder {
    parcels: mpsc::Sender<Parcel>,
    trouble: Arc<Mutex<Option<String>>>,
}

impl Forwarder {
    pub fn start(client: MemberClient<Link>, seat: Weak<Seat>) -> Self {
        let (parcels, waiting) = mpsc::channel(MAX_WAITING);
        let trouble = Arc::<Mutex<_>>::default();
        tokio::spawn(Task { client, seat, waiting, trouble: trouble.clone() }.run());
        Self { parcels, trouble }
    }

    pub async fn send(&self, batch: Batch) -> Option<Outcomes> {
        let (reply, outcomes) = oneshot::channel();
        self.parcels.send(Parcel { batch, reply }).await.ok()?;
        outcomes.await.ok()
    }

    pub fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }
}

struct Task {
    client: MemberClient<Link>,
    seat: Weak<Seat>,
    waiting: mpsc::Receiver<Parcel>,
    trouble: Arc<Mutex<Option<String>>>,
}

impl Task {
    async fn run(mut self) {
        while let Some(first) = self.waiting.recv().await {
            if let Err(status) = self.stream(first).await {
                *self.trouble.lock() = Some(cause(&status));
                // They may have another owner by now.
                while self.waiting.try_recv().is_ok() {}
            }
        }
    }

    /// Opens a stream, and uses it until it breaks or nobody can send any more.
    async fn stream(&mut self, first: Parcel) -> Result<(), Status> {
        let (batches, sent) = mpsc::channel(MAX_IN_FLIGHT);
        let mut replies = self.client.forward(ReceiverStream::new(sent)).await?.into_inner();
        *self.trouble.lock() = None;
        let ended = || Status::unavailable("it has ended the stream");
        let mut in_flight = VecDeque::new();
        let mut next = Some(first);
        loop {
            if let Some((batch, callers)) = next.take().and_then(|first| self.gather(first)) {
                batches.try_send(batch).map_err(|_| ended())?;
                in_flight.push_back(callers);
            }
            tokio::select! {
                biased;
                reply = replies.message() => {
                    let (reply, callers) = reply?.zip(in_flight.pop_front()).ok_or_else(ended)?;
                    self.deliver(reply, callers)?;
                }
                parcel = self.waiting.recv(), if in_flight.len() < MAX_IN_FLIGHT => match parcel {
                    Some(parcel) => next = Some(parcel),
                    None => return Ok(()),
                },
            }
        }
    }

    /// One batch of all that is waiting, without the calls whose callers have gone.
    fn gather(&mut self, first: Parcel) -> Option<(Batch, Callers)> {
        let rest = std::iter::from_fn(|| self.waiting.try_recv().ok());
        let mut parcels = [first].into_iter().chain(rest).filter(|it| !it.reply.is_closed());
        let Parcel { mut batch, reply } = parcels.next()?;
        let mut callers = vec![(batch.counts.len(), reply)];
        while batch.counts.len() < FULL_BATCH
            && let Some(parcel) = parcels.next()
        {
            callers.push((parcel.batch.counts.len(), parcel.reply));
            batch.append(parcel.batch);
        }
        Some((batch, callers))
    }

    fn deliver(&self, reply: BatchReply, callers: Callers) -> Result<(), Status> {
        if reply.outcomes.len() != callers.iter().map(|(calls, _)| calls).sum::<usize>() {
            return Err(Status::internal("its reply does not fit the batch"));
        }
        if let Some((table, seat)) = reply.table.and_then(|it| Some((it, self.seat.upgrade()?))) {
            seat.offer(table);
        }
        let mut outcomes = reply.outcomes.into_iter().map(decode_outcome);
        for (calls, caller) in callers {
            drop(caller.send(outcomes.by_ref().take(calls).collect()));
        }
        Ok(())
    }
}
