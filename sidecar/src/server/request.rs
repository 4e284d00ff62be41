//! The checks on a request that are the same in every protocol.

use std::time::Duration;

use pawl_api::v1::{MAX_KEYS, MAX_REQUEST_BYTES};
use pawl_protocol::Key;

use crate::{
    error::{Error, quoted},
    routing::Call,
};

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

/// Reads a name, or a key that is to be shown.
pub fn text(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|_| Error::invalid(format!("{} is not UTF-8", quoted(bytes))))
}

/// The calls that move each key up to its value.
pub fn advances(keys: &[Key], values: &[u64]) -> Result<Vec<Call>, Error> {
    check_keys(keys.len())?;
    if keys.len() != values.len() {
        let (keys, values) = (keys.len(), values.len());
        return Err(Error::invalid(format!("{keys} keys need {keys} values, not {values}")));
    }
    Ok(keys.iter().zip(values).map(|(key, value)| Call::advance(*key, *value)).collect())
}
