//! The three doors. Each only translates: every call ends in the same [`Allocator`].

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use pawl_api::v1::MAX_KEYS;
use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use crate::{Allocator, Error, error::quoted, grpc, http, resp};

mod listener;

use listener::Listener;

/// How long a request may stay half sent, or a Redis client leave its replies unread.
pub(crate) const MAX_STALL: Duration = Duration::from_secs(30);

/// Where the doors listen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addresses {
    /// gRPC.
    pub grpc: SocketAddr,
    /// HTTP and JSON.
    pub http: SocketAddr,
    /// The Redis protocol.
    pub resp: SocketAddr,
}

/// The doors, bound. Callers can connect, and wait to be served.
pub struct Doors {
    grpc: Listener,
    http: Listener,
    resp: Listener,
    token: Option<String>,
}

impl Doors {
    /// Binds the doors. With a token, only callers who show it get IDs.
    pub async fn bind(addresses: Addresses, token: Option<String>) -> io::Result<Self> {
        // A Secret made from a file usually ends in a newline, which no header can carry.
        let token = token.map(|token| token.trim().to_owned());
        if token.as_ref().is_some_and(String::is_empty) {
            let message = "the token is empty: give one, or leave it unset to ask for none";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        Ok(Self {
            grpc: Listener::bind("--grpc", addresses.grpc).await?,
            http: Listener::bind("--http", addresses.http).await?,
            resp: Listener::bind("--resp", addresses.resp).await?,
            token,
        })
    }

    /// The bound addresses, with the ports that the system chose in place of 0.
    pub fn addresses(&self) -> Addresses {
        Addresses { grpc: self.grpc.address, http: self.http.address, resp: self.resp.address }
    }

    /// Serves until `shutdown`, then gives the calls in flight up to 5 s to finish.
    pub async fn serve(self, allocator: Arc<Allocator>, shutdown: CancellationToken) {
        let hall = Arc::new(Hall { allocator, token: self.token, closing: shutdown.clone() });
        let grpc = grpc::Door::new(hall.clone()).await;
        tokio::join!(
            self.grpc.serve(&shutdown, b"", |socket| grpc.clone().serve(socket)),
            self.http.serve(&shutdown, http::FULL, |socket| http::serve(socket, hall.clone())),
            self.resp.serve(&shutdown, resp::FULL, |socket| resp::serve(socket, hall.clone())),
        );
    }
}

/// What is behind every door.
pub(crate) struct Hall {
    pub allocator: Arc<Allocator>,
    pub token: Option<String>,
    pub closing: CancellationToken,
}

/// What a caller without the token is told over HTTP and gRPC.
pub(crate) const NEEDS_BEARER: &str =
    "this allocator needs its token, in the header `authorization: Bearer TOKEN`";

impl Hall {
    /// Whether a caller who shows this may come in.
    pub fn admits(&self, shown: &[u8]) -> bool {
        self.token.as_ref().is_none_or(|token| token.as_bytes().ct_eq(shown).into())
    }

    /// Whether a request with these headers may come in.
    pub fn admits_bearer(&self, headers: &hyper::HeaderMap) -> bool {
        self.token.is_none()
            || (headers.get(hyper::header::AUTHORIZATION))
                .and_then(|header| header.as_bytes().split_at_checked("bearer ".len()))
                .is_some_and(|(scheme, shown)| {
                    scheme.eq_ignore_ascii_case(b"bearer ") && self.admits(shown.trim_ascii())
                })
    }
}

/// Refuses a call with too many keys.
pub(crate) fn check_keys(keys: usize) -> Result<(), Error> {
    if keys > MAX_KEYS {
        return Err(Error::invalid(format!("a call has at most {MAX_KEYS} keys")));
    }
    Ok(())
}

/// The refusal of a request that is too large.
pub(crate) fn too_large() -> String {
    let bytes = pawl_api::v1::MAX_REQUEST_BYTES;
    format!("a request has at most {bytes} bytes ({} MiB)", bytes >> 20)
}

/// Reads a number that a caller wrote as text.
pub(crate) fn number(what: &str, text: &[u8]) -> Result<u64, Error> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
        Error::invalid(format!("{what} is a positive 64-bit integer, not {}", quoted(text)))
    })
}

/// A time as Snowflake IDs carry it. One past the year 9999 shows as that year's end.
pub(crate) fn timestamp(time: pawl_protocol::WallTime) -> jiff::Timestamp {
    let millis = i64::try_from(time.0).unwrap_or(i64::MAX);
    jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX)
}
