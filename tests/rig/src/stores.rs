//! Each set's replicas, as processes.

use std::{
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use pawl_api::link::{ClusterName, Links};
use pawl_protocol::{SetId, Shape};
use pawl_store::{QuorumStore, Store};
use tokio::{process::Command, sync::watch};

use crate::{Process, Wire};

/// One replica, which keeps its folder from run to run.
pub struct Replica {
    /// Its present run.
    pub process: Process,
    /// Its folder.
    pub data: PathBuf,
    command: Command,
    address: watch::Sender<SocketAddr>,
}

impl Replica {
    /// Kills it, if it runs, and starts it again. If it refuses to start, returns its log.
    pub async fn restart(&mut self) -> Result<(), String> {
        self.process.kill().await;
        self.process = Process::start(&mut self.command).await?;
        self.address.send_replace(self.process.port("peer"));
        Ok(())
    }

    /// Kills it, and destroys its data.
    pub async fn wipe(&mut self) {
        self.process.kill().await;
        fs::remove_dir_all(&self.data).expect("a folder");
    }
}

/// The stores of all sets.
pub struct Stores {
    /// Those of set 0, then those of set 1, and so on.
    pub replicas: Vec<Replica>,
    shape: Shape,
}

impl Stores {
    pub(crate) async fn start(
        pawl: &Path,
        name: &ClusterName,
        shape: Shape,
        folder: &Path,
    ) -> Self {
        let mut replicas = Vec::new();
        for set in 0..shape.sets {
            for replica in 0..shape.quorums.replicas {
                let pod = format!("store-{set}-{replica}");
                let (data, mut command) = (folder.join(&pod), Process::command(pawl, "store"));
                command.args(["--cluster", &name.to_string(), "--set", &set.to_string()]);
                command.args(["--replica", &pod]).arg("--data").arg(&data);
                command.arg("--tls-dir").arg(folder.join("store"));
                let process = Process::start(&mut command).await.expect("a replica starts");
                let address = watch::Sender::new(process.port("peer"));
                replicas.push(Replica { process, data, command, address });
            }
        }
        Self { replicas, shape }
    }

    /// A client's own wire to each replica.
    pub(crate) fn wires(&self) -> Vec<Wire> {
        self.replicas.iter().map(|replica| Wire::to(replica.address.subscribe())).collect()
    }

    /// Points a sidecar at the stores, through `wires`.
    pub(crate) fn configure(&self, sidecar: &mut Command, wires: &[Wire]) {
        sidecar.args(["--store", &Vec::from_iter(wires.iter().map(Wire::address)).join(",")]);
    }

    /// A client of one set's store, through `wires`.
    pub(crate) fn client(&self, links: &Links, set: SetId, wires: &[Wire]) -> Arc<dyn Store> {
        let addresses: Vec<_> = wires.iter().map(Wire::address).collect();
        let mut sets = addresses.chunks(self.shape.quorums.replicas.into());
        let own = sets.nth(set.0.into()).expect("a set");
        Arc::new(QuorumStore::new(links, set, self.shape.quorums, own))
    }
}
