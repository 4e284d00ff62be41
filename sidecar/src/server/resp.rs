//! The Redis server, in RESP2 and RESP3.
//!
//! ```text
//! one read ─▶ parse ─▶ command ─▶ session ─▶ pipeline ─▶ one IdService::run ─▶ one write
//! ```
//!
//! A client that keeps up costs no allocation and no timer.

use std::{io, pin::pin, sync::Arc, time::Duration};

use pawl_api::{clock, v1::MAX_REQUEST_BYTES};
use pawl_protocol::Moment;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use super::{listener::Protocol, request::MAX_STALL, state::ServerState};
use crate::{
    budget::{Account, Claim},
    error::Error,
};

mod command;
mod connection_command;
mod deadline;
mod form;
mod ids;
mod parse;
mod pipeline;
mod reply;
mod session;
mod tracking;
mod words;

use session::{Progress, Session};

pub const PROTOCOL: Protocol = Protocol {
    name: "resp",
    full: b"-ERR max number of clients reached\r\n",
    overhead: 2 << 10,
    allowance: 12 << 10,
};

/// Replies that wait for a client to read. Past this, the server stops reading from it. Many
/// clients send a whole pipeline before they read, so this is room for half a million `INCR`s.
const MAX_UNSENT: usize = 8 << 20;
/// The room for a connection's first read. It doubles whenever a read fills it.
const READ_BYTES: usize = 4 << 10;
/// A buffer that has grown past this is given back once it is empty.
const MAX_IDLE_BYTES: usize = 64 << 10;
/// How long a closing connection discards input, which would otherwise reset it and lose replies.
const LINGER: Duration = Duration::from_secs(1);
/// Requests that may have been kept waiting for less than this count as new.
const NOTICEABLE: Duration = Duration::from_millis(5);

/// Serves one connection.
pub async fn serve(socket: TcpStream, account: Account, state: Arc<ServerState>) {
    let (input, output, claim) = (Vec::new(), Vec::new(), account.empty_claim());
    let connection = Connection { socket, input, output, sent: 0, claim, backlog_since: None };
    if let Err(error) = connection.serve(&state).await {
        tracing::debug!(%error, "a Redis connection ended");
    }
}

/// Reads every request in `input`, and panics if the parser contradicts itself. For fuzzers.
#[doc(hidden)]
pub fn fuzz_resp(mut input: &[u8]) {
    let (mut places, mut again) = (Vec::new(), Vec::new());
    while let Ok(Some(length)) = parse::parse(input, &mut places) {
        let request;
        (request, input) = input.split_at(length);
        assert_eq!(parse::parse(&request[..length - 1], &mut again), Ok(None));
        assert_eq!(parse::parse(request, &mut again), Ok(Some(length)));
        assert_eq!(places, again);
        assert!(places.iter().all(|place| request.get(place.clone()).is_some()));
        if !places.is_empty() {
            let _ = command::Command::read(words::Words { input: request, places: &places });
        }
    }
}

struct Connection {
    socket: TcpStream,
    input: Vec<u8>,
    output: Vec<u8>,
    /// How much of `output` is written.
    sent: usize,
    /// For both buffers, and all that the session holds.
    claim: Claim,
    /// If `input` has requests that came while others were being answered, when that began.
    backlog_since: Option<Moment>,
}

impl Connection {
    async fn serve(mut self, state: &ServerState) -> io::Result<()> {
        let mut session = Session::new(state);
        // A token of its own, so that connections on different threads share no lock.
        let mut closing = pin!(state.closing.child_token().cancelled_owned());
        loop {
            if let Err(error) = self.make_room_to_read(&session) {
                return self.refuse(&mut session, &error).await;
            }
            let open = if self.backlog_since.is_some() {
                true
            } else if self.input.is_empty() && self.output.is_empty() {
                tokio::select! {
                    biased;
                    read = self.socket.read_buf(&mut self.input) => read? > 0,
                    () = &mut closing => return Ok(()),
                }
            } else {
                timeout(MAX_STALL, self.read_while_writing()).await??
            };
            if !open || !self.answer(&mut session).await? {
                return self.close().await;
            }
        }
    }

    /// Answers every whole request that has been read. Returns whether to go on.
    async fn answer(&mut self, session: &mut Session<'_>) -> io::Result<bool> {
        let (mut rest, began) = (0, clock::moment());
        session.note_arrival(self.backlog_since.take().unwrap_or(began));
        loop {
            let (used, progress) = session.answer(&self.input[rest..], &mut self.output).await;
            rest += used;
            // Before the replies leave, so that no request which waited for them counts as old.
            if progress == Progress::Done && clock::moment().since(began) > NOTICEABLE {
                self.backlog_since = self.read_backlog(rest, session).then_some(began);
            }
            self.write_some()?;
            self.keep_within_bounds(session).await?;
            match progress {
                Progress::More => tokio::task::yield_now().await,
                Progress::Done => break,
                Progress::Quit => return Ok(false),
            }
        }
        let was_full = self.input.len() == self.input.capacity();
        self.input.drain(..rest);
        if self.claim.account().should_shrink() {
            self.input.shrink_to(READ_BYTES.max(2 * self.input.len()));
            self.shrink(session);
        } else if was_full && self.input.capacity() < MAX_IDLE_BYTES {
            // Only to save reads, so a refusal costs nothing.
            _ = self.grow_input(session);
        } else if self.input.is_empty() {
            self.input.shrink_to(MAX_IDLE_BYTES);
        }
        Ok(true)
    }

    /// Claims what the last turn has left behind, and waits for the client if that is too much.
    async fn keep_within_bounds(&mut self, session: &mut Session<'_>) -> io::Result<()> {
        let mut most_unsent = MAX_UNSENT;
        if self.claim.resize(self.held(session)).is_err() {
            self.shrink(session);
        }
        if self.claim.resize(self.held(session)).is_err() {
            // No error can be sent in the middle of a reply, so this only closes the connection.
            let claimed = self.claim.insist(self.held(session));
            claimed.inspect_err(|error| session.note_refusal(error)).map_err(io::Error::other)?;
            most_unsent = 0;
        }
        while self.output.len() - self.sent > most_unsent {
            self.write_more().await?;
        }
        Ok(())
    }

    #[inline]
    fn held(&self, session: &Session) -> usize {
        self.input.capacity() + self.output.capacity() + session.held()
    }

    fn shrink(&mut self, session: &mut Session) {
        self.output.shrink_to_fit();
        session.shrink();
    }

    #[inline]
    fn make_room_to_read(&mut self, session: &Session) -> Result<(), Error> {
        if self.input.len() < self.input.capacity() {
            return self.claim.resize(self.held(session));
        }
        self.grow_input(session)
    }

    fn grow_input(&mut self, session: &Session) -> Result<(), Error> {
        // A request is refused once it is past the limit, so little more than that is ever needed.
        let more = self.input.capacity().clamp(READ_BYTES, MAX_REQUEST_BYTES / 4);
        self.claim.resize(self.held(session) + more)?;
        self.input.reserve_exact(self.input.capacity() - self.input.len() + more);
        Ok(())
    }

    /// Answers the request that is being read with an error, and closes the connection.
    async fn refuse(mut self, session: &mut Session<'_>, error: &Error) -> io::Result<()> {
        self.input = Vec::new();
        session.refuse(error, &mut self.output).await;
        self.keep_within_bounds(session).await?;
        self.close().await
    }

    /// Reads what has piled up behind the first `answered` bytes, and says whether anything has.
    /// The connection's end, or its failure, is left for the next read to find.
    fn read_backlog(&mut self, answered: usize, session: &Session) -> bool {
        let before = self.input.len();
        while self.input.len() - answered < MAX_REQUEST_BYTES
            && self.make_room_to_read(session).is_ok()
        {
            let Ok(1..) = self.socket.try_read_buf(&mut self.input) else { break };
        }
        self.input.len() > before
    }

    /// Waits until either way has moved. Returns whether the client may send more.
    async fn read_while_writing(&mut self) -> io::Result<bool> {
        let (mut reader, writer) = self.socket.split();
        tokio::select! {
            read = reader.read_buf(&mut self.input) => Ok(read? > 0),
            ready = writer.writable(), if !self.output.is_empty() => ready.map(|()| true),
        }
    }

    /// Writes what the socket takes without waiting.
    fn write_some(&mut self) -> io::Result<()> {
        if self.output.is_empty() {
            return Ok(());
        }
        match self.socket.try_write(&self.output[self.sent..]) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            written => self.sent += written?,
        }
        // Moving the rest only once it is the smaller half keeps the copying linear.
        if self.sent >= self.output.len() / 2 {
            self.output.drain(..std::mem::take(&mut self.sent));
        }
        if self.output.is_empty() {
            self.output.shrink_to(MAX_IDLE_BYTES);
        }
        Ok(())
    }

    async fn write_more(&mut self) -> io::Result<()> {
        timeout(MAX_STALL, self.socket.writable()).await??;
        self.write_some()
    }

    async fn close(mut self) -> io::Result<()> {
        while !self.output.is_empty() {
            self.write_more().await?;
        }
        self.socket.shutdown().await?;
        timeout(LINGER, tokio::io::copy(&mut self.socket, &mut tokio::io::sink())).await??;
        Ok(())
    }
}
