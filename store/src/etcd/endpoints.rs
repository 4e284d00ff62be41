//! Sending a transaction to whichever of etcd's members answers.

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::stream::FuturesUnordered;
use http::{Uri, uri::PathAndQuery};
use hyper_util::rt::TokioIo;
use pawl_api::link::{MAX_MESSAGE_BYTES, cause};
use tokio::{net::TcpStream, time::Instant};
use tokio_util::either::Either;
use tonic::{Request, Status, client::Grpc, metadata::MetadataValue, transport::Channel};
use tonic_prost::ProstCodec;
use tower::service_fn;

use super::{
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
}

struct Member {
    url: String,
    channel: Channel,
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
        Ok(Self { favourite: rand::random_range(0..members.len()).into(), members })
    }

    /// Returns the first answer. Several members may get `txn`, so it must be safe to repeat.
    pub async fn send(&self, txn: Txn) -> Result<TxnReply, StoreError> {
        let (first, count) = (self.favourite.load(Relaxed), self.members.len());
        let ask = async |index: usize| (index, self.members[index].send(txn.clone()).await);
        let mut unasked = (first..first + count).map(|index| index % count);
        let (mut asked, mut causes) = (FuturesUnordered::new(), String::new());
        loop {
            asked.extend(unasked.next().map(&ask));
            match timeout(PATIENCE, asked.next()).await {
                Ok(Some((index, Ok(reply)))) => {
                    self.favourite.store(index, Relaxed);
                    return Ok(reply);
                }
                Ok(Some((index, Err(error)))) => {
                    causes += &format!("; {}: {error}", self.members[index].url);
                }
                Ok(None) => {
                    return Err(StoreError::new(format!("no member of etcd answers{causes}")));
                }
                Err(_silent) => {}
            }
        }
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
            (Some("https"), Some(_), None) => return Err(bad("needs certificates")),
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
        Ok(Self { url: url.into(), channel, outcome: Mutex::default() })
    }

    async fn send(&self, txn: Txn) -> Result<TxnReply, StoreError> {
        let mut request = Request::new(txn);
        // A member that is cut off from the rest then says so, instead of waiting for a leader.
        request.metadata_mut().insert("hasleader", MetadataValue::from_static("true"));
        let call = async {
            let mut grpc =
                Grpc::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
            grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
            grpc.unary(request, PathAndQuery::from_static(TXN), ProstCodec::default()).await
        };
        let began = Instant::now();
        let reply = match timeout(MEMBER_DEADLINE, call).await {
            Ok(Ok(reply)) => Ok(reply.into_inner()),
            Ok(Err(status)) => Err(StoreError::new(cause(&status))),
            Err(_) => Err(StoreError::new(format!("no answer in {MEMBER_DEADLINE:?}"))),
        };
        *self.outcome.lock() = Some(reply.as_ref().map(|_| began.elapsed()).map_err(Clone::clone));
        reply
    }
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
        assert!(refusal(&["https://etcd:2379"]).ends_with("needs certificates"));
        for url in ["etcd:2379", "unix:///etcd", "http://", ""] {
            assert!(refusal(&[url]).contains("must be a URL"), "{url}");
        }
    }
}
