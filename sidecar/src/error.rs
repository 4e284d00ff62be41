//! Why a caller got no value.

use std::sync::Arc;

use pawl_protocol::BadKey;

use crate::metrics::Cause;

/// A failed call. Its text names the cause, and is the same on every door.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Arc<Details>);

#[derive(Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// What it counts as in the metrics, if it reaches a caller.
    cause: Option<Cause>,
}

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
    fn new(kind: ErrorKind, message: impl Into<String>, cause: Option<Cause>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), cause }))
    }

    /// The failure of a well-formed call.
    pub(crate) fn caused(cause: Cause, message: String) -> Self {
        let kind = match cause {
            Cause::Undeclared => ErrorKind::NotFound,
            Cause::OutOfRange => ErrorKind::OutOfRange,
            _ => ErrorKind::Unavailable,
        };
        Self::new(kind, message, Some(cause))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message, None)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message, None)
    }

    pub(crate) fn cause(&self) -> Option<Cause> {
        self.0.cause
    }

    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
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
