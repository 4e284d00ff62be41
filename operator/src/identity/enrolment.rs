//! A pod's side: getting a certificate, and keeping it fresh.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use pawl_api::link::Identity;
use rcgen::{CertificateParams, KeyPair};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::time::{sleep, timeout};

use super::{ISSUER_PATH, Issued};
use crate::Error;

/// The certificate and its key, in one file so that one rename replaces both.
const CACHE: &str = "identity.pem";
const DEADLINE: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(8);

/// How a pod reaches the operator's issuer.
#[derive(Clone, Debug)]
pub struct Enrolment {
    /// The issuer's URL.
    pub issuer: String,
    /// The authority's certificate, in PEM.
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
    pub async fn start(self) -> Result<Arc<Identity>, Error> {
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
    async fn renew_until_issued(&self, identity: &Identity) -> Duration {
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

    async fn renew(&self, identity: &Identity) -> Result<Duration, Error> {
        let key = KeyPair::generate()?;
        let body = CertificateParams::default().serialize_request(&key)?.pem()?;
        let token = fs::read_to_string(&self.token_file)?;
        let request = http::Request::post(ISSUER_PATH)
            .header(http::header::AUTHORIZATION, format!("Bearer {}", token.trim()))
            .body(body.into_bytes())
            .map_err(kube::Error::HttpError)?;
        let issued: Issued = self.client()?.request(request).await?;

        let pem = issued.certificate + &key.serialize_pem();
        identity.set_certificate(pem.as_bytes(), pem.as_bytes()).map_err(Error::tls)?;
        let draft = self.cache.join("identity.new");
        if let Err(error) =
            fs::write(&draft, pem).and_then(|()| fs::rename(draft, self.cache.join(CACHE)))
        {
            tracing::warn!(%error, "cannot cache the certificate; a restart will need the operator");
        }
        Ok(Duration::from_millis(issued.renew_after_millis))
    }

    // The issuer answers as an API server does, so kube's client is all that a pod needs.
    fn client(&self) -> Result<kube::Client, Error> {
        let url = self.issuer.parse::<http::Uri>();
        let url = url.map_err(|error| Error::failed("the issuer's address is not a URL", error))?;
        let authority = CertificateDer::from_pem_slice(self.authority.as_bytes());
        let mut config = kube::Config::new(url);
        config.root_cert = Some(vec![authority.map_err(Error::tls)?.to_vec()]);
        config.connect_timeout = Some(DEADLINE / 2);
        config.default_retry = false;
        Ok(config.try_into()?)
    }
}
