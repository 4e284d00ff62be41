//! An HTTP client that makes one request on each connection.

use std::net::SocketAddr;

use http_body_util::BodyExt;
use hyper::{HeaderMap, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;

use super::soon;

pub struct Http {
    pub address: SocketAddr,
    pub authorization: Option<&'static str>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Http {
    /// Sends a request such as `GET /path`.
    pub async fn call(&self, request: &str) -> Response {
        self.send(request, "").await
    }

    pub async fn send(&self, request: &str, body: impl ToString) -> Response {
        let socket = TokioIo::new(TcpStream::connect(self.address).await.unwrap());
        let (mut sender, connection) = http1::handshake(socket).await.unwrap();
        tokio::spawn(connection);
        let (method, path) = request.split_once(' ').unwrap();
        let mut request = hyper::Request::builder().method(method).uri(path).header("host", "pawl");
        if let Some(authorization) = self.authorization {
            request = request.header("authorization", authorization);
        }
        let response = soon(sender.send_request(request.body(body.to_string()).unwrap())).await;
        let (head, body) = response.unwrap().into_parts();
        let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
        Response { status: head.status.as_u16(), headers: head.headers, body }
    }
}

impl Response {
    /// The body of a request that must have succeeded.
    #[track_caller]
    pub fn json(self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        assert_eq!(self.headers["content-type"], "application/json");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn is_refusal(&self, status: u16, code: &str, cause: &str) {
        let body: Value = serde_json::from_str(&self.body).unwrap();
        let named = body["error"].as_str().is_some_and(|error| error.contains(cause));
        assert!(self.status == status && body["code"] == code && named, "{self:?}");
    }
}
