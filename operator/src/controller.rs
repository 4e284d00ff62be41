//! When each cluster is reconciled: a kube `Controller`, and what it keeps between passes.
//!
//! Every pass is a task of its own, so a slow or malformed cluster holds up no other.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    future::ready,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream};
use kube::{
    Resource, ResourceExt,
    runtime::{Controller, WatchStreamExt, controller::Action, watcher::Event},
};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use crate::{
    Context,
    reconcile::{RETRY, Reconciler},
    watches::{Triggers, WatchedCluster},
};

/// The least time between two passes, which gathers a burst of changes into one. The controller's
/// own debounce would put a pass off for as long as changes kept coming.
const PACE: Duration = Duration::from_millis(200);
/// The most, so that the status follows the arbiter. A pass that finds nothing changed calls nobody.
const IDLE: Duration = Duration::from_millis(500);

/// Reconciles every cluster. The standby does too, to keep its arbiters warm, but writes nothing.
pub async fn run(triggers: Triggers, context: Arc<Context>) -> Infallible {
    let store = context.watches.clusters.clone();
    let clusters = Arc::new(Clusters { context, states: Mutex::default() });
    let tracked = clusters.clone();
    let changed = triggers.clusters.flat_map(move |event| stream::iter(tracked.note(event)));
    let mut controller = Controller::for_stream(changed.map(Ok), store);
    for (kind, events) in triggers.owned {
        controller = controller.owns_stream_with(events.map(Ok).touched_objects(), kind);
    }
    // All that can go wrong here is a trigger for a cluster that has gone.
    controller
        .run(reconcile, |_, never, _| match *never {}, clusters)
        .for_each(|_| ready(()))
        .await;
    unreachable!("the watches never end")
}

async fn reconcile(
    cluster: Arc<WatchedCluster>,
    clusters: Arc<Clusters>,
) -> Result<Action, Infallible> {
    let uid = cluster.uid().unwrap_or_default();
    let Some(state) = clusters.state(&uid) else { return Ok(Action::await_change()) };
    let pass = state.pass(&uid, &clusters.context).instrument(state.span.clone());
    // The controller would pass a panic on, and end every other cluster's arbiter with it.
    if AssertUnwindSafe(state.gone.run_until_cancelled(pass)).catch_unwind().await.is_err() {
        clusters.states.lock().remove(&uid);
    }
    Ok(Action::requeue(IDLE))
}

struct Clusters {
    context: Arc<Context>,
    /// By uid, so that a cluster inherits nothing from a deleted one of the same name.
    states: Mutex<HashMap<String, Arc<ClusterState>>>,
}

impl Clusters {
    /// Takes in an event that the store has seen, and returns the clusters to reconcile for it.
    fn note(&self, event: Event<WatchedCluster>) -> Vec<WatchedCluster> {
        let changed = match event {
            // A new list is not in the store until it is done, so a pass would not find its items.
            Event::Init | Event::InitApply(_) => return Vec::new(),
            Event::InitDone => self
                .context
                .watches
                .clusters
                .state()
                .into_iter()
                .map(Arc::unwrap_or_clone)
                .collect(),
            Event::Apply(cluster) => vec![cluster],
            Event::Delete(_) => Vec::new(),
        };
        self.forget_deleted();
        changed
    }

    /// Ends the arbiters and metrics of deleted clusters. A finalizer could strand a namespace.
    fn forget_deleted(&self) {
        let live = self.context.watches.clusters.state_filter(is_live);
        let live: HashSet<_> = live.iter().filter_map(|cluster| cluster.uid()).collect();
        for (_, state) in self.states.lock().extract_if(|uid, _| !live.contains(uid)) {
            state.gone.cancel();
        }
    }

    /// The state of a live cluster, which its first pass makes.
    fn state(&self, uid: &str) -> Option<Arc<ClusterState>> {
        // Locked before the store is read, so that a deletion is either seen here or finds the state.
        let mut states = self.states.lock();
        let cluster = self.context.watches.cluster(uid).filter(|cluster| is_live(cluster))?;
        let new = || Arc::new(ClusterState::new(&cluster, &self.context));
        Some(states.entry(uid.into()).or_insert_with(new).clone())
    }
}

/// Objects made for a cluster that is being deleted would keep it from ever going.
fn is_live(cluster: &WatchedCluster) -> bool {
    cluster.meta().deletion_timestamp.is_none()
}

struct ClusterState {
    /// Never contended: the controller runs one pass at a time for each cluster.
    reconciler: tokio::sync::Mutex<Reconciler>,
    not_before: Mutex<Instant>,
    /// Stops a pass that is under way when its cluster is deleted.
    gone: CancellationToken,
    span: Span,
}

impl ClusterState {
    fn new(cluster: &WatchedCluster, context: &Arc<Context>) -> Self {
        let name = format!("{}/{}", cluster.namespace().unwrap_or_default(), cluster.name_any());
        Self {
            reconciler: Reconciler::new(&cluster.uid().unwrap_or_default(), context).into(),
            not_before: Instant::now().into(),
            gone: CancellationToken::new(),
            // With no parent, since the arbiter logs in it long after the first pass has ended.
            span: tracing::warn_span!(parent: None, "reconcile", cluster = name),
        }
    }

    /// A failure lengthens the pause here, where no trigger can cut it short.
    async fn pass(&self, uid: &str, context: &Arc<Context>) {
        let not_before = *self.not_before.lock();
        sleep_until(not_before).await;
        // The controller's copy is from before the pause.
        let Some(cluster) = context.watches.cluster(uid) else { return };
        let mut pause = PACE;
        if let Err(error) = self.reconciler.lock().await.reconcile(&cluster, context).await
            && !error.is_conflict()
            && !error.is_not_found()
        {
            tracing::warn!(%error, "cannot report");
            pause += RETRY;
        }
        *self.not_before.lock() = Instant::now() + pause;
    }
}
