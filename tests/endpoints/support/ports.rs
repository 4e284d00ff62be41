//! A way in through each port of a process.

use std::net::SocketAddr;

use bytes::Bytes;
use pawl_client::{
    Client,
    v1::{ids_client::IdsClient, sequences_client::SequencesClient},
};
use pawl_harness::Process;
use tokio::net::TcpStream;
use tonic::transport::{Channel, Endpoint};

use super::{Http, Ran, Redis, pawl};

pub struct Ports {
    pub grpc: SocketAddr,
    pub http: SocketAddr,
    pub resp: SocketAddr,
    pub admin: SocketAddr,
}

impl Ports {
    pub fn of(process: &Process) -> Self {
        let [grpc, http, resp, admin] =
            ["grpc", "http", "resp", "admin"].map(|it| process.port(it));
        Self { grpc, http, resp, admin }
    }

    pub async fn redis(&self) -> Redis {
        Redis::connect(self.resp).await
    }

    pub fn http(&self) -> Http {
        Http { address: self.http, authorization: None }
    }

    pub fn client(&self) -> Client {
        Client::new(&self.grpc.to_string()).unwrap()
    }

    pub async fn channel(&self) -> Channel {
        Endpoint::from_shared(format!("http://{}", self.grpc)).unwrap().connect().await.unwrap()
    }

    pub async fn sequences(&self) -> SequencesClient<Channel> {
        SequencesClient::new(self.channel().await)
    }

    pub async fn ids(&self) -> IdsClient<Channel> {
        IdsClient::new(self.channel().await)
    }

    /// A bare connection to the gRPC endpoint, for what no gRPC library would send.
    pub async fn http2(&self) -> h2::client::SendRequest<Bytes> {
        let socket = TcpStream::connect(self.grpc).await.unwrap();
        let (sender, connection) = h2::client::handshake(socket).await.unwrap();
        tokio::spawn(connection);
        sender
    }

    pub fn grpc_head(method: &str) -> hyper::Request<()> {
        let head = hyper::Request::post(format!("http://pawl/pawl.v1.Sequences/{method}"));
        head.header("content-type", "application/grpc").body(()).unwrap()
    }

    /// Runs a command of `pawl` against this process.
    pub fn pawl(&self, args: &[&str]) -> Ran {
        let target = match args[0] {
            "status" | "route" => format!("--admin={}", self.admin),
            _ => format!("--address={}", self.grpc),
        };
        pawl(&[args, &[&target]].concat())
    }
}
