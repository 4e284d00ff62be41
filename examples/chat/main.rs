//! A chat service whose replicas agree on the order of messages, with no leader and no database.
//!
//! `POST /rooms/{room}/messages` numbers a message with the room's `next` value, and keeps it in the
//! memory of the replica that took it. `GET /rooms/{room}/messages?after=N` reads the room's
//! `current` value, then gathers from every replica the messages from N up to that. Nothing can
//! later appear at or below `current`, so a reader who passes it back as `after` misses nothing.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::StatusCode,
    routing::{get, post},
};
use clap::Parser;
use futures::future::try_join_all;
use http_body_util::BodyExt;
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::TokioExecutor,
};
use parking_lot::Mutex;
use pawl_client::{Client, Error};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::RwLock,
    time::timeout,
};

/// Messages that one replica keeps. Past this, it forgets its oldest.
const MAX_KEPT: usize = 10_000;
const MAX_MESSAGE_BYTES: usize = 4096;
/// Longer than a call to Pawl may take, since a replica waits for its posts.
const PEER_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Parser)]
struct Args {
    /// Where to listen.
    #[arg(long, env = "CHAT_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The other replicas, as host:port. Listing this one too does no harm.
    #[arg(long, env = "CHAT_PEERS", value_delimiter = ',')]
    peers: Vec<String>,
    /// The sidecar's gRPC endpoint.
    #[arg(long, env = "PAWL_ADDRESS", default_value = "127.0.0.1:7410")]
    pawl: String,
}

struct Chat {
    pawl: Client,
    peers: Vec<String>,
    http: legacy::Client<HttpConnector, String>,
    kept: Mutex<VecDeque<(String, Message)>>,
    /// Shared by the posts that may have a number but are not kept yet.
    posting: RwLock<()>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Message {
    seq: u64,
    text: String,
}

#[derive(Deserialize)]
struct After {
    #[serde(default)]
    after: u64,
}

#[derive(Serialize)]
struct Synced {
    messages: Vec<Message>,
    cursor: u64,
}

type Reply<T> = Result<Json<T>, (StatusCode, String)>;

#[tokio::main]
async fn main() -> Result<()> {
    let Args { listen, peers, pawl } = Args::parse();
    let chat = Chat {
        pawl: Client::new(&pawl)?,
        peers,
        http: legacy::Client::builder(TokioExecutor::new()).build_http(),
        kept: Mutex::default(),
        posting: RwLock::default(),
    };
    let routes = Router::new()
        .route("/rooms/{room}/messages", post(send).get(sync))
        .route("/rooms/{room}/kept", get(kept))
        .layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES))
        .with_state(Arc::new(chat));
    let listener = TcpListener::bind(&listen).await.context(listen)?;
    println!("listening on {}", listener.local_addr()?);
    let mut terminate = signal(SignalKind::terminate())?;
    let stopped = async move { terminate.recv().await.unwrap_or_default() };
    Ok(axum::serve(listener, routes).with_graceful_shutdown(stopped).await?)
}

async fn send(chat: State<Arc<Chat>>, Path(room): Path<String>, text: String) -> Reply<Message> {
    let _posting = chat.posting.read().await;
    let seq = chat.pawl.next(format!("room:{room}")).await.map_err(refused)?;
    let message = Message { seq, text };
    let mut kept = chat.kept.lock();
    if kept.len() == MAX_KEPT {
        kept.pop_front();
    }
    kept.push_back((room, message.clone()));
    Ok(Json(message))
}

async fn sync(
    chat: State<Arc<Chat>>,
    Path(room): Path<String>,
    from: Query<After>,
) -> Reply<Synced> {
    let cursor = chat.pawl.current(format!("room:{room}")).await.map_err(refused)?;
    let asked = chat.peers.iter().map(|peer| async {
        let answer = async { timeout(PEER_TIMEOUT, chat.ask(peer, &room, from.after)).await? };
        answer
            .await
            .map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, format!("{}: {error:#}", *peer)))
    });
    let mut messages = try_join_all(asked).await?.concat();
    messages.extend(chat.own(&room, from.after).await);
    // A later one may have overtaken a message that is not kept yet, so it waits for the next sync.
    messages.retain(|message| message.seq <= cursor);
    messages.sort_by_key(|message| message.seq);
    messages.dedup_by_key(|message| message.seq);
    Ok(Json(Synced { messages, cursor }))
}

async fn kept(
    chat: State<Arc<Chat>>,
    room: Path<String>,
    from: Query<After>,
) -> Json<Vec<Message>> {
    Json(chat.own(&room, from.after).await)
}

impl Chat {
    /// This replica's messages, with every one that had its number when this was called.
    async fn own(&self, room: &str, after: u64) -> Vec<Message> {
        drop(self.posting.write().await);
        let kept = self.kept.lock();
        let wanted = kept.iter().filter(|(of, message)| of == room && message.seq > after);
        wanted.map(|(_, message)| message.clone()).collect()
    }

    async fn ask(&self, peer: &str, room: &str, after: u64) -> Result<Vec<Message>> {
        let room = utf8_percent_encode(room, NON_ALPHANUMERIC);
        let uri = format!("http://{peer}/rooms/{room}/kept?after={after}");
        let body = self.http.get(uri.parse()?).await?.into_body();
        Ok(serde_json::from_slice(&body.collect().await?.to_bytes())?)
    }
}

fn refused(error: Error) -> (StatusCode, String) {
    match error {
        Error::Invalid(cause) => (StatusCode::BAD_REQUEST, cause),
        other => (StatusCode::SERVICE_UNAVAILABLE, other.to_string()),
    }
}
