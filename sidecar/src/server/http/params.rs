//! A request's parameters, from its query or its JSON body.
//!
//! One that the route doesn't know is refused: a misspelt `count` must not pass for a count of 1.

use std::borrow::Cow;

use http_body_util::BodyExt;
use hyper::{
    StatusCode, Uri,
    body::{Body, Incoming},
};
use pawl_api::v1::MAX_REQUEST_BYTES;
use pawl_protocol::Key;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{
    json::{List, One},
    reply::Refusal,
};
use crate::{
    budget::{Account, Claim},
    error::quoted,
    server::request::{MAX_STALL, number, too_large},
};

/// How much of an oversized body is read and dropped, so that its sender gets to read the refusal.
const MAX_DISCARDED_BYTES: usize = 8 * MAX_REQUEST_BYTES;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a JSON object")]
pub struct Params {
    count: Option<u64>,
    pub version: Option<u64>,
    keys: Option<List<Key>>,
    value: Option<One<u64>>,
    values: Option<List<u64>>,
}

impl Params {
    /// Reads the parameters of a route that knows only these.
    pub async fn read(
        uri: &Uri,
        body: Incoming,
        account: &Account,
        known: &[&str],
    ) -> Result<Self, Refusal> {
        if body.is_end_stream() && uri.query().is_none() {
            return Ok(Self::default());
        }
        let mut params =
            if body.is_end_stream() { Self::default() } else { from_body(body, account).await? };
        let unknown = |name: &str| {
            let name = quoted(name);
            let known = if known.is_empty() { "none".into() } else { known.join(" and ") };
            Refusal::invalid(format!("unknown parameter {name}: this route takes {known}"))
        };
        for (name, value) in query(uri) {
            let slot = match &*name {
                "count" => &mut params.count,
                "version" => &mut params.version,
                "keys" => return Err(Refusal::invalid("keys go in a JSON body")),
                "value" | "values" => return Err(Refusal::invalid("values go in a JSON body")),
                _ => return Err(unknown(&name)),
            };
            if slot.replace(number(&name, value.as_bytes())?).is_some() {
                return Err(Refusal::invalid(format!("{name} is given twice")));
            }
        }
        let given = [
            ("count", params.count.is_some()),
            ("version", params.version.is_some()),
            ("keys", params.keys.is_some()),
            ("value", params.value.is_some()),
            ("values", params.values.is_some()),
        ];
        match given.into_iter().find(|(name, given)| *given && !known.contains(name)) {
            Some((name, _)) => Err(unknown(name)),
            None => Ok(params),
        }
    }

    pub fn count(&self) -> u64 {
        self.count.unwrap_or(1)
    }

    pub fn keys(&self) -> Result<&[Key], Refusal> {
        let keys = self.keys.as_ref().map(|keys| &keys.0[..]);
        keys.ok_or_else(|| wanted(r#"{"keys":["a","42"]}"#))
    }

    pub fn value(&self) -> Result<u64, Refusal> {
        self.value.as_ref().map(|value| value.0).ok_or_else(|| wanted(r#"{"value":"1000"}"#))
    }

    pub fn values(&self) -> Result<&[u64], Refusal> {
        let values = self.values.as_ref().map(|values| &values.0[..]);
        values.ok_or_else(|| wanted(r#"{"keys":["a","42"],"values":["1000","7"]}"#))
    }
}

fn wanted(example: &str) -> Refusal {
    Refusal::invalid(format!("this route takes a body like {example}"))
}

/// The names and values of a query.
pub fn query(uri: &Uri) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
}

/// A key in a path, which may be any bytes.
pub fn key(part: &str) -> Result<Key, Refusal> {
    Ok(pawl_api::spelling::parse(&bytes(part))?)
}

/// What a part of a path spells.
pub fn bytes(part: &str) -> Cow<'_, [u8]> {
    percent_decode_str(part).into()
}

/// A tag, a series or a layout in a path.
pub fn name(part: &str) -> Cow<'_, str> {
    percent_decode_str(part).decode_utf8_lossy()
}

async fn from_body(body: Incoming, account: &Account) -> Result<Params, Refusal> {
    let mut claim = account.empty_claim();
    let bytes =
        tokio::time::timeout(MAX_STALL, collect(body, &mut claim)).await.map_err(|_| {
            Refusal::invalid(format!("the body did not arrive within {MAX_STALL:?}"))
                .with_status(StatusCode::REQUEST_TIMEOUT)
        })??;
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii() {
        [] => Ok(Params::default()),
        // Serde would take a list as the fields in their order.
        json @ [b'{', ..] => serde_json::from_slice(json).map_err(|error| {
            Refusal::invalid(format!("cannot read the body: {:.300}", error.to_string()))
        }),
        _ => Err(Refusal::invalid("a body is a JSON object")),
    }
}

async fn collect(mut body: Incoming, claim: &mut Claim) -> Result<Vec<u8>, Refusal> {
    // Room for a stated length is made at once, so that a refusal comes before the body is sent.
    let stated = usize::try_from(body.size_hint().lower()).ok();
    let stated = stated.filter(|stated| *stated <= MAX_REQUEST_BYTES).unwrap_or(0);
    claim.resize(stated)?;
    let (mut bytes, mut length) = (Vec::with_capacity(stated), 0);
    while length <= MAX_DISCARDED_BYTES
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|error| Refusal::invalid(error.to_string()))?;
        let data = frame.into_data().unwrap_or_default();
        length += data.len();
        if length <= MAX_REQUEST_BYTES {
            bytes.extend_from_slice(&data);
            claim.resize(bytes.capacity())?;
        }
    }
    if length > MAX_REQUEST_BYTES {
        return Err(Refusal::invalid(too_large()).with_status(StatusCode::PAYLOAD_TOO_LARGE));
    }
    Ok(bytes)
}
