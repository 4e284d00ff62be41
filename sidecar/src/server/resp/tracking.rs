//! `CLIENT TRACKING`, for clients that cannot connect without it. Nothing is ever to be cached.
//!
//! Pawl sends no invalidations. So it accepts only `OPTIN`, under which a client caches just the
//! reads that it announces, and it serves those only after saying that they expire at once.

use crate::error::Error;

/// What a connection has said of its cache.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tracking {
    #[default]
    Off,
    On,
    /// The next read is to be cached, and the client has not asked for how long.
    Caching,
}

impl Tracking {
    /// Answers `PTTL`, if it is asked on behalf of a cache.
    pub fn time_to_live(&mut self) -> Option<u8> {
        (*self != Self::Off).then(|| {
            *self = Self::On;
            0
        })
    }

    /// Refuses a read that would be cached until an invalidation.
    pub fn refuse_read(&mut self) -> Error {
        *self = Self::On;
        no_caching()
    }
}

pub fn no_caching() -> Error {
    Error::invalid(
        "a cached value would go stale, since Pawl sends no invalidations. Turn the client's cache \
         off, or have it use CLIENT TRACKING ON OPTIN and ask for each key's PTTL",
    )
}
