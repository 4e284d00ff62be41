//! The API server's clock, which is a second opinion on the time.

use std::{convert::Infallible, time::Duration};

use http::{Request, header::DATE};
use kube::Client;
use pawl_api::clock;
use pawl_protocol::{Now, WallTime};
use tokio::time::sleep;

use crate::{Context, kubernetes::call};

const READ_EVERY: Duration = Duration::from_secs(30);
/// The header is in whole seconds, rounded down.
const HALF_A_SECOND: Duration = Duration::from_millis(500);

/// The API server's time, with this process's steady clock as it was then.
pub async fn read(client: &Client) -> Option<Now> {
    let request = Request::get("/version").body(Vec::new().into()).ok()?;
    let response = call(client.send(request)).await.ok()?;
    let date = jiff::fmt::rfc2822::parse(response.headers().get(DATE)?.to_str().ok()?).ok()?;
    let wall = WallTime(date.timestamp().as_millisecond().try_into().ok()?) + HALF_A_SECOND;
    Some(Now { moment: clock::moment(), wall })
}

/// Keeps the context's reading fresh. While the API server is away, the last one runs on.
pub async fn follow(context: &Context) -> Infallible {
    loop {
        sleep(READ_EVERY).await;
        if let Some(now) = read(&context.client).await {
            *context.reference_clock.lock() = Some(now);
        }
    }
}
