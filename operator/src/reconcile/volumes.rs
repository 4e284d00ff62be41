//! Telling the arbiter which volume each replica runs on, which only Kubernetes knows.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::future::join_all;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::{Api, Client};
use parking_lot::Mutex;
use pawl_protocol::{
    evidence::Inspection,
    replica::{State, Status},
    *,
};
use pawl_store::{Store, StoreError};
use tokio::time::Instant;

use crate::{Error, kubernetes::call, names};

/// The pause after a volume could not be looked up.
const RETRY: Duration = Duration::from_secs(5);

/// A set's store, whose replicas' standings name their PersistentVolumes.
///
/// A restored copy is a new PersistentVolume, while a kept one is the same under any claim.
pub struct StoreWithVolumes {
    store: Arc<dyn Store>,
    client: Client,
    namespace: String,
    /// Its StatefulSet's.
    name: String,
    /// A pod holds its claim, so one look-up is good for a whole run of a replica.
    known: Mutex<BTreeMap<ReplicaId, LookUp>>,
}

#[derive(Clone)]
struct LookUp {
    boot: BootId,
    at: Instant,
    uid: Option<String>,
}

impl StoreWithVolumes {
    pub fn new(store: Arc<dyn Store>, client: Client, namespace: String, name: String) -> Self {
        Self { store, client, namespace, name, known: Mutex::default() }
    }

    async fn volume(&self, &Status { replica, boot, .. }: &Status) -> Option<String> {
        let known = self.known.lock().get(&replica).filter(|it| it.boot == boot).cloned();
        if let Some(known) = known.filter(|it| it.uid.is_some() || it.at.elapsed() < RETRY) {
            return known.uid;
        }
        let uid = self.look_up(replica).await.unwrap_or_else(|error| {
            tracing::warn!(%error, store = self.name, %replica, "cannot find a replica's volume");
            None
        });
        self.known.lock().insert(replica, LookUp { boot, at: Instant::now(), uid: uid.clone() });
        uid
    }

    async fn look_up(&self, replica: ReplicaId) -> Result<Option<String>, Error> {
        let claims = Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), &self.namespace);
        let claim = call(claims.get(&names::claim(&self.name, replica))).await?;
        let Some(volume) = claim.spec.and_then(|spec| spec.volume_name) else { return Ok(None) };
        let volumes = Api::<PersistentVolume>::all(self.client.clone());
        Ok(call(volumes.get_metadata(&volume)).await?.metadata.uid)
    }
}

#[async_trait]
impl Store for StoreWithVolumes {
    async fn examine(&self) -> Vec<Inspection> {
        let with_volume = |mut found: Inspection| async {
            if let Some(disk) = &mut found.disk {
                disk.mark.volume = self.volume(&found.status).await;
            }
            found
        };
        join_all(self.store.examine().await.into_iter().map(with_volume)).await
    }

    async fn call(&self, call: &StoreRequest) -> Result<StoreResponse, StoreError> {
        self.store.call(call).await
    }

    async fn inspect(&self) -> Vec<Status> {
        self.store.inspect().await
    }

    async fn admit(&self, replica: ReplicaId, boot: BootId) -> Result<(), StoreError> {
        self.store.admit(replica, boot).await
    }

    async fn install(&self, id: ReplicaId, boot: BootId, state: State) -> Result<(), StoreError> {
        self.store.install(id, boot, state).await
    }

    async fn copy(&self, sealed: Arc<Table>) -> Result<State, StoreError> {
        self.store.copy(sealed).await
    }

    async fn recover(
        &self,
        replica: ReplicaId,
        boot: BootId,
        generation: Generation,
    ) -> Result<(), StoreError> {
        self.store.recover(replica, boot, generation).await
    }
}
