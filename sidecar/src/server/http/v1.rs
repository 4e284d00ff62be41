//! The routes under `/v1`. Values travel as strings, which no JSON parser rounds.

use std::fmt::{Display, Write};

use pawl_api::v1::DEFAULT_UUID_VERSION;
use serde_json::json;

use super::{
    params::{self, Params},
    reply::{Refusal, Response, json},
};
use crate::{
    ids::{Block, IdService, timestamp},
    routing::{Call, Span},
    server::request::{advances, number, text},
};

type Reply = Result<Response, Refusal>;

pub async fn next(service: &IdService, key: &str, params: Params) -> Reply {
    let mut calls = [Call::next(params::key(key)?, params.count())?];
    service.run(&mut calls, None).await;
    let Span { first, last } = calls[0].outcome()?;
    let mut digits = (itoa::Buffer::new(), itoa::Buffer::new());
    let (first, last) = (digits.0.format(first), digits.1.format(last));
    Ok(json([r#"{"first":""#, first, r#"","last":""#, last, r#""}"#].concat()))
}

pub async fn current(service: &IdService, key: &str) -> Reply {
    stand(service, Call::current(params::key(key)?)).await
}

pub async fn advance(service: &IdService, key: &str, params: Params) -> Reply {
    stand(service, Call::advance(params::key(key)?, params.value()?)).await
}

/// Says where a key stands after a call.
async fn stand(service: &IdService, call: Call) -> Reply {
    let mut calls = [call];
    service.run(&mut calls, None).await;
    Ok(json(format!(r#"{{"value":"{}"}}"#, calls[0].outcome()?.last)))
}

pub async fn next_many(service: &IdService, params: Params) -> Reply {
    let calls = params.keys()?.iter().map(|&key| Call::next(key, params.count()));
    many(service, calls.collect::<Result<_, _>>()?, |span| span.first).await
}

pub async fn current_many(service: &IdService, params: Params) -> Reply {
    many(service, params.keys()?.iter().copied().map(Call::current).collect(), |span| span.last)
        .await
}

pub async fn advance_many(service: &IdService, params: Params) -> Reply {
    many(service, advances(params.keys()?, params.values()?)?, |span| span.last).await
}

async fn many(service: &IdService, mut calls: Vec<Call>, end: fn(Span) -> u64) -> Reply {
    service.run(&mut calls, None).await;
    let ends = calls.iter().map(|call| call.outcome().map(end));
    Ok(values(&ends.collect::<Result<Vec<_>, _>>()?, None))
}

pub async fn series(service: &IdService, name: &str, key: &str) -> Reply {
    let numbered = service.series(&params::name(name), text(&params::bytes(key))?, None).await?;
    let mut body = json!({ "value": numbered.value.to_string(), "text": numbered.text });
    if let Some(period) = numbered.period {
        body["period"] = period.into();
    }
    Ok(json(body.to_string()))
}

pub async fn segment(service: &IdService, tag: &str, params: Params) -> Reply {
    let segment = service.segment(&params::name(tag), params.count(), None).await?;
    Ok(values(&segment.values, segment.period))
}

pub async fn block(service: &IdService, tag: &str, params: Params) -> Reply {
    let Block { first, last, step } =
        service.block(&params::name(tag), params.count(), None).await?;
    Ok(json(format!(r#"{{"first":"{first}","last":"{last}","step":{step}}}"#)))
}

pub async fn snowflake(service: &IdService, layout: &str, params: Params) -> Reply {
    Ok(values(&service.snowflake(&params::name(layout), params.count(), None).await?, None))
}

pub async fn decode(service: &IdService, layout: &str, id: &str) -> Reply {
    let parts = service.take_apart(&params::name(layout), number("an ID", id.as_bytes())?).await?;
    let parts = json!({
        "time": format!("{:.3}", timestamp(parts.time)),
        "unixMillis": parts.time.0.to_string(),
        "workerId": parts.worker,
        "sequence": parts.sequence,
    });
    Ok(json(parts.to_string()))
}

pub async fn snowflakes_at(service: &IdService, layout: &str, time: &str) -> Reply {
    let ids = service.snowflakes_at(&params::name(layout), &params::name(time)).await?;
    Ok(json(json!({ "first": ids.start().to_string(), "last": ids.end().to_string() }).to_string()))
}

pub fn uuids(service: &IdService, params: Params) -> Reply {
    let version = params.version.unwrap_or(DEFAULT_UUID_VERSION.into());
    Ok(values(&service.uuids(version, params.count())?, None))
}

/// Numbers, UUIDs and dates need no escaping.
fn values(values: &[impl Display], period: Option<String>) -> Response {
    let mut body = String::from(r#"{"values":["#);
    for (index, value) in values.iter().enumerate() {
        let comma = if index == 0 { "" } else { "," };
        let _ = write!(body, r#"{comma}"{value}""#);
    }
    match period {
        Some(period) => body += &format!(r#"],"period":"{period}"}}"#),
        None => body += "]}",
    }
    json(body)
}
