//! How the arbiter reaches a cluster's stores and members.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use pawl_api::link::{Identity, Links, Role, Security};
use pawl_protocol::SetId;
use pawl_store::{
    QuorumStore, Store,
    etcd::{Etcd, EtcdStore},
};
use tokio::time::Instant;

use crate::{
    Context, Error, arbiter::Set, cluster::SequenceCluster, etcd_secret::EtcdSecret,
    kubernetes::call, ledger::ConfigMapLedger, names,
};

/// How often an etcd's Secret is read, since the operator may not watch Secrets.
const REREAD: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(3);

/// What an etcd's Secret held when it was last read.
#[derive(Default)]
pub struct Credentials {
    secret: Option<EtcdSecret>,
    failure: Option<Arc<Error>>,
    due: Option<Instant>,
}

impl Credentials {
    /// Says whether they have changed. Once there are some, a failed read leaves them in use.
    pub async fn refresh(
        &mut self,
        cluster: &SequenceCluster,
        context: &Context,
    ) -> Result<bool, Error> {
        let etcd = cluster.spec.store.etcd.as_ref();
        let Some(name) = etcd.and_then(|etcd| etcd.secret_name.as_ref()) else { return Ok(false) };
        let mut changed = false;
        if self.due.is_none_or(|due| due <= Instant::now()) {
            let secrets = Api::namespaced(context.client.clone(), &names::of(cluster).namespace);
            match read(&secrets, name).await {
                Ok(secret) => changed = self.secret.replace(secret.clone()) != Some(secret),
                Err(error) => self.failure = Some(Arc::new(error)),
            }
            self.due = Some(Instant::now() + if self.secret.is_some() { REREAD } else { RETRY });
        }
        match (&self.secret, &self.failure) {
            (None, Some(failure)) => {
                let what = format!(
                    "cannot read the Secret {name}, which the chart's etcdSecretNames must list"
                );
                Err(Error::failed(what, failure.clone()))
            }
            _ => Ok(changed),
        }
    }
}

async fn read(secrets: &Api<Secret>, name: &str) -> Result<EtcdSecret, Error> {
    EtcdSecret::parse(&call(secrets.get(name)).await?)
}

/// Links on which this process is the arbiter of one cluster.
pub fn links(cluster: &SequenceCluster, context: &Context) -> Result<Links, Error> {
    let (name, authority) = (names::of(cluster), &context.issuer.authority);
    let (certificate, key) = authority.sign_own(&Role::Arbiter.name_in(&name))?;
    let identity = Identity::new(authority.certificate.as_bytes()).map_err(Error::tls)?;
    identity.set_certificate(certificate.as_bytes(), key.as_bytes()).map_err(Error::tls)?;
    Ok(Links::new(name, Security::Mutual(Arc::new(identity))))
}

pub fn sets(
    cluster: &SequenceCluster,
    links: &Links,
    credentials: &Credentials,
    context: &Context,
) -> Result<Vec<Set>, Error> {
    let set = |set| {
        let ledger = Arc::new(ConfigMapLedger::new(cluster, set, context));
        Ok(Set { store: store(cluster, set, links, credentials, context)?, ledger })
    };
    (0..cluster.spec.sets).map(SetId).map(set).collect()
}

fn store(
    cluster: &SequenceCluster,
    set: SetId,
    links: &Links,
    credentials: &Credentials,
    context: &Context,
) -> Result<Arc<dyn Store>, Error> {
    let Some(etcd) = &cluster.spec.store.etcd else {
        let (quorums, replicas) = (cluster.spec.shape().quorums, names::replicas(cluster, set));
        return Ok(Arc::new(QuorumStore::new(links, set, quorums, &replicas)));
    };
    let secret = credentials.secret.clone().unwrap_or_default();
    let etcd = Etcd { endpoints: etcd.endpoints.clone(), tls: secret.tls()? };
    let mut store = EtcdStore::new(&etcd, &names::of(cluster), set)
        .map_err(|error| Error::failed("cannot use the etcd", error))?;
    if let Some(login) = secret.login() {
        store = store.with_login(&login);
    }
    Ok(Arc::new(store.claiming_for(&context.installation.kubernetes_id)))
}
