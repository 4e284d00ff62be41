//! `pawl bench` and `pawl verify`.

use serde_json::{Value, json};

use crate::support::{KINDS, Ran, Server, TOKEN, pawl, pawl_reading};

const EVERY_KIND: &str = "--kind sequence,sequence,advance,series,segment,ordered,snowflake,uuid \
                          --series ticket --tag order --ordered-tag invoice";

fn bench(address: impl ToString, flags: &str) -> Ran {
    let args = format!("bench --address {} --duration 300ms {flags}", address.to_string());
    pawl(&args.split(' ').collect::<Vec<_>>())
}

fn verify(lines: &[Value], flags: &[&str]) -> Ran {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    pawl_reading(&[&["verify", "-"], flags].concat(), text)
}

/// At least four calls of one client, each of which began after the last returned.
fn record(server: &Server, flags: &str) -> Vec<Value> {
    let mut lines = Vec::new();
    while lines.len() < 4 {
        let text = bench(server.grpc, &format!("--clients 1 --keys 1 --record - {flags}")).text();
        let all = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.extend(all.filter(|line| line["call"].is_object()));
    }
    lines
}

#[tokio::test]
async fn every_kind_through_every_endpoint_makes_one_clean_history() {
    let server = Server::guarded(KINDS).await;
    let folder = tempfile::tempdir().unwrap();
    let history = folder.path().join("history").display().to_string();
    let mut calls = 0;
    for (endpoint, address) in [
        ("grpc", server.grpc),
        ("stream", server.grpc),
        ("client", server.grpc),
        ("http", server.http),
        ("resp", server.resp),
    ] {
        for shape in ["--batch 1", "--batch 8 --count 3 --key-prefix a/"] {
            let flags = format!("--door {endpoint} {shape} {EVERY_KIND} --keys 5 --current 0.3");
            let flags = format!("{flags} --token {TOKEN} --record {history} -o json");
            let report = bench(address, &flags).json();
            assert_eq!(report["errors"], 0, "{endpoint}: {report}");
            calls += report["calls"].as_u64().unwrap();
        }
    }
    let verdict = pawl(&["verify", &history, "-o", "json"]).json();
    assert_eq!([&verdict["ok"], &verdict["calls"]], [&json!(true), &json!(calls)]);
}

#[tokio::test]
async fn a_repeated_value_of_any_kind_is_caught() {
    let server = Server::start(KINDS).await;
    let tags = ["segment --tag order", "segment --tag receipt", "series --series ticket"];
    for kind in ["sequence", "snowflake", "uuid"].into_iter().chain(tags) {
        let mut lines = record(&server, &format!("--kind {kind}"));
        verify(&lines, &[]).text();
        for field in ["values", "period"] {
            lines[2]["call"][field] = lines[0]["call"][field].clone();
        }
        verify(&lines, &["--unique-only"]).fails_with(&["Unique", "-:1", "-:3"]);
    }
}

#[tokio::test]
async fn a_value_at_or_below_an_earlier_advance_is_caught() {
    let server = Server::start(KINDS).await;
    let mut lines = record(&server, "--kind advance");
    lines.extend(record(&server, "--kind sequence"));
    verify(&lines, &[]).text();
    lines[0]["call"]["target"] = json!(1u64 << 50);
    verify(&lines, &[]).fails_with(&["Current", "-:1"]);
}

#[tokio::test]
async fn values_out_of_order_are_caught_where_order_is_promised() {
    let server = Server::start(KINDS).await;
    for (kind, promised) in [
        ("sequence", true),
        ("ordered --ordered-tag invoice", true),
        ("series --series ticket", true),
        ("segment --tag order", false),
    ] {
        let mut lines = record(&server, &format!("--kind {kind}"));
        let first = lines[0]["call"]["values"].take();
        lines[0]["call"]["values"] = std::mem::replace(&mut lines[1]["call"]["values"], first);
        verify(&lines, &["--unique-only"]).text();
        match verify(&lines, &[]) {
            verdict if promised => verdict.fails_with(&["Ordered", "-:1", "-:2"]),
            verdict => assert!(verdict.succeeded),
        }
    }
}

#[tokio::test]
async fn a_current_value_that_is_stale_or_ahead_is_caught() {
    let server = Server::start("{}").await;
    let mut lines = record(&server, "--kind sequence");
    lines[2]["call"]["op"] = "current".into();
    for (read_from, holds) in [(1, true), (0, false), (3, false)] {
        lines[2]["call"]["values"] = lines[read_from]["call"]["values"].clone();
        match verify(&lines, &[]) {
            verdict if holds => assert!(verdict.succeeded),
            verdict => verdict.fails_with(&["Current", "-:3"]),
        }
    }
}

#[tokio::test]
async fn two_unrelated_servers_are_caught_repeating_each_other() {
    let (one, other) = tokio::join!(Server::start("{}"), Server::start("{}"));
    let lines = [&one, &other].map(|server| record(server, "--count 5")).concat();
    verify(&lines, &[]).fails_with(&["Unique"]);
}

#[tokio::test]
async fn a_history_that_was_cut_short_is_checked_and_one_with_no_answer_is_no_pass() {
    let server = Server::start("{}").await;
    let lines = record(&server, "--rate 100");
    let torn = format!("{}\n{:.40}", lines[0], lines[1].to_string());
    assert_eq!(pawl_reading(&["verify", "-", "-o", "json"], torn).json()["tornLines"], 1);
    pawl_reading(&["verify", "-"], "hello\n").fails_with(&["-:1", "pawl bench --record"]);
    pawl_reading(&["verify", "-"], r#"{"v":2}"#).fails_with(&["newer pawl"]);

    let refused = bench(server.grpc, "--kind segment --tag nope --record -");
    pawl_reading(&["verify", "-"], &refused.stdout).fails_with(&["nothing to check"]);
    refused.fails_with(&["no call", "\"nope\""]);
}
