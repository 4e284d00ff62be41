//! The operator's installation, which every test shares.

use std::sync::LazyLock;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::*;

/// The operator's namespace.
pub const SYSTEM: &str = "pawl-system";
const OPERATORS: &str = "app.kubernetes.io/component=operator";

static STAGE: LazyLock<RwLock<()>> = LazyLock::new(|| {
    install("");
    RwLock::new(())
});

/// A test's turn on the Kubernetes cluster.
pub enum Turn {
    /// For a test that stays inside its namespace.
    Shared(#[expect(dead_code, reason = "held until dropped")] RwLockReadGuard<'static, ()>),
    /// For one that disturbs the operator, a node or the API server.
    Alone(#[expect(dead_code, reason = "held until dropped")] RwLockWriteGuard<'static, ()>),
}

pub fn shared() -> Turn {
    Turn::Shared(STAGE.read())
}

pub fn alone() -> Turn {
    Turn::Alone(STAGE.write())
}

impl Drop for Turn {
    // A test that fails half way must not fail all those after it.
    fn drop(&mut self) {
        if matches!(self, Self::Alone(_)) && std::thread::panicking() {
            attempt(&mut Release::present().upgrade(""), "").ok();
        }
    }
}

/// A chart, and the image to install it with.
pub struct Release {
    pub chart: String,
    pub image: String,
}

impl Release {
    /// The checkout.
    pub fn present() -> Self {
        Self { chart: format!("{ROOT}/charts/pawl"), image: setting("PAWL_E2E_IMAGE") }
    }

    /// The one that `cargo xtask e2e --from` names.
    pub fn earlier() -> Option<Self> {
        let chart = std::env::var("PAWL_E2E_FROM_CHART").ok()?;
        Some(Self { chart, image: setting("PAWL_E2E_FROM_IMAGE") })
    }

    /// Installs it, or upgrades to it.
    pub fn install(&self, flags: &str) {
        run(&mut self.upgrade(flags));
        until("the old operators are gone", || operators().iter().all(Pod::is_ready));
    }

    fn upgrade(&self, flags: &str) -> std::process::Command {
        let (repository, tag) = self.image.rsplit_once(':').expect("the image has a tag");
        let words = format!(
            "upgrade --install --namespace {SYSTEM} --create-namespace --reset-values --wait \
             --set image.repository={repository} --set-string image.tag={tag} \
             --set etcdSecretNames={{etcd-client}} {flags} pawl"
        );
        let mut helm = command("helm", &words);
        helm.arg(&self.chart);
        helm
    }
}

/// Installs the chart from the checkout, or upgrades to it.
pub fn install(flags: &str) {
    Release::present().install(flags);
}

pub fn uninstall() {
    run(&mut command("helm", &format!("uninstall pawl --namespace {SYSTEM} --wait")));
    until("no operator is left", || operators().is_empty());
}

pub fn operators() -> Vec<Pod> {
    Pod::list(SYSTEM, OPERATORS)
}

pub fn leader() -> Pod {
    eventually("an operator leads", || {
        let lease =
            get(&format!("/apis/coordination.k8s.io/v1/namespaces/{SYSTEM}/leases/pawl-operator"));
        let holder = lease["spec"]["holderIdentity"].as_str()?;
        operators().into_iter().find(|pod| pod.is_ready() && holder.starts_with(&pod.name))
    })
}

/// Replaces the authority, does `halfway` while both are trusted, and waits for the store's new pods.
/// Those know only the new authority, and are called by pods that began with the old.
#[track_caller]
pub fn rotate_authority(namespace: &Namespace, halfway: impl FnOnce()) {
    let secret = || get(&format!("/api/v1/namespaces/{SYSTEM}/secrets/pawl-ca"))["data"].take();
    let (old, stores) = (secret(), namespace.ready_pods(STORES, 3));
    run(&mut kubectl(SYSTEM, "annotate secret pawl-ca pawl.dev/rotate=now"));
    until("both are trusted", || secret()["previous.crt"] == old["tls.crt"]);
    halfway();
    until("the old one is dropped", || secret()["previous.crt"].is_null());
    assert_ne!(secret()["tls.key"], old["tls.key"]);
    until("the replicas are new", || {
        namespace.pods(STORES).iter().all(|pod| stores.iter().all(|old| old.uid() != pod.uid()))
    });
}
