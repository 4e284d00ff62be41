//! The task that merges waiting calls into batches on one stream.
//!
//! It sends whatever is waiting, and never delays to fill a batch. A batch is answered as a whole,
//! so one that merges calls has a short deadline. Those that miss it are sent again by themselves.

use std::collections::HashMap;

use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::Service;
use crate::{
    Error, MAX_KEY_BYTES,
    v1::{StreamRequest, StreamResponse, sequences_client::SequencesClient},
};

/// Calls that wait to be sent. Past this, callers wait for room.
const MAX_QUEUED: usize = 8192;
/// Calls in a batch. With the longest keys, that is a quarter of the largest request.
const MAX_BATCH: usize = 1000;
/// Batches that are sent and not yet answered.
const MAX_IN_FLIGHT: usize = 1024;
/// Those of them that wait for the whole deadline. The rest of the room stays free for other calls.
const MAX_PATIENT: usize = MAX_IN_FLIGHT / 2;
/// How long a held call may keep its batch waiting. Once its owner has been silent for that long,
/// the sidecar does not wait at all.
const PATIENCE_MS: u32 = 50;

/// A call, and the way back to its caller.
#[derive(Debug)]
pub struct Waiting {
    key: Name,
    count: u32,
    reply: oneshot::Sender<Result<u64, Error>>,
}

#[derive(Debug, PartialEq)]
enum Name {
    Text(String),
    Uid(u64),
}

impl Name {
    /// Reads a key as a sidecar does: `"42"` is the uid 42, and `"042"` and `"+42"` are text.
    fn parse(key: &str) -> Result<Self, Error> {
        let length = key.len();
        if !(1..=MAX_KEY_BYTES).contains(&length) {
            let message =
                format!("a key has 1 to {MAX_KEY_BYTES} bytes, but this one has {length}");
            return Err(Error::Invalid(message));
        }
        Ok(match key.parse() {
            Ok(uid) if length == 1 || !key.starts_with(['0', '+']) => Self::Uid(uid),
            _ => Self::Text(key.into()),
        })
    }
}

/// Starts the task, which ends when the last sender is dropped.
pub fn spawn(sequences: SequencesClient<Service>) -> mpsc::Sender<Waiting> {
    let (sender, queue) = mpsc::channel(MAX_QUEUED);
    let (waiting, held, in_flight) = Default::default();
    tokio::spawn(
        Merger { sequences, queue, waiting, held, in_flight, patient: 0, last_id: 0 }.run(),
    );
    sender
}

/// Takes `count` values and returns the first, or reads the current value if `count` is zero.
pub async fn call(queue: &mpsc::Sender<Waiting>, key: &str, count: u32) -> Result<u64, Error> {
    // Checked here, because one bad key would end the stream for everyone.
    let key = Name::parse(key)?;
    let stopped = || Error::Unreachable("the client's runtime has shut down".into());
    let (reply, answer) = oneshot::channel();
    queue.send(Waiting { key, count, reply }).await.map_err(|_| stopped())?;
    answer.await.map_err(|_| stopped())?
}

struct Merger {
    sequences: SequencesClient<Service>,
    queue: mpsc::Receiver<Waiting>,
    waiting: Vec<Waiting>,
    /// Calls that have missed a short deadline, and wait for room to be sent again.
    held: Vec<Waiting>,
    in_flight: HashMap<u64, Batch>,
    /// How many of those are patient.
    patient: usize,
    last_id: u64,
}

struct Batch {
    calls: Vec<Waiting>,
    /// Whether it waits for the cluster's whole deadline.
    patient: bool,
}

impl Merger {
    async fn run(mut self) {
        while self.queue.recv_many(&mut self.waiting, MAX_BATCH).await > 0 {
            let Err(error) = self.stream().await else { return };
            let sent = self.in_flight.drain().flat_map(|(_, batch)| batch.calls);
            self.patient = 0;
            for call in sent.chain(self.held.drain(..)).chain(self.waiting.drain(..)) {
                call.answer(Err(error.clone()));
            }
        }
    }

    /// Serves calls on one stream, until it breaks or no client is left.
    async fn stream(&mut self) -> Result<(), Error> {
        let (requests, outgoing) = mpsc::channel(MAX_IN_FLIGHT);
        let mut responses =
            self.sequences.stream(ReceiverStream::new(outgoing)).await?.into_inner();
        loop {
            let calls = std::mem::take(&mut self.waiting);
            let patient = calls.len() == 1 && self.patient < MAX_PATIENT;
            self.send(&requests, Batch { patient, calls });
            let has_room = self.in_flight.len() < MAX_IN_FLIGHT && self.held.len() < MAX_QUEUED;
            tokio::select! {
                biased;
                response = responses.message() => {
                    let ended = || Error::Unreachable("the sidecar is shutting down".into());
                    self.deliver(response?.ok_or_else(ended)?);
                    self.send_held(&requests);
                }
                taken = self.queue.recv_many(&mut self.waiting, MAX_BATCH), if has_room => {
                    if taken == 0 {
                        return Ok(());
                    }
                }
            }
        }
    }

    fn send_held(&mut self, requests: &mpsc::Sender<StreamRequest>) {
        while !self.held.is_empty()
            && self.patient < MAX_PATIENT
            && self.in_flight.len() < MAX_IN_FLIGHT
        {
            let calls = self.held.drain(..self.held.len().min(MAX_BATCH)).collect();
            self.send(requests, Batch { calls, patient: true });
        }
    }

    fn send(&mut self, requests: &mpsc::Sender<StreamRequest>, mut batch: Batch) {
        batch.calls.retain(|call| !call.reply.is_closed());
        if batch.calls.is_empty() {
            return;
        }
        // A request lists text before uids. The sort is stable, so each key's calls keep their order.
        batch.calls.sort_by_key(|call| matches!(call.key, Name::Uid(_)));
        self.last_id += 1;
        self.patient += usize::from(batch.patient);
        let deadline_ms = if batch.patient { 0 } else { PATIENCE_MS };
        let mut request = StreamRequest { id: self.last_id, deadline_ms, ..Default::default() };
        for call in &batch.calls {
            match &call.key {
                Name::Text(text) => request.keys.push(text.clone()),
                Name::Uid(uid) => request.uids.push(*uid),
            }
            request.counts.push(call.count);
        }
        self.in_flight.insert(self.last_id, batch);
        // There is room for every batch in flight. If the stream has closed, its responses say why.
        let _ = requests.try_send(request);
    }

    /// Answers a batch's calls, and keeps those that were held and may wait longer.
    fn deliver(&mut self, response: StreamResponse) {
        let Some(batch) = self.in_flight.remove(&response.id) else { return };
        self.patient -= usize::from(batch.patient);
        let mut outcomes: Vec<_> = response.values.into_iter().map(Ok).collect();
        for failure in response.failures {
            let error = Error::from(Status::new(failure.code.into(), failure.message));
            for index in failure.calls {
                if let Some(outcome) = outcomes.get_mut(index as usize) {
                    *outcome = Err(error.clone());
                }
            }
        }
        for (call, outcome) in batch.calls.into_iter().zip(outcomes) {
            match outcome {
                Err(Error::Unavailable(_)) if !batch.patient => self.held.push(call),
                outcome => call.answer(outcome),
            }
        }
    }
}

impl Waiting {
    fn answer(self, outcome: Result<u64, Error>) {
        // Its caller may have given up.
        let _ = self.reply.send(outcome);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_canonical_decimal_text_is_sent_as_a_uid() {
        for uid in [0, 42, u64::MAX] {
            assert_eq!(Name::parse(&uid.to_string()), Ok(Name::Uid(uid)));
        }
        for text in ["042", "00", "+42", "+", "-0", "42 ", "4.2", "18446744073709551616", "４２"]
        {
            assert_eq!(Name::parse(text), Ok(Name::Text(text.into())));
        }
    }

    #[test]
    fn a_key_has_1_to_1024_bytes() {
        let accepted = [0, 1, 1024, 1025].map(|length| Name::parse(&"x".repeat(length)).is_ok());
        assert_eq!(accepted, [false, true, true, false]);
    }
}
