//! The ports on which an allocator meets callers and people.

use std::{fmt, net::SocketAddr, sync::Arc};

use anyhow::Result;
use pawl_api::admin::Admin;
use pawl_sidecar::{Addresses, IdService, Servers, status};
use prometheus_client::registry::Registry;
use serde::{Serialize, Serializer};
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
#[group(id = "listeners")]
#[command(next_help_heading = "Endpoints")]
pub struct Args {
    /// Where to serve gRPC.
    #[arg(long, env = "PAWL_GRPC", value_name = "IP:PORT", default_value = "127.0.0.1:7410")]
    grpc: SocketAddr,
    /// Where to serve HTTP and Leaf's routes.
    #[arg(long, env = "PAWL_HTTP", value_name = "IP:PORT", default_value = "127.0.0.1:7411")]
    http: SocketAddr,
    /// Where to serve the Redis protocol.
    #[arg(long, env = "PAWL_RESP", value_name = "IP:PORT", default_value = "127.0.0.1:7412")]
    resp: SocketAddr,
    /// A token that callers must show.
    #[arg(long, env = "PAWL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Show the text of the hottest keys on the admin port, which asks for no token.
    #[arg(long, env = "PAWL_SHOW_KEYS")]
    show_keys: bool,
}

/// The callers' three endpoints and the admin port, bound.
pub struct Listeners {
    servers: Servers,
    admin: Admin,
    show_keys: bool,
}

impl Args {
    pub async fn bind(&self, admin: SocketAddr) -> Result<Listeners> {
        let addresses = Addresses { grpc: self.grpc, http: self.http, resp: self.resp };
        let servers = Servers::bind(addresses, self.token.clone()).await?;
        Ok(Listeners { servers, admin: Admin::bind(admin).await?, show_keys: self.show_keys })
    }
}

impl Listeners {
    pub fn listening(&self) -> Listening {
        let Addresses { grpc, http, resp } = self.servers.addresses();
        Listening(vec![
            ("grpc", grpc),
            ("http", http),
            ("resp", resp),
            ("admin", self.admin.address()),
        ])
    }

    /// Serves until `shutdown`, and then until the calls in flight are done.
    pub async fn serve(self, service: Arc<IdService>, shutdown: CancellationToken) {
        if self.show_keys {
            service.show_keys();
        }
        let mut metrics = Registry::default();
        service.register(&mut metrics);
        let probed = service.clone();
        tokio::select! {
            () = self.admin.serve(metrics, move || probed.readiness(), status::pages(service.clone())) => {}
            () = self.servers.serve(service, shutdown) => {}
        }
    }
}

/// The ports that a process has bound, which it prints once.
pub struct Listening(pub Vec<(&'static str, SocketAddr)>);

impl fmt::Display for Listening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pawl {} is listening", pawl_api::RELEASE)?;
        self.0.iter().try_for_each(|(port, address)| write!(f, "\n  {port:<6} {address}"))
    }
}

impl Serialize for Listening {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}
