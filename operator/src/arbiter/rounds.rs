//! One set's rounds: read the ledger, inspect the replicas, decide, swap, and do the task.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::join_all;
use pawl_api::clock;
use pawl_protocol::{
    arbiter::{Arbiter, Seen, Task, Wishes},
    replica::{State, Status},
    *,
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Chair, MemberOutlook, Outlook, Panel, Set, SetOutlook, outlook::approved};

/// The pause between rounds, unless there is news. It is part of every failover.
const LEADING: Duration = Duration::from_millis(100);
const WATCHING: Duration = Duration::from_secs(1);
/// The least pause, however much news there is.
const BREATH: Duration = Duration::from_millis(10);

type Trouble = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Rounds<'a> {
    id: SetId,
    set: &'a Set,
    panel: &'a Panel,
    seen: SetOutlook,
    /// The newest floor known to be on a write quorum, and when no lease from before it can run.
    floor: Option<(Limit, Moment)>,
    /// It runs beside the rounds, since a failover must not wait for it.
    recovery: Option<AbortOnDropHandle<()>>,
}

impl<'a> Rounds<'a> {
    pub fn new(id: SetId, set: &'a Set, panel: &'a Panel) -> Self {
        Self { id, set, panel, seen: SetOutlook::default(), floor: None, recovery: None }
    }

    pub async fn run(mut self, outlook: &watch::Sender<Outlook>) {
        loop {
            let leading = self.panel.inputs.borrow().leading;
            let outcome = self.round(leading).await;
            let wrote = matches!(outcome, Ok(true));
            self.note_trouble(outcome.err());
            self.look();
            outlook.send_if_modified(|outlook| {
                let shown = &mut outlook.sets[usize::from(self.id.0)];
                std::mem::replace(shown, self.seen.clone()) != self.seen
            });
            sleep(BREATH).await;
            if !wrote {
                let pause = if leading { LEADING } else { WATCHING };
                drop(timeout(pause - BREATH, self.chair().news.notified()).await);
            }
        }
    }

    /// Says whether it wrote the ledger.
    async fn round(&mut self, leading: bool) -> Result<bool, Trouble> {
        let ledger = self.set.ledger.read().await?;
        let statuses = self.set.store.inspect().await;
        self.seen.table = ledger.clone();
        if !leading {
            self.seen.store = Some(Arbiter::assess(&self.wishes(), ledger.as_ref(), &statuses));
            return Ok(false);
        }
        let task = self.decide(ledger.as_ref(), &statuses).await?;
        let Some(table) = self.seen.table.clone() else { return Ok(false) };
        let done = self.carry_out(task, &table).await;
        self.panel.tables.send_if_modified(|tables| {
            tables[usize::from(self.id.0)].replace(table.clone()).as_ref() != Some(&table)
        });
        done.map(|()| ledger != Some(table))
    }

    /// Returns the task, once the ledger holds the table that it belongs to.
    async fn decide(
        &mut self,
        ledger: Option<&Arc<Table>>,
        statuses: &[Status],
    ) -> Result<Option<Task>, Trouble> {
        let wishes = self.wishes();
        let decision = self.chair().arbiter.lock().decide(clock::now(), &wishes, ledger, statuses);
        (self.seen.store, self.seen.refused) = (Some(decision.store), decision.refused);
        if let Some(table) = decision.write {
            self.set.ledger.swap(ledger, &table).await?;
            tracing::debug!(set = %self.id, version = %table.version, "wrote a table");
            self.seen.table = Some(table);
        }
        Ok(decision.task)
    }

    async fn carry_out(&mut self, task: Option<Task>, table: &Arc<Table>) -> Result<(), Trouble> {
        let store = self.set.store.clone();
        match task {
            Some(Task::Publish) => {
                store.call(&Call::Publish(table.clone())).await?;
                let now = clock::moment();
                self.chair().arbiter.lock().published(now, table);
                if self.floor.is_none_or(|(floor, _)| floor != table.floors.sequences) {
                    self.floor = Some((table.floors.sequences, now + table.wait));
                }
            }
            Some(Task::Format(replicas)) => {
                let format = |(id, boot)| store.install(id, boot, State::formatted(table.clone()));
                let formats: Vec<_> = replicas.into_iter().map(format).collect();
                join_all(formats).await.into_iter().collect::<Result<(), _>>()?;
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

    /// Brings the outlook up to date with the roster.
    fn look(&mut self) {
        let now = clock::now();
        if let Some((floor, _)) = self.floor.filter(|(_, enforced)| now.moment >= *enforced) {
            self.seen.floor = Some(floor.0);
        }
        let Some(table) = &self.seen.table else { return };
        let releases = self.panel.releases.lock().clone();
        let member = |seen: &Seen| MemberOutlook {
            pod: seen.pod.name.clone(),
            member: seen.report.member,
            release: releases.get(&seen.pod.address).cloned().unwrap_or_default(),
            leased: seen.report.leased,
            version: seen.report.version,
            skew: Duration::from_millis(time::millis(seen.skew) / 100 * 100),
        };
        let arbiter = self.chair().arbiter.lock();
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
        self.seen.trouble = trouble;
    }

    fn wishes(&self) -> Wishes {
        let inputs = self.panel.inputs.borrow();
        Wishes {
            settings: inputs.settings.clone(),
            remembered: inputs.remembered.clone(),
            approved: inputs.approval.as_deref().map(approved).unwrap_or_default(),
        }
    }

    fn chair(&self) -> &'a Chair {
        &self.panel.sets[usize::from(self.id.0)]
    }
}
