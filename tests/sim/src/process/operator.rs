//! An operator that believes it leads: the arbiter's rounds, and its probes.

use std::{collections::BTreeMap, mem, rc::Rc, sync::Arc, time::Instant};

use pawl_protocol::{
    arbiter::{Arbiter, Facts, Ruling, StoreState, Task},
    evidence::{Inspection, LedgerEntry},
    replica::{Recovery, State},
    *,
};

use super::quorum::{DEADLINE, StoreClient};
use crate::{
    agenda::{MS, Micros, SECOND},
    clock::true_wall,
    faults::Fault,
    io::Io,
    kubernetes::Objects,
    message::{Message, Node, Testimony, Ticket},
};

/// The pause between rounds, and the shorter one after a write or on news from a member.
const ROUND: Micros = 100 * MS;
const BREATH: Micros = 10 * MS;
/// How long a round waits for a silent replica.
const INSPECTION: Micros = 200 * MS;
/// How soon a probe that got no answer is sent again.
const PROBE_AGAIN: Micros = 300 * MS;

pub struct Operator {
    arbiter: Arbiter,
    /// The watches' caches.
    objects: Rc<Objects>,
    ledger: Option<LedgerEntry>,
    /// The table that members are being given, whether or not the store has it.
    pushed: Option<Arc<Table>>,
    store: StoreClient<Arc<Table>>,
    pub store_state: StoreState,
    stage: Stage,
    /// The stage's, whose timer ends it.
    ticket: Ticket,
    sweep: Ticket,
    probes: BTreeMap<usize, Probed>,
    /// Whether the next round should follow at once.
    news: bool,
    /// It runs beside the rounds.
    recovery: Option<(Ticket, ReplicaId, BootId, Recovery)>,
}

/// When to probe a pod next, and what it last said.
#[derive(Default)]
struct Probed {
    due: Micros,
    version: Version,
    standing: (MemberId, bool, bool),
}

enum Stage {
    Resting,
    Inspecting(Vec<Inspection>),
    Swapping(Box<Ruling>),
    Calling,
}

impl Operator {
    pub fn start(io: &mut Io) -> Self {
        Self {
            arbiter: Arbiter::new(SetId(0)),
            objects: Rc::default(),
            ledger: None,
            pushed: None,
            store: StoreClient::new(),
            store_state: StoreState::Formatting,
            stage: Stage::Resting,
            ticket: io.timer(0),
            sweep: io.timer(MS),
            probes: BTreeMap::new(),
            news: false,
            recovery: None,
        }
    }

    pub fn handle(&mut self, io: &mut Io, from: Node, message: Message) {
        match (message, &mut self.stage) {
            (Message::Timer(ticket), _) if ticket == self.sweep => {
                self.probe(io, false);
                self.sweep = io.timer(ROUND);
            }
            (Message::Testimony(testimony), _) => self.heard(io, from, *testimony),
            (Message::Timer(ticket), Stage::Resting) if ticket == self.ticket => self.inspect(io),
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
                all.retain(|other| other.status.replica != found.status.replica);
                all.push(*found);
                if all.len() == io.disks.len() {
                    self.decide(io);
                }
            }
            (Message::Swapped(ticket, true), Stage::Swapping(ruling)) if ticket == self.ticket => {
                let ruling = Ruling::clone(ruling);
                (self.ledger, self.news) = (ruling.entry.clone(), ruling.decision.write.is_some());
                self.perform(io, ruling);
            }
            (Message::Swapped(ticket, false), _) if ticket == self.ticket => self.rest(io),
            (Message::Reply(ticket, reply, _), _) => {
                if let Some((table, answer)) = self.store.hear(io, ticket, reply) {
                    match answer {
                        Some(Answer::Published) => self.arbiter.published(io.now().moment, &table),
                        Some(answer) => self.arbiter.sealed(&table, &answer),
                        None => {}
                    }
                    self.rest(io);
                }
            }
            (Message::Donation(ticket, donor, state), _) => self.gather(io, ticket, donor, state),
            // Too late for its stage.
            (Message::Inspection(..) | Message::Swapped(..), _) => {}
            (other, _) => unreachable!("an operator got {other:?}"),
        }
    }

    fn enter(&mut self, io: &mut Io, stage: Stage, longest: Micros) -> Ticket {
        (self.stage, self.ticket) = (stage, io.timer(longest));
        self.ticket
    }

    fn rest(&mut self, io: &mut Io) {
        let table = self.ledger.as_ref().filter(|it| !it.is_copy).map(|it| it.table.clone());
        if self.pushed != table {
            self.pushed = table;
            self.probe(io, true);
        }
        self.enter(io, Stage::Resting, if self.news { BREATH } else { ROUND });
    }

    /// Begins a round.
    fn inspect(&mut self, io: &mut Io) {
        self.news = false;
        let connected = io.network.lag(io.time(), Node::Kubernetes, io.me) == Some(0);
        if connected && !io.dice.one_in(io.network.noise.late) {
            self.ledger = io.kubernetes.ledger_of(io.me).clone();
            if !Rc::ptr_eq(&self.objects, &io.kubernetes.objects) {
                self.objects = io.kubernetes.objects.clone();
                let pods = Vec::from_iter(self.objects.pods.values().cloned());
                self.arbiter.roster.list(io.now().moment, &pods, |_| true);
                self.probes.retain(|pod, _| self.objects.pods.contains_key(pod));
            }
        }
        // Until its watches have begun, an operator does nothing.
        if self.objects.pods.is_empty() {
            return self.rest(io);
        }
        let ticket = self.enter(io, Stage::Inspecting(Vec::new()), INSPECTION);
        io.send_to_replicas(&Message::Inspect(ticket));
    }

    fn decide(&mut self, io: &mut Io) {
        let Stage::Inspecting(found) = mem::replace(&mut self.stage, Stage::Resting) else {
            return;
        };
        let (Objects { wishes, terms, .. }, ledger) = (&*self.objects, self.ledger.as_ref());
        let mut facts = Facts::new(io.now(), wishes, terms, ledger, &found);
        facts.reference = Some(true_wall(io.time()));
        let began = io.load.is_some().then(Instant::now);
        let ruling = self.arbiter.rule(&facts);
        if let Some((load, began)) = io.load.as_mut().zip(began) {
            load.plans.push(began.elapsed());
        }
        match ruling.entry.clone() {
            Some(new) => {
                let ticket = self.enter(io, Stage::Swapping(ruling.into()), DEADLINE);
                io.send(Node::Kubernetes, Message::Swap { ticket, old: self.ledger.clone(), new });
            }
            None => self.perform(io, ruling),
        }
    }

    fn perform(&mut self, io: &mut Io, Ruling { decision, admit, seal, .. }: Ruling) {
        if let StoreState::Lost { token } = decision.store
            && decision.store != self.store_state
        {
            let person = io.dice.within(0..2 * SECOND);
            io.befall(person, Fault::Approve(token));
        }
        self.store_state = decision.store;
        for (replica, boot) in admit {
            io.counts.note("replica admitted");
            io.send(Node::Replica(replica.0.into()), Message::Admit(boot));
        }
        let Some(table) = self.ledger.as_ref().map(|it| it.table.clone()) else {
            return self.rest(io);
        };
        match (seal, decision.task) {
            (Some(call), _) => self.call(io, call, table),
            (None, Some(task)) => self.carry_out(io, task, table),
            (None, None) => self.rest(io),
        }
    }

    fn call(&mut self, io: &mut Io, call: Call, table: Arc<Table>) {
        (self.stage, self.ticket) = (Stage::Calling, io.ticket());
        self.store.call(io, call.into(), table);
    }

    fn carry_out(&mut self, io: &mut Io, task: Task, table: Arc<Table>) {
        match task {
            Task::Publish => self.call(io, Call::Publish(table.clone()), table),
            Task::Format(runs) => {
                for (replica, boot) in runs {
                    let install = Message::Install(boot, State::formatted(table.clone()));
                    io.send(Node::Replica(replica.0.into()), install);
                }
                self.rest(io);
            }
            Task::Recover(replica, boot, generation) => {
                let ticket = io.ticket();
                self.recovery = Some((ticket, replica, boot, Recovery::default()));
                io.send_to_replicas(&Message::Donate(ticket, generation));
                self.rest(io);
            }
        }
    }

    fn gather(&mut self, io: &mut Io, ticket: Ticket, donor: ReplicaId, state: State) {
        if let Some((_, empty, boot, recovery)) = self.recovery.as_mut().filter(|it| it.0 == ticket)
            && let Some(state) = recovery.hear(donor, state)
        {
            io.counts.note("replica recovered");
            io.send(Node::Replica(empty.0.into()), Message::Install(*boot, state));
            self.recovery = None;
        }
    }

    /// Probes the pods that are due, and with a new table all of them.
    fn probe(&mut self, io: &mut Io, all: bool) {
        for pod in self.objects.pods.keys() {
            let probed = self.probes.entry(*pod).or_default();
            if all || probed.due <= io.time() {
                probed.due = io.time() + PROBE_AGAIN;
                let newer = self.pushed.clone().filter(|table| table.version > probed.version);
                io.send(Node::Pod(*pod), Message::Probe(newer));
            }
        }
    }

    fn heard(
        &mut self,
        io: &mut Io,
        from: Node,
        Testimony { report, acknowledged, table }: Testimony,
    ) {
        let Node::Pod(index) = from else { return };
        let Some(pod) = self.objects.pods.get(&index) else { return };
        let roster = &mut self.arbiter.roster;
        acknowledged.into_iter().for_each(|(id, position)| roster.heard_acknowledged(id, position));
        if let Some(table) = table.filter(|_| roster.lacks_table(&pod.address, &report)) {
            roster.heard_table(&table);
        }
        let (version, standing) = (report.version, (report.member, report.leased, report.leaving));
        let interval = self.arbiter.roster.heard(io.now(), &pod.address, report);
        // The sweep nearest to when it is due.
        let due = io.time() + interval.as_micros() as Micros - ROUND / 2;
        let last = self.probes.insert(index, Probed { due, version, standing });
        if last.is_none_or(|last| last.standing != standing)
            && !mem::replace(&mut self.news, true)
            && matches!(self.stage, Stage::Resting)
        {
            self.rest(io);
        }
    }
}
