//! The gRPC, HTTP and Redis servers. Each only translates, into calls on the same [`IdService`].

use std::{io, net::SocketAddr, sync::Arc};

use tokio_util::sync::CancellationToken;

use crate::ids::IdService;

mod grpc;
mod http;
mod listener;
mod request;
mod resp;
mod state;

use listener::Listener;
pub use resp::fuzz_resp;
use state::ServerState;

/// Where the servers listen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addresses {
    /// gRPC.
    pub grpc: SocketAddr,
    /// HTTP and JSON.
    pub http: SocketAddr,
    /// The Redis protocol.
    pub resp: SocketAddr,
}

/// The servers, bound. Callers can connect, and wait to be served.
pub struct Servers {
    grpc: Listener,
    http: Listener,
    resp: Listener,
    token: Option<String>,
}

impl Servers {
    /// Binds the servers. With a token, only callers who show it get IDs.
    pub async fn bind(addresses: Addresses, token: Option<String>) -> io::Result<Self> {
        // A Secret made from a file usually ends in a newline, which no header can carry.
        let token = token.map(|token| token.trim().to_owned());
        if token.as_ref().is_some_and(String::is_empty) {
            let message = "the token is empty: give one, or leave it unset to ask for none";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        Ok(Self {
            grpc: Listener::bind("--grpc", addresses.grpc).await?,
            http: Listener::bind("--http", addresses.http).await?,
            resp: Listener::bind("--resp", addresses.resp).await?,
            token,
        })
    }

    /// The bound addresses, with the ports that the system chose in place of 0.
    pub fn addresses(&self) -> Addresses {
        Addresses { grpc: self.grpc.address, http: self.http.address, resp: self.resp.address }
    }

    /// Serves until `shutdown`, then gives the calls in flight up to 5 s to finish.
    pub async fn serve(self, service: Arc<IdService>, shutdown: CancellationToken) {
        let state = Arc::new(ServerState { service, token: self.token, closing: shutdown.clone() });
        let grpc = grpc::Server::new(state.clone()).await;
        tokio::join!(
            self.grpc.serve(&shutdown, b"", |socket| grpc.clone().serve(socket)),
            self.http.serve(&shutdown, http::FULL, |socket| http::serve(socket, state.clone())),
            self.resp.serve(&shutdown, resp::FULL, |socket| resp::serve(socket, state.clone())),
        );
    }
}
