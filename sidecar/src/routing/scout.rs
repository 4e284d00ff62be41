//! Finding out whether this member can reach the store that its set is moving to.

use std::{sync::Arc, time::Duration};

use pawl_protocol::{StoreId, table::Site};
use pawl_store::Stores;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

const PAUSE: Duration = Duration::from_millis(250);
/// The time between complaints, and before the first: a new store's pods take a while to start.
const QUIET: Duration = Duration::from_secs(30);

/// Calls the next store until all of it has answered, which also opens the connections to it.
pub struct Scout {
    pub site: Site,
    task: AbortOnDropHandle<()>,
}

impl Scout {
    pub fn send(site: Site, stores: Arc<Stores>) -> Self {
        Self { site, task: AbortOnDropHandle::new(tokio::spawn(reach(stores))) }
    }

    pub fn reached(&self) -> Option<StoreId> {
        self.task.is_finished().then_some(self.site.id)
    }
}

async fn reach(stores: Arc<Stores>) {
    let mut complained = Instant::now();
    while let Some((_, store)) = stores.next() {
        let Err(error) = async { store?.reach().await }.await else { return };
        if complained.elapsed() >= QUIET {
            tracing::warn!(%error, "cannot reach the next store, so the move to it waits");
            complained = Instant::now();
        }
        sleep(PAUSE).await;
    }
}
