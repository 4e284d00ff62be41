//! Where a set's newest table is decided.

use std::{fmt::Display, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use pawl_protocol::Table;

/// One set's ledger. Every method ends within a deadline of its own.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// The table, which may be stale. This is asked ten times a second.
    async fn read(&self) -> Result<Option<Arc<Table>>, LedgerError>;

    /// Replaces `old` with `new`, unless the ledger holds another. Reads then see `new` or later.
    async fn swap(&self, old: Option<&Arc<Table>>, new: &Arc<Table>) -> Result<(), LedgerError>;
}

/// Why a ledger was not read, or is not known to have been written.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LedgerError(String);

impl LedgerError {
    /// An error that reads as `cause` does.
    pub fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }
}

/// A ledger that ends with its process, for a store that has only this process as its client.
#[derive(Debug, Default)]
pub struct MemoryLedger(Mutex<Option<Arc<Table>>>);

impl MemoryLedger {
    /// A ledger that starts with the store's own table.
    pub fn new(table: Option<Arc<Table>>) -> Self {
        Self(Mutex::new(table))
    }
}

#[async_trait]
impl Ledger for MemoryLedger {
    async fn read(&self) -> Result<Option<Arc<Table>>, LedgerError> {
        Ok(self.0.lock().clone())
    }

    async fn swap(&self, old: Option<&Arc<Table>>, new: &Arc<Table>) -> Result<(), LedgerError> {
        let mut held = self.0.lock();
        if held.as_ref() != old {
            return Err(LedgerError::new("another arbiter wrote the ledger first"));
        }
        *held = Some(new.clone());
        Ok(())
    }
}
