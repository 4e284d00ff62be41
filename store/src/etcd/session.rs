//! Logging in to one member of an etcd, and again when its token is no longer taken.

use std::{sync::Arc, time::Duration};

use tokio::{sync::Mutex, time::Instant};
use tonic::{Code, Status, metadata::AsciiMetadataValue, transport::Channel};

use super::{
    EtcdLogin,
    wire::{self, AUTHENTICATE, Authenticated, TXN, Txn, TxnReply},
};

/// The least time between logins while etcd denies this user. Each costs it a bcrypt hash, so a
/// wrong password in many pods could otherwise starve everyone who shares it.
const LOGIN_PAUSE: Duration = Duration::from_secs(5);

pub struct Session {
    login: EtcdLogin,
    /// Locked during a login, so that the calls which need it share one.
    latest: Mutex<Option<Arc<Grant>>>,
}

/// What a login came to.
struct Grant {
    /// None, if there is no password or etcd asks for none. An error, if etcd denied the login.
    token: Result<Option<AsciiMetadataValue>, Status>,
    at: Instant,
}

impl Session {
    pub fn new(login: EtcdLogin) -> Self {
        Self { login, latest: Mutex::default() }
    }

    /// Sends `txn`, and once more after a new login if that may help.
    pub async fn send(&self, channel: &Channel, txn: Txn) -> Result<TxnReply, Status> {
        let grant = self.grant(channel, None).await?;
        match grant.send(channel, txn.clone()).await {
            Err(status) if grant.is_spent(&status) => {
                self.grant(channel, Some(&grant)).await?.send(channel, txn).await
            }
            outcome => outcome,
        }
    }

    /// Drops the token, unless a login is replacing it already.
    pub fn forget(&self) {
        if let Ok(mut latest) = self.latest.try_lock() {
            *latest = None;
        }
    }

    /// The latest grant, or a new one if that is the `spent` one.
    async fn grant(
        &self,
        channel: &Channel,
        spent: Option<&Arc<Grant>>,
    ) -> Result<Arc<Grant>, Status> {
        let mut latest = self.latest.lock().await;
        latest.take_if(|latest| spent.is_some_and(|spent| Arc::ptr_eq(latest, spent)));
        if let Some(grant) = &*latest {
            return Ok(grant.clone());
        }
        let token = match self.log_in(channel).await {
            // Only a denial is kept. A member that was out of reach is tried again at once.
            Err(status) if !is_denial(&status) => return Err(status),
            token => token,
        };
        Ok(latest.insert(Arc::new(Grant { token, at: Instant::now() })).clone())
    }

    async fn log_in(&self, channel: &Channel) -> Result<Option<AsciiMetadataValue>, Status> {
        let request = self.login.request().map_err(|it| Status::permission_denied(it.to_string()));
        let Some(request) = request? else { return Ok(None) };
        let token = match wire::call(channel, AUTHENTICATE, request, None).await {
            Ok(Authenticated { token }) => token,
            // So that pods can be given the password before etcd starts to ask for it.
            Err(status) if status.message().ends_with("authentication is not enabled") => {
                return Ok(None);
            }
            Err(status) => return Err(status),
        };
        let mut token = AsciiMetadataValue::try_from(token)
            .map_err(|_| Status::internal("etcd's token cannot be sent in a header"))?;
        token.set_sensitive(true);
        Ok(Some(token))
    }
}

impl Grant {
    async fn send(&self, channel: &Channel, txn: Txn) -> Result<TxnReply, Status> {
        wire::call(channel, TXN, txn, self.token.clone()?).await
    }

    /// Whether to log in again, after a call under this grant has failed with `status`.
    fn is_spent(&self, status: &Status) -> bool {
        let expired = self.token.is_ok() && is_stale_token(status);
        expired || (is_denial(status) && self.at.elapsed() >= LOGIN_PAUSE)
    }
}

/// Whether the token has expired, or dates from before a change to etcd's users or roles.
fn is_stale_token(status: &Status) -> bool {
    let message = status.message();
    status.code() == Code::Unauthenticated
        || (message.contains("revision") && message.ends_with("is old"))
}

/// Whether etcd will not have this user. Its codes don't tell these from a malformed request.
pub fn is_denial(status: &Status) -> bool {
    let denials = ["authentication failed", "user name is empty"];
    status.code() == Code::PermissionDenied
        || denials.iter().any(|words| status.message().contains(words))
}
