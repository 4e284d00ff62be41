//! The ways in which the load reaches a sidecar.

use anyhow::Result;
use pawl_client::Client;
use tokio::net::TcpStream;

use super::{
    grpc::{self, Grpc},
    http::Http,
    resp::Resp,
    work::{Reply, Request},
};
use crate::commands::call::Access;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Protocol {
    /// Unary gRPC: Next, or NextMany for a batch.
    #[default]
    Grpc,
    /// Sequences.Stream, a stream for each client.
    Stream,
    /// The Rust client, which merges all the clients' calls on one stream.
    Client,
    /// HTTP and JSON.
    Http,
    /// The Redis protocol.
    Resp,
}

/// An endpoint of one sidecar.
pub struct Target {
    protocol: Protocol,
    pub address: String,
    pub access: Access,
    client: Client,
}

/// One client's way in.
pub enum Connection {
    Grpc(Box<Grpc>),
    Client(Box<Client>),
    Http(Http),
    Resp(Resp),
}

impl Target {
    pub fn new(protocol: Protocol, address: Option<String>, access: Access) -> Result<Self> {
        let port = match protocol {
            Protocol::Grpc | Protocol::Stream | Protocol::Client => 7410,
            Protocol::Http => 7411,
            Protocol::Resp => 7412,
        };
        let address = address.unwrap_or_else(|| format!("127.0.0.1:{port}"));
        let address = address.trim_start_matches("http://").to_owned();
        // Always made: it checks the address and the token, and connects only if called.
        let client = access.client(&address)?;
        Ok(Self { protocol, address, access, client })
    }

    pub async fn connect(&self) -> Result<Connection> {
        Ok(match self.protocol {
            Protocol::Grpc | Protocol::Stream => Connection::Grpc(
                Grpc::connect(self, self.protocol == Protocol::Stream).await?.into(),
            ),
            Protocol::Client => Connection::Client(self.client.clone().into()),
            Protocol::Http => Connection::Http(Http::connect(self).await?),
            Protocol::Resp => Connection::Resp(Resp::connect(self).await?),
        })
    }

    pub async fn socket(&self) -> Result<TcpStream> {
        let socket = TcpStream::connect(&self.address).await?;
        socket.set_nodelay(true)?;
        Ok(socket)
    }

    /// The value of the `authorization` header, if there is a token.
    pub fn bearer(&self) -> Option<String> {
        self.access.token.as_ref().map(|token| format!("Bearer {}", token.trim()))
    }
}

impl Connection {
    /// An error means that the connection is of no more use. A refusal is a reply.
    pub async fn send(&mut self, request: &Request<'_>) -> Result<Reply> {
        match self {
            Self::Grpc(grpc) => grpc.send(request).await,
            Self::Client(client) => grpc::merged(client, request).await,
            Self::Http(http) => http.send(request).await,
            Self::Resp(resp) => resp.send(request).await,
        }
    }
}
