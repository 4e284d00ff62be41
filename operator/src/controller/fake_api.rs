//! Enough of an API server to list, watch, read and write objects. It checks nothing.

use std::collections::{BTreeMap, HashMap};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Query, State},
    http::{Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use kube::{Client, Config, core::Status};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch};

#[derive(Clone, Default)]
pub struct FakeApi(watch::Sender<Objects>);

#[derive(Default)]
struct Objects {
    /// By plural and name.
    present: BTreeMap<(String, String), Value>,
    /// Each event with its plural. Its position, from 1, is its resource version.
    events: Vec<(String, Value)>,
}

impl FakeApi {
    /// Returns the server's URL and a client. Calls in the namespace `stuck` are never answered.
    pub async fn serve(&self) -> (String, Client) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let routes = Router::new().fallback(answer).with_state(self.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        let client = Config::new(url.parse().unwrap()).try_into().unwrap();
        (url, client)
    }

    pub fn get(&self, plural: &str, name: &str) -> Option<Value> {
        self.0.borrow().present.get(&(plural.into(), name.into())).cloned()
    }

    pub fn put(&self, plural: &str, mut object: Value) -> Value {
        let name = object["metadata"]["name"].as_str().unwrap().to_owned();
        self.0.send_modify(|objects| {
            object["metadata"]["resourceVersion"] = (objects.events.len() + 1).to_string().into();
            objects.events.push((plural.into(), json!({"type": "MODIFIED", "object": object})));
            objects.present.insert((plural.into(), name), object.clone());
        });
        object
    }

    pub fn delete(&self, plural: &str, name: &str) {
        self.0.send_modify(|objects| {
            let mut object = objects.present.remove(&(plural.into(), name.into())).unwrap();
            object["metadata"]["resourceVersion"] = (objects.events.len() + 1).to_string().into();
            objects.events.push((plural.into(), json!({"type": "DELETED", "object": object})));
        });
    }

    /// Makes a watch that has not seen every event yet list again, as after an outage.
    pub fn expire_events(&self) {
        let expired = Status::failure("too old", "Expired").with_code(410);
        self.0.send_modify(|objects| {
            for (_, event) in &mut objects.events {
                *event = json!({"type": "ERROR", "object": expired});
            }
        });
    }

    fn list(&self, plural: &str) -> Value {
        let Objects { present, events } = &*self.0.borrow();
        let items = Vec::from_iter(present.iter().filter(|it| it.0.0 == plural).map(|it| it.1));
        json!({"metadata": {"resourceVersion": events.len().to_string()}, "items": items})
    }

    /// A watch that ends after one event, upon which the client watches again.
    async fn watch(&self, plural: &str, seen: usize) -> String {
        let next = |objects: &Objects| {
            objects.events[seen..].iter().find(|it| it.0 == plural).map(|it| format!("{}\n", it.1))
        };
        next(&self.0.subscribe().wait_for(|objects| next(objects).is_some()).await.unwrap())
            .unwrap()
    }
}

async fn answer(
    State(api): State<FakeApi>,
    method: Method,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    body: Bytes,
) -> Response {
    let parts = Vec::from_iter(uri.path().split('/'));
    let (plural, name) = match parts.iter().position(|part| *part == "namespaces") {
        Some(at) if parts[at + 1] == "stuck" => return std::future::pending().await,
        Some(at) => (parts[at + 2], parts.get(at + 3)),
        None => (parts[parts.len() - 1], None),
    };
    let object = match (method, name) {
        (Method::GET, None) if query.contains_key("watch") => {
            let seen = query["resourceVersion"].parse().unwrap();
            return api.watch(plural, seen).await.into_response();
        }
        (Method::GET, None) => Some(api.list(plural)),
        (Method::GET, Some(name)) => api.get(plural, name),
        _ => (serde_json::from_slice::<Value>(&body).ok())
            .filter(|object| object["metadata"]["name"].is_string())
            .map(|object| api.put(plural, object)),
    };
    match object {
        Some(object) => Json(object).into_response(),
        None => {
            let status = Status::failure("there is no such object", "NotFound").with_code(404);
            (StatusCode::NOT_FOUND, Json(status)).into_response()
        }
    }
}
