//! One task for each cluster, so that a slow or malformed one holds up no other.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use kube::{Resource, ResourceExt, core::DeserializeGuard};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::{
    Context, Error,
    build::Builder,
    cluster::Manifest,
    ledger, lineage,
    report::{Observed, Reporter},
};

mod apply;
mod arbitration;
mod stores;
mod volumes;

use apply::Applied;
use arbitration::{Arbitration, Asked};

/// The least time between two passes, which gathers a burst of changes into one.
const PACE: Duration = Duration::from_millis(200);
/// The most. A pass that finds nothing changed calls nobody.
const IDLE: Duration = Duration::from_millis(500);

pub async fn every_cluster(context: &Arc<Context>) -> Infallible {
    let mut changes = context.watches.changes();
    let mut tasks = HashMap::<String, AbortOnDropHandle<Infallible>>::new();
    loop {
        let mut running = std::mem::take(&mut tasks);
        // Objects made for a cluster that is being deleted would keep it from ever going.
        for cluster in
            context.watches.clusters.state_filter(|it| it.meta().deletion_timestamp.is_none())
        {
            let uid = cluster.uid().unwrap_or_default();
            // A task ends only by a panic.
            let task = running.remove(&uid).filter(|task| !task.is_finished());
            let task = task.unwrap_or_else(|| {
                let name =
                    format!("{}/{}", cluster.namespace().unwrap_or_default(), cluster.name_any());
                let span = tracing::warn_span!("reconcile", cluster = name);
                AbortOnDropHandle::new(tokio::spawn(
                    follow(uid.clone(), context.clone()).instrument(span),
                ))
            });
            tasks.insert(uid, task);
        }
        drop(running);
        sleep(PACE).await;
        timeout(IDLE, changes.changed()).await.ok();
    }
}

async fn follow(uid: String, context: Arc<Context>) -> Infallible {
    let mut changes = context.watches.changes();
    let mut reconciler = Reconciler {
        applied: Applied::default(),
        arbitration: Arbitration::default(),
        reporter: Reporter::new(&uid, &context),
    };
    loop {
        let outcome = match context.watches.cluster(&uid).as_deref() {
            Some(DeserializeGuard(Ok(cluster))) => reconciler.reconcile(cluster, &context).await,
            Some(DeserializeGuard(Err(object))) => reconciler.reporter.unreadable(object).await,
            None => Ok(()),
        };
        if let Err(error) = outcome
            && !error.is_conflict()
            && !error.is_not_found()
        {
            tracing::warn!(%error, "cannot report");
            sleep(apply::RETRY).await;
        }
        sleep(PACE).await;
        timeout(IDLE - PACE, changes.changed()).await.ok();
    }
}

/// What is kept between one cluster's passes. None of it needs to survive a restart.
struct Reconciler {
    applied: Applied,
    arbitration: Arbitration,
    reporter: Reporter,
}

impl Reconciler {
    async fn reconcile(&mut self, cluster: &Manifest, context: &Arc<Context>) -> Result<(), Error> {
        let spec = cluster.spec.settings().and_then(|settings| Ok((settings, cluster.terms()?)));
        let (asked, lineage) = match &spec {
            Ok((settings, terms)) => {
                let tables =
                    Vec::from_iter(self.arbitration.outlook().sets.into_iter().map(|it| it.table));
                let lineage = lineage::trace(cluster, (settings, terms), &tables, context).await;
                (Some(Asked::new(settings, terms, &lineage)), lineage)
            }
            Err(_) => Default::default(),
        };
        let arbiter = self.arbitration.steer(cluster, asked, context).await;
        if spec.is_ok() && context.leads() {
            let desired = Builder { cluster, installation: &context.installation }.objects();
            self.applied.apply(cluster, desired, context).await;
        }
        let outlook = self.arbitration.outlook();
        let observed = Observed {
            cluster,
            invalid: spec.err(),
            unapplied: self.applied.failure(),
            unarbitrated: arbiter.err().map(|error| error.to_string()),
            pods: self.arbitration.pods(),
            sets: &outlook.sets,
            notices: &self.arbitration.notices(),
            lineage: &lineage,
            recovery_token: outlook.recovery_token(),
            now: pawl_api::clock::now().wall,
        };
        self.reporter.report(&observed, self.arbitration.is_warm()).await?;
        if context.leads() {
            ledger::describe(cluster, context).await?;
            lineage::dismiss(cluster, &outlook.sets, context).await?;
        }
        Ok(())
    }
}
