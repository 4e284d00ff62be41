//! TLS to an etcd. Unlike Pawl's own pods, its members are known by their host names.

use std::{
    error::Error,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::files;
use crate::StoreError;

/// The authority that signed an etcd's certificates, and the certificate to show it, if any.
#[derive(Clone)]
pub struct EtcdTls(Source);

#[derive(Clone)]
enum Source {
    Fixed(Arc<ClientConfig>),
    Folder(PathBuf),
}

impl EtcdTls {
    /// From three PEM texts.
    pub fn from_pem(authority: &[u8], certificate: &[u8], key: &[u8]) -> Result<Self, StoreError> {
        Ok(Self(Source::Fixed(configure(authority, Some([certificate, key]))?)))
    }

    /// From the authority's PEM text alone, for an etcd that asks its clients for no certificate.
    pub fn from_authority(authority: &[u8]) -> Result<Self, StoreError> {
        Ok(Self(Source::Fixed(configure(authority, None)?)))
    }

    /// From `ca.crt` in a folder, with `tls.crt` and `tls.key` if they are there.
    ///
    /// They are read again for each connection, so a renewed certificate needs no restart.
    pub fn from_files(folder: &Path) -> Result<Self, StoreError> {
        read(folder).map(|_| Self(Source::Folder(folder.into())))
    }

    pub(super) async fn connect(
        &self,
        host: String,
        socket: TcpStream,
    ) -> io::Result<TlsStream<TcpStream>> {
        let config = match &self.0 {
            Source::Fixed(config) => config.clone(),
            Source::Folder(folder) => read(folder).map_err(io::Error::other)?,
        };
        let name = ServerName::try_from(host).map_err(io::Error::other)?;
        TlsConnector::from(config).connect(name, socket).await
    }
}

fn read(folder: &Path) -> Result<Arc<ClientConfig>, StoreError> {
    let authority = files::read(folder, "ca.crt")?;
    let own = files::read_pair(folder, ["tls.crt", "tls.key"])?;
    configure(authority.as_bytes(), own.as_ref().map(|pair| pair.each_ref().map(String::as_bytes)))
}

/// `own` is the client's certificate chain and its key.
fn configure(authority: &[u8], own: Option<[&[u8]; 2]>) -> Result<Arc<ClientConfig>, StoreError> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates("ca.crt", authority)? {
        roots.add(certificate).map_err(bad("ca.crt"))?;
    }
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(bad("TLS"))?
        .with_root_certificates(roots);
    let mut config = match own {
        Some([chain, key]) => {
            let chain = certificates("tls.crt", chain)?;
            let key = PrivateKeyDer::from_pem_slice(key).map_err(bad("tls.key"))?;
            builder.with_client_auth_cert(chain, key).map_err(bad("tls.crt with its tls.key"))?
        }
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".into()];
    Ok(config.into())
}

fn certificates(name: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, StoreError> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    let all = all.map_err(bad(name))?;
    if all.is_empty() { Err(bad(name)("it holds no PEM certificate")) } else { Ok(all) }
}

fn bad<E: Into<Box<dyn Error + Send + Sync>>>(name: &str) -> impl Fn(E) -> StoreError {
    move |error| StoreError::context(format_args!("etcd's {name} cannot be used"), error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_or_unreadable_file_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let missing = EtcdTls::from_files(folder.path()).err().unwrap().to_string();
        assert!(missing.starts_with("cannot read") && missing.contains("ca.crt"), "{missing}");
        let junk = EtcdTls::from_pem(b"junk", b"", b"").err().unwrap().to_string();
        assert_eq!(junk, "etcd's ca.crt cannot be used: it holds no PEM certificate");
    }
}
