//! A certificate that can be replaced while links are up.

use std::{error::Error, sync::Arc};

use arc_swap::ArcSwapOption;
use rustls::{
    ClientConfig, RootCertStore, ServerConfig, SignatureScheme,
    client::{ResolvesClientCert, Resumption},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier},
    sign::CertifiedKey,
    version::TLS13,
};

use crate::error::Explained;

/// A certificate, a key or an authority that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct BadIdentity(Explained);

fn bad<E: Error + Send + Sync + 'static>(what: &str) -> impl Fn(E) -> BadIdentity {
    move |error| BadIdentity(Explained::context(format_args!("{what} cannot be used"), error))
}

/// Whom a pod trusts, and what it shows.
pub struct Identity {
    shown: Arc<Shown>,
    pub(super) client: Arc<ClientConfig>,
    pub(super) server: Arc<ServerConfig>,
}

#[derive(Debug, Default)]
struct Shown(ArcSwapOption<CertifiedKey>);

impl Identity {
    /// An identity that trusts the certificates in `authority`, and has none of its own yet.
    pub fn new(authority: &[u8]) -> Result<Self, BadIdentity> {
        let what = "the authority's certificate";
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(authority) {
            roots.add(certificate.map_err(bad(what))?).map_err(bad(what))?;
        }
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let roots = Arc::new(roots);
        let callers = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone());
        let shown = Arc::<Shown>::default();
        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&TLS13])
            .map_err(bad("TLS 1.3"))?
            .with_client_cert_verifier(callers.build().map_err(bad(what))?)
            .with_cert_resolver(shown.clone());
        let mut client = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])
            .map_err(bad("TLS 1.3"))?
            .with_root_certificates(roots)
            .with_client_cert_resolver(shown.clone());
        // A resumed session would skip the check that a certificate has not expired.
        client.resumption = Resumption::disabled();
        server.send_tls13_tickets = 0;
        client.alpn_protocols = vec![b"h2".into()];
        server.alpn_protocols = vec![b"h2".into()];
        Ok(Self { shown, client: client.into(), server: server.into() })
    }

    /// Shows this certificate on every new connection. Both arguments are PEM, and may be one text.
    pub fn set_certificate(&self, certificate: &[u8], key: &[u8]) -> Result<(), BadIdentity> {
        let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<_, _>>();
        let key = PrivateKeyDer::from_pem_slice(key).map_err(bad("the key"))?;
        let chain = chain.map_err(bad("the certificate"))?;
        let certified = CertifiedKey::from_der(chain, key, self.client.crypto_provider());
        self.shown.0.store(Some(certified.map_err(bad("the certificate"))?.into()));
        Ok(())
    }
}

impl ResolvesServerCert for Shown {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.load_full()
    }
}

impl ResolvesClientCert for Shown {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.0.load_full()
    }

    fn has_certs(&self) -> bool {
        self.0.load().is_some()
    }
}
