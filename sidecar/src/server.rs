//! The gRPC, HTTP and Redis servers. Each only translates, into calls on the same [`IdService`].

use std::{io, net::SocketAddr, sync::Arc};

use tokio_util::sync::CancellationToken;

use crate::ids::IdService;

mod grpc;
mod http;
mod listener;
mod request;
mod resp;
mod socket;
mod state;

use listener::Listener;
pub use resp::fuzz_resp;
pub use socket::Address;
use socket::Socket;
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
        let [grpc, http, resp] = [addresses.grpc, addresses.http, addresses.resp].map(Address::Tcp);
        Self::bind_each(&[grpc], &[http], &[resp], token).await
    }

    /// The same, with any number of addresses for each server.
    pub async fn bind_each(
        grpc: &[Address],
        http: &[Address],
        resp: &[Address],
        token: Option<String>,
    ) -> io::Result<Self> {
        // A Secret made from a file usually ends in a newline, which no header can carry.
        let token = token.map(|token| token.trim().to_owned());
        if token.as_ref().is_some_and(String::is_empty) {
            let message = "the token is empty: give one, or leave it unset to ask for none";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        Ok(Self {
            grpc: Listener::bind(&grpc::PROTOCOL, grpc).await?,
            http: Listener::bind(&http::PROTOCOL, http).await?,
            resp: Listener::bind(&resp::PROTOCOL, resp).await?,
            token,
        })
    }

    /// Each server's first TCP address as it is bound, or `0.0.0.0:0` if it has none.
    pub fn addresses(&self) -> Addresses {
        let tcp = |address| if let Address::Tcp(address) = address { Some(address) } else { None };
        let [grpc, http, resp] = self.all_addresses().map(|(_, addresses)| {
            addresses.into_iter().find_map(tcp).unwrap_or(([0; 4], 0).into())
        });
        Addresses { grpc, http, resp }
    }

    /// Each server's name and addresses, with the ports that the system chose in place of 0.
    pub fn all_addresses(&self) -> [(&'static str, Vec<Address>); 3] {
        [&self.grpc, &self.http, &self.resp]
            .map(|it| (it.protocol.name, it.sockets.iter().map(Socket::address).collect()))
    }

    /// Serves until `shutdown`, then gives the calls in flight up to 5 s to finish.
    pub async fn serve(self, service: Arc<IdService>, shutdown: CancellationToken) {
        let state = Arc::new(ServerState { service, token: self.token, closing: shutdown });
        let grpc = grpc::Server::new(state.clone()).await;
        tokio::join!(
            self.grpc.serve(&state, |socket, account| grpc.clone().serve(socket, account)),
            self.http.serve(&state, |socket, account| http::serve(socket, account, state.clone())),
            self.resp.serve(&state, |socket, account| resp::serve(socket, account, state.clone())),
        );
    }
}
