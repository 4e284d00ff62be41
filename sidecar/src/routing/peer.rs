//! Another member, and the calls that this one makes to it about one set.

use std::{sync::OnceLock, time::Duration};

use pawl_api::{link::Links, peer::wire};
use pawl_protocol::{member::Release, *};
use tokio::time::timeout;

use super::{
    forwarder::{Forwarder, OnTable},
    transport::PeerTransport,
};

const RELEASE_DEADLINE: Duration = Duration::from_secs(5);
const SNOWFLAKES_DEADLINE: Duration = Duration::from_secs(1);

pub struct Peer {
    transport: PeerTransport,
    set: SetId,
    on_table: OnTable,
    /// Started by the first call, since most members never call most peers.
    forwarder: OnceLock<Forwarder>,
}

impl Peer {
    pub fn new(links: &Links, address: &str, set: SetId, on_table: OnTable) -> Self {
        Self {
            transport: PeerTransport::new(links, address),
            set,
            on_table,
            forwarder: OnceLock::new(),
        }
    }

    pub fn address(&self) -> &str {
        &self.transport.address
    }

    /// Why it last refused a batch, or its stream broke, unless it has answered since.
    pub fn last_error(&self) -> Option<String> {
        self.forwarder.get()?.last_error()
    }

    /// Each call's outcome, unless the link fails. The caller brings the deadline.
    pub async fn forward(
        &self,
        version: Version,
        calls: wire::Batch,
    ) -> Option<Vec<Result<u64, Miss>>> {
        let start = || Forwarder::start(self.transport.clone(), self.set, self.on_table.clone());
        let batch = wire::Batch { set: self.set.0.into(), version: version.0, ..calls };
        self.forwarder.get_or_init(start).send(batch).await
    }

    pub async fn release(&self, asked: &Release) -> Option<Vec<(Section, Handover)>> {
        let (mut client, request) =
            (self.transport.client.clone(), wire::ReleaseRequest::new(self.set, asked));
        let reply = timeout(RELEASE_DEADLINE, client.release(request)).await.ok()?.ok()?;
        reply.into_inner().try_into().ok()
    }

    /// Up to `count` Snowflake IDs.
    pub async fn snowflakes(&self, layout: LayoutId, count: u32) -> Vec<u64> {
        let request = wire::SnowflakesRequest { layout: layout.0, count };
        match timeout(SNOWFLAKES_DEADLINE, self.transport.client.clone().snowflakes(request)).await
        {
            Ok(Ok(reply)) => reply.into_inner().values,
            _ => Vec::new(),
        }
    }
}
