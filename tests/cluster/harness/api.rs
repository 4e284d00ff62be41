//! Calling the API server. Polling with kubectl would take a core from the pods under test.

use std::{sync::LazyLock, time::Duration};

use kube::Client;
use serde_json::Value;
use tokio::{runtime::Runtime, time::timeout};

const DEADLINE: Duration = Duration::from_secs(10);

static API: LazyLock<(Client, Runtime)> = LazyLock::new(|| {
    let runtime = Runtime::new().unwrap();
    (runtime.block_on(Client::try_default()).unwrap(), runtime)
});

/// What is at `path`, unless the API server refuses or does not answer.
pub fn get_text(path: &str) -> Option<String> {
    send(hyper::Request::get(path).body(Vec::new()).unwrap())
}

/// The object at `path`, or null.
pub fn get(path: &str) -> Value {
    parse(get_text(path))
}

/// The answer to `body`, or null.
pub fn post(path: &str, body: &Value) -> Value {
    let request = hyper::Request::post(path).header("content-type", "application/json");
    parse(send(request.body(body.to_string().into()).unwrap()))
}

fn send(request: hyper::Request<Vec<u8>>) -> Option<String> {
    let (client, runtime) = &*API;
    runtime.block_on(async { timeout(DEADLINE, client.request_text(request)).await.ok()?.ok() })
}

fn parse(text: Option<String>) -> Value {
    text.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
}
