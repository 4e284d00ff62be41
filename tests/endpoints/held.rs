//! Calls whose owner cannot be reached, and shutdown.

use std::time::Duration;

use futures::{FutureExt, future::join};
use pawl_client::Error;
use pawl_harness::PATIENCE;
use tokio::{io::AsyncWriteExt, net::TcpStream, task::JoinSet, time::sleep};
use tonic::{Code, Request};

use crate::{
    grpc::{batch, is_status, next},
    resp::is_error,
    support::{Halves, Server, soon},
};

const BRIEF: Duration = Duration::from_millis(200);
const CAUSE: &str = "the key's owner, far, is silent";

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn past_the_deadline_every_endpoint_says_to_try_again_and_why() {
    let halves = Halves::start(BRIEF).await;
    let Halves { ports, near_key, far_key, .. } = &halves;
    halves.cut();

    let commands = [
        format!("INCR {far_key}"),
        format!("MGET {near_key} {far_key}"),
        format!("INCR {near_key}"),
    ];
    let replies = ports.redis().await.pipeline(&commands.each_ref().map(String::as_str)).await;
    is_error(&replies[0], "TRYAGAIN", CAUSE);
    is_error(&replies[1], "TRYAGAIN", CAUSE);
    assert_eq!(replies[2], 1);

    let response = ports.http().call(&format!("POST /v1/sequences/{far_key}/next")).await;
    response.is_refusal(503, "UNAVAILABLE", CAUSE);
    assert_eq!(response.headers["retry-after"], "1");
    is_status(ports.sequences().await.next(next(far_key, None)).await, Code::Unavailable, CAUSE);
    let failed = ports.client().next(far_key).await;
    assert!(
        matches!(&failed, Err(Error::Unavailable(cause)) if cause.contains(CAUSE)),
        "{failed:?}"
    );
    ports.pawl(&["next", far_key]).fails_with(&[CAUSE, "pawl route"]);
    assert!(ports.pawl(&["route", far_key]).text().contains(CAUSE));
}

#[tokio::test]
async fn the_waits_of_calls_on_one_connection_do_not_add_up() {
    // One after another, their deadlines would outlast the test's patience many times over.
    let (deadline, calls) = (Duration::from_secs(1), 2000);
    let halves = Halves::start(deadline).await;
    let Halves { ports, near_key, far_key, .. } = &halves;
    halves.cut();
    let mut redis = ports.redis().await;
    for _ in 0..calls {
        redis.send(format!("INCR {far_key}\r\nPING\r\nINCR {near_key}\r\n")).await;
    }
    let replies = soon(redis.replies(3 * calls)).await;
    for (replies, value) in replies.chunks(3).zip(1..) {
        is_error(&replies[0], "TRYAGAIN", CAUSE);
        assert_eq!(replies[2], value);
    }
}

#[tokio::test]
async fn a_connection_can_shorten_its_own_deadline() {
    let halves = Halves::start(5 * PATIENCE).await;
    halves.cut();
    for command in ["PAWL.DEADLINE 200", "CLIENT SETNAME checkout,deadline=200"] {
        let mut redis = halves.ports.redis().await;
        assert_eq!(redis.call(command).await, "OK");
        is_error(&redis.call(&format!("INCR {}", halves.far_key)).await, "TRYAGAIN", CAUSE);
    }
    let refusal = halves.ports.redis().await.call("PAWL.DEADLINE soon").await;
    is_error(&refusal, "ERR", "a deadline in milliseconds");
}

#[tokio::test]
async fn thousands_of_held_calls_in_the_rust_client_stall_no_other() {
    let halves = Halves::start(5 * PATIENCE).await;
    let (client, mut held) = (halves.ports.client(), JoinSet::new());
    halves.cut();
    // Each round leaves in batches of its own, which the sidecar holds.
    for round in 1..=40 {
        for _ in 0..100 {
            let (client, key) = (client.clone(), halves.far_key.clone());
            held.spawn(async move { client.next(&key).await });
        }
        tokio::task::yield_now().await;
        assert_eq!(soon(client.next(&halves.near_key)).await, Ok(round));
    }
    halves.far.from_peers.heal();
    assert!(soon(held.join_all()).await.iter().all(Result::is_ok));
}

#[tokio::test]
async fn a_grpc_deadline_outlasts_the_clusters() {
    let halves = Halves::start(BRIEF).await;
    halves.cut();
    let mut request = Request::new(next(&halves.far_key, None));
    request.set_timeout(PATIENCE);
    let heal = async {
        halves.until_called(1).await;
        // The cluster's deadline must pass, and nothing shows when it has.
        sleep(2 * BRIEF).await;
        halves.far.from_peers.heal();
    };
    let (answer, ()) = join(halves.ports.sequences().await.next(request), heal).await;
    assert!(answer.unwrap().get_ref().first > 0);
}

#[tokio::test]
async fn a_call_that_is_held_or_abandoned_stalls_no_other() {
    let halves = Halves::start(5 * PATIENCE).await;
    let Halves { ports, near_key, far_key, .. } = &halves;
    halves.cut();

    let (mut redis, mut http) =
        (ports.redis().await, TcpStream::connect(ports.http).await.unwrap());
    redis.send(format!("INCR {far_key}\r\n")).await;
    let request = format!("POST /v1/sequences/{far_key}/next HTTP/1.1\r\n\r\n");
    http.write_all(request.as_bytes()).await.unwrap();
    let (mut grpc, client) = (ports.sequences().await, ports.client());
    let (mut sharing, key) = (grpc.clone(), far_key.clone());
    let unary = tokio::spawn(async move { sharing.next(next(&key, None)).await });
    halves.until_called(3).await;

    // On a stream, a later batch overtakes the held one.
    let batches = tokio_stream::iter([batch(1, &[far_key], &[]), batch(2, &[near_key], &[])]);
    let mut stream = grpc.stream(batches).await.unwrap().into_inner();
    assert_eq!(soon(stream.message()).await.unwrap().unwrap().id, 2);
    // These three leave in one batch.
    let (mut abandoned, mut kept) =
        (Box::pin(client.next(far_key)), Box::pin(client.next(far_key)));
    assert!((&mut abandoned).now_or_never().is_none() && (&mut kept).now_or_never().is_none());
    assert_eq!(client.next(near_key).await, Ok(2));

    unary.abort();
    drop((redis, http, stream, abandoned));
    assert_eq!(soon(grpc.next(next(near_key, None))).await.unwrap().get_ref().first, 3);
    assert_eq!(ports.redis().await.call(&format!("INCR {near_key}")).await, 4);
    halves.far.from_peers.heal();
    assert!(kept.await.unwrap() < client.next(far_key).await.unwrap());
}

#[tokio::test]
async fn idle_connections_and_open_streams_are_closed_at_shutdown() {
    let mut server = Server::start("{}").await;
    let (mut redis, client) = (server.redis().await, server.client());
    assert_eq!(redis.call("INCR a").await, 1);
    assert_eq!(client.next("a").await, Ok(2));
    server.process.stop().await;
    assert!(redis.is_closed().await);
}
