//! Accepting a bounded number of connections.

use std::{
    io::{self, Write},
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::sleep,
};

use crate::error::Explained;

tokio::task_local! {
    static CALLER: Option<IpAddr>;
}

/// Whose connection the present task serves, if any.
pub fn caller() -> Option<IpAddr> {
    CALLER.try_with(|caller| *caller).ok().flatten()
}

/// Runs the streams of an HTTP/2 connection, each with the connection's [`caller`].
#[derive(Clone, Copy)]
pub struct ForCaller;

impl<F: Future<Output: Send> + Send + 'static> hyper::rt::Executor<F> for ForCaller {
    fn execute(&self, stream: F) {
        tokio::spawn(CALLER.scope(caller(), stream));
    }
}

/// Listens on `address`, which `flag` chose.
pub async fn bind(flag: &str, address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = TcpListener::bind(address).await.map_err(|error| {
        let message = format!("cannot listen on {address}: {error}. Choose another {flag}");
        io::Error::new(error.kind(), Explained::with_source(message, error))
    })?;
    let address = socket.local_addr()?;
    Ok((socket, address))
}

/// Gives each connection a task in `tasks`, for good. One beyond `most` is sent `full`, and closed.
pub async fn each<F: Future<Output = ()> + Send + 'static>(
    listener: &TcpListener,
    tasks: &mut JoinSet<()>,
    most: usize,
    full: &[u8],
    serve: impl Fn(TcpStream) -> F,
) {
    loop {
        let accepted = listener.accept().await;
        while tasks.try_join_next().is_some() {}
        match accepted {
            Ok((socket, from)) if tasks.len() < most && socket.set_nodelay(true).is_ok() => {
                tasks.spawn(CALLER.scope(Some(from.ip().to_canonical()), serve(socket)));
            }
            Ok((socket, _)) => drop(socket.into_std().and_then(|mut socket| socket.write(full))),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                // Usually there are no file descriptors left, and trying at once would spin.
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
