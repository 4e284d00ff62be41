//! A sidecar's callers: each is answered here, forwarded, or held and tried again.

use std::collections::BTreeMap;

use pawl_protocol::{
    sabotage::{Break, broken},
    segment::Blocks,
    *,
};

use super::Sidecar;
use crate::{
    agenda::{MS, Micros, SECOND},
    callers::{Outcome, Request, Returned, Want},
    io::Io,
    message::{Halfway, Journey, Message, Node, Ticket},
    scenario::BLOCK_TAG,
};

/// How long a call is held, and how often it is tried meanwhile.
pub const PATIENCE: Micros = 600 * MS;
const RETRY: Micros = 150 * MS;

#[derive(Default)]
pub struct Calls {
    held: BTreeMap<Ticket, Request>,
    blocks: Blocks,
}

impl Sidecar {
    pub(super) fn accept(&mut self, io: &mut Io, request: Request) {
        self.calls.held.insert(request.ticket, request);
        self.attempt(io, request);
    }

    /// Tries a held call again, unless its time is up.
    pub(super) fn route(&mut self, io: &mut Io, ticket: Ticket) {
        match self.calls.held.get(&ticket) {
            Some(request) if io.time() < request.start + PATIENCE => self.attempt(io, *request),
            Some(_) => self.finish(io, ticket, Err(Miss::NotServed)),
            None => {}
        }
    }

    fn attempt(&mut self, io: &mut Io, Request { ticket, want, .. }: Request) {
        if let Some(table) = self.member.table().cloned() {
            let journey = Journey { ticket, want, origin: (io.me, table.version) };
            match (want, want.op()) {
                (_, Some(op)) => match table.owner(section(&table, op)) {
                    Some(owner) if owner == self.id => self.serve(io, journey),
                    Some(owner) => forward(io, &table, owner, journey),
                    None => {}
                },
                (Want::Snowflake(layout), _) => match self.mint(io, layout) {
                    Err(Miss::NotServed) => self.forward_to_holder(io, &table, layout, journey),
                    outcome => self.settle(io, ticket, outcome),
                },
                _ => self.take_from_block(io, &table, ticket),
            }
        }
        if self.calls.held.contains_key(&ticket) {
            io.remind(RETRY, Message::Timer(ticket));
        }
    }

    fn mint(&self, io: &mut Io, layout: LayoutId) -> Outcome {
        self.member.desk().snowflake(io.now(), layout, io.dice.id() as u32)
    }

    fn forward_to_holder(&self, io: &mut Io, table: &Table, layout: LayoutId, journey: Journey) {
        let holders = table.pools.get(&layout).into_iter().flat_map(|pool| pool.holders.keys());
        let listed = |holder: &MemberId| *holder != self.id && table.peers.contains_key(holder);
        let holders = Vec::from_iter(holders.copied().filter(listed));
        if !holders.is_empty() {
            let holder = io.dice.pick(&holders);
            forward(io, table, holder, journey);
        }
    }

    fn take_from_block(&mut self, io: &mut Io, table: &Table, ticket: Ticket) {
        let Some(tag) = table.tag(TagId::of(BLOCK_TAG)) else { return };
        let floor = table.tag_floor(tag, Period::ALWAYS);
        if let Some(value) = self.calls.blocks.take(floor, io.dice.pick(&[0, 0, 0, 2])) {
            self.finish(io, ticket, Ok(value));
        }
        let fetching = self.calls.held.values().any(|it| matches!(it.want, Want::Block(_)));
        if self.calls.blocks.wants_more() && !fetching {
            let want = Want::Block(self.calls.blocks.next_size(io.now().moment, tag));
            let request = Request { ticket: io.ticket(), want, start: io.time() };
            self.accept(io, request);
        }
    }

    /// Does the first half of answering from the desk. Anything may happen before the second.
    pub(super) fn serve(&mut self, io: &mut Io, journey: Journey) {
        if let Want::Snowflake(layout) = journey.want {
            let outcome = self.mint(io, layout);
            return self.reply(io, journey, outcome);
        }
        let halfway = if broken(Break::SectionBeforeLease) {
            Halfway::Taken(self.take(journey.want))
        } else if let Err(miss) = self.check_lease(io) {
            return self.reply(io, journey, Err(miss));
        } else {
            Halfway::Leased
        };
        if io.dice.one_in(io.network.noise.stalled) {
            let longest = io.dice.pick(&[5 * MS, PATIENCE, PATIENCE, 3 * SECOND]);
            let stall = io.dice.within(0..longest);
            io.remind(stall, Message::Resume(self.id, journey, halfway));
        } else {
            self.resume(io, journey, halfway);
        }
    }

    pub(super) fn resume(&mut self, io: &mut Io, journey: Journey, halfway: Halfway) {
        let outcome = match halfway {
            Halfway::Leased => self.take(journey.want),
            Halfway::Taken(outcome) => self.check_lease(io).and(outcome),
        };
        self.reply(io, journey, outcome);
    }

    fn check_lease(&self, io: &Io) -> Result<(), Miss> {
        self.member.desk().leased(io.now().moment).map(drop)
    }

    fn take(&self, want: Want) -> Outcome {
        let (table, op) = self.member.table().zip(want.op()).ok_or(Miss::NotServed)?;
        // A `Leased` borrows the desk, so it cannot wait on the agenda between the halves.
        self.member.desk().unchecked().take(section(table, op), op)
    }

    fn reply(&mut self, io: &mut Io, journey: Journey, outcome: Outcome) {
        match journey.origin {
            (origin @ Node::Pod(_), version) if origin != io.me => {
                let newer = self.member.table().filter(|table| table.version > version).cloned();
                io.send(origin, Message::Forwarded(journey.ticket, outcome, newer));
            }
            _ => self.settle(io, journey.ticket, outcome),
        }
    }

    /// Ends a call, unless trying again may help.
    pub(super) fn settle(&mut self, io: &mut Io, ticket: Ticket, outcome: Outcome) {
        match outcome {
            Err(Miss::Ceiling) => io.counts.note("held at a ceiling"),
            Err(miss) if !miss.is_final() => {}
            _ => self.finish(io, ticket, outcome),
        }
    }

    fn finish(&mut self, io: &mut Io, ticket: Ticket, outcome: Outcome) {
        let Some(request) = self.calls.held.remove(&ticket) else { return };
        match (request.want, outcome) {
            (Want::Block(size), Ok(last)) => self.calls.blocks.add(io.now().moment, size, last),
            (Want::Block(_), Err(_)) => {}
            _ => io.witness.0.push(Returned { request, end: io.time(), outcome }),
        }
    }
}

fn section(table: &Table, op: Op) -> Section {
    let shape = table.settings.shape;
    match op.counter {
        Counter::Key(uid) => shape.place(Key::Uid(uid)).section,
        Counter::Tag(tag, _) => shape.place_tag(tag).section,
    }
}

fn forward(io: &mut Io, table: &Table, member: MemberId, journey: Journey) {
    let to = io.kubernetes.resolve(&table.peers[&member].address);
    io.send(to, Message::Forward(journey));
}
