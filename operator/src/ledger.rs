//! A set's ledger: a ConfigMap whose resource version makes the compare-and-swap.
//!
//! It is in the operator's namespace and has no owner, so it outlives its cluster and that
//! cluster's namespace. Only a throwaway cluster's is ever deleted.

use std::{convert::Infallible, sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ObjectMeta, PostParams},
    runtime::reflector::{ObjectRef, Store},
};
use pawl_protocol::{SetId, Table};
use tokio::{sync::Mutex, time::sleep};

use crate::{
    Context, Error,
    arbiter::{Ledger, LedgerError},
    cluster::SequenceCluster,
    kubernetes::{self, call},
    names::{self, THROWAWAY},
};

mod format;

pub use format::SELECTOR;

const SWEEP_EVERY: Duration = Duration::from_secs(2);

pub struct ConfigMapLedger {
    api: Api<ConfigMap>,
    /// Says when to read again. It may lag behind this ledger's own writes, so it holds no tables.
    watched: Store<ConfigMap>,
    key: ObjectRef<ConfigMap>,
    metadata: ObjectMeta,
    /// Nothing, while it is not known whether a write took effect.
    known: Mutex<Option<Known>>,
}

/// The ConfigMap as it was last read or written.
struct Known {
    table: Option<Arc<Table>>,
    revision: Option<String>,
    /// What the watch showed just before.
    watched: Option<String>,
}

impl ConfigMapLedger {
    pub fn new(cluster: &SequenceCluster, set: SetId, context: &Context) -> Self {
        let namespace = &context.installation.namespace;
        let metadata = format::metadata(cluster, set);
        Self {
            api: Api::namespaced(context.client.clone(), namespace),
            watched: context.watches.ledgers.clone(),
            key: ObjectRef::new(metadata.name.as_deref().unwrap_or_default()).within(namespace),
            metadata,
            known: Mutex::new(None),
        }
    }

    async fn refresh<'a>(&self, known: &'a mut Option<Known>) -> Result<&'a Known, Error> {
        let watched = self.watched.get(&self.key).and_then(|it| it.resource_version());
        let fresh = known.take().filter(|it| watched == it.revision || watched == it.watched);
        if let Some(fresh) = fresh {
            return Ok(known.insert(Known { watched, ..fresh }));
        }
        let object = call(self.api.get_opt(&self.key.name)).await?;
        let table = object.as_ref().map(format::decode).transpose()?;
        let revision = object.and_then(|object| object.metadata.resource_version);
        Ok(known.insert(Known { table, revision, watched }))
    }

    async fn write(&self, old: Option<&Arc<Table>>, new: &Arc<Table>) -> Result<(), Error> {
        let mut known = self.known.lock().await;
        let Known { table, revision, watched } = self.refresh(&mut known).await?;
        if table.as_ref() != old {
            return Err(Error::Refused("another operator wrote it first".into()));
        }
        let metadata = ObjectMeta { resource_version: revision.clone(), ..self.metadata.clone() };
        let (object, watched) = (format::encode(metadata, new), watched.clone());
        // Forgotten first, since this may fail or be dropped after the API server has acted.
        *known = None;
        let params = PostParams::default();
        let written = match old {
            Some(_) => call(self.api.replace(&self.key.name, &params, &object)).await?,
            None => call(self.api.create(&params, &object)).await?,
        };
        *known =
            Some(Known { table: Some(new.clone()), revision: written.resource_version(), watched });
        Ok(())
    }

    fn error(&self, error: Error) -> LedgerError {
        LedgerError::new(format_args!("ConfigMap {}: {error}", self.key.name))
    }
}

#[async_trait]
impl Ledger for ConfigMapLedger {
    async fn read(&self) -> Result<Option<Arc<Table>>, LedgerError> {
        let mut known = self.known.lock().await;
        Ok(self.refresh(&mut known).await.map_err(|error| self.error(error))?.table.clone())
    }

    async fn swap(&self, old: Option<&Arc<Table>>, new: &Arc<Table>) -> Result<(), LedgerError> {
        self.write(old, new).await.map_err(|error| self.error(error))
    }
}

/// Deletes the ledgers of throwaway clusters that are gone. A finalizer could strand a namespace.
pub async fn sweep(context: &Context) -> Infallible {
    loop {
        sleep(SWEEP_EVERY).await;
        let orphaned = |ledger: &ConfigMap| {
            let uid = names::label(&ledger.metadata, THROWAWAY);
            context.leads() && uid.is_some_and(|uid| context.watches.cluster(uid).is_none())
        };
        for ledger in context.watches.ledgers.state_filter(orphaned) {
            if let Err(error) = delete_orphan(&ledger, context).await
                && !error.is_not_found()
            {
                tracing::warn!(%error, ledger = ledger.name_any(), "cannot delete a ledger");
            }
        }
    }
}

async fn delete_orphan(ledger: &ConfigMap, context: &Context) -> Result<(), Error> {
    let Some(name) = format::cluster_of(ledger) else { return Ok(()) };
    // This replica's watch may only be behind the one that wrote the ledger.
    let uid = kubernetes::cluster(&context.client, &name).await?.and_then(|it| it.uid());
    if uid.as_deref() != names::label(&ledger.metadata, THROWAWAY) {
        let api =
            Api::<ConfigMap>::namespaced(context.client.clone(), &context.installation.namespace);
        call(api.delete(&ledger.name_any(), &DeleteParams::default())).await?;
    }
    Ok(())
}
