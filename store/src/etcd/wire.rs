//! The two calls of etcd's v3 API that Pawl makes, and the fields that it uses, by their numbers.

use bytes::Bytes;
use http::uri::PathAndQuery;
use pawl_api::link::MAX_MESSAGE_BYTES;
use prost::{Message, Oneof};
use tonic::{Request, Status, client::Grpc, metadata::AsciiMetadataValue, transport::Channel};
use tonic_prost::ProstCodec;

pub const TXN: &str = "/etcdserverpb.KV/Txn";
pub const AUTHENTICATE: &str = "/etcdserverpb.Auth/Authenticate";

pub async fn call<Reply: Message + Default + 'static>(
    channel: &Channel,
    path: &'static str,
    message: impl Message + 'static,
    token: Option<AsciiMetadataValue>,
) -> Result<Reply, Status> {
    let mut request = Request::new(message);
    // A member that is cut off from the rest then says so, instead of waiting for a leader.
    request.metadata_mut().insert("hasleader", AsciiMetadataValue::from_static("true"));
    if let Some(token) = token {
        request.metadata_mut().insert("token", token);
    }
    let mut grpc = Grpc::new(channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
    let reply = grpc.unary(request, PathAndQuery::from_static(path), ProstCodec::default()).await?;
    Ok(reply.into_inner())
}

#[derive(Clone, Message)]
#[prost(skip_debug)]
pub struct Authenticate {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(string, tag = 2)]
    pub password: String,
}

#[derive(Message)]
#[prost(skip_debug)]
pub struct Authenticated {
    #[prost(string, tag = 2)]
    pub token: String,
}

#[derive(Clone, Message)]
pub struct Txn {
    #[prost(message, repeated, tag = 1)]
    pub conditions: Vec<Condition>,
    #[prost(message, repeated, tag = 2)]
    pub then: Vec<Op>,
    #[prost(message, repeated, tag = 3)]
    pub otherwise: Vec<Op>,
}

/// A test of equality, which is etcd's default.
#[derive(Clone, Message)]
pub struct Condition {
    #[prost(int32, tag = 2)]
    target: i32,
    #[prost(string, tag = 3)]
    key: String,
    #[prost(oneof = "Expected", tags = "6, 7")]
    expected: Option<Expected>,
}

#[derive(Clone, Oneof)]
enum Expected {
    #[prost(int64, tag = 6)]
    Revision(i64),
    #[prost(bytes = "bytes", tag = 7)]
    Value(Bytes),
}

impl Condition {
    /// The key was last written at this revision, or with zero does not exist.
    pub fn unchanged(key: String, revision: i64) -> Self {
        Self { target: 2, key, expected: Some(Expected::Revision(revision)) }
    }

    /// The key exists, with this value.
    pub fn holds(key: String, value: Bytes) -> Self {
        Self { target: 3, key, expected: Some(Expected::Value(value)) }
    }
}

/// One of the fields is set. A read is linearizable, which is etcd's default.
#[derive(Clone, Message)]
pub struct Op {
    #[prost(message, optional, tag = 1)]
    get: Option<Key>,
    #[prost(message, optional, tag = 2)]
    put: Option<Put>,
    #[prost(message, optional, tag = 3)]
    delete: Option<Key>,
}

#[derive(Clone, Message)]
struct Key {
    #[prost(string, tag = 1)]
    key: String,
    /// If it is not empty, every key from that one up to this.
    #[prost(string, tag = 2)]
    before: String,
}

#[derive(Clone, Message)]
struct Put {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(bytes = "bytes", tag = 2)]
    value: Bytes,
}

impl Op {
    pub fn get(key: String) -> Self {
        Self { get: Some(Key { key, ..Key::default() }), ..Self::default() }
    }

    /// Gets every key that begins with `folder` and a slash.
    pub fn list(folder: &str) -> Self {
        // The character after a slash is a zero.
        let keys = Key { key: format!("{folder}/"), before: format!("{folder}0") };
        Self { get: Some(keys), ..Self::default() }
    }

    pub fn put(key: String, value: Bytes) -> Self {
        Self { put: Some(Put { key, value }), ..Self::default() }
    }

    pub fn delete(key: String) -> Self {
        Self { delete: Some(Key { key, ..Key::default() }), ..Self::default() }
    }
}

#[derive(Message)]
pub struct TxnReply {
    #[prost(message, required, tag = 1)]
    pub header: Header,
    /// Whether the conditions held.
    #[prost(bool, tag = 2)]
    pub held: bool,
    #[prost(message, repeated, tag = 3)]
    results: Vec<OpResult>,
}

#[derive(Message)]
pub struct Header {
    #[prost(uint64, tag = 1)]
    pub cluster_id: u64,
}

#[derive(Message)]
struct OpResult {
    #[prost(message, optional, tag = 1)]
    got: Option<Got>,
}

#[derive(Message)]
struct Got {
    #[prost(message, repeated, tag = 2)]
    entries: Vec<Entry>,
}

#[derive(Message)]
pub struct Entry {
    #[prost(bytes = "bytes", tag = 1)]
    pub key: Bytes,
    /// The revision at which the key was last written.
    #[prost(int64, tag = 3)]
    pub revision: i64,
    /// How often it has been written since it was created.
    #[prost(int64, tag = 4)]
    pub writes: i64,
    #[prost(bytes = "bytes", tag = 5)]
    pub value: Bytes,
}

impl TxnReply {
    /// What each [`Op::get`] found, in order.
    pub fn found(self) -> Vec<Option<Entry>> {
        self.results.into_iter().filter_map(|it| it.got).map(|mut got| got.entries.pop()).collect()
    }

    /// All that every [`Op::list`] found.
    pub fn listed(self) -> impl Iterator<Item = Entry> {
        self.results.into_iter().filter_map(|it| it.got).flat_map(|got| got.entries)
    }
}
