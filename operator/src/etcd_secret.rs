//! What the Secret in `spec.store.etcd.secretName` may hold.

use k8s_openapi::api::core::v1::Secret;
use pawl_store::etcd::{EtcdLogin, EtcdTls};

use crate::{Error, kubernetes::text_in};

/// It has no `Debug`, so it is never logged.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct EtcdSecret {
    authority: Option<String>,
    certificate_and_key: Option<[String; 2]>,
    username_and_password: Option<[String; 2]>,
}

impl EtcdSecret {
    /// Refuses half of a pair, which is a mistake, rather than connect with less than was meant.
    pub fn parse(secret: &Secret) -> Result<Self, Error> {
        let has = |key| secret.data.as_ref().is_some_and(|data| data.contains_key(key));
        let pair = |first, second| {
            let both = || Ok::<_, Error>([text_in(secret, first)?, text_in(secret, second)?]);
            (has(first) || has(second)).then(both).transpose()
        };
        let certificate_and_key = pair("tls.crt", "tls.key")?;
        let username_and_password = pair("username", "password")?;
        let only_a_password = username_and_password.is_some() && certificate_and_key.is_none();
        let authority = (has("ca.crt") || !only_a_password).then(|| text_in(secret, "ca.crt"));
        Ok(Self { authority: authority.transpose()?, certificate_and_key, username_and_password })
    }

    pub fn tls(&self) -> Result<Option<EtcdTls>, Error> {
        let Some(authority) = &self.authority else { return Ok(None) };
        let tls = match &self.certificate_and_key {
            Some([certificate, key]) => {
                EtcdTls::from_pem(authority.as_bytes(), certificate.as_bytes(), key.as_bytes())
            }
            None => EtcdTls::from_authority(authority.as_bytes()),
        };
        tls.map(Some).map_err(Error::tls)
    }

    pub fn login(&self) -> Option<EtcdLogin> {
        let [username, password] = self.username_and_password.as_ref()?;
        Some(EtcdLogin::new(username, password))
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;

    fn parse(keys: &str) -> Result<EtcdSecret, Error> {
        let data = keys.split_whitespace().map(|key| (key.into(), ByteString(b"text".into())));
        EtcdSecret::parse(&Secret { data: Some(data.collect()), ..Secret::default() })
    }

    #[test]
    fn a_certificate_and_a_password_are_each_optional() {
        for (keys, expected) in [
            ("ca.crt", [true, false, false]),
            ("ca.crt tls.crt tls.key", [true, true, false]),
            ("ca.crt username password", [true, false, true]),
            ("ca.crt tls.crt tls.key username password", [true, true, true]),
            ("username password", [false, false, true]),
        ] {
            let it = parse(keys).unwrap();
            let found =
                [it.authority.is_some(), it.certificate_and_key.is_some(), it.login().is_some()];
            assert_eq!(found, expected, "{keys}");
        }
    }

    #[test]
    fn a_key_that_the_others_need_is_named() {
        for (keys, missing) in [
            ("", "ca.crt"),
            ("tls.crt tls.key username password", "ca.crt"),
            ("ca.crt tls.crt", "tls.key"),
            ("ca.crt password", "username"),
        ] {
            let error = parse(keys).err().unwrap().to_string();
            assert!(error.ends_with(missing), "{error}");
        }
    }
}
