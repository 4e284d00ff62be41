//! The arbiter's loop for one cluster. It knows nothing of Kubernetes.
//!
//! ```text
//! inputs ─▶ one prober for each pod ─▶ roster ─▶ rounds, for each set apart ─▶ outlook
//!                    ▲                             │ ledger, store
//!                    └──────────── tables ─────────┘
//! ```
//!
//! Any number of these may run at once, each believing that it leads: the ledger's swap decides.

use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use pawl_api::clock;
use pawl_protocol::{
    Now, SetId, Settings, Table,
    arbiter::{Arbiter, Homes, Notice, Pod, Terms},
    table::Bounds,
};
use pawl_store::Store;
use tokio::sync::{Notify, watch};

mod ledger;
mod outlook;
mod probes;
mod rounds;

pub(crate) use ledger::swap_table;
pub use ledger::{Ledger, LedgerError, MemoryLedger};
pub use outlook::{MemberOutlook, Outlook, SetOutlook};
use probes::Probers;
pub use probes::{Members, Probe};
use rounds::Rounds;

/// Where one set's state is kept.
#[derive(Clone)]
pub struct Set {
    /// Its store.
    pub store: Arc<dyn Store>,
    /// Its ledger.
    pub ledger: Arc<dyn Ledger>,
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
    /// An [`Outlook::recovery_token`] that a person has approved.
    pub approval: Option<String>,
    /// Whether to decide, or only to watch.
    pub leading: bool,
}

/// All that the arbiter is told. It comes as one value, so that no round sees half of an edit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Brief {
    /// The settings and the pods.
    pub inputs: Inputs,
    /// What else people have asked for.
    pub terms: Terms,
    /// Another machine's wall clock, with this process's steady clock as it was then.
    pub reference: Option<Now>,
}

impl From<Inputs> for Brief {
    fn from(inputs: Inputs) -> Self {
        Self { inputs, ..Self::default() }
    }
}

/// For each set, what holds its arbiter back.
pub type Notices = Vec<Vec<Notice>>;

/// What the probers and the rounds share.
struct SharedState {
    brief: watch::Receiver<Brief>,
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
}

/// [`arbitrate_on`] a brief that has only these inputs.
pub async fn arbitrate(
    sets: Vec<Set>,
    members: Arc<dyn Members>,
    mut inputs: watch::Receiver<Inputs>,
    outlook: watch::Sender<Outlook>,
) {
    let (briefing, brief) = watch::channel(inputs.borrow_and_update().clone().into());
    let relay = async move {
        while inputs.changed().await.is_ok() {
            briefing.send_replace(inputs.borrow_and_update().clone().into());
        }
    };
    tokio::join!(relay, arbitrate_on(sets, members, brief, outlook, watch::Sender::default()));
}

/// Arbitrates until it is dropped, or `brief` is closed.
pub async fn arbitrate_on(
    sets: Vec<Set>,
    members: Arc<dyn Members>,
    brief: watch::Receiver<Brief>,
    outlook: watch::Sender<Outlook>,
    notices: watch::Sender<Notices>,
) {
    let ids = (0..sets.len() as u16).map(SetId);
    let set_arbiter =
        |set| SetArbiter { arbiter: Mutex::new(Arbiter::new(set)), news: Notify::new() };
    let shared = Arc::new(SharedState {
        brief: brief.clone(),
        sets: ids.clone().map(set_arbiter).collect(),
        tables: watch::Sender::new(vec![None; sets.len()]),
        releases: Default::default(),
    });
    outlook.send_modify(|outlook| outlook.sets.resize_with(sets.len(), Default::default));
    notices.send_replace(vec![Vec::new(); sets.len()]);
    let mut tracker = PodTracker { brief, homes: Homes::default(), probers: Probers::new(members) };
    // Before any round, which would take an unlisted owner for a dead one.
    tracker.update(&shared, &sets).await;
    let rounds =
        ids.zip(&sets).map(|(id, set)| Rounds::new(id, set, &shared).run(&outlook, &notices));
    let rounds = join_all(rounds.collect::<Vec<_>>());
    let tracking = async {
        while tracker.brief.changed().await.is_ok() {
            tracker.update(&shared, &sets).await;
        }
    };
    tokio::select! {
        _ = rounds => {}
        () = tracking => {}
    }
}

/// Keeps the rosters and the probers in step with the list of pods.
struct PodTracker {
    brief: watch::Receiver<Brief>,
    homes: Homes,
    probers: Probers,
}

impl PodTracker {
    async fn update(&mut self, shared: &Arc<SharedState>, sets: &[Set]) {
        // The tables first, so that a new arbiter leaves each pod in the set where it owns sections.
        for (id, set) in (0..).map(SetId).zip(sets) {
            if let Ok(Some(table)) = set.ledger.read().await {
                self.homes.learn(id, &table);
            }
        }
        let pods = self.brief.borrow_and_update().inputs.pods.clone();
        self.homes.settle(&pods, sets.len() as u16);
        for (id, set_arbiter) in (0..).map(SetId).zip(&shared.sets) {
            let is_home = |pod: &Pod| self.homes.is_home(pod, id);
            set_arbiter.arbiter.lock().roster.list(clock::moment(), &pods, is_home);
            set_arbiter.news.notify_one();
        }
        self.probers.follow(&pods, shared);
    }
}
