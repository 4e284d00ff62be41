//! The Rust client.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::future::{join_all, try_join_all};
use pawl_client::{Client, Error};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

use crate::support::{KINDS, Server};

/// One address in front of a server that may move. It counts the bytes that clients send.
struct Relay {
    client: Client,
    target: watch::Sender<SocketAddr>,
    bytes: Arc<AtomicUsize>,
}

impl Relay {
    async fn to(server: &Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = Client::new(&listener.local_addr().unwrap().to_string()).unwrap();
        let relay = Self { client, target: watch::Sender::new(server.grpc), bytes: Arc::default() };
        let (target, bytes) = (relay.target.subscribe(), relay.bytes.clone());
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                tokio::spawn(Self::carry(near, *target.borrow(), bytes.clone()));
            }
        });
        relay
    }

    async fn carry(
        near: TcpStream,
        target: SocketAddr,
        bytes: Arc<AtomicUsize>,
    ) -> std::io::Result<()> {
        let (mut from_client, mut to_client) = near.into_split();
        let (mut from_server, mut to_server) = TcpStream::connect(target).await?.into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from_server, &mut to_client).await });
        let mut buffer = vec![0; 4096];
        while let length @ 1.. = from_client.read(&mut buffer).await? {
            bytes.fetch_add(length, Relaxed);
            to_server.write_all(&buffer[..length]).await?;
        }
        Ok(())
    }
}

#[tokio::test]
async fn concurrent_calls_travel_together_and_each_gets_its_own_answer() {
    let server = Server::start("{}").await;
    let Relay { client, bytes, .. } = &Relay::to(&server).await;
    client.next("warm").await.unwrap();
    let before = bytes.load(Relaxed);

    let key = |n: u32| if n.is_multiple_of(2) { "a" } else { "7" };
    let ranges =
        try_join_all((0..2000).map(|n| client.next_range(key(n), 1 + n % 2))).await.unwrap();
    let (mut of_text, mut of_uid): (Vec<_>, Vec<_>) = (Vec::new(), Vec::new());
    for pair in ranges.chunks(2) {
        of_text.extend(pair[0].clone());
        of_uid.extend(pair[1].clone());
    }
    of_text.sort_unstable();
    of_uid.sort_unstable();
    assert_eq!((of_text, of_uid), ((1..=1000).collect(), (1..=2000).collect()));
    // A message of its own would cost each call at least 13 bytes.
    assert!(bytes.load(Relaxed) - before < 2000 * 6);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_call_that_begins_after_another_returned_sees_its_value() {
    let server = Server::start("{}").await;
    let (clients, highest) = ([server.client(), server.client()], Arc::new(AtomicUsize::new(0)));
    let tasks = (0..50).map(|task| {
        let (client, highest) = (clients[task % 2].clone(), highest.clone());
        tokio::spawn(async move {
            for _ in 0..40 {
                let returned = highest.load(Relaxed) as u64;
                let current = client.current("a").await.unwrap();
                let next = client.next("a").await.unwrap();
                assert!(returned <= current && current < next);
                highest.fetch_max(next as usize, Relaxed);
            }
        })
    });
    try_join_all(tasks).await.unwrap();
    assert_eq!(highest.load(Relaxed), 2000);
}

#[tokio::test]
async fn a_bad_call_fails_alone() {
    let server = Server::start("maxValue: 100").await;
    let client = server.client();
    let calls = [("a", 1), ("", 1), ("b", 101), ("b", 0), ("a", 1)];
    let outcomes = join_all(calls.map(|(key, count)| client.next_range(key, count))).await;
    assert!(
        matches!(
            &outcomes[..],
            [Ok(a), Err(Error::Invalid(_)), Err(Error::OutOfRange(_)), Err(Error::Invalid(_)), Ok(b)]
                if (a, b) == (&(1..=1), &(2..=2))
        ),
        "{outcomes:?}"
    );
    assert!(matches!(client.segment("nope", 1).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn it_reports_a_dead_sidecar_and_reconnects_to_the_next() {
    let mut server = Server::start(KINDS).await;
    let Relay { client, target, .. } = Relay::to(&server).await;
    let mut last = client.next("a").await.unwrap();
    for noticed in [true, false] {
        // Nothing listens on port 0, and the old port may be another test's by now.
        target.send_replace("127.0.0.1:0".parse().unwrap());
        server.process.kill().await;
        if noticed {
            assert!(matches!(client.next("a").await, Err(Error::Unreachable(_))));
        }
        server.start_again().await;
        target.send_replace(server.grpc);
        let next = client.next("a").await.unwrap();
        assert!(next > std::mem::replace(&mut last, next));
        client.segment("order", 1).await.unwrap();
    }
}

#[tokio::test]
async fn a_silent_server_costs_the_timeout_and_no_more() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::builder(&silent.local_addr().unwrap().to_string());
    let client = client.timeout(Duration::from_millis(50)).build().unwrap();
    assert_eq!(client.next("a").await, Err(Error::Unavailable("no answer within 50ms".into())));
}
