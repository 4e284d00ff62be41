//! `pawl sidecar`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pawl_api::link::{Links, Listener};
use pawl_protocol::{
    Quorums, SetId, Shape, StoreId,
    table::{Addresses, Site},
};
use pawl_sidecar::IdService;
use pawl_store::{
    StoreError, Stores,
    etcd::{Etcd, EtcdLogin, EtcdStore, EtcdTls},
    site_client,
};
use tokio_util::sync::CancellationToken;

use super::{listeners, membership::Membership, process::Process};
use crate::{output::Output, stop::Stop};

/// Run a member of a cluster. The operator adds this to labelled pods.
///
/// Only the fixed settings and the first store are flags. The rest come in the routing table.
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
    /// Which of each set's stores that is. Each move makes a new one.
    #[arg(long, env = "PAWL_STORE_ID", default_value_t = 0)]
    store_id: u16,
    #[command(flatten)]
    etcd_access: EtcdAccess,
    #[command(flatten)]
    membership: Membership,
    #[command(flatten)]
    listeners: listeners::Args,
    #[command(flatten)]
    process: Process,
}

/// How to use an etcd, whether a flag names it or a later table.
#[derive(Clone, clap::Args)]
struct EtcdAccess {
    /// A folder with an etcd's ca.crt, and a tls.crt and tls.key if it asks for them.
    #[arg(long, env = "PAWL_ETCD_TLS", value_name = "DIR")]
    etcd_tls: Option<PathBuf>,
    /// A folder with the files username and password, if the etcd asks for them.
    #[arg(long, env = "PAWL_ETCD_LOGIN", value_name = "DIR")]
    etcd_login: Option<PathBuf>,
    /// Use an etcd only while the cluster's keys belong to the Kubernetes cluster with this id.
    #[arg(long, env = "PAWL_ETCD_OWNER", value_name = "UID")]
    etcd_owner: Option<String>,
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
        let stores = (0..shape.sets).map(|set| self.stores(SetId(set), shape.quorums, &links));
        let service =
            IdService::start_following(shape, stores.collect::<Result<_>>()?, links.clone());
        let peer = service.with_pipes(peer);
        output.print(&listeners.listening().and("peer", peer.address()))?;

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

    fn stores(&self, set: SetId, quorums: Quorums, links: &Links) -> Result<Stores> {
        let addresses = match self.store.chunks(quorums.replicas.into()).nth(set.0.into()) {
            Some(replicas) => Addresses::Replicas(replicas.into()),
            None => Addresses::Etcd(self.etcd.clone()),
        };
        let first = Site::new(StoreId(self.store_id), quorums, addresses, String::new());
        let (etcd_access, links) = (self.etcd_access.clone(), links.clone());
        let stores = Stores::new(first, move |site| {
            site_client(site, &links, set, |endpoints| etcd_access.open(endpoints, set, &links))
        });
        // A mistake in the flags ends the process, where one in a table only holds up a move.
        stores.current().1?;
        Ok(stores)
    }
}

impl EtcdAccess {
    fn open(
        &self,
        endpoints: &[String],
        set: SetId,
        links: &Links,
    ) -> Result<EtcdStore, StoreError> {
        let tls = self.etcd_tls.as_deref().map(EtcdTls::from_files).transpose()?;
        let etcd = Etcd { endpoints: endpoints.into(), tls };
        let mut store = EtcdStore::new(&etcd, links.cluster(), set)?;
        if let Some(folder) = &self.etcd_login {
            store = store.with_login(&EtcdLogin::from_files(folder)?);
        }
        if let Some(id) = &self.etcd_owner {
            store = store.owned_by(id);
        }
        Ok(store)
    }
}
