//! Reading from the API server. Polling with kubectl would take a core from the pods under test.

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
    let (client, runtime) = &*API;
    let request = hyper::Request::get(path).body(Vec::new()).unwrap();
    runtime.block_on(async { timeout(DEADLINE, client.request_text(request)).await.ok()?.ok() })
}

/// The object at `path`, or null.
pub fn get(path: &str) -> Value {
    get_text(path).map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
}
