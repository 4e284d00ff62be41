//! The one object behind every door: how it starts, answers sequences, and leaves.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use pawl_api::link::Links;
use pawl_protocol::{
    MemberId, Memory, Place, Section, SetId, Shape, Table,
    member::{self, Event, Report},
};
use pawl_store::Store;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{
    Call,
    ids::Stocks,
    metrics::{Kind, Metrics},
    router::Router,
    seat::{Seat, Shared},
};

/// The longest that a leaving member waits for its sections to be taken over.
const MAX_LINGER: Duration = Duration::from_secs(10);
/// How long a leaving member that owns nothing waits to be heard by the arbiter.
const MAX_UNHEARD: Duration = Duration::from_secs(2);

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
pub struct Allocator {
    pub(crate) id: MemberId,
    pub(crate) router: Arc<Router>,
    pub(crate) stocks: Stocks,
    pub(crate) memory: Arc<Memory>,
    /// Once it is leaving, how many of the leading arbiter's probes have been told so.
    farewells: Mutex<Option<u32>>,
    _clocks: JoinSet<()>,
}

impl Allocator {
    /// Starts a new member. It works on the present runtime until it is dropped.
    pub fn start(config: Config) -> Arc<Self> {
        let Config { shape, stores, links, alone } = config;
        let (id, memory) =
            (MemberId(rand::random_range(1..=u64::MAX)), Memory::new(rand::random()));
        let shared = Arc::new(Shared { links, metrics: Metrics::new(), changed: Notify::new() });
        let member = member::Config { id, shape, memory: memory.clone(), alone };
        let seat = |(set, store)| Seat::new(SetId(set), member.clone(), store, shared.clone());
        let seats: Vec<_> = (0..).zip(stores).map(seat).map(Arc::new).collect();
        assert_eq!(seats.len(), usize::from(shape.sets), "each set has one store");
        Arc::new(Self {
            id,
            _clocks: seats.iter().cloned().map(Seat::keep_time).collect(),
            router: Arc::new(Router { shape, seats, shared }),
            stocks: Stocks::default(),
            memory,
            farewells: Mutex::default(),
        })
    }

    /// Answers each call, or fails it within `deadline` or else the cluster's.
    ///
    /// The calls must have been read from their caller before this is called.
    #[inline]
    pub async fn run(&self, calls: &mut [Call], deadline: Option<Duration>) {
        let reads = calls.iter().filter(|call| call.count == 0).count();
        self.metrics().note_calls(Kind::Next, calls.len() - reads);
        self.metrics().note_calls(Kind::Current, reads);
        self.router.run(calls, deadline).await;
        calls.iter().filter_map(Call::error).for_each(|error| self.metrics().note_error(error));
    }

    /// Takes in an arbiter's tables, and reports on each set. A `leading` one will act on that.
    pub fn probe(&self, tables: &[(SetId, Arc<Table>)], leading: bool) -> Vec<Report> {
        for (set, table) in tables {
            let seat = self.router.seats.get(usize::from(set.0));
            seat.into_iter().for_each(|seat| seat.handle(Event::Table(table.clone())));
        }
        self.farewells.lock().iter_mut().for_each(|told| *told += u32::from(leading));
        self.router.seats.iter().map(|seat| seat.report()).collect()
    }

    /// Whether it should be sent calls, and if not, why. A store's outage does not count.
    pub fn readiness(&self) -> Result<(), String> {
        if self.is_leaving() {
            return Err("this sidecar is leaving".into());
        }
        match self.router.seats.iter().find(|seat| seat.table().is_none()) {
            Some(seat) => Err(seat.lack_of_table().1),
            None => Ok(()),
        }
    }

    /// Asks to be relieved, and returns once exiting would make nobody wait, or after 10 s.
    ///
    /// It answers calls all the while, and afterwards. A cluster's last member waits too, since it
    /// cannot know whether a pod is starting in its place.
    pub async fn leave(&self) {
        self.router.seats.iter().for_each(|seat| seat.handle(Event::Leave));
        self.farewells.lock().get_or_insert(0);
        let began = Instant::now();
        while began.elapsed() < MAX_LINGER {
            // The second probe brings any table that was decided before the first was answered.
            let heard = *self.farewells.lock() >= Some(2) || began.elapsed() >= MAX_UNHEARD;
            if heard && self.router.seats.iter().all(|seat| seat.has_handed_over()) {
                return self.see_served(MAX_LINGER.saturating_sub(began.elapsed())).await;
            }
            sleep(Duration::from_millis(20)).await;
        }
        tracing::info!("nobody took over in {MAX_LINGER:?}; the next owner will outwait the lease");
    }

    /// Waits until the sets in which this member gave sections away are served.
    ///
    /// A release that has been sent may not have been read yet, and an exit can reset it away.
    async fn see_served(&self, deadline: Duration) {
        let seats = self.router.seats.iter().filter(|seat| seat.report().keeping);
        let sections = || (0..self.router.shape.sections).map(Section);
        let places =
            seats.flat_map(|seat| sections().map(|section| Place { set: seat.set, section }));
        self.router.run(&mut Vec::from_iter(places.map(Call::knock)), Some(deadline)).await;
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.farewells.lock().is_some()
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.router.shared.metrics
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use pawl_protocol::Key;

    use crate::{
        Call,
        testing::{LEASE, sole_owner},
    };

    #[tokio::test]
    async fn a_pipeline_on_owned_keys_neither_allocates_nor_yields() {
        let (allocator, _folder) = sole_owner().await;
        let calls = || (0..64).map(|key| Call::next(Key::Uid(key * 1000), 1).unwrap()).collect();
        let (mut first, mut second): (Vec<_>, Vec<_>) = (calls(), calls());
        allocator.run(&mut first, Some(LEASE)).await;
        let counted = allocation_counter::measure(|| {
            assert!(allocator.run(&mut second, None).now_or_never().is_some());
        });
        assert_eq!(counted.count_total, 0);
        assert!(second.iter().all(|call| call.outcome().is_ok_and(|span| span.last == 2)));
    }
}
