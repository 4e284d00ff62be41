//! Series, and tags that start over each year.

use jiff::{Timestamp, Zoned};
use pawl_client::Error;
use serde_json::json;

use crate::{resp::is_error, support::Server};

/// A zone in which midnight is hours away, and the time there.
fn far_from_midnight() -> (&'static str, Zoned) {
    let zones = ["Asia/Shanghai", "America/New_York"].into_iter();
    let mut times = zones.map(|zone| (zone, Timestamp::now().in_tz(zone).unwrap()));
    times.find(|(_, now)| (1..23).contains(&now.hour())).unwrap()
}

#[tokio::test]
async fn every_endpoint_counts_each_key_from_one() {
    let (zone, now) = far_from_midnight();
    let format = "ORD-{key}-{date:%Y%m%d}-{value:06}";
    let spec =
        format!("series: [{{name: receipt, period: day, timeZone: {zone}, format: '{format}'}}]");
    let server = Server::start(&spec).await;
    let (mut redis, period) = (server.redis().await, now.date().to_string());
    let text = |key: &str, value: u32| format!("ORD-{key}-{}-{value:06}", now.strftime("%Y%m%d"));

    assert_eq!(redis.call("PAWL.NEXT receipt shop42").await, text("shop42", 1));
    let reply = server.http().call("POST /v1/series/receipt/shop42/next").await;
    assert_eq!(reply.json(), json!({"value": "2", "period": period, "text": text("shop42", 2)}));
    let reply = server.client().series("receipt", "shop42").await.unwrap();
    assert_eq!((reply.value, &reply.period, reply.text), (3, &period, text("shop42", 3)));
    assert_eq!(server.pawl(&["series", "receipt", "shop42"]).text(), text("shop42", 4));
    let reply = redis.call("PAWL.NEXT receipt shop42 WITHVALUE").await;
    assert_eq!(reply, json!([period, text("shop42", 5), "5"]));

    let reply = server.http().call("POST /v1/series/receipt/%22%2F%7Bkey%7D/next").await;
    assert_eq!(reply.json()["text"], text("\"/{key}", 1));
    assert_eq!(redis.call("INCR shop42").await, 1);
}

#[tokio::test]
async fn each_period_has_a_format_of_its_own_unless_one_is_given() {
    let (zone, now) = far_from_midnight();
    let server = Server::start(&format!(
        "{{segments: [{{tag: annual, period: year, timeZone: {zone}}}], series: [
            {{name: monthly, period: month, timeZone: {zone}}},
            {{name: yearly, period: year, timeZone: {zone}}},
            {{name: plain, stride: 3, offset: 2}},
            {{name: short, period: none, format: '{{key}}.{{value:03:base32}}', stride: 31, offset: 0}}]}}"
    ))
    .await;
    let (mut redis, year) = (server.redis().await, now.year().to_string());
    assert_eq!(redis.call("PAWL.SEGMENT annual WITHPERIOD").await, json!([year, "1"]));
    assert_eq!(redis.call("PAWL.NEXT monthly k").await, now.strftime("k-%Y%m-1").to_string());
    let yearly = redis.call("PAWL.NEXT yearly k WITHVALUE").await;
    assert_eq!(yearly, json!([year, format!("k-{year}-1"), "1"]));
    let calls =
        ["PAWL.NEXT plain k", "PAWL.NEXT plain k", "PAWL.NEXT short k", "PAWL.NEXT short k"];
    assert_eq!(redis.pipeline(&calls).await, json!(["k-2", "k-5", "k.00Z", "k.01Y"]));
    let reply = server.http().call("POST /v1/series/plain/k/next").await;
    assert_eq!(reply.json(), json!({"value": "8", "text": "k-8"}));
}

#[tokio::test]
async fn a_stop_leaves_no_gap_and_a_crash_a_step_at_most() {
    let mut server = Server::start("series: [{name: ticket}]").await;
    let next =
        async |server: &Server, key| server.client().series("ticket", key).await.unwrap().value;
    for value in 1..=100 {
        assert_eq!(next(&server, "busy").await, value);
    }
    server.process.stop().await;
    server.start_again().await;
    assert_eq!((next(&server, "busy").await, next(&server, "quiet").await), (101, 1));
    server.process.kill().await;
    server.start_again().await;
    assert!((102..=112).contains(&next(&server, "busy").await));
    assert!((2..=12).contains(&next(&server, "quiet").await));
    assert_eq!(next(&server, "new").await, 1);
}

#[tokio::test]
async fn a_restored_series_starts_above_its_ceiling_only_until_the_time_that_was_served() {
    let tomorrow = Timestamp::now() + std::time::Duration::from_hours(24);
    for (until, first) in [(tomorrow.to_string(), 5001), ("2020-01-01T00:00:00Z".into(), 1)] {
        let past = format!("removedSegments: {{series/ticket: 5000}}, servedUntil: '{until}'");
        let spec = format!("{{series: [{{name: ticket, period: day}}], {past}}}");
        let server = Server::start(&spec).await;
        assert_eq!(server.client().series("ticket", "any").await.unwrap().value, first);
    }
}

#[tokio::test]
async fn past_its_bound_a_series_refuses_new_keys_and_keeps_the_old() {
    let server = Server::start("series: [{name: ticket, maxKeys: 50}]").await;
    let (client, mut keys) = (server.client(), 0);
    let refusal = loop {
        match client.series("ticket", keys).await {
            Ok(number) => assert_eq!(number.value, 1),
            Err(refusal) => break refusal,
        }
        keys += 1;
    };
    assert!(matches!(&refusal, Error::OutOfRange(why) if why.contains("maxKeys")), "{refusal}");
    assert!((50..=2 * 64 + 16 * 16).contains(&keys), "{keys}");
    assert_eq!(client.series("ticket", 0).await.unwrap().value, 2);
}

#[tokio::test]
async fn a_bad_call_names_its_cause() {
    let server = Server::start("series: [{name: ticket, maxValue: 2}]").await;
    let (mut redis, http) = (server.redis().await, server.http());
    assert_eq!(redis.pipeline(&["PAWL.NEXT ticket a"; 2]).await, json!(["a-1", "a-2"]));
    for (command, cause) in [
        ("PAWL.NEXT ticket a", "the series \"ticket\" would pass its maxValue, 2"),
        ("PAWL.NEXT nope a", "there is no series \"nope\""),
        ("PAWL.NEXT ticket", "series key [WITHVALUE]"),
        ("PAWL.NEXT ticket b 2", "series key [WITHVALUE]"),
        ("PAWL.NEXT ticket ", "1 to 1024 bytes"),
        ("PAWL.SEGMENT series/ticket", "there is no tag"),
    ] {
        is_error(&redis.call(command).await, "ERR", cause);
    }
    http.call("POST /v1/series/nope/b/next").await.is_refusal(404, "NOT_FOUND", "spec.series");
    for (rest, cause) in [("%FF/next", "not UTF-8"), ("b/next?count=2", "takes none")] {
        let reply = http.call(&format!("POST /v1/series/ticket/{rest}")).await;
        reply.is_refusal(400, "INVALID_ARGUMENT", cause);
    }
    assert_eq!(redis.call("PAWL.NEXT ticket b").await, "b-1");
}
