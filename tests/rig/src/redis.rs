//! Just enough of a Redis client.

use std::{fmt::Write, io, net::SocketAddr};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

/// A number, or the text of an error.
pub type Reply = Result<u64, String>;

/// A connection.
pub struct Redis(BufReader<TcpStream>);

impl Redis {
    /// Connects.
    pub async fn connect(address: SocketAddr) -> io::Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        Ok(Self(BufReader::new(socket)))
    }

    /// Sends commands in one write.
    pub async fn send(&mut self, commands: &[impl AsRef<str>]) -> io::Result<()> {
        let mut text = String::new();
        commands.iter().for_each(|command| _ = write!(text, "{}\r\n", command.as_ref()));
        self.0.write_all(text.as_bytes()).await
    }

    /// Reads the reply to a command that gives one number.
    pub async fn receive(&mut self) -> io::Result<Reply> {
        let mut line = self.line().await?;
        if line.starts_with('$') {
            line = self.line().await?;
        }
        Ok(line.trim_start_matches(':').parse().map_err(|_| line))
    }

    /// Makes one call.
    pub async fn ask(&mut self, command: &str) -> Reply {
        self.send(&[command]).await.expect("a connection");
        self.receive().await.expect("a reply")
    }

    /// Makes one call, which must succeed.
    pub async fn value(&mut self, command: &str) -> u64 {
        self.ask(command).await.unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    async fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.0.read_line(&mut line).await?;
        line.strip_suffix("\r\n").map(Into::into).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}
