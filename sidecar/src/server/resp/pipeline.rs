//! The sequence calls of one read, which run together, and the other replies between them.

use pawl_api::v1::MAX_KEYS;
use pawl_protocol::Key;

use super::{MAX_IDLE_BYTES, deadline::Deadline, reply::Writer};
use crate::{ids::IdService, routing::Call};

/// Lists that have grown past this many calls are given back after use.
const MAX_IDLE_CALLS: usize = 1024;

/// Replies in the order of their commands, some of them still to be worked out.
#[derive(Default)]
pub struct Pipeline {
    /// The replies that need no sequence call.
    pub known: Writer,
    calls: Vec<Call>,
    /// Each reply that does, and how many bytes of `known` come before it.
    holes: Vec<(usize, Form)>,
}

/// What a reply looks like.
#[derive(Clone, Copy)]
pub enum Form {
    /// `INCR`'s.
    Integer,
    /// `GET`'s.
    String,
    /// `MGET`'s, for this many calls.
    Array(usize),
}

impl Pipeline {
    /// Adds a command that is one call.
    #[inline]
    pub fn push(&mut self, form: Form, key: Key, count: u32) {
        self.holes.push((self.known.bytes.len(), form));
        self.calls.push(Call::key(key, count));
    }

    /// Adds a command whose reply is an array.
    pub fn push_array(&mut self, calls: Vec<Call>) {
        self.holes.push((self.known.bytes.len(), Form::Array(calls.len())));
        self.calls.extend(calls);
    }

    /// Whether it is time to run, so that no read asks for unbounded work or replies.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.calls.len() >= MAX_KEYS || self.known.bytes.len() >= MAX_IDLE_BYTES / 2
    }

    /// Runs the calls, and appends every reply to `output`.
    pub async fn finish(
        &mut self,
        service: &IdService,
        deadline: &mut Deadline,
        output: &mut Vec<u8>,
    ) {
        if !self.calls.is_empty() {
            service.run(&mut self.calls, Some(deadline.left(service))).await;
            self.calls.iter().filter_map(Call::error).for_each(|error| deadline.note(error));
        }
        let mut to = Writer { bytes: std::mem::take(output), resp3: self.known.resp3 };
        let (mut calls, mut copied) = (&self.calls[..], 0);
        for &(before, form) in &self.holes {
            if before > copied {
                to.bytes.extend_from_slice(&self.known.bytes[copied..before]);
                copied = before;
            }
            let own;
            (own, calls) = calls.split_at(if let Form::Array(size) = form { size } else { 1 });
            write(&mut to, form, own);
        }
        to.bytes.extend_from_slice(&self.known.bytes[copied..]);
        *output = to.bytes;

        empty(&mut self.known.bytes, MAX_IDLE_BYTES);
        empty(&mut self.calls, MAX_IDLE_CALLS);
        empty(&mut self.holes, MAX_IDLE_CALLS);
    }
}

#[inline]
fn write(to: &mut Writer, form: Form, calls: &[Call]) {
    if let Form::Array(size) = form {
        // Clients look for an error in place of the array, not inside it.
        match calls.iter().find_map(|call| call.outcome().err()) {
            Some(error) => return to.error(&error),
            None => to.array(size),
        }
    }
    for call in calls {
        match (call.outcome(), form) {
            (Ok(span), Form::Integer) => to.integer(span.last),
            (Ok(span), _) => to.decimal(span.last),
            (Err(error), _) => to.error(&error),
        }
    }
}

fn empty<T>(list: &mut Vec<T>, keeping: usize) {
    list.clear();
    list.shrink_to(keeping);
}
