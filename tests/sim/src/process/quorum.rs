//! Calling the store, as sidecars and operators both do.

use std::{collections::BTreeMap, rc::Rc};

use pawl_protocol::{
    quorum::{Client, Progress, RenewalAges, Round},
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
    client: Client,
    calls: BTreeMap<Ticket, Sending<T>>,
}

struct Sending<T> {
    call: Rc<StoreRequest>,
    purpose: T,
    round: Round,
    earlier_rounds: usize,
}

impl<T> StoreClient<T> {
    pub fn new(io: &Io) -> Self {
        let client = Client::new(io.kubernetes.settings().shape.quorums);
        Self { client, calls: BTreeMap::new() }
    }

    pub fn call(&mut self, io: &mut Io, call: Rc<StoreRequest>, purpose: T) {
        let (round, generation) = self.client.round(0).expect("every call has a first round");
        self.send(io, generation, Sending { call, purpose, round, earlier_rounds: 0 });
    }

    fn send(&mut self, io: &mut Io, generation: Generation, sending: Sending<T>) {
        let ticket = io.timer(DEADLINE);
        io.send_to_replicas(&Message::Call(ticket, generation, sending.call.clone()));
        self.calls.insert(ticket, sending);
    }

    /// Counts a reply. Returns the call's purpose and answer if that ends it.
    pub fn hear(
        &mut self,
        io: &mut Io,
        ticket: Ticket,
        reply: Option<(ReplicaResponse, RenewalAges)>,
    ) -> Option<(T, Option<(StoreResponse, RenewalAges)>)> {
        let Sending { call, round, .. } = self.calls.get_mut(&ticket)?;
        let answer = match self.client.hear(round, call, reply) {
            Progress::Pending => return None,
            Progress::Done(answer) => Some(answer),
            Progress::Failed => None,
            Progress::Again(_) => {
                io.counts.note("mixed generations");
                let last = self.calls.remove(&ticket)?;
                let earlier_rounds = last.earlier_rounds + 1;
                let Some((round, generation)) = self.client.round(earlier_rounds) else {
                    return Some((last.purpose, None));
                };
                self.send(io, generation, Sending { round, earlier_rounds, ..last });
                return None;
            }
        };
        let Sending { purpose, round, .. } = self.calls.remove(&ticket)?;
        Some((purpose, answer.map(|answer| (answer, round.into_ages()))))
    }

    /// Ends the call with this ticket, if there is one.
    pub fn give_up(&mut self, ticket: Ticket) -> Option<T> {
        self.calls.remove(&ticket).map(|sending| sending.purpose)
    }
}
