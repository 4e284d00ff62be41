//! One connection's state, from bytes in to bytes out: admission, `MULTI`, and the pipeline.

use std::{
    mem,
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
};

use pawl_api::v1::MAX_REQUEST_BYTES;
use pawl_protocol::Moment;

use super::{
    command::{Command, unknown},
    connection_command::Client,
    ids::Ids,
    parse::parse,
    pipeline::Pipeline,
    tracking::Tracking,
    words::Words,
};
use crate::{
    error::Error,
    server::{request::too_large, state::ServerState},
};

/// A list of words that has grown past this is given back after use.
const MAX_IDLE_WORDS: usize = 1024;

pub struct Session<'a> {
    state: &'a ServerState,
    client: Client,
    places: Vec<Range<usize>>,
    pipeline: Pipeline,
    multi: Option<Multi>,
    /// The requests of an `EXEC`, and how many of their bytes have been answered.
    replay: (Vec<u8>, usize),
}

/// The requests since `MULTI`, as they came.
#[derive(Default)]
struct Multi {
    requests: Vec<u8>,
    count: usize,
    spoiled: bool,
}

/// Why [`Session::answer`] returned.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    /// No whole request is left.
    Done,
    /// It has done enough for one turn.
    More,
    /// The connection is to be closed.
    Quit,
}

/// What a request leaves for its caller to do.
enum Step<'a> {
    Next,
    Run(Ids<'a>),
    Replay,
    Quit,
}

impl<'a> Session<'a> {
    pub fn new(state: &'a ServerState) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let client = Client { id, admitted: state.admits(b""), ..Client::default() };
        let (places, pipeline, multi, replay) = Default::default();
        Self { state, client, places, pipeline, multi, replay }
    }

    /// The bytes that it keeps between turns.
    #[inline]
    pub fn held(&self) -> usize {
        let queued = self.multi.as_ref().map_or(0, |multi| multi.requests.capacity());
        let places = self.places.capacity() * size_of::<Range<usize>>();
        queued + self.replay.0.capacity() + places + self.pipeline.held()
    }

    /// Gives back those that it does not need.
    pub fn shrink(&mut self) {
        self.places = Vec::new();
        self.pipeline.shrink();
    }

    /// Appends an error, after which the connection is to be closed.
    pub async fn refuse(&mut self, error: &Error, output: &mut Vec<u8>) {
        (self.multi, self.replay) = Default::default();
        self.pipeline.known.error(error);
        self.pipeline.finish(&self.state.service, &mut self.client.deadline, output).await;
    }

    /// Counts an error that cannot be sent.
    pub fn note_refusal(&self, error: &Error) {
        self.state.service.metrics().refusals.note("resp", 1, &error.to_string());
    }

    /// Says that the requests which come next arrived no earlier than this.
    pub fn note_arrival(&mut self, arrived: Moment) {
        self.client.deadline.begin(arrived);
    }

    /// Appends the replies to the requests at the start of `input`, and returns their length.
    pub async fn answer(&mut self, input: &[u8], output: &mut Vec<u8>) -> (usize, Progress) {
        let mut used = 0;
        let progress = loop {
            let progress = if self.replay.0.is_empty() {
                self.take(input, &mut used).await
            } else {
                let (requests, mut replayed) = mem::take(&mut self.replay);
                let progress = self.take(&requests, &mut replayed).await;
                if replayed < requests.len() {
                    self.replay = (requests, replayed);
                }
                progress.filter(|progress| *progress != Progress::Done)
            };
            if let Some(progress) = progress {
                break progress;
            }
        };
        self.pipeline.finish(&self.state.service, &mut self.client.deadline, output).await;
        (used, progress)
    }

    /// Takes requests into the pipeline. `None` means that an `EXEC`'s requests come next.
    async fn take(&mut self, input: &[u8], used: &mut usize) -> Option<Progress> {
        let mut places = mem::take(&mut self.places);
        let progress = loop {
            if self.pipeline.is_full() {
                break Some(Progress::More);
            }
            let request = match parse(&input[*used..], &mut places) {
                Ok(Some(length)) => &input[*used..][..length],
                Ok(None) => break Some(Progress::Done),
                Err(malformed) => {
                    self.pipeline.known.refusal("ERR Protocol error:", malformed);
                    break Some(Progress::Quit);
                }
            };
            *used += request.len();
            if places.is_empty() {
                continue;
            }
            let ids = match self.step(Words { input: request, places: &places }) {
                Step::Next => continue,
                Step::Run(ids) => ids,
                Step::Replay => break None,
                Step::Quit => break Some(Progress::Quit),
            };
            let (to, deadline) = (&mut self.pipeline.known, &mut self.client.deadline);
            let service = &self.state.service;
            if let Err(error) = ids.run(service, Some(deadline.left(service)), to).await {
                to.error(&error);
                deadline.note(&error);
            }
        };
        if places.capacity() <= MAX_IDLE_WORDS {
            self.places = places;
        }
        progress
    }

    #[inline]
    fn step<'w>(&mut self, words: Words<'w>) -> Step<'w> {
        let to = &mut self.pipeline.known;
        match Command::read(words) {
            Ok(Command::Quit) => {
                to.status("OK");
                return Step::Quit;
            }
            Ok(Command::Http) => {
                to.refusal(
                    "ERR",
                    "this is the Redis endpoint. HTTP has a port of its own, 7411 by default",
                );
                return Step::Quit;
            }
            Ok(Command::Connection(command)) if !self.client.admitted && command.shows_token() => {
                command.answer(&mut self.client, self.state, to);
            }
            _ if !self.client.admitted => {
                to.refusal("NOAUTH", "Authentication required: send the token with AUTH");
            }
            command if self.multi.is_some() => return self.queue(command, words.input),
            Ok(command) if self.client.tracking == Tracking::Caching && command.is_cacheable() => {
                to.error(&self.client.tracking.refuse_read());
            }
            Ok(Command::Call(form, call)) => self.pipeline.push(form, call),
            Ok(Command::Calls(form, calls)) => self.pipeline.push_all(form, calls),
            Ok(Command::TimeToLive) => match self.client.tracking.time_to_live() {
                Some(millis) => to.integer(millis),
                None => to.error(&unknown(b"PTTL", b"PTTL")),
            },
            Ok(Command::Ids(ids)) => return Step::Run(ids),
            Ok(Command::Connection(command)) => command.answer(&mut self.client, self.state, to),
            Ok(Command::Multi) => {
                self.multi = Some(Multi::default());
                to.status("OK");
            }
            Ok(Command::Exec) => to.refusal("ERR", "EXEC without MULTI"),
            Ok(Command::Discard) => to.refusal("ERR", "DISCARD without MULTI"),
            Err(error) => to.error(&error),
        }
        Step::Next
    }

    /// Handles a request after `MULTI`. One bad request spoils them all, so that none takes a value.
    fn queue(&mut self, command: Result<Command<'_>, Error>, request: &[u8]) -> Step<'static> {
        let (to, mut multi) = (&mut self.pipeline.known, self.multi.take().unwrap_or_default());
        match command {
            Ok(Command::Exec) if multi.spoiled => {
                to.refusal("EXECABORT", "Transaction discarded because of previous errors.");
                return Step::Next;
            }
            Ok(Command::Exec) => {
                to.array(multi.count);
                self.replay = (multi.requests, 0);
                return Step::Replay;
            }
            Ok(Command::Discard) => {
                to.status("OK");
                return Step::Next;
            }
            Ok(Command::Multi) => to.refusal("ERR", "MULTI calls can not be nested"),
            Ok(_) if multi.requests.len() + request.len() > MAX_REQUEST_BYTES => {
                to.refusal("ERR", format!("MULTI is one request, and {}", too_large()));
                multi.spoiled = true;
            }
            Ok(_) => {
                multi.requests.extend_from_slice(request);
                multi.count += 1;
                to.status("QUEUED");
            }
            Err(error) => {
                to.error(&error);
                multi.spoiled = true;
            }
        }
        self.multi = Some(multi);
        Step::Next
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::testing::sole_owner;

    #[tokio::test]
    async fn a_pipeline_is_read_and_answered_with_no_allocation() {
        let (service, _folder) = sole_owner().await;
        let state = ServerState { service, token: None, closing: Default::default() };
        let (mut session, mut output) = (Session::new(&state), Vec::with_capacity(4096));
        let input = b"*2\r\n$4\r\nINCR\r\n$1\r\na\r\nINCRBY 42 2\r\nGET a\r\n".repeat(20);
        session.note_arrival(pawl_api::clock::moment());
        session.answer(&input, &mut output).await;
        output.clear();
        let counted = allocation_counter::measure(|| {
            assert!(session.answer(&input, &mut output).now_or_never().is_some());
        });
        assert_eq!(counted.count_total, 0);
        assert!(output.ends_with(b":40\r\n:80\r\n$2\r\n40\r\n"));
    }
}
