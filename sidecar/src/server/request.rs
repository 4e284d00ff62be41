//! The checks on a request that are the same in every protocol.

use std::time::Duration;

use pawl_api::v1::{MAX_KEYS, MAX_REQUEST_BYTES};

use crate::error::{Error, quoted};

/// How long a request may stay half sent, or a Redis client leave its replies unread.
pub const MAX_STALL: Duration = Duration::from_secs(30);

/// Refuses a call with too many keys.
pub fn check_keys(keys: usize) -> Result<(), Error> {
    if keys > MAX_KEYS {
        return Err(Error::invalid(format!("a call has at most {MAX_KEYS} keys")));
    }
    Ok(())
}

/// The refusal of a request that is too large.
pub fn too_large() -> String {
    let bytes = MAX_REQUEST_BYTES;
    format!("a request has at most {bytes} bytes ({} MiB)", bytes >> 20)
}

/// Reads a number that a caller wrote as text.
pub fn number(what: &str, text: &[u8]) -> Result<u64, Error> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
        Error::invalid(format!("{what} is a positive 64-bit integer, not {}", quoted(text)))
    })
}
