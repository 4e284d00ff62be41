//! The ports on which an allocator meets callers and people.

use std::{fmt, net::SocketAddr, sync::Arc};

use anyhow::Result;
use pawl_api::admin::Admin;
use pawl_sidecar::Allocator;
use prometheus_client::registry::Registry;
use serde::{Serialize, Serializer};
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
#[group(id = "front")]
pub struct Args {}

/// The admin port, bound.
pub struct Front {
    admin: Admin,
}

impl Args {
    pub async fn bind(&self, admin: SocketAddr) -> Result<Front> {
        Ok(Front { admin: Admin::bind(admin).await? })
    }
}

impl Front {
    pub fn listening(&self) -> Listening {
        Listening(vec![("admin", self.admin.address())])
    }

    /// Serves until `shutdown`, and then until the calls in flight are done.
    pub async fn serve(self, allocator: Arc<Allocator>, shutdown: CancellationToken) {
        let mut metrics = Registry::default();
        allocator.register(&mut metrics);
        let probed = allocator.clone();
        tokio::select! {
            () = self.admin.serve(metrics, move || probed.readiness(), Default::default()) => {}
            () = shutdown.cancelled() => {}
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
