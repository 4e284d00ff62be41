//! Why a caller got no value.

use std::sync::Arc;

use pawl_protocol::BadKey;

/// A failed call. Its text names the cause, and is the same on every door.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.1)]
pub struct Error(Arc<(ErrorKind, String)>);

/// What a caller should do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Mend the request.
    Invalid,
    /// Declare the tag or the layout.
    NotFound,
    /// Raise `maxValue`, or use another layout.
    OutOfRange,
    /// Try again.
    Unavailable,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new((kind, message.into())))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

impl From<BadKey> for Error {
    fn from(error: BadKey) -> Self {
        Self::invalid(error.to_string())
    }
}

/// A caller's text, short and on one line, for an error message.
pub(crate) fn quoted(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(128)]))
}
