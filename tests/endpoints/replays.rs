//! The commands of clients that cannot be installed here, as their sources send them.

use serde_json::{Value, json};

use crate::{
    resp::is_error,
    support::{Redis, Server, TOKEN},
};

/// Sends `HELLO`, and checks the fields that these clients read.
async fn greet(redis: &mut Redis, hello: &str) {
    let reply = redis.call(hello).await;
    let fields = ["proto", "mode", "role", "version"].map(|field| reply[field].clone());
    assert_eq!(Value::from(fields.to_vec()), json!([3, "standalone", "master", "7.2.0"]));
    assert!(reply["id"].is_u64(), "{reply}");
}

/// Lettuce's `RedisHandshake`, with a password and a client name.
async fn lettuce(server: &Server) -> Redis {
    let mut redis = server.redis().await;
    greet(&mut redis, &format!("HELLO 3 AUTH default {TOKEN} SETNAME shop")).await;
    let info = ["CLIENT SETINFO lib-name Lettuce", "CLIENT SETINFO lib-ver 6.8.1.RELEASE"];
    assert_eq!(redis.pipeline(&info).await, json!(["OK", "OK"]));
    // It carries on without these.
    is_error(&redis.call("CLIENT MAINT_NOTIFICATIONS on").await, "ERR", "unknown subcommand");
    redis
}

#[tokio::test]
async fn lettuce_connects_in_resp2_too() {
    let server = Server::guarded("{}").await;
    let commands = [&format!("AUTH {TOKEN}"), "CLIENT SETNAME shop", "PING", "INCR a"];
    assert_eq!(server.redis().await.pipeline(&commands).await, json!(["OK", "OK", "PONG", 1]));
}

#[tokio::test]
async fn springs_atomic_long_starts_and_counts_in_every_pod() {
    let server = Server::guarded("{}").await;
    // The constructor, incrementAndGet, addAndGet and get.
    let pod = ["SETNX orders 0", "INCRBY orders 1", "INCRBY orders 5", "GET orders"];
    assert_eq!(lettuce(&server).await.pipeline(&pod).await, json!([0, 1, 6, "6"]));
    assert_eq!(lettuce(&server).await.pipeline(&pod).await, json!([0, 7, 12, "12"]));
    // An older constructor sets a key only if GET finds none.
    assert_eq!(lettuce(&server).await.call("GET unused").await, "0");
}

#[tokio::test]
async fn springs_initial_value_starts_a_counter_but_cannot_start_it_over() {
    let server = Server::guarded("{}").await;
    let pod = ["SET orders 1000", "INCRBY orders 1"];
    assert_eq!(lettuce(&server).await.pipeline(&pod).await, json!(["OK", 1001]));
    is_error(&lettuce(&server).await.call(pod[0]).await, "ERR", "could repeat a value");
}

#[tokio::test]
async fn rueidis_connects_and_is_told_to_cache_nothing() {
    let server = Server::start("{}").await;
    let mut redis = server.redis().await;
    greet(&mut redis, "HELLO 3").await;
    let rest = [
        "CLIENT TRACKING ON OPTIN",
        "CLIENT SETINFO LIB-NAME rueidis",
        "CLIENT SETINFO LIB-VER 1.0.68",
    ];
    assert_eq!(redis.pipeline(&rest).await, json!(["OK", "OK", "OK"]));
    // These words make it a client of one server.
    is_error(&redis.call("CLUSTER SLOTS").await, "ERR", "has cluster support disabled");

    // `DoCache` keeps a value for as many milliseconds as PTTL says.
    let cached = ["CLIENT CACHING YES", "MULTI", "PTTL a", "GET a", "EXEC"];
    for value in 1..=2 {
        assert_eq!(redis.call("INCR a").await, value);
        assert_eq!(redis.pipeline(&cached).await[4], json!([0, value.to_string()]));
    }
    assert_eq!(redis.call("CLIENT TRACKING OFF").await, "OK");
}

#[tokio::test]
async fn a_cache_that_relies_on_invalidations_is_refused() {
    let server = Server::start("{}").await;
    let mut redis = server.redis().await;
    for command in ["CLIENT TRACKING ON", "CLIENT TRACKING ON OPTOUT", "CLIENT TRACKING ON BCAST"] {
        is_error(&redis.call(command).await, "ERR", "would go stale");
    }
    let commands = ["CLIENT TRACKING ON OPTIN", "CLIENT CACHING YES", "GET a", "GET a"];
    let replies = redis.pipeline(&commands).await;
    is_error(&replies[2], "ERR", "would go stale");
    assert_eq!(replies[3], "0");
}
