//! The one object behind every server: how it starts, follows the arbiter, and leaves.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures::future::join_all;
use parking_lot::Mutex;
use pawl_api::{
    clock,
    link::Links,
    peer::{ProbeResult, Probed},
};
use pawl_protocol::{
    MemberId, Memory, Place, Revision, Section, SetId, Shape, Table,
    driver::{Departure, DepartureStep},
    member::{self, Event, Report},
};
use pawl_store::{Store, StoreError, Stores};
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::block_cache::BlockCaches;
use crate::{
    budget::{Budget, Claim},
    error::Error,
    metrics::Metrics,
    routing::{Call, MemberDriver, Router, Shared},
};

/// How long a stop waits for the store.
const MAX_STOP: Duration = Duration::from_secs(5);

/// What an allocator is started with.
pub struct Config {
    /// The cluster's fixed settings.
    pub shape: Shape,
    /// Each set's store, in order.
    pub stores: Vec<Arc<dyn Store>>,
    /// How to reach other members.
    pub links: Links,
    /// Whether a lock proves that no other member runs, so that none is waited for.
    pub alone: bool,
}

/// One member of a cluster.
pub struct IdService {
    pub(crate) id: MemberId,
    pub(crate) router: Arc<Router>,
    pub(crate) block_caches: BlockCaches,
    pub(crate) memory: Arc<Memory>,
    /// Set once it is leaving.
    departure: Mutex<Option<Departure>>,
    _tickers: JoinSet<()>,
}

impl IdService {
    /// Starts a new member. It works on the present runtime until it is dropped.
    pub fn start(config: Config) -> Arc<Self> {
        let Config { shape, stores, links, alone } = config;
        Self::start_with(shape, stores.into_iter().map(Stores::from).collect(), links, alone)
    }

    /// Starts a member that follows each set's store when it moves.
    pub fn start_following(shape: Shape, stores: Vec<Stores>, links: Links) -> Arc<Self> {
        Self::start_with(shape, stores, links, false)
    }

    fn start_with(shape: Shape, stores: Vec<Stores>, links: Links, alone: bool) -> Arc<Self> {
        let (id, memory) =
            (MemberId(rand::random_range(1..=u64::MAX)), Memory::new(rand::random()));
        let (metrics, led_at) = (Metrics::new(), Mutex::new(clock::moment()));
        let (budget, changed) = (Budget::new(), Notify::new());
        let shared = Arc::new(Shared { links, metrics, budget, changed, led_at });
        let member = member::Config { id, shape, memory: memory.clone(), alone };
        let driver =
            |(set, store)| MemberDriver::new(SetId(set), member.clone(), store, shared.clone());
        let drivers: Vec<_> = (0..).zip(stores).map(driver).map(Arc::new).collect();
        assert_eq!(drivers.len(), usize::from(shape.sets), "each set has one store");
        Arc::new(Self {
            id,
            _tickers: drivers.iter().cloned().map(MemberDriver::tick_forever).collect(),
            router: Arc::new(Router { shape, drivers, shared }),
            block_caches: BlockCaches::default(),
            memory,
            departure: Mutex::default(),
        })
    }

    /// Takes in an arbiter's tables, and reports on each set. A `leading` one will act on that.
    pub fn probe(&self, tables: &[(SetId, Arc<Table>)], leading: bool) -> Vec<Report> {
        for (set, table) in tables {
            if let Some(driver) = self.router.drivers.get(usize::from(set.0)) {
                driver.handle(Event::Table(table.clone()));
            }
        }
        if leading {
            *self.router.shared.led_at.lock() = clock::moment();
        }
        if let Some(departure) = self.departure.lock().as_mut() {
            departure.probed(leading);
        }
        self.router.drivers.iter().map(|driver| driver.report()).collect()
    }

    /// The same, with what it knows of the store and of its peers.
    pub fn question(&self, tables: &[(SetId, Arc<Table>)], leading: bool) -> ProbeResult {
        let reports = self.probe(tables, leading);
        let mut result = ProbeResult::from(Probed { release: pawl_api::RELEASE.into(), reports });
        result.revision = Revision::CURRENT;
        for driver in &self.router.drivers {
            let (opinions, positions) = driver.findings();
            let positions = positions.into_iter().map(|(replica, at)| (driver.set, replica, at));
            result.acknowledged.extend(positions);
            result.opinions.push(opinions);
        }
        result
    }

    /// Whether it should be sent calls, and if not, why. A store's outage does not count.
    pub fn readiness(&self) -> Result<(), String> {
        if self.is_leaving() {
            return Err("this sidecar is leaving".into());
        }
        match self.router.drivers.iter().find(|driver| driver.table().is_none()) {
            Some(driver) => Err(driver.lack_of_table().1),
            None => Ok(()),
        }
    }

    /// Lets the status show the text of the hottest keys, to whoever reaches the admin port.
    pub fn show_keys(&self) {
        self.metrics().hottest.shows_keys.store(true, Relaxed);
    }

    /// Whether it has heard from each set's store and every section has an owner, and if not, why.
    pub(crate) fn serving(&self) -> Result<(), String> {
        self.readiness()?;
        let is_owned = |table: Arc<Table>| table.sections.iter().all(Option::is_some);
        let mut drivers = self.router.drivers.iter();
        match drivers.find(|it| !it.report().leased || !it.table().is_some_and(is_owned)) {
            Some(driver) => Err(format!("set {} is not served yet", driver.set)),
            None => Ok(()),
        }
    }

    /// Asks to be relieved, and returns once it has been, or nobody is left to do it, or after 10 s.
    ///
    /// It answers calls all the while, and afterwards, until [`Self::stop`].
    pub async fn leave(&self) {
        self.router.drivers.iter().for_each(|driver| driver.handle(Event::Leave));
        let began = Instant::now();
        let has_handed_over = || self.router.drivers.iter().all(|driver| driver.has_handed_over());
        loop {
            let departure = *self.departure.lock().get_or_insert_default();
            let mut tables = self.router.drivers.iter().map(|driver| driver.table());
            let all_leaving = tables.all(|it| it.is_some_and(|it| it.extension().all_leaving));
            match departure.step(began.elapsed(), all_leaving, has_handed_over) {
                DepartureStep::Stay(pause) => sleep(pause).await,
                DepartureStep::AwaitTakers(deadline) => {
                    return self.wait_until_served(deadline).await;
                }
                _ => return,
            }
        }
    }

    /// Stops serving its sections for good, and leaves their counters in the store. Their next
    /// owner then neither waits nor leaves a gap. It takes at most 5 s.
    pub async fn stop(&self) {
        // Unique: the blocks leave the caches before any of them is given back.
        let unused = self.block_caches.drain();
        let stops = join_all(self.router.drivers.iter().map(|driver| driver.stop(&unused)));
        let error = match timeout(MAX_STOP, stops).await {
            Ok(stops) => stops.into_iter().find_map(Result::err),
            Err(_) => Some(StoreError::new(format!("no answer in {MAX_STOP:?}"))),
        };
        if let Some(error) = error {
            tracing::warn!(%error, "cannot store the counters, so their next values will jump");
        }
    }

    /// Waits until the sets in which this member gave sections away are served.
    async fn wait_until_served(&self, deadline: Duration) {
        let drivers = self.router.drivers.iter().filter(|driver| driver.report().keeping);
        let sections = || (0..self.router.shape.sections).map(Section);
        let places =
            drivers.flat_map(|driver| sections().map(|section| Place { set: driver.set, section }));
        self.router.run(&mut Vec::from_iter(places.map(Call::await_section)), Some(deadline)).await;
    }

    /// A set's table, which a member that has only just started must wait for.
    pub(super) async fn table(
        &self,
        set: SetId,
        deadline: Option<Duration>,
    ) -> Result<Arc<Table>, Error> {
        let driver = self.router.driver(set);
        if let Some(table) = driver.table() {
            return Ok(table);
        }
        let waited =
            timeout_at(self.router.until(deadline), self.wait_for(|| driver.table())).await;
        waited.map_err(|_| driver.lack_of_table()).map_err(|(cause, why)| Error::caused(cause, why))
    }

    /// Waits until `look` finds something, which a new table may bring.
    pub(super) async fn wait_for<T>(&self, look: impl Fn() -> Option<T>) -> T {
        loop {
            let changed = self.router.shared.changed.notified();
            if let Some(found) = look() {
                return found;
            }
            changed.await;
        }
    }

    /// Claims the memory for a list of `count` values, which may have to wait for them.
    pub(super) fn claim_list(&self, count: u32) -> Result<Option<Claim>, Error> {
        self.router.shared.budget.claim(count as usize * size_of::<u64>(), 2 << 10)
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.departure.lock().is_some()
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.router.shared.metrics
    }
}
