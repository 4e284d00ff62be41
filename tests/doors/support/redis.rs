//! A Redis client that shows replies as JSON, with an error as `{"error": ...}`.

use std::net::SocketAddr;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use super::soon;

pub struct Redis(pub BufReader<TcpStream>);

/// A command as clients send it.
pub fn encoded(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut bytes = format!("*{}\r\n", words.len()).into_bytes();
    for word in words.iter().map(AsRef::as_ref) {
        bytes.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
    }
    bytes
}

impl Redis {
    pub async fn connect(address: SocketAddr) -> Self {
        let socket = TcpStream::connect(address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        Self(BufReader::new(socket))
    }

    /// Sends a command whose words are separated by spaces, and reads its reply.
    pub async fn call(&mut self, command: &str) -> Value {
        self.call_words(&command.split(' ').collect::<Vec<_>>()).await
    }

    pub async fn call_words(&mut self, words: &[impl AsRef<[u8]>]) -> Value {
        self.send(encoded(words)).await;
        self.reply().await
    }

    /// Sends inline commands in one write, and reads as many replies as there are commands.
    pub async fn pipeline(&mut self, commands: &[&str]) -> Value {
        self.send(commands.join("\r\n") + "\r\n").await;
        self.replies(commands.len()).await.into()
    }

    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) {
        soon(self.0.write_all(bytes.as_ref())).await.unwrap();
    }

    pub async fn reply(&mut self) -> Value {
        let mut line = String::new();
        soon(self.0.read_line(&mut line)).await.unwrap();
        let (mark, text) = line.strip_suffix("\r\n").expect("a whole line").split_at(1);
        match (mark, text.parse::<usize>()) {
            ("+", _) => text.into(),
            ("-", _) => json!({ "error": text }),
            (":", _) => text.parse::<i64>().unwrap().into(),
            ("$", Ok(length)) => {
                let mut bytes = vec![0; length + 2];
                soon(self.0.read_exact(&mut bytes)).await.unwrap();
                String::from_utf8_lossy(&bytes[..length]).into()
            }
            ("$" | "_", _) => Value::Null,
            ("*", Ok(items)) => Box::pin(self.replies(items)).await.into(),
            ("%", Ok(pairs)) => (Box::pin(self.replies(2 * pairs)).await.chunks(2))
                .map(|pair| (pair[0].as_str().unwrap(), pair[1].clone()))
                .collect(),
            _ => panic!("{line:?} is not a reply"),
        }
    }

    pub async fn replies(&mut self, count: usize) -> Vec<Value> {
        let mut replies = Vec::new();
        for _ in 0..count {
            replies.push(self.reply().await);
        }
        replies
    }

    /// Whether the door closes the connection with nothing more to say.
    pub async fn is_closed(&mut self) -> bool {
        soon(self.0.fill_buf()).await.map_or(true, <[u8]>::is_empty)
    }
}
