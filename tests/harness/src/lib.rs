//! Clusters of real Pawl processes on one machine, with no root and no Kubernetes.
//!
//! Replicas and sidecars are the `pawl` binary, over mutual TLS. The arbiter is the operator's own
//! loop, in this process. Every link runs through a [`Wire`] that can be cut or slowed.
//! Under `cargo xtask etcd`, the three members of an etcd stand in for the replicas.
//!
//! Whatever goes wrong here panics, and a panic prints every process's log.

use std::time::Duration;

use tokio::time::{Instant, sleep};

mod authority;
mod bare;
mod cluster;
mod etcd;
mod flood;
mod load;
mod operator;
mod process;
mod redis;
mod sidecar;
mod stores;
mod wire;

pub use authority::Authority;
pub use bare::BareStores;
pub use cluster::Cluster;
pub use etcd::{Ensemble, Transport};
pub use flood::{allow_many_connections, flood};
pub use load::{Load, Loaded, Witness};
pub use operator::{FlakyLedger, Operator};
pub use process::Process;
pub use redis::{Redis, Reply};
pub use sidecar::Sidecar;
pub use stores::{Replica, Stores};
pub use wire::Wire;

/// The longest that anything is waited for. It is far above what a busy machine needs.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `look` finds something.
pub async fn until<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        sleep(Duration::from_millis(20)).await;
    }
}
