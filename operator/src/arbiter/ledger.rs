//! Where a set's newest table is decided.

use std::{
    fmt::Display,
    panic::{RefUnwindSafe, UnwindSafe},
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use pawl_protocol::{Table, evidence::LedgerEntry};

use crate::error::Cause;

/// One set's ledger. Every method ends within a deadline of its own.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// The table, which may be stale. This is asked ten times a second.
    async fn read(&self) -> Result<Option<Arc<Table>>, LedgerError>;

    /// Replaces `old` with `new`, unless the ledger holds another. Reads then see `new` or later.
    async fn swap(&self, old: Option<&Arc<Table>>, new: &Arc<Table>) -> Result<(), LedgerError>;

    /// [`Self::read`], with the marks. A ledger that keeps none cannot show a store to be reverted.
    async fn read_entry(&self) -> Result<Option<LedgerEntry>, LedgerError> {
        Ok(self.read().await?.map(LedgerEntry::unmarked))
    }

    /// [`Self::swap`], with the marks.
    async fn swap_entry(
        &self,
        old: Option<&LedgerEntry>,
        new: &LedgerEntry,
    ) -> Result<(), LedgerError> {
        self.swap(old.map(|old| &old.table), &new.table).await
    }
}

/// [`Ledger::swap`] for a ledger that keeps marks, which stay as they are.
pub(crate) async fn swap_table(
    ledger: &impl Ledger,
    old: Option<&Arc<Table>>,
    new: &Arc<Table>,
) -> Result<(), LedgerError> {
    let held = ledger.read_entry().await?;
    if held.as_ref().map(|held| &held.table) != old {
        return Err(outrun());
    }
    let mut next = held.clone().unwrap_or_else(|| LedgerEntry::unmarked(new.clone()));
    next.table = new.clone();
    ledger.swap_entry(held.as_ref(), &next).await
}

fn outrun() -> LedgerError {
    LedgerError::new("another arbiter wrote the ledger first")
}

/// Why a ledger was not read, or is not known to have been written.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct LedgerError {
    message: String,
    source: Option<Cause>,
}

// Released as such, which a boxed source would undo. Nothing in it is ever changed.
impl UnwindSafe for LedgerError {}
impl RefUnwindSafe for LedgerError {}

impl LedgerError {
    /// An error that reads as `cause` does.
    pub fn new(cause: impl Display) -> Self {
        Self { message: cause.to_string(), source: None }
    }

    /// An error that names the `ledger`, and keeps its source.
    pub(crate) fn caused_by(ledger: impl Display, source: crate::Error) -> Self {
        Self { message: format!("{ledger}: {source}"), source: Some(source.into()) }
    }
}

/// A ledger that ends with its process, for a store that has only this process as its client.
#[derive(Debug, Default)]
pub struct MemoryLedger(Mutex<Option<LedgerEntry>>);

impl MemoryLedger {
    /// A ledger that starts with the store's own table.
    pub fn new(table: Option<Arc<Table>>) -> Self {
        Self(Mutex::new(table.map(LedgerEntry::unmarked)))
    }
}

#[async_trait]
impl Ledger for MemoryLedger {
    async fn read_entry(&self) -> Result<Option<LedgerEntry>, LedgerError> {
        Ok(self.0.lock().clone())
    }

    async fn swap_entry(
        &self,
        old: Option<&LedgerEntry>,
        new: &LedgerEntry,
    ) -> Result<(), LedgerError> {
        let mut held = self.0.lock();
        if held.as_ref() != old {
            return Err(outrun());
        }
        *held = Some(new.clone());
        Ok(())
    }

    async fn read(&self) -> Result<Option<Arc<Table>>, LedgerError> {
        Ok(self.read_entry().await?.map(|entry| entry.table))
    }

    async fn swap(&self, old: Option<&Arc<Table>>, new: &Arc<Table>) -> Result<(), LedgerError> {
        swap_table(self, old, new).await
    }
}
