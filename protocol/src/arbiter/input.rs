//! What goes into a round, and what comes out.

use std::collections::BTreeMap;

use super::*;
use crate::{
    settings::LaterFields,
    table::{ClockFloor, Site},
};

/// What people have asked for besides the [`Desired`] settings. The two must be read at one instant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// The rates that are to bound the ceilings.
    pub clock_floor: ClockFloor,
    /// The fields of tags and layouts that the settings have no place for.
    pub later: LaterFields,
    /// Tags that are not to be remembered once they are removed.
    pub forgotten_tags: BTreeSet<String>,
    /// The same for layouts.
    pub forgotten_layouts: BTreeSet<String>,
    /// Tags that an earlier cluster had, each with a value that it never passed.
    pub earlier_tags: BTreeMap<String, Limit>,
    /// A time that an earlier cluster never passed. Only periods up to it start above its tags.
    pub earlier_time: WallTime,
    /// What a retired cluster has left to this one.
    pub inheritance: Option<Inheritance>,
    /// Whether a cluster with no past must not begin, because it may be another's heir.
    pub held: bool,
    /// Whether the cluster starts from 1 even if members remember an earlier one of its name.
    pub disposable: bool,
    /// How many headrooms an approved recovery adds to the ceilings.
    pub extra_headrooms: u32,
    /// A time that a person has said has come.
    pub trusted_time: WallTime,
    /// The store that each set is to have, in order. With none, a set stays where it is.
    pub sites: Vec<Site>,
}

/// All that one round goes by.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RoundInput<'a> {
    /// The arbiter's own clocks.
    pub now: Now,
    /// Another machine's wall clock, as a second opinion.
    pub reference: Option<WallTime>,
    /// What people have asked for.
    pub desired: &'a Desired,
    /// The rest of that.
    pub policy: &'a Policy,
    /// The ledger.
    pub ledger: Option<&'a LedgerEntry>,
    /// The replicas that answer. They must have been asked after the ledger was read.
    pub inspections: &'a [Inspection],
    /// Which store they are of: the one in the [`Arbiter::route`].
    pub store: StoreId,
    /// The same of the route's next store, if it has one.
    pub next: Option<(StoreId, &'a [Inspection])>,
    /// The [`Arbiter::history`] of each of the cluster's other sets.
    pub siblings: &'a [SetHistory],
}

/// Whether a set has ever had a store. The sets of a cluster begin together, so one that has had
/// one shows that the others have too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SetHistory {
    /// Too few of its replicas have answered.
    #[default]
    Unknown,
    /// Nothing records one.
    None,
    /// Its first is being formatted.
    Beginning,
    /// It has, and this is its newest table.
    Used(Arc<Table>),
}

impl<'a> RoundInput<'a> {
    /// This input, with no second opinion on the time, for a cluster of one set.
    pub fn new(
        now: Now,
        desired: &'a Desired,
        policy: &'a Policy,
        ledger: Option<&'a LedgerEntry>,
        inspections: &'a [Inspection],
    ) -> Self {
        let (reference, store, next) = Default::default();
        Self { now, reference, desired, policy, ledger, inspections, store, next, siblings: &[] }
    }

    pub(super) fn used_siblings(&self) -> impl Iterator<Item = &'a Arc<Table>> + use<'a> {
        self.siblings.iter().filter_map(|history| match history {
            SetHistory::Used(table) => Some(table),
            _ => None,
        })
    }

    pub(super) fn table(&self) -> Option<&'a Arc<Table>> {
        self.ledger.map(|ledger| &ledger.table)
    }

    /// The replicas' tables, whether or not their data is current.
    pub(super) fn stored_tables(&self) -> impl Iterator<Item = &'a Arc<Table>> + use<'a> {
        self.inspections.iter().filter_map(|it| Some(&it.status.holds.as_ref()?.1))
    }
}

/// The outcome of a round. Nothing in it may be done unless `entry`, if any, was swapped in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoundOutcome {
    /// How the store stands, and its task. A table to write is in `entry` too.
    pub decision: Decision,
    /// What to swap into the ledger, even if the ledger holds the same.
    pub entry: Option<LedgerEntry>,
    /// The runs of replicas whose data is current. Tell them before doing the task.
    pub admit: Vec<(ReplicaId, BootId)>,
    /// The call that seals a store which is retired or moves. Its answer goes to [`Arbiter::sealed`].
    pub seal: Option<StoreRequest>,
    /// The runs of the next store's replicas that are then to be [given a copy](replica::Copying),
    /// with the ledger's table.
    pub copy: Vec<(ReplicaId, BootId)>,
    /// What people should know.
    pub notices: Vec<Notice>,
}

impl RoundOutcome {
    /// An outcome that does nothing.
    pub(super) fn only(store: StoreState) -> Self {
        let (entry, admit, seal, copy, notices) = Default::default();
        Self { decision: Decision::only(store), entry, admit, seal, copy, notices }
    }
}

/// Something that holds the arbiter back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// This replica has data, but counts as empty.
    Distrusted(ReplicaId, Doubt),
    /// A clock says that it is this day, which is far ahead, and no other confirms it.
    ClockAhead(Period),
    /// The store is formatted, and waits for the clock to pass where its `clockFloor` starts.
    AwaitingClock,
    /// The pod of this name has lost its sections, and gets them back after a back-off.
    Ejected(String, Ejection),
    /// The lease is kept this long, since a process of an earlier release may run.
    LeaseHeld(Duration),
    /// The tag or layout of this name is not declared yet, for the same reason.
    NameHeld(String),
    /// The store is moving, and this is what comes next.
    Moving(MoveStep),
}

/// Why a replica's data is not trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Doubt {
    /// It is behind its mark.
    #[error("lacks writes that it once had")]
    Reverted,
    /// It is on another volume than its mark.
    #[error("is on a copy of its volume")]
    Copied,
    /// It has no mark.
    #[error("may be out of date, since the ledger that could tell was lost or restored")]
    Unproven,
}
