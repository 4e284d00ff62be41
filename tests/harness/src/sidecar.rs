//! One sidecar, and the wires around it.

use std::{
    net::SocketAddr,
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{Process, Wire};

/// A pod's sidecar.
pub struct Sidecar {
    /// The pod's name.
    pub name: String,
    /// From other members. Its near end is the pod's address.
    pub from_peers: Wire,
    /// From the arbiter.
    pub from_arbiter: Wire,
    /// To each replica.
    pub to_store: Vec<Wire>,
    pub(crate) process: Process,
    pub(crate) address: watch::Sender<SocketAddr>,
    pub(crate) quirks: Arc<Mutex<Quirks>>,
}

/// How the arbiter's dealings with a member are bent.
#[derive(Clone, Copy, Default)]
pub struct Quirks {
    pub misses_pushes: bool,
    pub skew: Duration,
}

impl Sidecar {
    /// Every wire that touches it.
    pub fn wires(&self) -> impl Iterator<Item = &Wire> {
        [&self.from_peers, &self.from_arbiter].into_iter().chain(&self.to_store)
    }

    /// Gives its pod's address to another process.
    pub fn lose_address_to(&self, other: &Process) {
        self.address.send_replace(other.port("peer"));
    }

    /// From now on it answers probes, but gets no table with them.
    pub fn miss_pushes(&self) {
        self.quirks.lock().misses_pushes = true;
    }

    /// From now on the arbiter sees its wall clock this far ahead.
    pub fn seem_skewed(&self, skew: Duration) {
        self.quirks.lock().skew = skew;
    }
}

impl Deref for Sidecar {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Sidecar {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}
