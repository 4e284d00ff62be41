//! An etcd that asks for a password, or for no certificate.

use std::{fs, path::Path};

use pawl_harness::{Ensemble, Transport, until};
use pawl_protocol::SetId;
use pawl_store::{
    Store,
    etcd::{Etcd, EtcdLogin, EtcdStore, EtcdTls},
};
use tempfile::tempdir;

use crate::{owner_and_forwarder, settings};

/// A client of the first member.
fn client(etcd: &Ensemble, tls: Option<EtcdTls>) -> EtcdStore {
    let etcd = Etcd { endpoints: etcd.endpoints()[..1].into(), tls };
    EtcdStore::new(&etcd, &"rig/ids".parse().expect("a name"), SetId(0)).expect("good endpoints")
}

async fn until_let_in(store: &EtcdStore) {
    until("it is let in", async || store.inspect().await.pop()).await;
    assert_eq!(store.refusal(), None);
}

async fn denial(store: &EtcdStore) -> String {
    until("it is denied", async || {
        assert!(store.inspect().await.is_empty());
        store.refusal().map(|error| error.to_string())
    })
    .await
}

/// Each login adds one, and a read adds none.
async fn log_entries(etcd: &Ensemble) -> u64 {
    let status = etcd.etcdctl("endpoint status --write-out=json").await;
    let status: serde_json::Value = serde_json::from_str(&status).expect("JSON");
    status[0]["Status"]["raftIndex"].as_u64().expect("an index")
}

fn write_login(folder: &Path, password: &str) {
    fs::write(folder.join("username"), "pawl").expect("a file");
    fs::write(folder.join("password"), password).expect("a file");
}

#[tokio::test]
#[ignore = "needs etcd: cargo xtask etcd"]
async fn tls_needs_no_client_certificate_with_a_password_or_without() {
    let (folder, secret) = (tempdir().unwrap(), tempdir().unwrap());
    let (etcd, _members) = Ensemble::start(folder.path(), Transport::Tls, &[]);
    let authority = fs::read(etcd.tls.join("ca.crt")).unwrap();
    fs::write(secret.path().join("ca.crt"), &authority).unwrap();
    until_let_in(&client(&etcd, Some(EtcdTls::from_files(secret.path()).unwrap()))).await;

    etcd.require_password("hunter2").await;
    let store = client(&etcd, Some(EtcdTls::from_authority(&authority).unwrap()));
    assert!(denial(&store).await.contains("check the username and password"));
    until_let_in(&store.with_login(&EtcdLogin::new("pawl", "hunter2"))).await;
}

#[tokio::test]
#[ignore = "needs etcd: cargo xtask etcd"]
async fn a_token_that_expires_or_is_outdated_is_renewed_within_the_call() {
    let folder = tempdir().unwrap();
    let tokens = "--auth-token=jwt,priv-key=tls.key,sign-method=HS256,ttl=3s";
    let (etcd, _members) = Ensemble::start(folder.path(), Transport::Plain, &[tokens]);
    etcd.require_password("hunter2").await;
    let store = client(&etcd, None).with_login(&EtcdLogin::new("pawl", "hunter2"));
    until_let_in(&store).await;

    let before = log_entries(&etcd).await;
    until("it has logged in twice more", async || {
        assert_eq!(store.inspect().await.len(), 1, "{:?}", store.health());
        (log_entries(&etcd).await >= before + 2).then_some(())
    })
    .await;
    etcd.etcdctl("--user=root:root role add unrelated").await;
    assert_eq!(store.inspect().await.len(), 1, "{:?}", store.health());
}

#[tokio::test]
#[ignore = "needs etcd: cargo xtask etcd"]
async fn a_token_from_before_a_restore_is_given_up() {
    let folder = tempdir().unwrap();
    let (etcd, mut members) = Ensemble::start(folder.path(), Transport::Plain, &[]);
    etcd.require_password("hunter2").await;
    let store = client(&etcd, None).with_login(&EtcdLogin::new("pawl", "hunter2"));
    until_let_in(&store).await;

    etcd.etcdctl("--user=root:root snapshot save snapshot").await;
    etcd.restore(&mut members, true).await;
    until_let_in(&store).await;
}

#[tokio::test]
#[ignore = "needs etcd: cargo xtask etcd"]
async fn a_wrong_password_is_reported_but_not_shown_and_mending_it_needs_no_restart() {
    let (folder, secret) = (tempdir().unwrap(), tempdir().unwrap());
    let (etcd, _members) = Ensemble::start(folder.path(), Transport::Plain, &[]);
    etcd.require_password("hunter2").await;
    write_login(secret.path(), "hunter3");
    let store = client(&etcd, None).with_login(&EtcdLogin::from_files(secret.path()).unwrap());
    let error = denial(&store).await;
    assert!(error.contains("authentication failed") && !error.contains("hunter"), "{error}");

    write_login(secret.path(), "hunter2\n");
    assert!(store.inspect().await.is_empty(), "it logs in again with no pause");
    until_let_in(&store).await;
}

#[tokio::test]
#[ignore = "needs etcd: cargo xtask etcd"]
async fn a_password_is_introduced_under_load_and_no_call_fails() {
    let (cluster, mut owner, other, load) = owner_and_forwarder(settings()).await;
    let etcd = cluster.stores.ensemble();
    write_login(&etcd.tls, "hunter2");
    // It has the password before etcd asks for one.
    let late = cluster.join("late", 1).await;
    etcd.require_password("hunter2").await;

    owner.kill().await;
    cluster.until_owned_by(&[&late]).await;
    load.flows_on(&other).await;
    load.finish().await.without_errors();
    assert!(!other.log().contains("hunter2") && !late.log().contains("hunter2"));
}
