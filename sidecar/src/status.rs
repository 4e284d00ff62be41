//! What the admin port shows: the metrics, the status page, and the same as JSON for `pawl status`.
//!
//! Nothing here takes a value or changes anything, so it needs no token.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{RawQuery, State},
    http::{StatusCode, header},
    middleware::map_response,
    response::{Html, Response},
    routing::get,
};
use pawl_protocol::BadKey;

use crate::ids::IdService;

mod busiest;
mod collector;
mod frame;
mod map;
mod overview;
mod page;
mod ranges;
mod report;
mod route;
mod tags;
mod text;
mod traffic;

use ranges::FirstLooks;
pub use report::Status;
pub use route::Route;
pub(crate) use tags::page as tags_page;
use traffic::Meter;

/// Even if some text escaped its escaping, it could run nothing and load nothing.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; \
    style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'";

struct Pages {
    service: Arc<IdService>,
    meter: Meter,
    first_looks: FirstLooks,
}

/// `/`, `/status.json`, `/route.json?key=KEY` and `/servingz`.
pub fn pages(service: Arc<IdService>) -> Router {
    let script = ([(header::CONTENT_TYPE, "text/javascript")], include_str!("status/page.js"));
    Router::new()
        .route("/", get(page))
        .route("/page.js", get(script))
        .route("/status.json", get(status))
        .route("/route.json", get(route))
        .route("/servingz", get(serving))
        .layer(map_response(guarded))
        .with_state(Arc::new(Pages {
            service,
            meter: Meter::new(),
            first_looks: FirstLooks::default(),
        }))
}

async fn page(pages: State<Arc<Pages>>, RawQuery(query): RawQuery) -> Html<String> {
    let key = key(query);
    let route = async { Some(Route::of(&pages.service, key.as_ref()?).await) };
    let (Json(status), route) = tokio::join!(status(pages.clone()), route);
    Html(page::render(&status, key.as_deref(), route.as_ref()).into_string())
}

async fn status(pages: State<Arc<Pages>>) -> Json<Status> {
    Json(Status::of(&pages.service, &pages.meter, &pages.first_looks).await)
}

async fn route(
    pages: State<Arc<Pages>>,
    RawQuery(query): RawQuery,
) -> Result<Json<Route>, (StatusCode, String)> {
    let route = Route::of(&pages.service, &key(query).unwrap_or_default()).await;
    route.map(Json).map_err(|bad: BadKey| (StatusCode::BAD_REQUEST, bad.to_string()))
}

async fn serving(pages: State<Arc<Pages>>) -> Result<&'static str, (StatusCode, String)> {
    let serving = pages.service.serving();
    serving.map(|()| "ok\n").map_err(|why| (StatusCode::SERVICE_UNAVAILABLE, why + "\n"))
}

fn key(query: Option<String>) -> Option<String> {
    let query = query?;
    let key = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "key")?.1;
    (!key.is_empty()).then(|| key.into())
}

async fn guarded(mut response: Response) -> Response {
    response.headers_mut().extend([
        (header::CONTENT_SECURITY_POLICY, header::HeaderValue::from_static(POLICY)),
        (header::CACHE_CONTROL, header::HeaderValue::from_static("no-store")),
    ]);
    response
}
