//! One stream to one owner. It sends whatever is waiting as one batch, and never waits for more.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use bytes::Bytes;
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

use super::transport::{PeerTransport, StreamError};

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

/// Takes the newer table that an owner sent with a reply.
pub type OnTable = Arc<dyn Fn(Bytes) + Send + Sync>;

type Outcomes = Vec<Result<u64, Miss>>;

/// One caller's calls. Dropping it tells the caller that the link failed.
struct Submission {
    batch: Batch,
    reply: oneshot::Sender<Outcomes>,
}

/// The callers of one batch, each with its number of calls.
type Callers = Vec<(usize, oneshot::Sender<Outcomes>)>;

/// Its task ends when it is dropped.
pub struct Forwarder {
    submissions: mpsc::Sender<Submission>,
    last_error: Arc<Mutex<Option<StreamError>>>,
}

impl Forwarder {
    pub fn start(transport: PeerTransport, set: SetId, on_table: OnTable) -> Self {
        let (submissions, waiting) = mpsc::channel(MAX_WAITING);
        let last_error = Arc::<Mutex<_>>::default();
        tokio::spawn(
            Task { transport, set, on_table, waiting, last_error: last_error.clone() }.run(),
        );
        Self { submissions, last_error }
    }

    pub async fn send(&self, batch: Batch) -> Option<Outcomes> {
        let (reply, outcomes) = oneshot::channel();
        self.submissions.send(Submission { batch, reply }).await.ok()?;
        outcomes.await.ok()
    }

    pub fn last_error(&self) -> Option<StreamError> {
        self.last_error.lock().clone()
    }
}

struct Task {
    transport: PeerTransport,
    set: SetId,
    on_table: OnTable,
    waiting: mpsc::Receiver<Submission>,
    last_error: Arc<Mutex<Option<StreamError>>>,
}

impl Task {
    async fn run(mut self) {
        while let Some(first) = self.waiting.recv().await {
            if let Err(error) = self.stream(first).await {
                *self.last_error.lock() = Some(error);
                // They may have another owner by now.
                while self.waiting.try_recv().is_ok() {}
            }
        }
    }

    /// Opens a stream, and uses it until it breaks or nobody can send any more.
    async fn stream(&mut self, first: Submission) -> Result<(), StreamError> {
        let (batches, sent) = mpsc::channel(MAX_IN_FLIGHT);
        let mut replies = self.transport.forward(ReceiverStream::new(sent)).await?;
        *self.last_error.lock() = None;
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
                submission = self.waiting.recv(), if in_flight.len() < MAX_IN_FLIGHT => match submission {
                    Some(submission) => next = self.gather(submission),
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
    fn gather(&mut self, first: Submission) -> Option<(Batch, Callers)> {
        let rest = std::iter::from_fn(|| self.waiting.try_recv().ok());
        let mut submissions = [first].into_iter().chain(rest).filter(|it| !it.reply.is_closed());
        let Submission { mut batch, reply } = submissions.next()?;
        let mut callers = vec![(batch.counts.len(), reply)];
        while batch.counts.len() < FULL_BATCH
            && let Some(submission) = submissions.next()
        {
            callers.push((submission.batch.counts.len(), submission.reply));
            batch.append(submission.batch);
        }
        Some((batch, callers))
    }

    fn deliver(&self, reply: BatchReply, callers: Callers) -> Result<(), StreamError> {
        // A refusal leaves the stream in step, and another would cost a handshake.
        self.last_error.lock().clone_from(&reply.refusal);
        if reply.refusal.is_some() {
            return Ok(());
        }
        if reply.outcomes.len() != callers.iter().map(|(calls, _)| calls).sum::<usize>() {
            return Err("its reply does not fit the batch".into());
        }
        if let Some(table) = reply.table {
            (self.on_table)(table);
        }
        let mut outcomes = reply.outcomes.into_iter().map(decode_outcome);
        for (calls, caller) in callers {
            drop(caller.send(outcomes.by_ref().take(calls).collect()));
        }
        Ok(())
    }
}
