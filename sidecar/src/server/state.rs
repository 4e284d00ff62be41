//! What the servers share: the allocator, and the check of a caller's token.

use std::sync::Arc;

use subtle::ConstantTimeEq;
use tokio_util::sync::CancellationToken;

use crate::ids::IdService;

/// What every connection of every server shares.
pub struct ServerState {
    pub service: Arc<IdService>,
    pub token: Option<String>,
    pub closing: CancellationToken,
}

/// What a caller without the token is told over HTTP and gRPC.
pub const NEEDS_BEARER: &str =
    "this allocator needs its token, in the header `authorization: Bearer TOKEN`";

impl ServerState {
    /// Whether a caller who shows this may be served.
    pub fn admits(&self, shown: &[u8]) -> bool {
        self.token.as_ref().is_none_or(|token| token.as_bytes().ct_eq(shown).into())
    }

    /// Whether a request with these headers may be served.
    pub fn admits_bearer(&self, headers: &hyper::HeaderMap) -> bool {
        self.token.is_none()
            || (headers.get(hyper::header::AUTHORIZATION))
                .and_then(|header| header.as_bytes().split_at_checked("bearer ".len()))
                .is_some_and(|(scheme, shown)| {
                    scheme.eq_ignore_ascii_case(b"bearer ") && self.admits(shown.trim_ascii())
                })
    }
}
