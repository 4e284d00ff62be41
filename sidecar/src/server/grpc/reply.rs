//! Claiming the memory of a call's replies, until they have been written to the socket.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use hyper::{
    HeaderMap,
    body::{Body, Frame},
};
use tonic::Status;

use crate::budget::{Account, Claim};

/// What stays of a call while a reply of its waits, besides that reply's bytes.
const WAITING_BYTES: usize = 4 << 10;

/// A call's own claim, and the account of its window if it is a stream.
pub type Claims = (Claim, Option<Account>);

/// A response's body. It ends in an error at the first reply for which there is no room.
pub struct Claimed {
    body: tonic::body::Body,
    claims: Claims,
}

impl Claimed {
    pub fn new(body: tonic::body::Body, claims: Claims) -> Self {
        Self { body, claims }
    }

    fn claim(&mut self, bytes: Bytes) -> Result<Frame<Bytes>, Status> {
        let mut claim = self.claims.0.account().empty_claim();
        let Err(error) = claim.insist(WAITING_BYTES + bytes.len()) else {
            return Ok(Frame::data(Bytes::from_owner(Waiting { bytes, _claim: claim })));
        };
        self.body = tonic::body::Body::empty();
        let mut trailers = HeaderMap::new();
        Status::unavailable(error.to_string()).add_header(&mut trailers)?;
        Ok(Frame::trailers(trailers))
    }
}

/// HTTP/2 queues a reply for as long as its caller does not read, which may be after the call.
struct Waiting {
    bytes: Bytes,
    _claim: Claim,
}

impl AsRef<[u8]> for Waiting {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Body for Claimed {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        Poll::Ready(frame.map(|frame| match frame?.into_data() {
            Ok(bytes) => self.claim(bytes),
            Err(trailers) => Ok(trailers),
        }))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
