//! One pass over one cluster: observe, build, apply and report.

use std::sync::Arc;

use pawl_protocol::settings::BadSetting;

use crate::{
    Context, Error,
    build::Builder,
    cluster::Manifest,
    ledger,
    lineage::{self, Lineage},
    report::{Observed, Reporter},
    watches::WatchedCluster,
};

mod apply;
mod arbitration;
mod stores;
mod volumes;

use apply::Applied;
pub use apply::RETRY;
use arbitration::{Arbitration, DesiredState};

/// What is kept between one cluster's passes. None of it needs to survive a restart.
pub struct Reconciler {
    applied: Applied,
    arbitration: Arbitration,
    reporter: Reporter,
}

impl Reconciler {
    pub fn new(uid: &str, context: &Arc<Context>) -> Self {
        Self {
            applied: Applied::default(),
            arbitration: Arbitration::default(),
            reporter: Reporter::new(uid, context),
        }
    }

    pub async fn reconcile(
        &mut self,
        cluster: &WatchedCluster,
        context: &Arc<Context>,
    ) -> Result<(), Error> {
        let cluster = match &cluster.0 {
            Ok(cluster) => cluster,
            // Its arbiter, if it has one, carries on with what it was last told.
            Err(unreadable) => return self.reporter.unreadable(unreadable).await,
        };
        let (desired, lineage, invalid) = match self.observe(cluster, context).await {
            Ok((desired, lineage)) => (Some(desired), lineage, None),
            Err(invalid) => (None, Lineage::default(), Some(invalid)),
        };
        // Before the objects, so that failover does not wait for the API server to take them.
        let arbiter = self.arbitration.steer(cluster, desired, context).await;
        // An invalid spec builds nothing, so that a typo neither rolls nor deletes a running store.
        if invalid.is_none() && context.leads() {
            let objects = Builder { cluster, installation: &context.installation }.objects();
            self.applied.apply(cluster, objects, context).await;
        }
        self.report(cluster, &lineage, invalid, arbiter.err(), context).await
    }

    /// Checks the spec, and finds out what the cluster owes to earlier ones.
    async fn observe(
        &self,
        cluster: &Manifest,
        context: &Context,
    ) -> Result<(DesiredState, Lineage), BadSetting> {
        let (settings, policy) = (cluster.settings()?, cluster.policy()?);
        let tables =
            Vec::from_iter(self.arbitration.arbiter_status().sets.into_iter().map(|it| it.table));
        // The lineage goes to the arbiter together with the settings. Told those alone, it would
        // format a new store from nothing, below the values of the cluster that this one continues.
        let lineage = lineage::trace(cluster, (&settings, &policy), &tables, context).await;
        Ok((DesiredState::new(&settings, &policy, &lineage), lineage))
    }

    async fn report(
        &mut self,
        cluster: &Manifest,
        lineage: &Lineage,
        invalid: Option<BadSetting>,
        unarbitrated: Option<Error>,
        context: &Context,
    ) -> Result<(), Error> {
        let arbiter_status = self.arbitration.arbiter_status();
        let observed = Observed {
            cluster,
            invalid,
            unapplied: self.applied.failure(),
            unarbitrated: unarbitrated.map(|error| error.to_string()),
            pods: self.arbitration.pods(),
            sets: &arbiter_status.sets,
            notices: &self.arbitration.notices(),
            lineage,
            recovery_token: arbiter_status.recovery_token(),
            now: pawl_api::clock::now().wall,
        };
        self.reporter.report(&observed, self.arbitration.is_warm()).await?;
        if context.leads() {
            ledger::describe(cluster, context).await?;
            lineage::dismiss(cluster, &arbiter_status.sets, context).await?;
        }
        Ok(())
    }
}
