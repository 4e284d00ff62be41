//! `pawl sidecar`.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use pawl_api::link::{Links, Listener};
use pawl_protocol::{Quorums, SetId, Shape};
use pawl_sidecar::{Config, IdService};
use pawl_store::{
    QuorumStore, Store,
    etcd::{Etcd, EtcdLogin, EtcdStore, EtcdTls},
};
use tokio_util::sync::CancellationToken;

use super::{listeners, membership::Membership, process::Process};
use crate::{output::Output, stop::Stop};

/// Run a member of a cluster. The operator adds this to labelled pods.
///
/// Only the fixed settings are flags. The rest come in the routing table.
#[derive(clap::Args)]
pub struct Args {
    /// The cluster's spec.sets.
    #[arg(long, env = "PAWL_SETS", default_value_t = Shape::default().sets, value_parser = clap::value_parser!(u16).range(1..))]
    sets: u16,
    /// The cluster's spec.sections.
    #[arg(long, env = "PAWL_SECTIONS", default_value_t = Shape::default().sections)]
    sections: u16,
    /// The cluster's spec.sectionSize.
    #[arg(long, env = "PAWL_SECTION_SIZE", default_value_t = Shape::default().section_size)]
    section_size: u64,
    /// Replicas that answer a read. [default: a majority]
    #[arg(long, env = "PAWL_READ_QUORUM")]
    read_quorum: Option<u8>,
    /// Replicas that answer a write. [default: a majority]
    #[arg(long, env = "PAWL_WRITE_QUORUM")]
    write_quorum: Option<u8>,
    /// Every replica of set 0, then of set 1, and so on.
    #[arg(
        long,
        env = "PAWL_STORE",
        value_name = "HOST:PORT,…",
        value_delimiter = ',',
        required_unless_present = "etcd"
    )]
    store: Vec<String>,
    /// Use this etcd as every set's store instead.
    #[arg(
        long,
        env = "PAWL_ETCD",
        value_name = "URL,…",
        value_delimiter = ',',
        conflicts_with = "store"
    )]
    etcd: Vec<String>,
    /// A folder with that etcd's ca.crt, and a tls.crt and tls.key if it asks for them.
    #[arg(long, env = "PAWL_ETCD_TLS", value_name = "DIR", conflicts_with = "store")]
    etcd_tls: Option<PathBuf>,
    /// A folder with the files username and password, if that etcd asks for them.
    #[arg(long, env = "PAWL_ETCD_LOGIN", value_name = "DIR", conflicts_with = "store")]
    etcd_login: Option<PathBuf>,
    /// Use that etcd only while the cluster's keys belong to the Kubernetes cluster with this id.
    #[arg(long, env = "PAWL_ETCD_OWNER", value_name = "UID", conflicts_with = "store")]
    etcd_owner: Option<String>,
    #[command(flatten)]
    membership: Membership,
    #[command(flatten)]
    listeners: listeners::Args,
    #[command(flatten)]
    process: Process,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        self.process.run(async |stop| self.serve(output, stop).await)
    }

    async fn serve(&self, output: Output, mut stop: Stop) -> Result<()> {
        let shape = self.shape()?;
        let listeners = self.listeners.bind(self.membership.admin).await?;
        let peer = Listener::bind(self.membership.peer).await?;
        let Some(links) = stop.unless_asked(self.membership.links()).await.transpose()? else {
            return Ok(());
        };
        let stores = self.stores(shape, &links)?;
        let service =
            IdService::start(Config { shape, stores, links: links.clone(), alone: false });
        let peer = service.with_pipes(peer);
        let mut listening = listeners.listening();
        listening.0.push(("peer", peer.address()));
        output.print(&listening)?;

        let (shutdown, stopped) = (CancellationToken::new(), CancellationToken::new());
        let leave = async {
            stop.asked().await;
            stop.unless_asked(service.leave()).await;
            shutdown.cancel();
        };
        let serve = async {
            listeners.serve(service.clone(), shutdown.clone()).await;
            // Only now, so that a taker finds each release either here or in the store.
            service.stop().await;
            stopped.cancel();
        };
        tokio::join!(
            serve,
            peer.serve(service.peer_routes(stopped.clone()), links, stopped.clone()),
            leave,
        );
        Ok(())
    }

    fn shape(&self) -> Result<Shape> {
        let Self { sets, sections, section_size, .. } = *self;
        let (addresses, each) = (self.store.len(), self.store.len() / usize::from(sets));
        ensure!(
            addresses == each * usize::from(sets),
            "{sets} sets cannot share {addresses} replicas evenly"
        );
        let replicas = if self.etcd.is_empty() { each.try_into().unwrap_or(u8::MAX) } else { 1 };
        let quorums = Quorums::or_majority(replicas, self.read_quorum, self.write_quorum);
        let shape = Shape { sets, sections, section_size, quorums };
        shape.check()?;
        Ok(shape)
    }

    fn stores(&self, shape: Shape, links: &Links) -> Result<Vec<Arc<dyn Store>>> {
        if !self.etcd.is_empty() {
            return (0..shape.sets).map(|set| self.etcd_store(SetId(set), links)).collect();
        }
        let sets = (0..).map(SetId).zip(self.store.chunks(shape.quorums.replicas.into()));
        let store = |(set, addresses)| -> Arc<dyn Store> {
            Arc::new(QuorumStore::new(links, set, shape.quorums, addresses))
        };
        Ok(sets.map(store).collect())
    }

    fn etcd_store(&self, set: SetId, links: &Links) -> Result<Arc<dyn Store>> {
        let tls = self.etcd_tls.as_deref().map(EtcdTls::from_files).transpose()?;
        let etcd = Etcd { endpoints: self.etcd.clone(), tls };
        let mut store = EtcdStore::new(&etcd, links.cluster(), set)?;
        if let Some(folder) = &self.etcd_login {
            store = store.with_login(&EtcdLogin::from_files(folder)?);
        }
        if let Some(id) = &self.etcd_owner {
            store = store.owned_by(id);
        }
        Ok(Arc::new(store))
    }
}
