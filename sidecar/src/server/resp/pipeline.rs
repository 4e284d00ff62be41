//! The sequence calls of one read, which run together, and the other replies between them.

use super::{MAX_IDLE_BYTES, deadline::Deadline, form::Form, reply::Writer};
use crate::{ids::IdService, routing::Call};

/// The calls of one turn, unless a single command has more. Longer lists are given back after use.
const TURN_CALLS: usize = 1024;

/// Replies in the order of their commands, some of them still to be worked out.
#[derive(Default)]
pub struct Pipeline {
    /// The replies that need no sequence call.
    pub known: Writer,
    calls: Vec<Call>,
    /// Each reply that does: how many bytes of `known` come before it, and how many calls it has.
    holes: Vec<(usize, Form, usize)>,
}

impl Pipeline {
    /// Adds a command that is one call.
    #[inline]
    pub fn push(&mut self, form: Form, call: Call) {
        self.holes.push((self.known.bytes.len(), form, 1));
        self.calls.push(call);
    }

    /// Adds a command of any number of calls.
    pub fn push_all(&mut self, form: Form, calls: Vec<Call>) {
        self.holes.push((self.known.bytes.len(), form, calls.len()));
        self.calls.extend(calls);
    }

    /// Whether it is time to run, so that no read asks for unbounded work or replies.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.calls.len() >= TURN_CALLS || self.known.bytes.len() >= MAX_IDLE_BYTES / 2
    }

    /// The bytes that it keeps between turns.
    #[inline]
    pub fn held(&self) -> usize {
        let holes = self.holes.capacity() * size_of::<(usize, Form, usize)>();
        self.known.bytes.capacity() + self.calls.capacity() * size_of::<Call>() + holes
    }

    /// Gives those back.
    pub fn shrink(&mut self) {
        (self.known.bytes, self.calls, self.holes) = Default::default();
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
        let (resp3, refused) = (self.known.resp3, self.known.refused.take());
        let mut to = Writer { bytes: std::mem::take(output), resp3, refused };
        let (mut calls, mut copied) = (&self.calls[..], 0);
        for &(before, form, size) in &self.holes {
            if before > copied {
                to.bytes.extend_from_slice(&self.known.bytes[copied..before]);
                copied = before;
            }
            let own;
            (own, calls) = calls.split_at(size);
            form.write(&mut to, own);
        }
        to.bytes.extend_from_slice(&self.known.bytes[copied..]);
        *output = to.bytes;
        if let Some((count, why)) = to.refused {
            service.metrics().refusals.note("resp", count, &why);
        }

        empty(&mut self.known.bytes, MAX_IDLE_BYTES);
        empty(&mut self.calls, TURN_CALLS);
        empty(&mut self.holes, TURN_CALLS);
    }
}

fn empty<T>(list: &mut Vec<T>, keeping: usize) {
    list.clear();
    list.shrink_to(keeping);
}
