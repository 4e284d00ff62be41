//! The operator's copy of the objects that it cares about.

use std::{fmt::Debug, hash::Hash, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::{ConfigMap, Pod, Service},
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject},
    core::DeserializeGuard,
    runtime::{
        WatchStreamExt,
        reflector::{ObjectRef, Store, store::Writer},
        watcher,
    },
};
use pawl_api::link::ClusterName;
use serde::de::DeserializeOwned;
use tokio::{sync::watch, task::JoinSet, time::sleep};

use crate::{
    cluster::Manifest,
    kubernetes::WATCH_SECONDS,
    ledger, members,
    names::{CLUSTER, MANAGED_BY, OPERATOR},
};

/// Short and fixed: failover needs the pods soon after the API server is back.
const RETRY: Duration = Duration::from_secs(1);

pub struct Watches {
    /// The guard keeps one malformed cluster from hiding the others.
    pub clusters: Store<DeserializeGuard<Manifest>>,
    /// The pods that ask to join a cluster.
    pub pods: Store<Pod>,
    /// The metadata of each kind that clusters own.
    pub owned: Vec<(ApiResource, Store<DynamicObject>)>,
    /// Every ledger, also of clusters that have been deleted.
    pub ledgers: Store<ConfigMap>,
    changed: watch::Sender<()>,
    _tasks: JoinSet<()>,
}

impl Watches {
    /// Returns once every list has been read. `home` is the operator's namespace.
    pub async fn start(client: &Client, home: &str) -> Self {
        let mut starter = Starter { changed: watch::Sender::new(()), tasks: JoinSet::new() };
        let clusters = starter.follow(Api::all(client.clone()), (), "", |_| {}).await;
        let pods = starter.follow(Api::all(client.clone()), (), CLUSTER, members::trim).await;
        let ledgers = Api::namespaced(client.clone(), home);
        let ledgers = starter.follow(ledgers, (), ledger::SELECTOR, |_| {}).await;
        let mut owned = Vec::new();
        for kind in [
            ApiResource::erase::<Service>(&()),
            ApiResource::erase::<StatefulSet>(&()),
            ApiResource::erase::<Deployment>(&()),
            ApiResource::erase::<PodDisruptionBudget>(&()),
            ApiResource::erase::<NetworkPolicy>(&()),
        ] {
            let trim = |object: &mut DynamicObject| object.data = serde_json::Value::Null;
            let api = Api::all_with(client.clone(), &kind);
            let objects =
                starter.follow(api, kind.clone(), &format!("{MANAGED_BY}={OPERATOR}"), trim).await;
            owned.push((kind, objects));
        }
        Self { clusters, pods, owned, ledgers, changed: starter.changed, _tasks: starter.tasks }
    }

    /// Is signalled on each event.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn cluster(&self, uid: &str) -> Option<Arc<DeserializeGuard<Manifest>>> {
        self.clusters.find(|cluster| cluster.meta().uid.as_deref() == Some(uid))
    }

    pub fn named(&self, name: &ClusterName) -> Option<Arc<DeserializeGuard<Manifest>>> {
        self.clusters.get(&ObjectRef::new(&name.name).within(&name.namespace))
    }
}

struct Starter {
    changed: watch::Sender<()>,
    tasks: JoinSet<()>,
}

impl Starter {
    async fn follow<K>(
        &mut self,
        api: Api<K>,
        kind: K::DynamicType,
        labels: &str,
        trim: fn(&mut K),
    ) -> Store<K>
    where
        K: Resource + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
        K::DynamicType: Clone + Eq + Hash + Send + Sync,
    {
        let name = K::plural(&kind).into_owned();
        let config = watcher::Config::default().labels(labels).timeout(WATCH_SECONDS);
        let writer = Writer::new(kind);
        let (store, changed) = (writer.as_reader(), self.changed.clone());
        let trim = move |object: &mut K| {
            object.meta_mut().managed_fields = None;
            trim(object);
        };
        let mut events = watcher(api, config).modify(trim).reflect(writer).boxed();
        self.tasks.spawn(async move {
            while let Some(event) = events.next().await {
                match event {
                    Ok(_) => changed.send_replace(()),
                    Err(error) => {
                        tracing::warn!(%error, "cannot watch {name}");
                        sleep(RETRY).await;
                    }
                }
            }
        });
        // The writer lives as long as its task, which never ends by itself.
        store.wait_until_ready().await.ok();
        store
    }
}
