//! Stores with no arbiter and no members, for tests that call them directly.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use pawl_api::link::{ClusterName, Links, Role};
use pawl_protocol::{SetId, Shape};
use pawl_store::{Store, etcd::Etcd};
use tempfile::TempDir;

use crate::{Authority, Stores, Wire};

/// Stores that nobody has formatted.
pub struct BareStores {
    /// Their cluster's name.
    pub name: ClusterName,
    /// The stores.
    pub stores: Stores,
    links: Links,
    wires: Vec<Wire>,
    _folder: TempDir,
}

impl BareStores {
    /// Starts the stores of this many sets.
    pub async fn start(pawl: &Path, sets: u16) -> Self {
        let (name, folder) =
            ("rig/ids".parse().expect("a name"), TempDir::new().expect("a folder"));
        let authority = Authority::new();
        authority.write(Role::Store, &name, &folder.path().join("store"));
        let shape = Shape { sets, ..Shape::default() };
        let stores =
            Stores::start(pawl, &name, shape, pawl_protocol::StoreId(0), folder.path()).await;
        let (links, wires) = (authority.links(Role::Arbiter, &name), stores.wires());
        Self { name, stores, links, wires, _folder: folder }
    }

    /// The fixed settings that their tables must have.
    pub fn shape(&self) -> Shape {
        self.stores.shape
    }

    /// A new client, with an arbiter's rights.
    pub fn client(&self, set: SetId) -> Arc<dyn Store> {
        self.stores.client(&self.links, set, &self.wires).current().1.expect("a client")
    }

    /// How to reach the etcd, and the folder of its certificates.
    pub fn etcd(&self) -> (Etcd, PathBuf) {
        let ensemble = self.stores.ensemble();
        (ensemble.through(&self.wires), ensemble.tls.clone())
    }
}
