//! Running a cluster's arbiter, and keeping its inputs up to date.

use std::{convert::Infallible, sync::Arc, time::Duration};

use kube::{Api, ResourceExt};
use pawl_protocol::{
    SetId, Settings, Shape, StoreId,
    arbiter::Policy,
    table::{Bounds, Route, Site},
};
use pawl_store::{StoreError, Stores};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{
    claims::{self, Claims},
    stores::{self, Credentials},
};
use crate::{
    Context, Error,
    arbiter::{ArbiterInput, ArbiterStatus, Ledger, MovableSet, Notices, arbitrate_on},
    cluster::{Manifest, SequenceCluster},
    identity::authority::Authority,
    ledger::{self, ConfigMapLedger},
    lineage::Lineage,
    members,
    names::{self, RECOVER},
    report::Finding,
    sites,
};

/// How long a new arbiter needs to have heard from every member that is there.
const WARM_UP: Duration = Duration::from_millis(1500);
/// The least time between two listings of the pods.
const PACE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Arbitration {
    credentials: Option<Credentials>,
    claims: Claims,
    running: Option<RunningArbiter>,
}

struct RunningArbiter {
    input: watch::Sender<ArbiterInput>,
    arbiter_status: watch::Receiver<ArbiterStatus>,
    notices: watch::Receiver<Notices>,
    stores: Vec<Arc<Stores>>,
    /// The one that signed its certificate.
    authority: Arc<Authority>,
    since: Instant,
    task: AbortOnDropHandle<()>,
}

/// What a valid spec asks of the arbiter.
pub struct DesiredState {
    settings: Settings,
    policy: Policy,
    /// Ceilings that are remembered by something else than the resource.
    remembered: Option<Bounds>,
}

impl DesiredState {
    pub fn new(settings: &Settings, policy: &Policy, lineage: &Lineage) -> Self {
        let mut policy = policy.clone();
        (policy.inheritance, policy.held) = (lineage.inheritance.clone(), lineage.hold.is_some());
        Self { settings: settings.clone(), policy, remembered: lineage.remembered.clone() }
    }

    /// What the ledger was last written with.
    async fn of_ledger(cluster: &SequenceCluster, context: &Context) -> Option<Self> {
        let table = ConfigMapLedger::new(cluster, SetId(0), context).read().await.ok()??;
        let (settings, mut policy) = (table.settings.clone(), Policy::default());
        // Held, because an invalid spec cannot say what a new store would have to start above.
        (policy.clock_floor, policy.held) = (table.extension().clock_floor.clone(), true);
        policy.later = table.extension().later.clone();
        let fits =
            settings.shape == Shape { quorums: settings.shape.quorums, ..cluster.spec.shape() };
        fits.then_some(Self { settings, policy, remembered: None })
    }
}

impl Arbitration {
    /// Starts the arbiter if need be, and hands it what people have asked for.
    ///
    /// With nothing `desired` it carries on with the last good settings: a typo must not stop failover.
    pub async fn steer(
        &mut self,
        cluster: &Manifest,
        mut desired: Option<DesiredState>,
        context: &Arc<Context>,
    ) -> Result<(), Error> {
        self.stop_if_outdated(cluster, context).await;
        self.claims.refresh(cluster, &self.arbiter_status().sets, context).await?;
        let has_unread_volumes = self.unread_volumes(cluster).is_some();
        if let Some(desired) = &mut desired {
            desired.policy.sites = self.wanted_sites(cluster, context);
        }
        if desired.is_none() && self.running.is_none() {
            desired = DesiredState::of_ledger(cluster, context).await;
        }
        let remembered = cluster.remembered();
        let can_start = desired.is_some();
        let edit = |input: &mut ArbiterInput| {
            input.inputs.approval = names::annotation(&cluster.metadata, RECOVER).map(String::from);
            input.inputs.remembered = remembered.as_ref().ok().cloned().flatten();
            if let Some(DesiredState { settings, policy, remembered }) = desired {
                (input.inputs.settings, input.policy) = (settings, policy);
                if let Some(more) = remembered {
                    input.inputs.remembered.get_or_insert_default().lift(&more);
                }
            }
            // Ceilings that cannot be read still show that there was a store, and may be the highest.
            if remembered.is_err() || has_unread_volumes {
                (input.policy.held, input.inputs.approval) = (true, None);
            }
            input.reference = *context.reference_clock.lock();
        };
        if let Some(running) = &self.running {
            running.input.send_if_modified(|input| {
                let before = input.clone();
                edit(input);
                *input != before
            });
        } else if can_start {
            // The first input has the pods already. With none, the first round would take every
            // owner for dead and move its sections.
            let mut input = ArbiterInput::default();
            edit(&mut input);
            input.inputs.pods = members::of(cluster, &context.watches.pods.state());
            input.inputs.leading = context.leads();
            self.running = Some(self.start(cluster, input, context)?);
        }
        Ok(())
    }

    /// Ends an arbiter whose certificate or etcd credentials have been replaced.
    async fn stop_if_outdated(&mut self, cluster: &SequenceCluster, context: &Context) {
        let secrets = Api::namespaced(context.client.clone(), &names::of(cluster).namespace);
        let renewed = match sites::etcd(cluster, &self.routes()) {
            Some(etcd) => Credentials::refresh(&mut self.credentials, &etcd, secrets).await,
            None => false,
        };
        let trusted = &context.issuer.authority().trusted;
        self.running.take_if(|running| {
            renewed || running.authority.trusted != *trusted || running.task.is_finished()
        });
    }

    /// The store that the spec asks for, for each set. One with a stale id starts no move.
    fn wanted_sites(&self, cluster: &SequenceCluster, context: &Context) -> Vec<Site> {
        let sets = self.arbiter_status().sets;
        let wanted = |set: SetId| {
            let seen = sets.get(usize::from(set.0)).and_then(|set| set.table.clone());
            let table = seen.or_else(|| ledger::table(cluster, set, context));
            if let Some(placement) = table.as_ref().and_then(|it| it.extension().placement.as_ref())
            {
                return sites::wanted(cluster, set, placement);
            }
            let id = if table.is_some() { StoreId(0) } else { self.claims.first_id(set) };
            let quorums = table.map_or(cluster.spec.shape(), |table| table.settings.shape).quorums;
            match claims::template(cluster, set, id, context) {
                Some(built) => sites::as_built(cluster, (set, id), quorums, built),
                None => sites::described(cluster, set, id),
            }
        };
        (0..cluster.spec.sets).map(SetId).map(wanted).collect()
    }

    /// Why nothing is formatted or recovered, if that is because of volumes which are not read.
    pub fn unread_volumes(&self, cluster: &SequenceCluster) -> Option<Finding> {
        self.claims.unread(cluster, &self.arbiter_status().sets)
    }

    fn start(
        &self,
        cluster: &SequenceCluster,
        input: ArbiterInput,
        context: &Arc<Context>,
    ) -> Result<RunningArbiter, Error> {
        let authority = context.issuer.authority();
        let links = stores::links(cluster, &authority)?;
        let set = |(id, first)| {
            let (links, credentials) = (links.clone(), self.credentials.clone());
            let stores = stores::of(id, first, links, credentials, context.clone());
            MovableSet::new(stores, Arc::new(ConfigMapLedger::new(cluster, id, context)))
        };
        let sets =
            Vec::from_iter((0..).map(SetId).zip(self.wanted_sites(cluster, context)).map(set));
        let stores = sets.iter().map(|set| set.stores.clone()).collect();
        let (input, brief_receiver) = watch::channel(input);
        let (outlook_sender, arbiter_status) = watch::channel(ArbiterStatus::default());
        let (notices_sender, notices) = watch::channel(Notices::default());
        let forwarding =
            forward_members(cluster.uid().unwrap_or_default(), input.clone(), context.clone());
        let task = async move {
            tokio::select! {
                _ = arbitrate_on(sets, Arc::new(links), brief_receiver, outlook_sender, notices_sender) => {}
                _ = forwarding => {}
            }
        };
        let task = AbortOnDropHandle::new(tokio::spawn(task.in_current_span()));
        Ok(RunningArbiter {
            input,
            arbiter_status,
            notices,
            stores,
            authority,
            since: Instant::now(),
            task,
        })
    }

    fn stores(&self) -> impl Iterator<Item = &Arc<Stores>> {
        self.running.iter().flat_map(|running| &running.stores)
    }

    /// The stores that the arbiter calls, for each set.
    pub fn routes(&self) -> Vec<Route> {
        self.stores().map(|stores| stores.route()).collect()
    }

    /// Why a store that is to be moved to cannot be used, if only a person can mend that.
    pub fn next_store_refusal(&self) -> Option<StoreError> {
        self.stores().find_map(|it| it.next()?.1.map_or_else(Some, |store| store.refusal()))
    }

    pub fn notices(&self) -> Notices {
        self.running.as_ref().map(|it| it.notices.borrow().clone()).unwrap_or_default()
    }

    pub fn arbiter_status(&self) -> ArbiterStatus {
        self.running.as_ref().map(|it| it.arbiter_status.borrow().clone()).unwrap_or_default()
    }

    /// How many pods have joined, whether or not they answer.
    pub fn pods(&self) -> usize {
        self.running.as_ref().map_or(0, |running| running.input.borrow().inputs.pods.len())
    }

    /// Whether the status is the cluster's, rather than that of an arbiter which has just begun.
    pub fn is_warm(&self) -> bool {
        self.running.as_ref().is_none_or(|running| running.since.elapsed() >= WARM_UP)
    }
}

/// Passes on the pods and the leadership. Failover needs them, so this waits for no API call.
async fn forward_members(
    uid: String,
    input: watch::Sender<ArbiterInput>,
    context: Arc<Context>,
) -> Infallible {
    let mut changes = context.watches.membership_changes();
    let (mut leading, mut covered) = (context.leading.subscribe(), context.covered.subscribe());
    let mut last_readable = None;
    loop {
        // A cluster that has become unreadable keeps its members, so that failover goes on.
        last_readable = context.watches.cluster(&uid).filter(|it| it.0.is_ok()).or(last_readable);
        let cluster = last_readable.as_ref().and_then(|cluster| cluster.0.as_ref().ok());
        let pods = cluster.map(|cluster| members::of(cluster, &context.watches.pods.state()));
        input.send_if_modified(|ArbiterInput { inputs, is_covered, .. }| {
            pods.is_some_and(|pods| update(&mut inputs.pods, &pods))
                | update(&mut inputs.leading, &context.leads())
                | update(is_covered, &covered.borrow_and_update())
        });
        sleep(PACE).await;
        tokio::select! {
            _ = changes.changed() => {}
            _ = leading.changed() => {}
            _ = covered.changed() => {}
        }
    }
}

/// Says whether that changed it.
fn update<T: Clone + PartialEq>(held: &mut T, new: &T) -> bool {
    let differs = held != new;
    if differs {
        held.clone_from(new);
    }
    differs
}
