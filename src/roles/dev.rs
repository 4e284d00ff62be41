//! `pawl dev`: a member, a store of one replica and an arbiter, joined by plain calls.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use async_trait::async_trait;
use pawl_api::{
    clock,
    link::{ClusterName, Links, Security},
    peer::{ProbeResult, Probed},
};
use pawl_operator::arbiter::{
    ArbiterInput, ArbiterStatus, Inputs, Members, MemoryLedger, Notices, Probe, Set, arbitrate_on,
};
use pawl_protocol::{
    arbiter::{MAX_LONE_JUMP, Notice, Pod, Policy},
    *,
};
use pawl_sidecar::{Config, IdService};
use pawl_store::{DiskReplica, Owner};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{listeners, process::Process};
use crate::{input, output::Output, stop::Stop};

/// Run everything in one process, with its data in a folder.
#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds the data. It is made if it is missing.
    #[arg(long, env = "PAWL_DATA", value_name = "DIR", default_value = "pawl-data")]
    data: PathBuf,
    /// A SequenceCluster to take settings from. Its sets, store and pods do not apply.
    #[arg(long, env = "PAWL_CONFIG", value_name = "CLUSTER.yaml")]
    config: Option<PathBuf>,
    /// Take the clock as right, though it is over 30 days past the folder's last run.
    #[arg(long, env = "PAWL_TRUST_CLOCK")]
    trust_clock: bool,
    /// Where to serve the status page, metrics and probes.
    #[arg(long, env = "PAWL_ADMIN", value_name = "IP:PORT", default_value = "127.0.0.1:7414")]
    admin: SocketAddr,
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
        let (settings, policy) = self.settings()?;
        let cluster = ClusterName { namespace: "local".into(), name: "dev".into() };
        let replica = self.open(&cluster, &settings)?;
        let listeners = self.listeners.bind(self.admin).await?;
        let service = IdService::start(Config {
            shape: settings.shape,
            stores: vec![replica.clone()],
            links: Links::new(cluster, Security::Plaintext),
            // The folder's lock proves that the last run is gone.
            alone: true,
        });
        let (arbiter_status, seen) = watch::channel(ArbiterStatus::default());
        let shutdown = CancellationToken::new();
        let serve = async {
            // Until then, the last run's table would refuse the tags that are new in this one.
            service.probe(&[(SetId(0), first_table(seen).await?)], true);
            output.print(&listeners.listening())?;
            listeners.serve(service.clone(), shutdown.clone()).await;
            service.stop().await;
            Ok(())
        };
        let end = async {
            stop.asked().await;
            shutdown.cancel();
            stop.asked().await;
        };
        tokio::select! {
            served = serve => served,
            () = arbitrate_alone(settings, policy, &replica, &service, arbiter_status) => Ok(()),
            () = end => Ok(()),
            error = replica.failed() => Err(error.into()),
        }
    }

    fn settings(&self) -> Result<(Settings, Policy)> {
        let (mut settings, mut policy) = match &self.config {
            Some(path) => {
                let manifest = input::manifest(path)?;
                let both = manifest.settings().and_then(|it| Ok((it, manifest.policy()?)));
                both.with_context(|| format!("cannot use {}", path.display()))?
            }
            None => Default::default(),
        };
        if self.trust_clock {
            policy.trusted_time = clock::now().wall;
        }
        settings.shape = Shape { sets: 1, quorums: Quorums::majority(1), ..settings.shape };
        Ok((settings, policy))
    }

    fn open(&self, cluster: &ClusterName, settings: &Settings) -> Result<Arc<DiskReplica>> {
        let owner = Owner { cluster: cluster.clone(), set: SetId(0), replica: ReplicaId(0) };
        let (replica, folder) = (DiskReplica::open(&self.data, owner)?, self.data.display());
        match replica.table() {
            Some(table) => settings.check_follows(&table.settings).with_context(|| {
                format!("{folder} was made with other settings; give the same --config, or another --data")
            })?,
            None => tracing::info!("{folder} holds no data yet, so every value starts afresh"),
        }
        Ok(Arc::new(replica))
    }
}

async fn arbitrate_alone(
    settings: Settings,
    policy: Policy,
    replica: &Arc<DiskReplica>,
    service: &Arc<IdService>,
    arbiter_status: watch::Sender<ArbiterStatus>,
) {
    let pod = Pod { name: "dev".into(), address: "here".into(), weight: 1, terminating: false };
    let inputs = Inputs { settings, pods: vec![pod], leading: true, ..Inputs::default() };
    let set = Set { store: replica.clone(), ledger: Arc::new(MemoryLedger::new(replica.table())) };
    let mut input = ArbiterInput::from(inputs);
    input.policy = policy;
    let (member, input) = (Arc::new(Here(service.clone())), watch::Sender::new(input));
    let (noted, notices) = watch::channel(Notices::default());
    let arbiter = arbitrate_on(vec![set.into()], member, input.subscribe(), arbiter_status, noted);
    tokio::join!(arbiter, warn_of_clock(notices));
}

/// Logs each time that the arbiter refuses to follow the clock.
async fn warn_of_clock(mut notices: watch::Receiver<Notices>) {
    while notices.changed().await.is_ok() {
        if notices.borrow().iter().flatten().any(|it| matches!(it, Notice::ClockAhead(_))) {
            tracing::warn!(
                "the clock is over {} past this folder's last run, so Snowflake IDs and tags with \
                 a period wait. Mend the clock or, if it is right, start once with --trust-clock",
                humantime::format_duration(MAX_LONE_JUMP)
            );
        }
    }
}

/// The first table that gives this run the sections, and so has this run's settings.
async fn first_table(mut arbiter_status: watch::Receiver<ArbiterStatus>) -> Result<Arc<Table>> {
    loop {
        arbiter_status.changed().await?;
        let set = arbiter_status.borrow().sets[0].clone();
        set.refused.map_or(Ok(()), Err)?;
        let owner = set.members.first().map(|it| it.member);
        if let Some(table) = set.table.filter(|it| owner.is_some() && it.owner(Section(0)) == owner)
        {
            return Ok(table);
        }
    }
}

/// The one member, which is in this process.
#[derive(Clone)]
struct Here(Arc<IdService>);

impl Members for Here {
    fn at(&self, _: &str) -> Arc<dyn Probe> {
        Arc::new(self.clone())
    }
}

#[async_trait]
impl Probe for Here {
    async fn probe(&self, tables: &[(SetId, Arc<Table>)], leading: bool) -> Option<Probed> {
        Some(self.0.question(tables, leading).probed)
    }

    async fn question(&self, tables: &[(SetId, Arc<Table>)], leading: bool) -> Option<ProbeResult> {
        Some(self.0.question(tables, leading))
    }
}
