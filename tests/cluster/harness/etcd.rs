//! An etcd on the test bed's own network.

use std::process::{Child, Stdio};

use super::*;

/// It asks its clients for a certificate. Only one can run at a time.
pub struct Etcd {
    process: Child,
    folder: tempfile::TempDir,
}

impl Etcd {
    const HOST: &str = "10.77.0.1";

    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let authority = format!("{key} -subj /CN=etcd-ca -keyout ca.key -out ca.crt");
        let holder = format!(
            "{key} -subj /CN=etcd -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{}",
            Self::HOST
        );
        for words in [authority, holder] {
            run(command("openssl", &words).current_dir(&folder));
        }
        let words = format!(
            "--listen-client-urls {url} --advertise-client-urls {url} \
             --listen-peer-urls http://127.0.0.1:12380 --client-cert-auth \
             --trusted-ca-file ca.crt --cert-file tls.crt --key-file tls.key",
            url = Self::url()
        );
        let process = command("etcd", &words).current_dir(&folder).stderr(Stdio::null()).spawn();
        Self { process: process.unwrap(), folder }
    }

    /// The field of a spec that makes it the store.
    pub fn spec() -> String {
        format!("store: {{{}}}", Self::field())
    }

    /// The part of that within `store`.
    pub fn field() -> String {
        format!("etcd: {{endpoints: ['{}'], secretName: etcd-client}}", Self::url())
    }

    /// Makes the Secret that the spec names.
    pub fn admit(&self, namespace: &Namespace) {
        let files = "create secret generic etcd-client --from-file ca.crt,tls.crt,tls.key";
        run(kubectl(&namespace.name, files).current_dir(&self.folder));
    }

    fn url() -> String {
        format!("https://{}:12379", Self::HOST)
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}
