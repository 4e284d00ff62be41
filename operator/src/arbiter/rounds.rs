//! One set's rounds: read the ledger, inspect the replicas, decide, swap, and do the task.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::join_all;
use pawl_api::clock;
use pawl_protocol::{
    arbiter::{Desired, Doubt, Notice, Policy, RoundInput, RoundOutcome, Seen, SetHistory, Task},
    driver::{FloorWatch, rounds},
    evidence::{Inspection, LedgerEntry},
    replica::State,
    *,
};
use pawl_store::{Store, StoreError};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    ArbiterInput, ArbiterSetStatus, ArbiterStatus, MemberStatus, MovableSet, Notices, SetArbiter,
    SharedState, arbiter_status::approved,
};

/// How long a store that is not in use yet may hold up a round, and so a failover.
const NEXT_STORE_PATIENCE: Duration = Duration::from_millis(500);

type Trouble = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Rounds<'a> {
    id: SetId,
    set: &'a MovableSet,
    shared: &'a SharedState,
    seen: ArbiterSetStatus,
    notices: Vec<Notice>,
    floor: FloorWatch,
    rest: rounds::Rest,
    /// It runs beside the rounds, since a failover must not wait for it.
    recovery: Option<AbortOnDropHandle<()>>,
}

impl<'a> Rounds<'a> {
    pub fn new(id: SetId, set: &'a MovableSet, shared: &'a SharedState) -> Self {
        let (seen, notices, floor, rest) = Default::default();
        Self { id, set, shared, seen, notices, floor, rest, recovery: None }
    }

    pub async fn run(
        mut self,
        arbiter_status: &watch::Sender<ArbiterStatus>,
        notices: &watch::Sender<Notices>,
    ) {
        loop {
            let leading = self.shared.input.borrow().inputs.leading;
            let outcome = self.round(leading).await;
            let wrote = matches!(outcome, Ok(true));
            self.note_trouble(outcome.err());
            self.look();
            notices.send_if_modified(|notices| {
                let shown = &mut notices[usize::from(self.id.0)];
                std::mem::replace(shown, self.notices.clone()) != self.notices
            });
            arbiter_status.send_if_modified(|arbiter_status| {
                let shown = &mut arbiter_status.sets[usize::from(self.id.0)];
                std::mem::replace(shown, self.seen.clone()) != self.seen
            });
            sleep(rounds::LEAST_PAUSE).await;
            if let Some(wait) = rounds::wait_for_news(leading, wrote) {
                self.wait_for_turn(wait).await;
            }
        }
    }

    /// Waits for news, or else until a round is due, which it asks after each `wait`.
    async fn wait_for_turn(&mut self, wait: Duration) {
        let SetArbiter { news, arbiter, .. } = self.set_arbiter();
        while timeout(wait, news.notified()).await.is_err() {
            if self.rest.is_due(clock::moment(), &arbiter.lock().roster) {
                return;
            }
        }
        self.rest.stir(clock::moment());
    }

    /// Says whether it wrote a table.
    async fn round(&mut self, leading: bool) -> Result<bool, Trouble> {
        let ledger = self.set.ledger.read_entry().await?;
        self.seen.table = ledger.as_ref().map(|ledger| ledger.table.clone());
        let (desired, policy, reference) = self.asked();
        let mut input = RoundInput::new(clock::now(), &desired, &policy, ledger.as_ref(), &[]);
        self.set.stores.follow(self.set_arbiter().arbiter.lock().route(&input));
        let (id, store) = self.set.stores.current();
        let store = store.inspect_err(|_| self.seen.store = None)?;
        let (inspections, next) = tokio::join!(store.examine(), self.examine_next());
        if let Some(refusal) = store.refusal() {
            self.seen.store = None;
            return Err(refusal.into());
        }
        let (now, siblings) = (clock::now(), self.siblings());
        (input.now, input.store, input.inspections) = (now, id, &inspections);
        input.next = next.as_ref().map(|(id, inspections)| (*id, &inspections[..]));
        input.reference = reference.map(|then| then.wall + now.moment.since(then.moment));
        input.siblings = &siblings;
        if !leading {
            self.seen.store = Some(self.set_arbiter().arbiter.lock().watch(&input));
            return Ok(false);
        }
        let outcome = self.set_arbiter().arbiter.lock().rule(&input);
        self.rest.note(now.moment, &outcome);
        self.record(ledger.as_ref(), &outcome).await?;
        let wrote = outcome.decision.write.is_some();
        self.perform(outcome, ledger.as_ref(), &store).await.map(|()| wrote)
    }

    /// The inspections of the next store, if the set is moving and that answers.
    async fn examine_next(&self) -> Option<(StoreId, Vec<Inspection>)> {
        let (id, store) = self.set.stores.next()?;
        let is_sealed = self.seen.table.as_ref().is_some_and(|table| table.is_sealed());
        let patience = if is_sealed { Duration::MAX } else { NEXT_STORE_PATIENCE };
        Some((id, timeout(patience, store.ok()?.examine()).await.ok()?))
    }

    /// Does what a round has decided, once that is in the ledger, which it began by reading as `read`.
    async fn perform(
        &mut self,
        RoundOutcome { decision, admit, seal, copy, .. }: RoundOutcome,
        read: Option<&LedgerEntry>,
        store: &Arc<dyn Store>,
    ) -> Result<(), Trouble> {
        let sealing = seal.as_ref().and_then(StoreRequest::table);
        let Some(table) = self.seen.table.as_ref().or(sealing).cloned() else { return Ok(()) };

        // One that fails is still waiting in the next round.
        join_all(Vec::from_iter(admit.into_iter().map(|(id, boot)| store.admit(id, boot)))).await;
        for notice in &self.notices {
            if let Notice::Distrusted(replica, Doubt::Reverted) = notice {
                store.condemn(*replica);
            }
        }
        let may_push = rounds::may_push(read, &decision);
        let done = self.carry_out(decision.task, &table, store.clone()).await;
        if may_push {
            self.shared.tables.send_if_modified(|tables| {
                tables[usize::from(self.id.0)].replace(table.clone()).as_ref() != Some(&table)
            });
        }
        if let Some(call) = seal {
            let answer = store.call(&call).await?;
            self.set_arbiter().arbiter.lock().sealed(&table, &answer);
        }
        if let Some((_, next)) = self.set.stores.next().filter(|_| !copy.is_empty()) {
            install(&*next?, copy, &store.copy(table).await?).await?;
        }
        done
    }

    /// Swaps the outcome's entry into the ledger. Nothing else of it may be done unless that works.
    async fn record(
        &mut self,
        old: Option<&LedgerEntry>,
        outcome: &RoundOutcome,
    ) -> Result<(), Trouble> {
        let writing_since = &self.set_arbiter().writing_since;
        if let Some(entry) = &outcome.entry {
            writing_since.lock().get_or_insert_with(clock::moment);
            self.set.ledger.swap_entry(old, entry).await?;
            tracing::debug!(set = %self.id, version = %entry.table.version, "wrote the ledger");
            self.seen.table = Some(entry.table.clone());
        }
        *writing_since.lock() = None;
        // Only now, since a round on a stale ledger may have found a loss that there is not.
        self.seen.store = Some(outcome.decision.store.clone());
        self.seen.refused.clone_from(&outcome.decision.refused);
        self.notices.clone_from(&outcome.notices);
        Ok(())
    }

    async fn carry_out(
        &mut self,
        task: Option<Task>,
        table: &Arc<Table>,
        store: Arc<dyn Store>,
    ) -> Result<(), Trouble> {
        match task {
            Some(Task::Publish) => {
                store.call(&StoreRequest::Publish(table.clone())).await?;
                let now = clock::moment();
                self.set_arbiter().arbiter.lock().published(now, table);
                self.floor.published(now, table);
            }
            Some(Task::Format(runs)) => {
                install(&*store, runs, &State::formatted(table.clone())).await?
            }
            Some(Task::Recover(replica, boot, generation))
                if self.recovery.as_ref().is_none_or(AbortOnDropHandle::is_finished) =>
            {
                let set = self.id;
                self.recovery = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                    match store.recover(replica, boot, generation).await {
                        Ok(()) => tracing::info!(%set, %replica, "recovered an empty replica"),
                        Err(error) => tracing::warn!(%set, %replica, %error, "cannot recover yet"),
                    }
                })));
            }
            Some(Task::Recover(..)) | None => {}
        }
        Ok(())
    }

    /// Brings the status up to date with the roster.
    fn look(&mut self) {
        let now = clock::now();
        if let Some(floor) = self.floor.enforced(now.moment) {
            self.seen.floor = Some(floor.0);
        }
        let Some(table) = &self.seen.table else { return };
        let releases = self.shared.releases.lock().clone();
        let member = |seen: &Seen| MemberStatus {
            pod: seen.pod.name.clone(),
            member: seen.report.member,
            release: releases.get(&seen.pod.address).cloned().unwrap_or_default(),
            leased: seen.report.leased,
            version: seen.report.version,
            skew: Duration::from_millis(time::millis(seen.skew) / 100 * 100),
        };
        let arbiter = self.set_arbiter().arbiter.lock();
        let view = arbiter.roster.view(now, table, &BTreeSet::new());
        self.seen.served = table.owned().filter(|(it, fence)| view.serves(*it, *fence)).count();
        self.seen.members = view.members.values().map(member).collect();
        self.seen.demand = arbiter.roster.demand(table);
    }

    fn note_trouble(&mut self, trouble: Option<Trouble>) {
        let trouble = trouble.map(|trouble| trouble.to_string());
        if let Some(error) = trouble.as_ref().filter(|_| self.seen.trouble.is_none()) {
            tracing::warn!(set = %self.id, error, "the arbiter cannot finish a round");
        }
        if trouble.is_some() {
            self.rest.stir(clock::moment());
        }
        self.seen.trouble = trouble;
    }

    fn siblings(&self) -> Vec<SetHistory> {
        let others = (0..).map(SetId).zip(&self.shared.sets).filter(|(id, _)| *id != self.id);
        others.map(|(_, other)| other.arbiter.lock().history()).collect()
    }

    fn asked(&self) -> (Desired, Policy, Option<Now>) {
        let ArbiterInput { inputs, policy, reference, .. } = &*self.shared.input.borrow();
        let (approved, headrooms) =
            inputs.approval.as_deref().and_then(approved).unwrap_or_default();
        let (settings, remembered) = (inputs.settings.clone(), inputs.remembered.clone());
        let mut policy = policy.clone();
        policy.extra_headrooms = policy.extra_headrooms.max(headrooms);
        (Desired { settings, remembered, approved }, policy, *reference)
    }

    fn set_arbiter(&self) -> &'a SetArbiter {
        &self.shared.sets[usize::from(self.id.0)]
    }
}

/// Gives a state to each of these runs of a store's replicas.
async fn install(
    store: &dyn Store,
    runs: Vec<(ReplicaId, BootId)>,
    state: &State,
) -> Result<(), StoreError> {
    let installs = runs.into_iter().map(|(id, boot)| store.install(id, boot, state.clone()));
    join_all(Vec::from_iter(installs)).await.into_iter().collect()
}
