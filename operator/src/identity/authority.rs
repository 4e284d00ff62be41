//! The certificate authority, kept in a Secret that outlives the chart.

use std::time::Duration;

use k8s_openapi::{
    ByteString,
    api::{admissionregistration::v1::MutatingWebhookConfiguration, core::v1::Secret},
};
use kube::{
    Api, Client,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
};
use serde_json::json;

use crate::{
    Error,
    kubernetes::{call, text_in},
    names::OPERATOR,
};

const SECRET: &str = "pawl-ca";
const LIFETIME: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);
/// A certificate is dated back by this, so that a node with a slow clock accepts it.
const BACKDATING: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    /// Its own certificate, in PEM.
    pub certificate: String,
}

impl Authority {
    /// Reads the authority, or makes it if no replica has yet.
    pub async fn load(client: &Client, namespace: &str) -> Result<Self, Error> {
        let secrets = Api::<Secret>::namespaced(client.clone(), namespace);
        let secret = match call(secrets.get_opt(SECRET)).await? {
            Some(secret) => secret,
            // Created and never replaced: replicas that start together must end up with one
            // authority, or their pods would not trust one another.
            None => match call(secrets.create(&PostParams::default(), &generate()?)).await {
                Err(error) if error.is_conflict() => call(secrets.get(SECRET)).await?,
                created => created?,
            },
        };
        Self::from_secret(&secret)
    }

    fn from_secret(secret: &Secret) -> Result<Self, Error> {
        let certificate = text_in(secret, "tls.crt")?;
        let key = KeyPair::from_pem(&text_in(secret, "tls.key")?)?;
        Ok(Self { issuer: Issuer::from_ca_cert_pem(&certificate, key)?, certificate })
    }

    /// A certificate in PEM that says `holder` is `name`, to clients and to servers.
    pub fn sign(
        &self,
        key: &impl PublicKeyData,
        name: &str,
        holder: &str,
        lifetime: Duration,
    ) -> Result<String, Error> {
        let mut params = params(vec![name.into()], holder, lifetime)?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ClientAuth, ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        Ok(params.signed_by(key, &self.issuer)?.pem())
    }

    /// A certificate and key for this process. They never leave the memory that also holds the
    /// authority's key, so renewing them would protect nothing.
    pub fn sign_own(&self, name: &str) -> Result<(String, String), Error> {
        let key = KeyPair::generate()?;
        Ok((self.sign(&key, name, OPERATOR, LIFETIME)?, key.serialize_pem()))
    }

    /// Makes the API server trust the webhook, unless it does already.
    pub async fn set_webhook_ca_bundle(&self, client: &Client) -> Result<(), Error> {
        let configurations = Api::<MutatingWebhookConfiguration>::all(client.clone());
        let bundle = ByteString(self.certificate.clone().into_bytes());
        let webhooks = call(configurations.get(OPERATOR)).await?.webhooks.unwrap_or_default();
        for webhook in webhooks {
            if webhook.client_config.ca_bundle.as_ref() != Some(&bundle) {
                let webhook = json!({"name": webhook.name, "clientConfig": {"caBundle": bundle}});
                let patch = Patch::Strategic(json!({"webhooks": [webhook]}));
                let params = PatchParams::apply(OPERATOR);
                call(configurations.patch(OPERATOR, &params, &patch)).await?;
            }
        }
        Ok(())
    }
}

fn generate() -> Result<Secret, Error> {
    let key = KeyPair::generate()?;
    let mut params = params(Vec::new(), "Pawl's authority", LIFETIME)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let data = [("tls.crt", params.self_signed(&key)?.pem()), ("tls.key", key.serialize_pem())];
    Ok(Secret {
        metadata: ObjectMeta { name: Some(SECRET.into()), ..Default::default() },
        type_: Some("kubernetes.io/tls".into()),
        data: Some(data.map(|(key, pem)| (key.into(), ByteString(pem.into_bytes()))).into()),
        ..Default::default()
    })
}

fn params(
    names: Vec<String>,
    holder: &str,
    lifetime: Duration,
) -> Result<CertificateParams, Error> {
    let now =
        rcgen::date_time_ymd(1970, 1, 1) + Duration::from_millis(pawl_api::clock::now().wall.0);
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, holder);
    (params.not_before, params.not_after) = (now - BACKDATING, now + lifetime);
    Ok(params)
}
