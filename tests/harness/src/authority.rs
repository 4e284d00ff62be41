//! Certificates for the harness's processes.

use std::{fs, path::Path, sync::Arc};

use pawl_api::link::{ClusterName, Identity, Links, Role, Security};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// A certificate authority. Clusters that share one are like those of one operator.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// A new authority, which nothing trusts yet.
    pub fn new() -> Arc<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "rig");
        let key = KeyPair::generate().expect("a key");
        Arc::new(Self(CertifiedIssuer::self_signed(params, key).expect("a certificate")))
    }

    /// Links that show a certificate for `role` in `cluster`.
    pub fn links(&self, role: Role, cluster: &ClusterName) -> Links {
        Links::new(cluster.clone(), self.security(role, cluster))
    }

    /// What shows a certificate for `role` in `cluster`.
    pub fn security(&self, role: Role, cluster: &ClusterName) -> Security {
        let [authority, certificate, key] =
            self.issue(&role.name_in(cluster)).map(String::into_bytes);
        let identity = Identity::new(&authority).expect("an authority");
        identity.set_certificate(&certificate, &key).expect("a certificate");
        Security::Mutual(identity.into())
    }

    /// What trusts this authority, but shows an arbiter's certificate from another, or none.
    pub fn trusted_but_showing(&self, signer: Option<&Self>, cluster: &ClusterName) -> Security {
        let identity = Identity::new(self.0.pem().as_bytes()).expect("an authority");
        if let Some([_, certificate, key]) =
            signer.map(|it| it.issue(&Role::Arbiter.name_in(cluster)))
        {
            identity
                .set_certificate(certificate.as_bytes(), key.as_bytes())
                .expect("a certificate");
        }
        Security::Mutual(identity.into())
    }

    /// Fills a folder for `--tls-dir`.
    pub fn write(&self, role: Role, cluster: &ClusterName, folder: &Path) {
        self.write_for(&role.name_in(cluster), folder);
    }

    /// The same, for any host name or address.
    pub fn write_for(&self, host: &str, folder: &Path) {
        fs::create_dir_all(folder).expect("a folder");
        for (name, pem) in ["ca.crt", "tls.crt", "tls.key"].iter().zip(self.issue(host)) {
            fs::write(folder.join(name), pem).expect("a file");
        }
    }

    fn issue(&self, host: &str) -> [String; 3] {
        let key = KeyPair::generate().expect("a key");
        let params = CertificateParams::new([host.into()]).expect("a name");
        let certificate = params.signed_by(&key, &self.0).expect("a certificate");
        [self.0.pem(), certificate.pem(), key.serialize_pem()]
    }
}
