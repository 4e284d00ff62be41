//! The load over HTTP/1.1.

use anyhow::Result;
use http_body_util::BodyExt;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;

use super::{
    target::Target,
    work::{Reply, Request},
};
use crate::history::Op;

/// A connection that is kept alive.
pub struct Http {
    sender: SendRequest<String>,
    host: String,
    bearer: Option<String>,
}

/// Any of the endpoint's answers.
#[derive(Deserialize)]
struct Answer {
    #[serde(alias = "first")]
    value: Option<String>,
    #[serde(default)]
    values: Vec<String>,
    period: Option<String>,
    error: Option<String>,
}

impl Http {
    pub async fn connect(target: &Target) -> Result<Self> {
        let (sender, connection) = handshake(TokioIo::new(target.socket().await?)).await?;
        tokio::spawn(connection);
        Ok(Self { sender, host: target.address.clone(), bearer: target.bearer() })
    }

    pub async fn send(&mut self, request: &Request<'_>) -> Result<Reply> {
        let (method, path, body) = route(request);
        let mut head =
            hyper::Request::builder().method(method).uri(path).header("host", &self.host);
        if let Some(bearer) = &self.bearer {
            head = head.header("authorization", bearer);
        }
        self.sender.ready().await?;
        let response = self.sender.send_request(head.body(body)?).await?;
        let mut answer: Answer = serde_json::from_slice(&response.collect().await?.to_bytes())?;
        answer.values.extend(answer.value);
        Ok(match answer.error {
            Some(cause) => request.failed(cause),
            None => Reply { period: answer.period, ..request.read(&answer.values) },
        })
    }
}

fn route(request: &Request<'_>) -> (&'static str, String, String) {
    let Request { size, count, target, .. } = request;
    let name = utf8_percent_encode(request.name, NON_ALPHANUMERIC);
    let keys = || json!({ "keys": request.keys().collect::<Vec<_>>() }).to_string();
    let post = |path| ("POST", path, String::new());
    match (request.op, &request.numbers[..]) {
        (Op::Next, [number]) => post(format!("/v1/sequences/{name}{number}/next?count={count}")),
        (Op::Current, [number]) => ("GET", format!("/v1/sequences/{name}{number}"), String::new()),
        (Op::Next, _) => ("POST", format!("/v1/sequences:next?count={count}"), keys()),
        (Op::Current, _) => ("POST", "/v1/sequences:current".into(), keys()),
        (Op::Advance, [number]) => {
            let body = json!({ "value": target }).to_string();
            ("POST", format!("/v1/sequences/{name}{number}/advance"), body)
        }
        (Op::Advance, numbers) => {
            let (keys, values) = (Vec::from_iter(request.keys()), vec![target; numbers.len()]);
            let body = json!({ "keys": keys, "values": values }).to_string();
            ("POST", "/v1/sequences:advance".into(), body)
        }
        (Op::Series, numbers) => {
            let series = utf8_percent_encode(request.series, NON_ALPHANUMERIC);
            post(format!("/v1/series/{series}/{name}{}/next", numbers[0]))
        }
        (Op::Segment | Op::OrderedSegment, _) => {
            post(format!("/v1/segments/{name}/next?count={size}"))
        }
        (Op::Snowflake, _) => post(format!("/v1/snowflakes/{name}/next?count={size}")),
        (Op::Uuid, _) => post(format!("/v1/uuids?count={size}")),
    }
}
