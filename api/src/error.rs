//! What the roles' error types are made of.

use std::{error::Error, fmt, panic::AssertUnwindSafe, sync::Arc};

/// A message, and the error that led to it, if one did.
///
/// The message stands alone, with what the source says in it, because it is all that reaches a
/// caller or a status page. So two of these are equal when their messages are.
#[derive(Clone, Debug)]
pub struct Explained(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    message: String,
    /// It is only ever read, so a panic cannot leave it half changed.
    source: AssertUnwindSafe<Option<Box<dyn Error + Send + Sync>>>,
}

impl Explained {
    /// An error with no source.
    pub fn new(message: String) -> Self {
        Self(Arc::new(Parts { message, source: AssertUnwindSafe(None) }))
    }

    /// An error whose message already tells what `source` says.
    pub fn with_source(message: String, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(Arc::new(Parts { message, source: AssertUnwindSafe(Some(source.into())) }))
    }

    /// An error that reads `context: source`.
    pub fn context(
        context: impl fmt::Display,
        source: impl Into<Box<dyn Error + Send + Sync>>,
    ) -> Self {
        let source = source.into();
        Self::with_source(format!("{context}: {source}"), source)
    }
}

impl fmt::Display for Explained {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl Error for Explained {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl PartialEq for Explained {
    fn eq(&self, other: &Self) -> bool {
        self.0.message == other.0.message
    }
}

impl Eq for Explained {}
