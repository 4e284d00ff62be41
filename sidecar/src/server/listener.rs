//! One server's port: a bounded number of connections, and time for them to finish.

use std::{io, net::SocketAddr, time::Duration};

use pawl_api::accept;
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::timeout,
};
use tokio_util::sync::CancellationToken;

/// Connections to one server.
const MAX_CONNECTIONS: usize = 2000;
/// How long calls in flight get at shutdown: more than the default deadline.
const GRACE: Duration = Duration::from_secs(5);
/// Without these, a caller whose node died would keep its place for good.
const PROBES: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(10));

pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
}

impl Listener {
    pub async fn bind(flag: &str, address: SocketAddr) -> io::Result<Self> {
        let (socket, address) = accept::bind(flag, address).await?;
        // Each connection inherits them.
        SockRef::from(&socket).set_tcp_keepalive(&PROBES)?;
        Ok(Self { socket, address })
    }

    /// Gives each connection a task. One too many is sent `full`, and closed.
    pub async fn serve<F: Future<Output = ()> + Send + 'static>(
        self,
        closing: &CancellationToken,
        full: &[u8],
        serve: impl Fn(TcpStream) -> F,
    ) {
        let mut connections = JoinSet::new();
        let accepting = accept::each(&self.socket, &mut connections, MAX_CONNECTIONS, full, serve);
        closing.run_until_cancelled(accepting).await;
        drop(self.socket);
        let _ = timeout(GRACE, connections.join_all()).await;
    }
}
