//! A pod's side: getting a certificate, and keeping it fresh.

use std::{fs, io, path::PathBuf, sync::Arc, time::Duration};

use pawl_api::link::Identity;
use rcgen::{CertificateParams, KeyPair};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::time::{sleep, timeout};

use super::{ISSUER_PATH, Issued};
use crate::Error;

/// The certificate and its key, in one file so that one rename replaces both.
const CACHE: &str = "identity.pem";
/// The authorities that the issuer last named.
const TRUSTED: &str = "trusted.pem";
const DEADLINE: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(8);

/// How a pod reaches the operator's issuer.
#[derive(Clone, Debug)]
pub struct Enrolment {
    /// The issuer's URL.
    pub issuer: String,
    /// The authority's certificate, in PEM. It is trusted until the issuer names others.
    pub authority: String,
    /// The projected service-account token, which the kubelet keeps fresh.
    pub token_file: PathBuf,
    /// A folder that outlives the container, so that it can restart while the operator is down.
    pub cache: PathBuf,
}

impl Enrolment {
    /// Returns an identity that a task renews for as long as the runtime lives.
    ///
    /// With nothing cached this waits for the first certificate, however long that takes.
    pub async fn start(mut self) -> Result<Arc<Identity>, Error> {
        if let Ok(trusted) = fs::read_to_string(self.cache.join(TRUSTED)) {
            self.authority = trusted;
        }
        let identity = Arc::new(Identity::new(self.authority.as_bytes()).map_err(Error::tls)?);
        let cached = fs::read(self.cache.join(CACHE));
        let mut fresh_for = match cached.map(|pem| identity.set_certificate(&pem, &pem)) {
            Ok(Ok(())) => Duration::ZERO,
            _ => self.renew_until_issued(&identity).await,
        };
        let renewed = identity.clone();
        tokio::spawn(async move {
            loop {
                sleep(fresh_for).await;
                fresh_for = self.renew_until_issued(&renewed).await;
            }
        });
        Ok(identity)
    }

    /// Asks until there is a new certificate, and returns the time until the next is due.
    async fn renew_until_issued(&mut self, identity: &Identity) -> Duration {
        let mut pause = FIRST_RETRY;
        loop {
            let outcome = timeout(DEADLINE, self.renew(identity)).await;
            match outcome.unwrap_or_else(|_| Err(Error::Refused("it did not answer".into()))) {
                Ok(fresh_for) => return fresh_for.max(FIRST_RETRY),
                Err(error) => {
                    tracing::warn!(%error, self.issuer, "no certificate from the operator")
                }
            }
            sleep(pause).await;
            pause = LAST_RETRY.min(pause * 2);
        }
    }

    async fn renew(&mut self, identity: &Identity) -> Result<Duration, Error> {
        let key = KeyPair::generate()?;
        let body = CertificateParams::default().serialize_request(&key)?.pem()?;
        let token = fs::read_to_string(&self.token_file)?;
        let request = http::Request::post(ISSUER_PATH)
            .header(http::header::AUTHORIZATION, format!("Bearer {}", token.trim()))
            .body(body.into_bytes())
            .map_err(kube::Error::HttpError)?;
        let issued: Issued = self.client()?.request(request).await?;

        self.authority = issued.trusted.unwrap_or(self.authority.clone());
        identity.set_authority(self.authority.as_bytes()).map_err(Error::tls)?;
        let pem = issued.certificate + &key.serialize_pem();
        identity.set_certificate(pem.as_bytes(), pem.as_bytes()).map_err(Error::tls)?;
        if let Err(error) =
            self.save(TRUSTED, &self.authority).and_then(|()| self.save(CACHE, &pem))
        {
            tracing::warn!(%error, "cannot cache the certificate; a restart will need the operator");
        }
        Ok(Duration::from_millis(issued.renew_after_millis))
    }

    fn save(&self, name: &str, pem: &str) -> io::Result<()> {
        let draft = self.cache.join("draft.pem");
        fs::write(&draft, pem).and_then(|()| fs::rename(draft, self.cache.join(name)))
    }

    // The issuer answers as an API server does, so kube's client is all that a pod needs.
    fn client(&self) -> Result<kube::Client, Error> {
        let url = self.issuer.parse::<http::Uri>();
        let url = url.map_err(|error| Error::failed("the issuer's address is not a URL", error))?;
        let trusted = CertificateDer::pem_slice_iter(self.authority.as_bytes());
        let trusted: Result<_, _> = trusted.map(|it| it.map(|der| der.to_vec())).collect();
        let mut config = kube::Config::new(url);
        config.root_cert = Some(trusted.map_err(Error::tls)?);
        config.connect_timeout = Some(DEADLINE / 2);
        config.default_retry = false;
        Ok(config.try_into()?)
    }
}
