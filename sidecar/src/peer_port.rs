//! What this member answers to the arbiter and to other members.

use std::{future::ready, sync::Arc};

use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use pawl_api::{
    clock,
    link::{Listener, only_arbiter},
    peer::{
        encode_outcome,
        wire::{member_server::MemberServer, *},
    },
};
use pawl_protocol::LayoutId;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming, service::Routes};

use crate::{
    ids::IdService,
    routing::{LocalBatch, MemberDriver, relay_target},
};

type Reply<T> = Result<Response<T>, Status>;

impl IdService {
    /// The calls of the peer port. Its streams end at `shutdown`.
    pub fn peer_routes(self: &Arc<Self>, shutdown: CancellationToken) -> Routes {
        // A probe may carry the largest table of every set.
        let server = MemberServer::new(Service { service: self.clone(), shutdown });
        Routes::new(server.max_decoding_message_size(64 << 20))
    }

    /// Has the peer port take forwarded calls through pipes too, which cost less than gRPC.
    pub fn with_pipes(self: &Arc<Self>, port: Listener) -> Listener {
        let service = self.clone();
        let refuse =
            |why: Status| BatchReply { refusal: Some(why.message().into()), ..Default::default() };
        port.with_pipes(move |batch| answer(&service, &batch).unwrap_or_else(refuse))
    }

    fn driver_of_set(&self, set: u32) -> Result<&Arc<MemberDriver>, Status> {
        let driver = self.router.drivers.get(set as usize);
        driver.ok_or_else(|| Status::failed_precondition(format!("this member has no set {set}")))
    }
}

struct Service {
    service: Arc<IdService>,
    shutdown: CancellationToken,
}

#[tonic::async_trait]
impl member_server::Member for Service {
    type ForwardStream = BoxStream<'static, Result<BatchReply, Status>>;
    type RelayStream = Self::ForwardStream;
    type TransferStream = BoxStream<'static, Result<Handover, Status>>;

    async fn probe(&self, request: Request<ProbeRequest>) -> Reply<ProbeReply> {
        only_arbiter(&request)?;
        let ProbeRequest { tables, leading } = request.into_inner();
        for (set, table) in tables {
            self.service.driver_of_set(set)?.offer(table);
        }
        Ok(Response::new(self.service.question(&[], leading).into()))
    }

    async fn transfer(&self, request: Request<ReleaseRequest>) -> Reply<Self::TransferStream> {
        let driver = self.service.driver_of_set(request.get_ref().set)?;
        let transfers = driver.transfer(&request.into_inner().try_into()?).into_iter();
        let parts = transfers.flat_map(|(section, transfer)| transfer.into_parts(section));
        Ok(Response::new(stream::iter(parts.map(Handover::from).map(Ok)).boxed()))
    }

    async fn release(&self, request: Request<ReleaseRequest>) -> Reply<ReleaseReply> {
        let driver = self.service.driver_of_set(request.get_ref().set)?;
        Ok(Response::new(driver.release(&request.into_inner().try_into()?).into()))
    }

    async fn forward(&self, request: Request<Streaming<Batch>>) -> Reply<Self::ForwardStream> {
        let service = self.service.clone();
        let batches =
            request.into_inner().take_until(self.shutdown.child_token().cancelled_owned());
        Ok(Response::new(batches.map(move |batch| answer(&service, &batch?)).boxed()))
    }

    async fn relay(&self, request: Request<Streaming<Batch>>) -> Reply<Self::RelayStream> {
        let unnamed = || Status::invalid_argument("a relay needs a set and an owner");
        let (set, owner) = relay_target(request.metadata()).ok_or_else(unnamed)?;
        // Only to a member of its own table, so that nobody can make it call just any address.
        let routes = self.service.driver_of_set(set)?.routes.load_full();
        let peer = routes.and_then(|routes| routes.peer_at(owner));
        let peer = peer.ok_or_else(|| Status::not_found("its table lists no such member"))?;
        let batches = request.into_inner().filter_map(|batch| ready(batch.ok()));
        let replies = peer.transport.clone().forward(batches).await.map_err(Status::unavailable)?;
        let replies = replies.take_until(self.shutdown.child_token().cancelled_owned());
        Ok(Response::new(replies.map_err(Status::unavailable).boxed()))
    }

    async fn snowflakes(&self, request: Request<SnowflakesRequest>) -> Reply<SnowflakesReply> {
        let SnowflakesRequest { layout, count } = request.into_inner();
        let values = self.service.snowflakes_for_peer(LayoutId(layout), count);
        Ok(Response::new(SnowflakesReply { values }))
    }
}

fn answer(service: &IdService, batch: &Batch) -> Result<BatchReply, Status> {
    let driver = service.driver_of_set(batch.set)?;
    let table = driver.table().ok_or_else(|| Status::unavailable("it has no routing table yet"))?;
    let newer = (table.version.0 > batch.version).then(|| table.bytes());
    // A ping needs no lease, and must not have one renewed.
    if batch.sections.is_empty() && batch.counts.is_empty() {
        return Ok(BatchReply { table: newer, ..BatchReply::default() });
    }
    // Only the caller counts here. That sidecar counts the keys.
    service.metrics().hottest.note(batch.counts.len(), |_| None);
    let mut local = LocalBatch::new(&driver.owned, &table, clock::moment());
    let (mut calls, mut outcomes) = (batch.calls()?, Vec::with_capacity(batch.counts.len()));
    let mut advances = batch.advances.iter();
    while outcomes.len() < batch.counts.len() {
        let run = calls.clone().take(LocalBatch::RUN);
        driver.owned.prefetch(run.map(|(section, counter, _)| (section, counter)));
        for (section, counter, count) in calls.by_ref().take(LocalBatch::RUN) {
            let outcome = match (counter == Batch::ADVANCE).then(|| advances.next()).flatten() {
                Some(Advance { key, target }) => local.advance(section, *key, *target),
                None => local.take(section, counter, count),
            };
            outcomes.push(encode_outcome(outcome));
        }
    }
    Ok(BatchReply { outcomes, table: newer, refusal: None })
}
