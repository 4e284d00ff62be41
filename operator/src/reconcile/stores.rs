//! How the arbiter reaches a cluster's stores and members.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use pawl_api::link::{Identity, Links, Role, Security};
use pawl_protocol::{SetId, table::Site};
use pawl_store::{
    StoreError, Stores,
    etcd::{Etcd, EtcdStore},
    site_client,
};
use tokio::time::Instant;

use super::volumes::StoreWithVolumes;
use crate::{
    Context, Error, cluster::SequenceCluster, etcd_secret::EtcdSecret,
    identity::authority::Authority, kubernetes::call, names, sites::Making,
};

/// How often an etcd's Secret is read, since the operator may not watch Secrets.
const REREAD: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(3);

/// What an etcd's Secret held when it was last read.
#[derive(Clone)]
pub struct Credentials {
    name: String,
    secret: Result<EtcdSecret, String>,
    due: Instant,
}

impl Credentials {
    /// Reads the Secret of this etcd, if that is due, and says whether the credentials have changed.
    /// Once there are some, a failed read leaves them in use.
    pub async fn refresh(held: &mut Option<Self>, etcd: &Site, secrets: Api<Secret>) -> bool {
        let Some(name) = Making::from(etcd).secret_name else { return false };
        let old = held.take().filter(|old| old.name == name);
        if old.as_ref().is_some_and(|old| old.due > Instant::now()) {
            *held = old;
            return false;
        }
        let old = old.map(|old| old.secret.ok());
        let secret = read(&secrets, &name).await.or_else(|error| {
            old.clone().flatten().ok_or(format!(
                "cannot read the Secret {name}, which the chart's etcdSecretNames must list: {error}"
            ))
        });
        let changed = old != Some(secret.clone().ok());
        let due = Instant::now() + if secret.is_ok() { REREAD } else { RETRY };
        *held = Some(Self { name, secret, due });
        changed
    }

    fn for_site(held: Option<&Self>, etcd: &Site) -> Result<EtcdSecret, StoreError> {
        let Some(name) = Making::from(etcd).secret_name else { return Ok(EtcdSecret::default()) };
        let unread = || Err(format!("the Secret {name} has not been read yet"));
        let held = held.filter(|held| held.name == name);
        held.map_or_else(unread, |held| held.secret.clone()).map_err(StoreError::new)
    }
}

async fn read(secrets: &Api<Secret>, name: &str) -> Result<EtcdSecret, Error> {
    EtcdSecret::parse(&call(secrets.get(name)).await?)
}

/// Links on which this process is the arbiter of one cluster.
pub fn links(cluster: &SequenceCluster, authority: &Authority) -> Result<Links, Error> {
    let name = names::of(cluster);
    let (certificate, key) = authority.sign_own(&Role::Arbiter.name_in(&name))?;
    let identity = Identity::new(authority.trusted.as_bytes()).map_err(Error::tls)?;
    identity.set_certificate(certificate.as_bytes(), key.as_bytes()).map_err(Error::tls)?;
    Ok(Links::new(name, Security::Mutual(Arc::new(identity))))
}

/// One set's stores, of which `first` is called until the arbiter has found a route.
pub fn of(
    set: SetId,
    first: Site,
    links: Links,
    credentials: Option<Credentials>,
    context: Arc<Context>,
) -> Stores {
    Stores::new(first, move |site| {
        let store = site_client(site, &links, set, |endpoints| {
            let secret = Credentials::for_site(credentials.as_ref(), site)?;
            let tls = secret.tls().map_err(StoreError::new)?;
            let etcd = Etcd { endpoints: endpoints.into(), tls };
            let mut store = EtcdStore::new(&etcd, links.cluster(), set)?;
            if let Some(login) = secret.login() {
                store = store.with_login(&login);
            }
            Ok(store.claiming_for(&context.installation.kubernetes_id))
        })?;
        if site.is_etcd() {
            return Ok(store);
        }
        let (cluster, client) = (links.cluster(), context.client.clone());
        let name = names::store(&cluster.name, set, site.id);
        Ok(Arc::new(StoreWithVolumes::new(store, client, cluster.namespace.clone(), name)))
    })
}
