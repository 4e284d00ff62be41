//! Looking after ledgers whose clusters may be gone.

use std::{convert::Infallible, time::Duration};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
};
use serde_json::json;
use tokio::time::sleep;

use super::{api, format};
use crate::{
    Context, Error,
    kubernetes::{self, call},
    names::{self, INSTANCE, NAME, THROWAWAY},
};

const SWEEP_EVERY: Duration = Duration::from_secs(2);

/// Deletes the ledgers of throwaway clusters that are gone, where a finalizer could strand a
/// namespace, and relabels those of the first release.
pub async fn sweep(context: &Context) -> Infallible {
    loop {
        sleep(SWEEP_EVERY).await;
        for ledger in context.watches.ledgers.state_filter(|_| context.leads()) {
            let label = |key| names::label(&ledger.metadata, key);
            let outcome = match (label(THROWAWAY), label(INSTANCE)) {
                (Some(uid), _) if context.watches.cluster(uid).is_none() => {
                    delete_orphan(&ledger, context).await
                }
                (_, Some(name)) => relabel(&ledger, name, context).await,
                _ => Ok(()),
            };
            if let Err(error) = outcome
                && !error.is_not_found()
            {
                tracing::warn!(%error, ledger = ledger.name_any(), "cannot tidy a ledger");
            }
        }
    }
}

async fn delete_orphan(ledger: &ConfigMap, context: &Context) -> Result<(), Error> {
    let Some(name) = format::cluster_of(ledger) else { return Ok(()) };
    // This replica's watch may only be behind the one that wrote the ledger.
    let uid = kubernetes::cluster(&context.client, &name).await?.and_then(|it| it.uid());
    if uid.as_deref() != names::label(&ledger.metadata, THROWAWAY) {
        call(api(context).delete(&ledger.name_any(), &DeleteParams::default())).await?;
    }
    Ok(())
}

/// Argo CD takes an object with the instance label for its own, and prunes it as not in Git.
async fn relabel(ledger: &ConfigMap, name: &str, context: &Context) -> Result<(), Error> {
    let patch = Patch::Merge(json!({"metadata": {"labels": {INSTANCE: null, NAME: name}}}));
    call(api(context).patch(&ledger.name_any(), &PatchParams::default(), &patch)).await.map(drop)
}
