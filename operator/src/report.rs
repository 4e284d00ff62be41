//! Telling people how a cluster stands: its status, events, the log and metrics.

use std::{sync::Arc, time::Duration};

use k8s_openapi::{api::core::v1::ObjectReference, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{
    Api, Resource, ResourceExt,
    api::{Patch, PatchParams, PostParams},
    core::{DeserializeGuard, error_boundary::InvalidObject},
    runtime::events::{Event, EventType},
};
use pawl_protocol::{WallTime, arbiter::Notice, settings::BadSetting, table::Route};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    Context, Error,
    arbiter::ArbiterSetStatus,
    cluster::{Manifest, SequenceCluster, SequenceClusterStatus},
    kubernetes::call,
    lineage::Lineage,
    names::{self, CEILINGS},
};

mod conditions;
mod moving;
mod past;
mod problems;
mod samples;
mod status;
#[cfg(test)]
mod tests;

pub use conditions::Finding;
use samples::Moves;

/// The longest note that the API server takes in an event.
const MAX_NOTE_BYTES: usize = 1024;
/// How long a healthy cluster must be degraded before that is said. One late answer is no news.
const GRACE: Duration = Duration::from_secs(2);

/// The owner of the ceilings' annotation alone, so that no deployment tool takes that for drift.
const CEILINGS_MANAGER: &str = "pawl-ceilings";

/// All that one pass found out.
pub struct Observed<'a> {
    pub cluster: &'a Manifest,
    pub invalid: Option<BadSetting>,
    /// Why the cluster's objects are not as built.
    pub unapplied: Option<String>,
    /// Why no arbiter could be started.
    pub unarbitrated: Option<String>,
    /// Why one of the cluster's own pods could not be made or replaced.
    pub refused_pod: Option<String>,
    /// Each set's stores.
    pub routes: &'a [Route],
    /// Why a store that is to be moved to has turned the operator away.
    pub next_store_refusal: Option<String>,
    /// How many pods have joined, whether or not they answer.
    pub pods: usize,
    /// Empty while no arbiter runs.
    pub sets: &'a [ArbiterSetStatus],
    pub notices: &'a [Vec<Notice>],
    pub lineage: &'a Lineage,
    pub recovery_token: Option<String>,
    pub now: WallTime,
}

/// Reports on one cluster. Its metrics go when this does.
pub struct Reporter {
    uid: String,
    context: Arc<Context>,
    moves: Moves,
    /// The last revision that was reported as unreadable.
    unreadable: Option<String>,
    /// Since when the cluster has been degraded while its status says that it is not.
    worse_since: Option<Instant>,
    /// Whether the likeness to another cluster has been announced.
    remarked: bool,
}

impl Reporter {
    pub fn new(uid: &str, context: &Arc<Context>) -> Self {
        Self {
            uid: uid.into(),
            context: context.clone(),
            moves: Moves::default(),
            unreadable: None,
            worse_since: None,
            remarked: false,
        }
    }

    /// Until the arbiter is `warm`, an earlier operator's report is better than this one's.
    pub async fn report(&mut self, observed: &Observed<'_>, warm: bool) -> Result<(), Error> {
        let (cluster, status) = (observed.cluster, observed.status());
        self.moves.count(observed.sets);
        if !warm && cluster.status.as_ref().is_some_and(|old| old.ceilings.is_some()) {
            return Ok(());
        }
        self.context.metrics.show(&self.uid, observed.samples(&status, &self.moves));
        let passing = self.may_pass(cluster.status.as_ref(), &status);
        if !self.context.leads() {
            return Ok(());
        }
        if let Some(remark) = observed.lineage.remark.as_ref().filter(|_| !self.remarked) {
            let about = cluster.object_ref(&());
            self.announce(EventType::Warning, "StartsAfresh", remark, &about).await?;
            self.remarked = true;
        }
        if passing || cluster.status.as_ref() == Some(&status) {
            return self.annotate(cluster).await;
        }
        // With the watch's resource version, so that an old view never replaces a newer one.
        let updated = SequenceCluster { status: Some(status.clone()), ..cluster.cluster.clone() };
        let (api, params) = (self.api(cluster), PostParams::default());
        let updated =
            call(api.replace_status(&cluster.name_any(), &params, &Manifest::from(updated)))
                .await?;
        for (kind, condition) in news(cluster.status.as_ref(), &status) {
            self.announce(kind, &condition.reason, &condition.message, &cluster.object_ref(&()))
                .await?;
        }
        self.annotate(&updated).await
    }

    /// Copies the status's ceilings to the annotation, which they have been lifted to cover.
    async fn annotate(&self, cluster: &Manifest) -> Result<(), Error> {
        let ceilings = cluster.status.as_ref().and_then(|status| status.ceilings.as_ref());
        let Some(text) = ceilings.map(|ceilings| cluster.annotation_for(ceilings)) else {
            return Ok(());
        };
        // A damaged one is left for a person, since it may be the only record of higher ceilings.
        if names::annotation(&cluster.metadata, CEILINGS) == Some(&text)
            || cluster.remembered().is_err()
        {
            return Ok(());
        }
        // With the resource version, so that ceilings from an old view never replace higher ones,
        // which a recovery must start above.
        let metadata =
            json!({"resourceVersion": cluster.resource_version(), "annotations": {CEILINGS: text}});
        let params =
            PatchParams { field_manager: Some(CEILINGS_MANAGER.into()), ..Default::default() };
        let patch = Patch::Merge(json!({"metadata": metadata}));
        call(self.api(cluster).patch(&cluster.name_any(), &params, &patch)).await.map(drop)
    }

    fn api(&self, cluster: &SequenceCluster) -> Api<Manifest> {
        Api::namespaced(self.context.client.clone(), &names::of(cluster).namespace)
    }

    fn may_pass(
        &mut self,
        old: Option<&SequenceClusterStatus>,
        new: &SequenceClusterStatus,
    ) -> bool {
        let degraded = |it: &SequenceClusterStatus| {
            it.condition("Degraded").is_some_and(|it| it.status == "True")
        };
        let worse =
            degraded(new) && old.is_some_and(|old| !degraded(old) && old.ceilings == new.ceilings);
        self.worse_since = worse.then(|| self.worse_since.unwrap_or_else(Instant::now));
        self.worse_since.is_some_and(|since| since.elapsed() < GRACE)
    }

    /// Leaves the status alone, since it holds the ceilings.
    pub async fn unreadable(&mut self, object: &InvalidObject) -> Result<(), Error> {
        if self.context.leads() && self.unreadable != object.metadata.resource_version {
            self.unreadable.clone_from(&object.metadata.resource_version);
            let about = DeserializeGuard::<SequenceCluster>(Err(object.clone())).object_ref(&());
            let note = format!("This release of the operator cannot read the object: {object}");
            self.announce(EventType::Warning, "Unreadable", &note, &about).await?;
        }
        Ok(())
    }

    async fn announce(
        &self,
        type_: EventType,
        reason: &str,
        note: &str,
        about: &ObjectReference,
    ) -> Result<(), Error> {
        match type_ {
            EventType::Normal => tracing::info!(reason, "{note}"),
            EventType::Warning => tracing::warn!(reason, "{note}"),
        }
        let note = Some(note[..note.floor_char_boundary(MAX_NOTE_BYTES)].into());
        let event = Event {
            type_,
            reason: reason.into(),
            note,
            action: "Reconcile".into(),
            secondary: None,
        };
        call(self.context.events.publish(&event, about)).await
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.context.metrics.forget(&self.uid);
    }
}

/// The conditions whose change is worth an event. `Ready` is not: it blinks with every move.
fn news<'a>(
    old: Option<&'a SequenceClusterStatus>,
    new: &'a SequenceClusterStatus,
) -> impl Iterator<Item = (EventType, &'a Condition)> {
    new.conditions.iter().filter_map(move |condition| {
        let before = old.and_then(|old| old.condition(&condition.type_));
        if before.is_some_and(|before| before.reason == condition.reason) {
            return None;
        }
        match (condition.type_.as_str(), condition.status == "True") {
            ("Degraded" | "StoreLost", true) => Some((EventType::Warning, condition)),
            ("Degraded" | "StoreLost", false) => before.map(|_| (EventType::Normal, condition)),
            ("StoreReady", true) | ("StoreMoving", _) => Some((EventType::Normal, condition)),
            _ => None,
        }
    })
}
