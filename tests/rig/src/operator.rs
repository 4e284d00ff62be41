//! The arbiter, with what Kubernetes would give it.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use async_trait::async_trait;
use parking_lot::Mutex;
use pawl_api::{link::Links, peer::Probed};
use pawl_operator::arbiter::*;
use pawl_protocol::{SetId, Table};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::{Wire, sidecar::Quirks};

/// One running arbiter. Dropping it ends it.
pub struct Operator {
    /// To each replica.
    pub to_store: Vec<Wire>,
    pub(crate) sets: Vec<Set>,
    pub(crate) outlook: watch::Receiver<Outlook>,
    _task: AbortOnDropHandle<()>,
}

impl Operator {
    pub(crate) fn start(
        sets: Vec<Set>,
        to_store: Vec<Wire>,
        members: Arc<Directory>,
        inputs: watch::Receiver<Inputs>,
    ) -> Self {
        let (seen, outlook) = watch::channel(Outlook::default());
        let task = tokio::spawn(arbitrate(sets.clone(), members, inputs, seen));
        Self { to_store, sets, outlook, _task: AbortOnDropHandle::new(task) }
    }
}

/// A ledger that can be out of reach.
#[derive(Default)]
pub struct FlakyLedger {
    ledger: MemoryLedger,
    away: AtomicBool,
}

impl FlakyLedger {
    /// While it is away, writes fail, and reads come from a cache as the operator's do.
    pub fn set_away(&self, away: bool) {
        self.away.store(away, SeqCst);
    }
}

#[async_trait]
impl Ledger for FlakyLedger {
    async fn read(&self) -> Result<Option<Arc<Table>>, LedgerError> {
        self.ledger.read().await
    }

    async fn swap(&self, old: Option<&Arc<Table>>, new: &Arc<Table>) -> Result<(), LedgerError> {
        if self.away.load(SeqCst) {
            return Err(LedgerError::new("the ledger is away"));
        }
        self.ledger.swap(old, new).await
    }
}

/// Sends the arbiter's probes over wires of their own.
pub struct Directory {
    pub links: Links,
    /// By pod address.
    pub entries: Mutex<BTreeMap<String, Entry>>,
}

/// A member's wire from the arbiter, and its quirks.
type Entry = (String, Arc<Mutex<Quirks>>);

impl Members for Directory {
    fn at(&self, address: &str) -> Arc<dyn Probe> {
        let (wire, quirks) = self.entries.lock()[address].clone();
        Arc::new(Quirky(self.links.at(&wire), quirks))
    }
}

struct Quirky(Arc<dyn Probe>, Arc<Mutex<Quirks>>);

#[async_trait]
impl Probe for Quirky {
    async fn probe(&self, tables: &[(SetId, Arc<Table>)], leading: bool) -> Option<Probed> {
        let Quirks { misses_pushes, skew } = *self.1.lock();
        let mut probed = self.0.probe(if misses_pushes { &[] } else { tables }, leading).await?;
        probed.reports.iter_mut().for_each(|report| report.wall = report.wall + skew);
        Some(probed)
    }
}
