//! Bounds on the messages that are still arriving, which tonic buffers until each is whole.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming};
use pawl_api::v1::MAX_REQUEST_BYTES;
use tonic::Status;

use crate::server::request::too_large;

/// The bytes of unfinished messages on one connection, over all its calls.
const MAX_UNFINISHED: usize = 8 * MAX_REQUEST_BYTES;
/// Before each message come a flag and its length.
const PREFIX_BYTES: usize = 5;

/// A request's body, which fails once a message or its connection is past the bound.
pub struct Bounded {
    body: Incoming,
    prefix: [u8; PREFIX_BYTES],
    /// How much of the present message has come, with its prefix.
    arrived: usize,
    /// The sum of `arrived` over the connection.
    unfinished: Arc<AtomicUsize>,
    /// Kept for the next poll, since the frame that earned it may also end earlier messages.
    refusal: Option<Status>,
}

impl Bounded {
    pub fn new(body: Incoming, unfinished: Arc<AtomicUsize>) -> Self {
        Self { body, prefix: [0; PREFIX_BYTES], arrived: 0, unfinished, refusal: None }
    }

    fn count(&mut self, data: &mut Bytes) {
        let before = self.arrived;
        if let Err(rest) = self.follow(data) {
            // Without the whole prefix, tonic has no refusal of its own to give.
            data.truncate(data.len() - rest - 1);
            self.refusal = Some(Status::invalid_argument(too_large()));
        }
        if self.arrived < before {
            self.unfinished.fetch_sub(before - self.arrived, Relaxed);
        } else if self.arrived > before
            && self.unfinished.fetch_add(self.arrived - before, Relaxed) > MAX_UNFINISHED
        {
            self.refusal.get_or_insert(Status::unavailable(format!(
                "a connection has at most {} MiB of requests partly sent: send fewer at once",
                MAX_UNFINISHED >> 20
            )));
        }
    }

    /// Finds where the messages in `data` end. At one too large, says how much follows its prefix.
    fn follow(&mut self, mut data: &[u8]) -> Result<(), usize> {
        loop {
            while self.arrived < PREFIX_BYTES {
                let Some(&byte) = data.split_off_first() else { return Ok(()) };
                self.prefix[self.arrived] = byte;
                self.arrived += 1;
            }
            let [_, length @ ..] = self.prefix;
            let length = u32::from_be_bytes(length) as usize;
            if length > MAX_REQUEST_BYTES {
                return Err(data.len());
            }
            let Some(rest) = data.get(PREFIX_BYTES + length - self.arrived..) else {
                self.arrived += data.len();
                return Ok(());
            };
            (data, self.arrived) = (rest, 0);
        }
    }
}

impl Body for Bounded {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        if let Some(refusal) = &self.refusal {
            return Poll::Ready(Some(Err(refusal.clone())));
        }
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        Poll::Ready(frame.map(|frame| {
            let mut frame = frame.map_err(|error| Status::from_error(error.into()))?;
            frame.data_mut().into_iter().for_each(|data| self.count(data));
            Ok(frame)
        }))
    }

    fn is_end_stream(&self) -> bool {
        self.refusal.is_none() && self.body.is_end_stream()
    }
}

impl Drop for Bounded {
    fn drop(&mut self) {
        self.unfinished.fetch_sub(self.arrived, Relaxed);
    }
}
