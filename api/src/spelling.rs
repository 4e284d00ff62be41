//! Finding the text of a busy key, of which a call keeps only the hash.
//!
//! No text is kept until it is asked for, and then only one.

use std::sync::{
    Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use pawl_protocol::{BadKey, Key};

static WANTED: AtomicU64 = AtomicU64::new(0);
static FOUND: Mutex<Option<(u64, String)>> = Mutex::new(None);

/// Reads a key that a caller has sent.
#[inline]
pub fn parse(text: &[u8]) -> Result<Key, BadKey> {
    let key = Key::parse(text)?;
    if let Key::Text(hash) = key
        && hash == WANTED.load(Relaxed)
    {
        keep(hash, text);
    }
    Ok(key)
}

#[cold]
fn keep(hash: u64, text: &[u8]) {
    WANTED.store(0, Relaxed);
    if let Ok(mut found) = FOUND.lock() {
        *found = Some((hash, String::from_utf8_lossy(text).into()));
    }
}

/// Has the text with this hash kept when it is next read, instead of any that was wanted before.
pub fn want(hash: u64) {
    WANTED.store(hash, Relaxed);
}

/// The text that was last kept, with its hash.
pub fn take() -> Option<(u64, String)> {
    FOUND.lock().ok()?.take()
}
