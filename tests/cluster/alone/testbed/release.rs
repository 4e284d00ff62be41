//! A release, from its folder through a registry to a cluster.

use std::{
    fs,
    net::TcpStream,
    process::{Child, Stdio},
};

use pawl_api::RELEASE;
use serde_json::{Value, json};

use crate::harness::*;

const REGISTRY: &str = "10.77.0.1:5000";

struct Registry(Child, #[expect(dead_code, reason = "held until dropped")] tempfile::TempDir);

impl Registry {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let storage = json!({"filesystem": {"rootdirectory": folder.path()}});
        let config = json!({"version": 0.1, "storage": storage, "http": {"addr": REGISTRY}});
        fs::write(folder.path().join("config.yml"), config.to_string()).unwrap();
        let mut serve = command("docker-registry", "serve config.yml");
        let process =
            serve.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let registry = Self(process.unwrap(), folder);
        until("the registry listens", || TcpStream::connect(REGISTRY).is_ok());
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn a_release_is_pushed_to_a_registry_and_installed_from_there() {
    let (_turn, _registry, folder) = (alone(), Registry::start(), setting("PAWL_E2E_RELEASE"));
    let in_folder = |program, words: &str| run(command(program, words).current_dir(&folder));
    in_folder("sha256sum", "--check SHA256SUMS");
    let sbom = fs::read(format!("{folder}/pawl-{RELEASE}.cdx.json")).unwrap();
    let sbom: Value = serde_json::from_slice(&sbom).unwrap();
    assert!(sbom["components"].as_array().unwrap().iter().any(|it| it["name"] == "rustls"));

    let (archive, image) =
        (format!("oci-archive:pawl-{RELEASE}-image.tar"), format!("{REGISTRY}/pawl:{RELEASE}"));
    in_folder("skopeo", &format!("copy --all --dest-tls-verify=false {archive} docker://{image}"));
    in_folder("helm", &format!("push --plain-http pawl-{RELEASE}.tgz oci://{REGISTRY}/charts"));
    uninstall();
    let chart = format!("--plain-http oci://{REGISTRY}/charts/pawl --version {RELEASE}");
    run(&mut command("helm", &format!("install pawl {chart} --namespace {SYSTEM} --wait")));

    let namespace = Namespace::with_cluster("release", SMALL);
    let caller = namespace.caller();
    assert_eq!((caller.image(), caller.number("next 42")), (&*image, 1));
    drop(namespace);
    install("");
}
