//! One server's sockets: a bounded number of connections, and time for them to finish.

use std::{io, time::Duration};

use futures::{
    FutureExt,
    future::{OptionFuture, join_all, try_join_all},
};
use pawl_api::accept;
use tokio::{net::TcpStream, task::JoinSet, time::timeout};

use super::{
    socket::{Address, Socket},
    state::ServerState,
};
use crate::budget::Account;

/// Connections to one socket.
const MAX_CONNECTIONS: usize = 2000;
/// How long calls in flight get at shutdown: more than the default deadline.
const GRACE: Duration = Duration::from_secs(5);

/// What a listener needs to know of its server.
pub struct Protocol {
    pub name: &'static str,
    /// What a connection is told if there is no room for it.
    pub full: &'static [u8],
    /// The bytes that a connection takes while it is idle, beyond what it claims.
    pub overhead: usize,
    /// The bytes that it claims for usual calls.
    pub allowance: usize,
}

pub struct Listener {
    pub protocol: &'static Protocol,
    pub sockets: Vec<Socket>,
}

impl Listener {
    pub async fn bind(protocol: &'static Protocol, addresses: &[Address]) -> io::Result<Self> {
        let flag = format!("--{}", protocol.name);
        let sockets = Vec::from_iter(addresses.iter().map(|address| Socket::bind(&flag, address)));
        Ok(Self { protocol, sockets: try_join_all(sockets).await? })
    }

    /// Gives each connection a task and an account, if there is room for it.
    pub async fn serve<F: Future<Output = ()> + Send + 'static>(
        self,
        state: &ServerState,
        serve: impl Fn(TcpStream, Account) -> F,
    ) {
        let &Protocol { name, full, overhead, allowance } = self.protocol;
        let admit = &|connection| {
            let serving = match state.service.router.shared.budget.open(overhead, allowance) {
                Ok(account) => Some(serve(connection, account)),
                Err(error) => {
                    state.service.metrics().refusals.note(name, 1, &error.to_string());
                    accept::refuse(connection, full);
                    None
                }
            };
            OptionFuture::from(serving).map(drop)
        };
        let serve_socket = |socket: Socket| async move {
            let mut tasks = JoinSet::new();
            let accept = || socket.accept();
            let accepting = accept::each_from(accept, &mut tasks, MAX_CONNECTIONS, full, admit);
            state.closing.run_until_cancelled(accepting).await;
            drop(socket);
            let _ = timeout(GRACE, tasks.join_all()).await;
        };
        join_all(Vec::from_iter(self.sockets.into_iter().map(serve_socket))).await;
    }
}
