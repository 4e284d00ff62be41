//! Calling the store, as sidecars and operators both do.

use std::{collections::BTreeMap, rc::Rc};

use pawl_protocol::{
    quorum::{Progress, Round},
    *,
};

use crate::{
    agenda::{Micros, SECOND},
    io::Io,
    message::{Message, Ticket},
};

/// How long any call to another process may take.
pub const DEADLINE: Micros = SECOND;

/// The calls on their way, each with a `T` that says what it is for.
pub struct StoreClient<T> {
    generation: Generation,
    rounds: BTreeMap<Ticket, (Rc<Call>, Round, T)>,
}

impl<T> StoreClient<T> {
    pub fn new() -> Self {
        Self { generation: Generation(0), rounds: BTreeMap::new() }
    }

    pub fn call(&mut self, io: &mut Io, call: Rc<Call>, purpose: T) {
        let ticket = io.timer(DEADLINE);
        io.send_to_replicas(&Message::Call(ticket, self.generation, call.clone()));
        let round = Round::new(io.kubernetes.settings().shape.quorums);
        self.rounds.insert(ticket, (call, round, purpose));
    }

    /// Counts a reply. Returns the call's purpose and answer if that ends it.
    pub fn hear(
        &mut self,
        io: &mut Io,
        ticket: Ticket,
        reply: Option<Reply>,
    ) -> Option<(T, Option<Answer>)> {
        let (call, round, _) = self.rounds.get_mut(&ticket)?;
        let answer = match round.hear(call, reply) {
            Progress::Pending => return None,
            Progress::Done(answer) => Some(answer),
            Progress::Failed => None,
            Progress::Again(generation) => {
                io.counts.note("mixed generations");
                self.generation = self.generation.max(generation);
                let (call, _, purpose) = self.rounds.remove(&ticket)?;
                self.call(io, call, purpose);
                return None;
            }
        };
        Some((self.give_up(ticket)?, answer))
    }

    /// Ends the call with this ticket, if there is one.
    pub fn give_up(&mut self, ticket: Ticket) -> Option<T> {
        self.rounds.remove(&ticket).map(|(_, _, purpose)| purpose)
    }
}
