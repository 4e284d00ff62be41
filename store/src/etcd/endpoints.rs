//! Sending a transaction to whichever of etcd's members answers.

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::stream::FuturesUnordered;
use http::Uri;
use hyper_util::rt::TokioIo;
use pawl_api::link::cause;
use tokio::{net::TcpStream, time::Instant};
use tokio_util::either::Either;
use tonic::{Status, transport::Channel};
use tower::service_fn;

use super::{
    session::{Session, is_denial},
    wire::{TXN, Txn, TxnReply},
    *,
};

/// How long a member may be silent before the next is asked as well. It is short beside a lease.
const PATIENCE: Duration = Duration::from_millis(250);
/// For one member's answer, connecting included.
const MEMBER_DEADLINE: Duration = Duration::from_secs(3);
/// By default, etcd hangs up on a client that pings more often than every five seconds.
const PING_EVERY: Duration = Duration::from_secs(10);
const DEFAULT_PORT: u16 = 2379;

pub struct Endpoints {
    members: Vec<Member>,
    /// The member that answered last, which is asked first.
    favourite: AtomicUsize,
    /// Why etcd would not have this user, if that is how the last transaction ended.
    denial: Mutex<Option<StoreError>>,
}

struct Member {
    url: String,
    channel: Channel,
    /// Each member has its own, since a token expires on the members that don't see it used.
    session: Option<Session>,
    /// Nothing, until it has been asked.
    outcome: Mutex<Option<Result<Duration, StoreError>>>,
}

impl Endpoints {
    pub fn new(etcd: &Etcd) -> Result<Self, StoreError> {
        let members = etcd.endpoints.iter().map(|url| Member::new(url, etcd.tls.clone()));
        let members = members.collect::<Result<Vec<_>, _>>()?;
        if members.is_empty() {
            return Err(StoreError::new("etcd needs at least one endpoint"));
        }
        // At random, to spread the sidecars over the members.
        let favourite = rand::random_range(0..members.len()).into();
        Ok(Self { members, favourite, denial: Mutex::default() })
    }

    pub fn log_in_with(&mut self, login: &EtcdLogin) {
        for member in &mut self.members {
            member.session = Some(Session::new(login.clone()));
        }
    }

    /// Returns the first answer. Several members may get `txn`, so it must be safe to repeat.
    pub async fn send(&self, txn: Txn) -> Result<TxnReply, StoreError> {
        let (first, count) = (self.favourite.load(Relaxed), self.members.len());
        let ask = async |index: usize| (index, self.members[index].send(txn.clone()).await);
        let mut unasked = (first..first + count).map(|index| index % count);
        let (mut asked, mut causes, mut denial) = (FuturesUnordered::new(), String::new(), None);
        loop {
            asked.extend(unasked.next().map(&ask));
            match timeout(PATIENCE, asked.next()).await {
                Ok(Some((index, Ok(reply)))) => {
                    self.favourite.store(index, Relaxed);
                    *self.denial.lock() = None;
                    return Ok(reply);
                }
                Ok(Some((_, Err(status)))) if is_denial(&status) => denial = Some(denied(&status)),
                Ok(Some((index, Err(status)))) => {
                    causes += &format!("; {}: {}", self.members[index].url, cause(&status));
                }
                Ok(None) => {
                    self.denial.lock().clone_from(&denial);
                    let silence = || StoreError::new(format!("no member of etcd answers{causes}"));
                    return Err(denial.unwrap_or_else(silence));
                }
                Err(_silent) => {}
            }
        }
    }

    pub fn denial(&self) -> Option<StoreError> {
        self.denial.lock().clone()
    }

    pub fn health(&self) -> Vec<ReplicaHealth> {
        let health = |member: &Member| {
            let outcome = member.outcome.lock().clone()?;
            Some(ReplicaHealth { address: member.url.clone(), outcome })
        };
        self.members.iter().filter_map(health).collect()
    }
}

impl Member {
    fn new(url: &str, tls: Option<EtcdTls>) -> Result<Self, StoreError> {
        let bad = |problem| StoreError::new(format!("the etcd endpoint {url:?} {problem}"));
        let uri = url.parse::<Uri>().unwrap_or_default();
        let host = match (uri.scheme_str(), uri.host(), &tls) {
            (Some("https"), Some(host), Some(_)) | (Some("http"), Some(host), None) => host,
            (Some("https"), Some(_), None) => {
                return Err(bad("needs certificates, or at least a ca.crt"));
            }
            (Some("http"), Some(_), Some(_)) => {
                return Err(bad("must be https to use certificates"));
            }
            _ => return Err(bad("must be a URL like https://etcd-0.etcd:2379")),
        };
        let host = host.trim_matches(['[', ']']).to_owned();
        let port = uri.port_u16().unwrap_or(DEFAULT_PORT);
        let connector = service_fn(move |_| {
            let (host, tls) = (host.clone(), tls.clone());
            let connect = async move {
                let socket = TcpStream::connect((host.as_str(), port)).await?;
                socket.set_nodelay(true)?;
                io::Result::Ok(TokioIo::new(match tls {
                    Some(tls) => Either::Left(tls.connect(host, socket).await?),
                    None => Either::Right(socket),
                }))
            };
            async { timeout(MEMBER_DEADLINE, connect).await? }
        });
        let channel = Channel::from_static("http://etcd")
            .origin(uri)
            .http2_keep_alive_interval(PING_EVERY)
            .keep_alive_timeout(MEMBER_DEADLINE)
            .connect_with_connector_lazy(connector);
        Ok(Self { url: url.into(), channel, session: None, outcome: Mutex::default() })
    }

    async fn send(&self, txn: Txn) -> Result<TxnReply, Status> {
        let call = async {
            match &self.session {
                Some(session) => session.send(&self.channel, txn).await,
                None => wire::call(&self.channel, TXN, txn, None).await,
            }
        };
        let began = Instant::now();
        let reply = timeout(MEMBER_DEADLINE, call).await.unwrap_or_else(|_| {
            // A token names a place in etcd's log. After a restore etcd waits to get there, and
            // never says that the token is bad.
            if let Some(session) = &self.session {
                session.forget();
            }
            Err(Status::deadline_exceeded(format!("no answer in {MEMBER_DEADLINE:?}")))
        });
        let outcome = reply.as_ref().map(|_| began.elapsed());
        *self.outcome.lock() =
            Some(outcome.map_err(|status| StoreError::from_status(status.clone())));
        reply
    }
}

fn denied(status: &Status) -> StoreError {
    StoreError::new(format!(
        "etcd denies access ({}); check the username and password in its Secret, and that the \
         user may read and write the keys under /pawl/NAMESPACE/NAME/",
        status.message()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_endpoint_is_refused_with_the_reason() {
        let refusal = |urls: &[&str]| {
            let endpoints = urls.iter().map(ToString::to_string).collect();
            Endpoints::new(&Etcd { endpoints, tls: None }).err().unwrap().to_string()
        };
        assert_eq!(refusal(&[]), "etcd needs at least one endpoint");
        assert!(refusal(&["https://etcd:2379"]).contains("needs certificates"));
        for url in ["etcd:2379", "unix:///etcd", "http://", ""] {
            assert!(refusal(&[url]).contains("must be a URL"), "{url}");
        }
    }
}
