//! Reading the keys and counts that a batch or a stream's request lists.

use pawl_protocol::{BadKey, Key};

use crate::{error::Error, routing::Call, server::request::check_keys};

/// A batch's calls, all checked before any runs.
pub fn calls(
    keys: &[Result<Key, BadKey>],
    uids: &[u64],
    counts: &[u32],
    call: impl Fn(Key, u64) -> Result<Call, Error>,
) -> Result<Vec<Call>, Error> {
    let size = keys.len() + uids.len();
    check_keys(size)?;
    if !counts.is_empty() && counts.len() != size {
        let message = format!("{size} keys need {size} counts or none, not {}", counts.len());
        return Err(Error::invalid(message));
    }
    let count = |index: usize| counts.get(index).map_or(1, |&count| count.into());
    let mut calls = Vec::with_capacity(size);
    for &key in keys {
        calls.push(call(key?, count(calls.len()))?);
    }
    for &uid in uids {
        calls.push(call(Key::Uid(uid), count(calls.len()))?);
    }
    Ok(calls)
}
