//! Running a cluster's arbiter, and keeping its inputs up to date.

use std::{convert::Infallible, sync::Arc, time::Duration};

use kube::ResourceExt;
use pawl_protocol::{SetId, Settings};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::stores::{self, Credentials};
use crate::{
    Context, Error,
    arbiter::{Inputs, Ledger, Outlook, arbitrate},
    cluster::{Ceilings, SequenceCluster},
    ledger::ConfigMapLedger,
    members,
    names::{self, RECOVER},
};

/// How long a new arbiter needs to have heard from every member that is there.
const WARM_UP: Duration = Duration::from_millis(1500);
/// The least time between two listings of the pods.
const PACE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Arbitration {
    credentials: Credentials,
    running: Option<Running>,
}

struct Running {
    inputs: watch::Sender<Inputs>,
    outlook: watch::Receiver<Outlook>,
    since: Instant,
    task: AbortOnDropHandle<()>,
}

impl Arbitration {
    /// Starts the arbiter if need be, and hands it what people have asked for.
    ///
    /// With no `settings` it carries on with the last good ones: a typo must not stop failover.
    pub async fn steer(
        &mut self,
        cluster: &SequenceCluster,
        settings: Option<&Settings>,
        context: &Arc<Context>,
    ) -> Result<(), Error> {
        let renewed = self.credentials.refresh(cluster, context).await?;
        self.running.take_if(|running| renewed || running.task.is_finished());
        let ceilings = cluster.status.as_ref().and_then(|status| status.ceilings.as_ref());
        let remembered = ceilings.map(Ceilings::bounds);
        let approval = names::annotation(&cluster.metadata, RECOVER).map(String::from);

        if let Some(running) = &self.running {
            running.inputs.send_if_modified(|inputs| {
                settings.is_some_and(|settings| update(&mut inputs.settings, settings))
                    | update(&mut inputs.remembered, &remembered)
                    | update(&mut inputs.approval, &approval)
            });
            return Ok(());
        }
        let settings = match settings {
            Some(settings) => settings.clone(),
            None => match ConfigMapLedger::new(cluster, SetId(0), context).read().await {
                Ok(Some(table)) if table.settings.shape == cluster.spec.shape() => {
                    table.settings.clone()
                }
                _ => return Ok(()),
            },
        };
        let pods = members::of(cluster, &context.watches.pods.state());
        let inputs = Inputs { settings, pods, remembered, approval, leading: context.leads() };
        self.running = Some(self.start(cluster, inputs, context)?);
        Ok(())
    }

    fn start(
        &self,
        cluster: &SequenceCluster,
        inputs: Inputs,
        context: &Arc<Context>,
    ) -> Result<Running, Error> {
        let links = stores::links(cluster, context)?;
        let sets = stores::sets(cluster, &links, &self.credentials, context)?;
        let (inputs, heeded) = watch::channel(inputs);
        let (told, outlook) = watch::channel(Outlook::default());
        let fed = feed(cluster.uid().unwrap_or_default(), inputs.clone(), context.clone());
        let task = async move {
            tokio::select! {
                _ = arbitrate(sets, Arc::new(links), heeded, told) => {}
                _ = fed => {}
            }
        };
        let task = AbortOnDropHandle::new(tokio::spawn(task.in_current_span()));
        Ok(Running { inputs, outlook, since: Instant::now(), task })
    }

    pub fn outlook(&self) -> Outlook {
        self.running.as_ref().map(|it| it.outlook.borrow().clone()).unwrap_or_default()
    }

    /// How many pods have joined, whether or not they answer.
    pub fn pods(&self) -> usize {
        self.running.as_ref().map_or(0, |running| running.inputs.borrow().pods.len())
    }

    /// Whether the outlook is the cluster's, rather than that of an arbiter which has just begun.
    pub fn is_warm(&self) -> bool {
        self.running.as_ref().is_none_or(|running| running.since.elapsed() >= WARM_UP)
    }
}

/// Passes on the pods and the leadership. Failover needs them, so this waits for no API call.
async fn feed(uid: String, inputs: watch::Sender<Inputs>, context: Arc<Context>) -> Infallible {
    let (mut changes, mut leading) = (context.watches.changes(), context.leading.subscribe());
    let mut last_readable = None;
    loop {
        last_readable = context.watches.cluster(&uid).filter(|it| it.0.is_ok()).or(last_readable);
        let cluster = last_readable.as_ref().and_then(|cluster| cluster.0.as_ref().ok());
        let pods = cluster.map(|cluster| members::of(cluster, &context.watches.pods.state()));
        inputs.send_if_modified(|inputs| {
            pods.is_some_and(|pods| update(&mut inputs.pods, &pods))
                | update(&mut inputs.leading, &context.leads())
        });
        sleep(PACE).await;
        tokio::select! {
            _ = changes.changed() => {}
            _ = leading.changed() => {}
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
