//! An operator that believes it leads: the arbiter's rounds.

use std::{
    mem,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use pawl_protocol::{
    arbiter::{Arbiter, Notice, RoundInput, RoundOutcome, StoreState, Task},
    driver::{FloorWatch, rounds},
    evidence::{Inspection, LedgerEntry},
    replica::{Copying, Recovery, State},
    table::Route,
    *,
};

use super::{
    probes::Probes,
    quorum::{DEADLINE, StoreClient},
};
use crate::{
    agenda::{MS, Micros, SECOND},
    clock::true_wall,
    faults::{Cue, Fault},
    io::Io,
    kubernetes::Objects,
    message::{Message, Node, Ticket},
    scenario::Scenario,
};

/// How long a round waits for a silent replica.
const INSPECTION: Micros = 200 * MS;

pub struct Operator {
    arbiter: Arbiter,
    /// The watches' caches.
    objects: Rc<Objects>,
    ledger: Option<LedgerEntry>,
    /// The table to give the members once the round's task has ended.
    to_push: Option<Arc<Table>>,
    /// Whether this round has written a table.
    wrote: bool,
    floor: FloorWatch,
    route: Route,
    store: StoreClient<Arc<Table>>,
    pub store_state: StoreState,
    /// What held its last round back.
    pub notices: Vec<Notice>,
    stage: Stage,
    /// The stage's, whose timer ends it.
    ticket: Ticket,
    probes: Probes,
    /// Whether there is news that no round has been brought forward for.
    news: bool,
    at_rest: rounds::Rest,
    /// It runs beside the rounds.
    recovery: Option<(Ticket, ReplicaId, BootId, Recovery)>,
}

enum Stage {
    /// The least pause, and how long to wait for news after it.
    Pausing(Option<Duration>),
    AwaitingNews,
    Inspecting(Vec<(StoreId, Inspection)>),
    Swapping(Box<RoundOutcome>),
    Calling,
    /// The store is sealed, and then copied to these runs of the next.
    Moving(Copying, Vec<(ReplicaId, BootId)>),
}

impl Operator {
    pub fn start(io: &mut Io, scenario: &Scenario) -> Self {
        Self {
            arbiter: Arbiter::new(SetId(0)),
            objects: Rc::default(),
            ledger: None,
            to_push: None,
            wrote: false,
            floor: FloorWatch::default(),
            route: Route::default(),
            store: StoreClient::new(scenario.settings.shape.quorums),
            store_state: StoreState::Formatting,
            notices: Vec::new(),
            stage: Stage::Pausing(None),
            ticket: io.timer(0),
            probes: Probes::default(),
            news: false,
            at_rest: rounds::Rest::default(),
            recovery: None,
        }
    }

    pub fn handle(&mut self, io: &mut Io, from: Node, message: Message) {
        match (message, &mut self.stage) {
            (Message::Timer(ticket) | Message::Refused(ticket), _)
                if self.probes.awaits(ticket) =>
            {
                let is_news = self.probes.time_out(io, &mut self.arbiter.roster, ticket);
                self.note_news(io, is_news);
            }
            (Message::ProbeResult(ticket, result), _) => {
                let is_news = self.probes.heard(io, &mut self.arbiter.roster, ticket, *result);
                self.note_news(io, is_news);
            }
            (Message::Timer(ticket), &mut Stage::Pausing(wait)) if ticket == self.ticket => {
                match wait.filter(|_| !mem::take(&mut self.news)) {
                    Some(wait) => (self.stage, self.ticket) = (Stage::AwaitingNews, io.sleep(wait)),
                    None => self.inspect(io),
                }
            }
            (Message::Timer(ticket), Stage::AwaitingNews) if ticket == self.ticket => {
                if !Rc::ptr_eq(&self.objects, &io.kubernetes.objects) {
                    self.at_rest.stir(io.now().moment);
                }
                let is_due = self.at_rest.is_due(io.now().moment, &self.arbiter.roster);
                match rounds::wait_for_news(true, is_due) {
                    Some(wait) => self.ticket = io.sleep(wait),
                    None => self.inspect(io),
                }
            }
            (Message::Timer(ticket), Stage::Inspecting(_)) if ticket == self.ticket => {
                self.decide(io);
            }
            (Message::Timer(ticket), _) => {
                if self.store.give_up(ticket).is_some() || ticket == self.ticket {
                    self.rest(io);
                }
            }
            (Message::Inspection(ticket, found), Stage::Inspecting(all))
                if ticket == self.ticket =>
            {
                let store = io.store_of(from);
                all.retain(|it| (it.0, it.1.status.replica) != (store, found.status.replica));
                all.push((store, *found));
                if all.len() == stores(&self.route).map(|it| io.replicas(it).len()).sum() {
                    self.decide(io);
                }
            }
            (Message::Swapped(ticket, true), Stage::Swapping(outcome)) if ticket == self.ticket => {
                let outcome = RoundOutcome::clone(outcome);
                self.perform(io, outcome);
            }
            (Message::Swapped(ticket, false), _) if ticket == self.ticket => self.rest(io),
            (Message::Reply(ticket, reply, _), _) => {
                if let Some((table, answer)) = self.store.hear(io, ticket, reply) {
                    match answer.map(|(answer, _)| answer) {
                        Some(_) if matches!(self.stage, Stage::Moving(..)) => {
                            (self.ticket, io.cue) = (io.timer(DEADLINE), Some(Cue::Move));
                            let donate = Message::Donate(self.ticket, Generation(0));
                            return io.send_to_replicas(self.route.id(), &donate);
                        }
                        Some(StoreResponse::Published) => {
                            self.arbiter.published(io.now().moment, &table);
                            self.floor.published(io.now().moment, &table);
                        }
                        Some(answer) => self.arbiter.sealed(&table, &answer),
                        None => {}
                    }
                    self.rest(io);
                }
            }
            (Message::Donation(ticket, donor, state), Stage::Moving(copying, runs))
                if ticket == self.ticket =>
            {
                if let Some((copy, next)) = copying.hear(donor, state).zip(self.route.next.as_ref())
                {
                    io.counts.note("store copied");
                    io.cue = Some(Cue::Move);
                    for (replica, boot) in runs {
                        io.send_to_replica(
                            next.id,
                            *replica,
                            Message::Install(*boot, copy.clone()),
                        );
                    }
                    self.rest(io);
                }
            }
            (Message::Donation(ticket, donor, state), _) => {
                self.gather(io, from, ticket, donor, state)
            }
            // Too late for its stage.
            (Message::Inspection(..) | Message::Swapped(..) | Message::Refused(_), _) => {}
            (other, _) => unreachable!("an operator got {other:?}"),
        }
    }

    fn note_news(&mut self, io: &mut Io, is_news: bool) {
        if is_news {
            self.news = true;
            self.at_rest.stir(io.now().moment);
        }
        if matches!(self.stage, Stage::AwaitingNews) && mem::take(&mut self.news) {
            self.inspect(io);
        }
    }

    fn enter(&mut self, io: &mut Io, stage: Stage, longest: Micros) -> Ticket {
        (self.stage, self.ticket) = (stage, io.timer(longest));
        self.ticket
    }

    /// Ends a round.
    fn rest(&mut self, io: &mut Io) {
        self.push(io);
        if let Some(floor) = self.floor.enforced(io.now().moment) {
            let time = io.time();
            io.floors.entry(floor.0).or_insert(time);
        }
        let wait = rounds::wait_for_news(true, mem::take(&mut self.wrote));
        (self.stage, self.ticket) = (Stage::Pausing(wait), io.sleep(rounds::LEAST_PAUSE));
    }

    fn push(&mut self, io: &mut Io) {
        if let Some(table) = self.to_push.take() {
            self.probes.push(io, table);
        }
    }

    /// Begins a round.
    fn inspect(&mut self, io: &mut Io) {
        let connected = io.network.lag(io.time(), Node::Kubernetes, io.me) == Some(0);
        if connected && !io.dice.one_in(io.network.noise.late) {
            self.ledger = io.kubernetes.ledger_of(io.me).clone();
            if !Rc::ptr_eq(&self.objects, &io.kubernetes.objects) {
                self.objects = io.kubernetes.objects.clone();
                let pods = Vec::from_iter(self.objects.pods.values().cloned());
                self.arbiter.roster.list(io.now().moment, &pods, |_| true);
                self.probes.follow(io, &self.objects.pods);
            }
        }
        // Until its watches have begun, an operator does nothing.
        if self.objects.pods.is_empty() {
            return self.rest(io);
        }
        let ticket = self.enter(io, Stage::Inspecting(Vec::new()), INSPECTION);
        let (Objects { desired, policy, .. }, ledger) = (&*self.objects, self.ledger.as_ref());
        self.route = self.arbiter.route(&RoundInput::new(io.now(), desired, policy, ledger, &[]));
        self.store.follow(&self.route);
        stores(&self.route).for_each(|store| io.send_to_replicas(store, &Message::Inspect(ticket)));
    }

    fn decide(&mut self, io: &mut Io) {
        let Stage::Inspecting(found) = mem::replace(&mut self.stage, Stage::Calling) else {
            return;
        };
        let (Objects { desired, policy, .. }, ledger) = (&*self.objects, self.ledger.as_ref());
        let of = |id| Vec::from_iter(found.iter().filter(|it| it.0 == id).map(|it| it.1.clone()));
        let (found, next) =
            (of(self.route.id()), self.route.next.as_ref().map(|it| (it.id, of(it.id))));
        let mut input = RoundInput::new(io.now(), desired, policy, ledger, &found);
        (input.store, input.next) =
            (self.route.id(), next.as_ref().map(|(id, all)| (*id, &all[..])));
        input.reference = Some(true_wall(io.time()) + io.kubernetes.clock_error);
        let began = io.load.is_some().then(Instant::now);
        let outcome = self.arbiter.rule(&input);
        if let Some((load, began)) = io.load.as_mut().zip(began) {
            load.plans.push(began.elapsed());
        }
        self.at_rest.note(io.now().moment, &outcome);
        match outcome.entry.clone() {
            Some(new) => {
                let ticket = self.enter(io, Stage::Swapping(outcome.into()), DEADLINE);
                io.send(Node::Kubernetes, Message::Swap { ticket, old: self.ledger.clone(), new });
            }
            None => self.perform(io, outcome),
        }
    }

    fn perform(
        &mut self,
        io: &mut Io,
        RoundOutcome { decision, entry, admit, seal, copy, notices, .. }: RoundOutcome,
    ) {
        self.notices = notices;
        for notice in &self.notices {
            match notice {
                Notice::Ejected(..) => io.counts.note("round with an ejected owner"),
                Notice::LeaseHeld(_) => io.counts.note("round with the lease held back"),
                _ => {}
            }
        }
        let may_push = rounds::may_push(self.ledger.as_ref(), &decision);
        let stage = |entry: &Option<LedgerEntry>| entry.as_ref().map(|it| it.table.stage());
        if stage(&entry) > stage(&self.ledger).max(Some(0)) {
            io.cue = Some(Cue::Move);
        }
        self.ledger = entry.or(self.ledger.take());
        self.wrote = decision.write.is_some();
        if let StoreState::Lost { token } = decision.store
            && decision.store != self.store_state
        {
            let person = io.dice.within(0..2 * SECOND);
            io.befall(person, Fault::Approve(token));
        }
        self.store_state = decision.store;
        for (replica, boot) in admit {
            io.counts.note("replica admitted");
            io.send_to_replica(self.route.id(), replica, Message::Admit(boot));
        }
        let sealing = seal.as_ref().and_then(StoreRequest::table);
        let Some(table) = self.ledger.as_ref().map(|it| &it.table).or(sealing).cloned() else {
            return self.rest(io);
        };
        self.to_push = may_push.then(|| table.clone());
        match (seal, decision.task) {
            (Some(call), _) => {
                self.push(io);
                self.call(io, call, table.clone());
                if !copy.is_empty() {
                    self.stage = Stage::Moving(Copying::of(table), copy);
                }
            }
            (None, Some(task)) => self.carry_out(io, task, table),
            (None, None) => self.rest(io),
        }
    }

    fn call(&mut self, io: &mut Io, call: StoreRequest, table: Arc<Table>) {
        (self.stage, self.ticket) = (Stage::Calling, io.ticket());
        self.store.call(io, call.into(), table);
    }

    fn carry_out(&mut self, io: &mut Io, task: Task, table: Arc<Table>) {
        match task {
            Task::Publish => self.call(io, StoreRequest::Publish(table.clone()), table),
            Task::Format(runs) => {
                for (replica, boot) in runs {
                    let install = Message::Install(boot, State::formatted(table.clone()));
                    io.send_to_replica(self.route.id(), replica, install);
                }
                self.rest(io);
            }
            Task::Recover(replica, boot, generation) => {
                let ticket = io.ticket();
                self.recovery = Some((
                    ticket,
                    replica,
                    boot,
                    Recovery::of(replica, table.settings.shape.quorums),
                ));
                io.send_to_replicas(self.route.id(), &Message::Donate(ticket, generation));
                self.rest(io);
            }
        }
    }

    fn gather(&mut self, io: &mut Io, from: Node, ticket: Ticket, donor: ReplicaId, state: State) {
        if let Some((_, empty, boot, recovery)) = self.recovery.as_mut().filter(|it| it.0 == ticket)
            && let Some(state) = recovery.hear(donor, state)
        {
            io.counts.note("replica recovered");
            io.send_to_replica(io.store_of(from), *empty, Message::Install(*boot, state));
            self.recovery = None;
        }
    }
}

fn stores(route: &Route) -> impl Iterator<Item = StoreId> {
    [route.id()].into_iter().chain(route.next.as_ref().map(|site| site.id))
}
