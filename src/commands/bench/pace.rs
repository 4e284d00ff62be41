//! A fixed arrival rate. A request is due whether or not a client is free, so stalls count.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use pawl_api::clock;
use pawl_protocol::Moment;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

/// The longest sleep between looks at whether the run is over.
const MAX_SLEEP: Duration = Duration::from_millis(50);

/// Hands out turns as they fall due.
pub struct Pace {
    began: Moment,
    seconds_between: f64,
    due: Semaphore,
    taken: AtomicU64,
}

impl Pace {
    /// Paces requests of `batch` calls, at `rate` calls a second.
    pub fn start(rate: u32, batch: u32, stop: CancellationToken) -> Arc<Self> {
        let pace = Arc::new(Self {
            began: clock::moment(),
            seconds_between: f64::from(batch) / f64::from(rate),
            due: Semaphore::new(0),
            taken: AtomicU64::new(0),
        });
        // A thread, because Tokio's timers round up to a millisecond, which would show as latency.
        let ticking = pace.clone();
        thread::spawn(move || ticking.tick(&stop));
        pace
    }

    /// Waits for a turn, and returns when it was due. `None` once the run is over.
    pub async fn turn(&self) -> Option<Moment> {
        self.due.acquire().await.ok()?.forget();
        Some(self.time_of(self.taken.fetch_add(1, Ordering::Relaxed)))
    }

    /// Turns that are due, and that no client has taken.
    pub fn overdue(&self) -> u64 {
        self.due.available_permits() as u64
    }

    fn tick(&self, stop: &CancellationToken) {
        let mut turn = 0;
        while !stop.is_cancelled() {
            let early = self.time_of(turn).since(clock::moment());
            if early.is_zero() {
                self.due.add_permits(1);
                turn += 1;
            } else {
                thread::sleep(early.min(MAX_SLEEP));
            }
        }
        self.due.close();
    }

    fn time_of(&self, turn: u64) -> Moment {
        self.began + Duration::from_secs_f64(self.seconds_between * turn as f64)
    }
}
