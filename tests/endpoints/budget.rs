//! What all callers together can make a sidecar hold.

use pawl_harness::{flood, until};
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::{
    resp::is_error,
    support::{Server, encoded, soon},
};

const MIB: usize = 1 << 20;

async fn until_given_back(server: &Server) {
    let held = async || server.process.metric("pawl_caller_memory_bytes").await;
    until("the memory is given back", async || (held().await < MIB as f64).then_some(())).await;
}

#[tokio::test]
async fn thousands_of_half_sent_requests_stay_within_the_bound_and_others_are_served() {
    let server = Server::with("{}", &["--threads=4"]).await;
    let (mut redis, client) = (server.redis().await, server.client());
    let mut last = client.next("a").await.unwrap();
    let before = server.resident_bytes();
    for endpoint in ["resp", "http", "grpc"] {
        let mut flooding = std::pin::pin!(flood(endpoint, server.process.port(endpoint), 2000));
        let held = loop {
            assert_eq!(redis.call("INCR a").await, last + 1);
            assert_eq!(client.next("a").await, Ok(last + 2), "{endpoint}");
            last += 2;
            if let Some(held) = futures::FutureExt::now_or_never(&mut flooding) {
                break held;
            }
        };
        assert!(server.process.metric("pawl_caller_memory_bytes").await > (24 * MIB) as f64);
        drop(held);
        until_given_back(&server).await;
    }
    let grown = server.peak_bytes() - before;
    assert!(grown < 64 * MIB, "{} MiB", grown / MIB);
}

#[tokio::test]
async fn a_request_that_has_no_room_is_told_why_on_each_endpoint() {
    // Callers get three eighths of this.
    let server = Server::with("{}", &["--memory-limit=3"]).await;
    let (why, keys) = ("its callers share 1 MiB", vec![("k".repeat(1000), 1); 1100]);

    let mut redis = server.redis().await;
    redis.send(encoded(&["ECHO", &"x".repeat(MIB)])).await;
    is_error(&redis.reply().await, "TRYAGAIN", why);
    let refused = server.client().advance_many(&keys).await;
    assert!(matches!(refused, Err(pawl_client::Error::Unavailable(it)) if it.contains(why)));
    let request = server.http();
    let refused = request.send("POST /v1/sequences:next", " ".repeat(MIB)).await;
    refused.is_refusal(503, "UNAVAILABLE", why);
    assert_eq!(server.redis().await.call("INCR a").await, 1);
}

#[tokio::test]
async fn replies_that_nobody_reads_count_too() {
    let server = Server::with("{}", &["--caller-memory=4"]).await;
    let mut redis = server.redis().await;
    assert_eq!(redis.call("INCR a").await, 1);
    let (before, mut unread) = (server.resident_bytes(), Vec::new());
    for _ in 0..12 {
        unread.push(TcpStream::connect(server.resp).await.unwrap());
        let echoes = b"COMMAND\r\n".repeat(10_000);
        soon(unread.last_mut().unwrap().write_all(&echoes)).await.unwrap();
    }
    let held = async || server.process.metric("pawl_caller_memory_bytes").await;
    until("replies wait", async || (held().await > (2 * MIB) as f64).then_some(())).await;
    assert_eq!(redis.call("INCR a").await, 2);
    assert!(server.peak_bytes() - before < 16 * MIB);
    drop(unread);
    until_given_back(&server).await;
}
