//! One stream to one owner. It sends whatever is waiting as one batch, and never waits for more.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::StreamExt;
use parking_lot::Mutex;
use pawl_api::peer::{
    decode_outcome,
    wire::{Batch, BatchReply},
};
use pawl_protocol::{Miss, SetId};
use tokio::{
    sync::{mpsc, oneshot},
    time::{MissedTickBehavior, interval},
};
use tokio_stream::wrappers::ReceiverStream;

use super::line::{Line, Trouble};
use crate::seat::Seat;

/// Callers whose calls wait to be sent. Later ones wait for room.
const MAX_WAITING: usize = 1024;
/// Batches on their way.
const MAX_IN_FLIGHT: usize = 64;
/// A batch takes no more callers once it has this many calls.
const FULL_BATCH: usize = 16_384;
/// At each beat, a stream with nothing on its way sends an empty batch.
const BEAT: Duration = Duration::from_secs(1);
/// A stream is broken at this many beats since its last reply.
const MAX_SILENT_BEATS: u32 = 3;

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
    trouble: Arc<Mutex<Option<Trouble>>>,
}

impl Forwarder {
    pub fn start(line: Line, seat: &Arc<Seat>) -> Self {
        let (parcels, waiting) = mpsc::channel(MAX_WAITING);
        let trouble = Arc::<Mutex<_>>::default();
        let (set, seat) = (seat.set, Arc::downgrade(seat));
        tokio::spawn(Task { line, set, seat, waiting, trouble: trouble.clone() }.run());
        Self { parcels, trouble }
    }

    pub async fn send(&self, batch: Batch) -> Option<Outcomes> {
        let (reply, outcomes) = oneshot::channel();
        self.parcels.send(Parcel { batch, reply }).await.ok()?;
        outcomes.await.ok()
    }

    pub fn trouble(&self) -> Option<Trouble> {
        self.trouble.lock().clone()
    }
}

struct Task {
    line: Line,
    set: SetId,
    seat: Weak<Seat>,
    waiting: mpsc::Receiver<Parcel>,
    trouble: Arc<Mutex<Option<Trouble>>>,
}

impl Task {
    async fn run(mut self) {
        while let Some(first) = self.waiting.recv().await {
            if let Err(trouble) = self.stream(first).await {
                *self.trouble.lock() = Some(trouble);
                // They may have another owner by now.
                while self.waiting.try_recv().is_ok() {}
            }
        }
    }

    /// Opens a stream, and uses it until it breaks or nobody can send any more.
    async fn stream(&mut self, first: Parcel) -> Result<(), Trouble> {
        let (batches, sent) = mpsc::channel(MAX_IN_FLIGHT);
        let mut replies = self.line.forward(ReceiverStream::new(sent)).await?;
        *self.trouble.lock() = None;
        let ended = "it has ended the stream";
        let (mut beats, mut silent_beats) = (interval(BEAT), 0);
        // A process that was paused must not count its own silence.
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        beats.reset();
        let mut in_flight = VecDeque::new();
        let mut next = self.gather(first);
        loop {
            if let Some((batch, callers)) = next.take() {
                batches.try_send(batch).map_err(|_| ended)?;
                in_flight.push_back(callers);
            }
            tokio::select! {
                biased;
                reply = replies.next() => {
                    let (reply, callers) = reply.transpose()?.zip(in_flight.pop_front()).ok_or(ended)?;
                    self.deliver(reply, callers)?;
                    silent_beats = 0;
                }
                _ = beats.tick() => {
                    silent_beats += 1;
                    if silent_beats >= MAX_SILENT_BEATS {
                        return Err("it has stopped answering".into());
                    }
                    next = in_flight.is_empty().then(|| (self.ping(), Callers::new()));
                }
                parcel = self.waiting.recv(), if in_flight.len() < MAX_IN_FLIGHT => match parcel {
                    Some(parcel) => next = self.gather(parcel),
                    None => return Ok(()),
                },
            }
        }
    }

    /// A batch of no calls, which asks for no table either.
    fn ping(&self) -> Batch {
        Batch { set: self.set.0.into(), version: u64::MAX, ..Batch::default() }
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

    fn deliver(&self, reply: BatchReply, callers: Callers) -> Result<(), Trouble> {
        // A refusal leaves the stream in step, and another would cost a handshake.
        self.trouble.lock().clone_from(&reply.refusal);
        if reply.refusal.is_some() {
            return Ok(());
        }
        if reply.outcomes.len() != callers.iter().map(|(calls, _)| calls).sum::<usize>() {
            return Err("its reply does not fit the batch".into());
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
