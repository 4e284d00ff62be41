//! Why a call failed.

use std::{error::Error as _, iter};

use tonic::{Code, Status};

/// Why a call failed. Calling again is always safe, and costs at most a gap.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request breaks a limit. No value was taken.
    #[error("{0}")]
    Invalid(String),
    /// The cluster has no such tag or layout.
    #[error("{0}")]
    NotFound(String),
    /// The values would pass `maxValue`.
    #[error("{0}")]
    OutOfRange(String),
    /// The token is missing or wrong.
    #[error("{0}")]
    Unauthenticated(String),
    /// The call was not answered in time. A later one may be.
    #[error("{0}")]
    Unavailable(String),
    /// The connection could not be made, or kept breaking.
    #[error("{0}")]
    Unreachable(String),
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        // Only a status that was made on this side, from a transport's error, has a source.
        if let Some(cause) = iter::successors(status.source(), |&cause| cause.source()).last() {
            return Self::Unreachable(cause.to_string());
        }
        let message = status.message().to_owned();
        match status.code() {
            Code::InvalidArgument => Self::Invalid(message),
            Code::NotFound => Self::NotFound(message),
            Code::OutOfRange => Self::OutOfRange(message),
            Code::Unauthenticated => Self::Unauthenticated(message),
            Code::Unavailable => Self::Unavailable(message),
            code => Self::Unreachable(format!("{code:?}: {message}")),
        }
    }
}
