//! The arbiter's loop for one cluster. It knows nothing of Kubernetes.
//!
//! ```text
//! inputs ─▶ one prober for each pod ─▶ roster ─▶ rounds, for each set apart ─▶ status
//!                    ▲                             │ ledger, store
//!                    └──────────── tables ─────────┘
//! ```
//!
//! Any number of these may run at once, each believing that it leads: the ledger's swap decides.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use parking_lot::Mutex;
use pawl_api::clock;
use pawl_protocol::{
    Moment, Now, SetId, Settings, Table,
    arbiter::{Arbiter, Notice, Pod, Policy, SetAssignment},
    table::Bounds,
};
use pawl_store::{Store, Stores};
use tokio::sync::{Notify, watch};

mod arbiter_status;
mod ledger;
mod probes;
mod rounds;

pub use crate::compat::in_arbiter::*;
pub use arbiter_status::{ArbiterSetStatus, ArbiterStatus, MemberStatus};
pub(crate) use ledger::swap_table;
pub use ledger::{Ledger, LedgerError, MemoryLedger};
use probes::Probers;
pub use probes::{Members, Probe};
use rounds::Rounds;

/// A ledger that takes longer than this to write counts as out of reach.
const SLOW_WRITE: Duration = Duration::from_secs(1);

/// Where one set's state is kept.
#[derive(Clone)]
pub struct Set {
    /// Its store.
    pub store: Arc<dyn Store>,
    /// Its ledger.
    pub ledger: Arc<dyn Ledger>,
}

/// The same for a set whose store may move.
#[derive(Clone)]
#[non_exhaustive]
pub struct MovableSet {
    /// Its stores, which the arbiter points at the route that it has found.
    pub stores: Arc<Stores>,
    /// Its ledger.
    pub ledger: Arc<dyn Ledger>,
}

impl MovableSet {
    /// The set that has these stores and this ledger.
    pub fn new(stores: Stores, ledger: Arc<dyn Ledger>) -> Self {
        Self { stores: stores.into(), ledger }
    }
}

impl From<Set> for MovableSet {
    fn from(Set { store, ledger }: Set) -> Self {
        Self::new(store.into(), ledger)
    }
}

/// What the arbiter is told from outside.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The settings that people have asked for, already checked.
    pub settings: Settings,
    /// Every pod with a sidecar. One that is left out loses its sections.
    pub pods: Vec<Pod>,
    /// Ceilings that were shown before. Without a ledger, they prove that there was a store.
    pub remembered: Option<Bounds>,
    /// An [`ArbiterStatus::recovery_token`] that a person has approved.
    pub approval: Option<String>,
    /// Whether to decide, or only to watch.
    pub leading: bool,
}

/// All that the arbiter is told. It comes as one value, so that no round sees half of an edit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArbiterInput {
    /// The settings and the pods.
    pub inputs: Inputs,
    /// What else people have asked for.
    pub policy: Policy,
    /// Another machine's wall clock, with this process's steady clock as it was then.
    pub reference: Option<Now>,
    /// Whether another arbiter leads, and answers promptly.
    pub is_covered: bool,
}

impl From<Inputs> for ArbiterInput {
    fn from(inputs: Inputs) -> Self {
        Self { inputs, ..Self::default() }
    }
}

/// For each set, what holds its arbiter back.
pub type Notices = Vec<Vec<Notice>>;

/// What the probers and the rounds share.
struct SharedState {
    input: watch::Receiver<ArbiterInput>,
    sets: Vec<SetArbiter>,
    /// Each set's table, for the members that lack it.
    tables: watch::Sender<Vec<Option<Arc<Table>>>>,
    releases: probes::Releases,
}

/// One set's state machine, which its rounds and every prober feed.
struct SetArbiter {
    arbiter: Mutex<Arbiter>,
    /// Fires when a round should not wait for its turn.
    news: Notify,
    /// Since when its rounds have been trying to write the ledger.
    writing_since: Mutex<Option<Moment>>,
}

impl SharedState {
    /// Whether members can count on this arbiter: it leads, and its writes get through.
    fn can_act(&self) -> bool {
        let is_stuck = |set: &SetArbiter| {
            set.writing_since.lock().is_some_and(|since| clock::moment().since(since) > SLOW_WRITE)
        };
        self.input.borrow().inputs.leading && !self.sets.iter().any(is_stuck)
    }

    /// Ends every prober's pause.
    fn probe_all(&self) {
        self.tables.send_modify(|_| ());
    }
}

/// [`arbitrate_on`] these inputs, with no policy.
pub async fn arbitrate(
    sets: Vec<Set>,
    members: Arc<dyn Members>,
    mut inputs: watch::Receiver<Inputs>,
    arbiter_status: watch::Sender<ArbiterStatus>,
) {
    let (input_sender, input) = watch::channel(inputs.borrow_and_update().clone().into());
    let relay = async move {
        while inputs.changed().await.is_ok() {
            input_sender.send_replace(inputs.borrow_and_update().clone().into());
        }
    };
    let sets = sets.into_iter().map(MovableSet::from).collect();
    tokio::join!(
        relay,
        arbitrate_on(sets, members, input, arbiter_status, watch::Sender::default())
    );
}

/// Arbitrates until it is dropped, or `input` is closed.
pub async fn arbitrate_on(
    sets: Vec<MovableSet>,
    members: Arc<dyn Members>,
    input: watch::Receiver<ArbiterInput>,
    arbiter_status: watch::Sender<ArbiterStatus>,
    notices: watch::Sender<Notices>,
) {
    let ids = (0..sets.len() as u16).map(SetId);
    let set_arbiter = |set| SetArbiter {
        arbiter: Mutex::new(Arbiter::new(set)),
        news: Notify::new(),
        writing_since: Mutex::default(),
    };
    let shared = Arc::new(SharedState {
        input: input.clone(),
        sets: ids.clone().map(set_arbiter).collect(),
        tables: watch::Sender::new(vec![None; sets.len()]),
        releases: Default::default(),
    });
    arbiter_status.send_modify(|arbiter_status| {
        arbiter_status.sets.resize_with(sets.len(), Default::default)
    });
    notices.send_replace(vec![Vec::new(); sets.len()]);
    let mut tracker =
        PodTracker { input, assignment: SetAssignment::default(), probers: Probers::new(members) };
    // Before any round, which would take an unlisted owner for a dead one.
    let mut applied = tracker.update(&shared, &sets).await;
    let rounds = ids
        .zip(&sets)
        .map(|(id, set)| Rounds::new(id, set, &shared).run(&arbiter_status, &notices));
    let rounds = join_all(rounds.collect::<Vec<_>>());
    let tracking = async {
        while tracker.input.changed().await.is_ok() {
            // The reference clock is read anew from time to time, which is no news.
            applied.reference = tracker.input.borrow().reference;
            if applied != *tracker.input.borrow() {
                applied = tracker.update(&shared, &sets).await;
            }
        }
    };
    tokio::select! {
        _ = rounds => {}
        () = tracking => {}
    }
}

/// Keeps the rosters and the probers in step with the list of pods.
struct PodTracker {
    input: watch::Receiver<ArbiterInput>,
    assignment: SetAssignment,
    probers: Probers,
}

impl PodTracker {
    /// Returns the input that it has taken up.
    async fn update(&mut self, shared: &Arc<SharedState>, sets: &[MovableSet]) -> ArbiterInput {
        // The tables first, so that a new arbiter leaves each pod in the set where it owns sections.
        for (id, set) in (0..).map(SetId).zip(sets) {
            if let Ok(Some(table)) = set.ledger.read().await {
                self.assignment.learn(id, &table);
            }
        }
        let input = self.input.borrow_and_update().clone();
        let pods = &input.inputs.pods;
        self.assignment.settle(pods, sets.len() as u16);
        for (id, set_arbiter) in (0..).map(SetId).zip(&shared.sets) {
            let is_home = |pod: &Pod| self.assignment.is_home(pod, id);
            let roster = &mut set_arbiter.arbiter.lock().roster;
            roster.list(clock::moment(), pods, is_home);
            if roster.relax(clock::moment(), input.is_covered && !input.inputs.leading) {
                shared.probe_all();
            }
            set_arbiter.news.notify_one();
        }
        self.probers.follow(pods, shared);
        input
    }
}
