//! One cluster carrying on from another.
//!
//! ```text
//! the heir retires the old table ─▶ the old arbiter seals its store, and reads the limits
//!                                ─▶ it closes the table, with those as its ceilings
//!                                ─▶ the heir starts above them, and outwaits the old leases
//! ```
//!
//! Each step is a swap of the old ledger, so there is one heir. If the old store is gone, the table
//! is closed with the ceilings that it has.

use super::*;
use crate::table::Heir;

/// What a retired cluster leaves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inheritance {
    name: String,
    tables: Vec<Arc<Table>>,
}

impl Inheritance {
    /// What the cluster `name` leaves, from the tables of all its sets, once each is closed.
    pub fn new(name: String, tables: Vec<Arc<Table>>) -> Option<Self> {
        tables.iter().all(|table| table.extension().closed).then_some(Self { name, tables })
    }

    /// The values that it never passed.
    pub fn ceilings(&self) -> Bounds {
        let mut ceilings = Bounds::default();
        self.tables.iter().for_each(|table| ceilings.lift(&table.ceilings));
        ceilings
    }
}

/// Checks that a cluster could carry on from `predecessor`, before that is retired for it.
pub fn check_heir(
    predecessor: &Arc<Table>,
    settings: &Settings,
    policy: &Policy,
    now: WallTime,
) -> Result<(), BadSetting> {
    // Its limits are not known yet, and may be as low as its floors.
    let mut least = Draft::from(&**predecessor);
    least.ceilings = least.floors.clone();
    let inheritance = Inheritance { name: String::new(), tables: vec![least.seal()] };
    let (policy, time) =
        (Policy { inheritance: Some(inheritance), ..policy.clone() }, Time::at(now));
    intake::take_up(&mut Draft::blank(settings), settings, &policy, time)
}

/// The entry that retires a set for good, in favour of `heir`. The set must have no heir yet.
pub fn retire(ledger: &LedgerEntry, heir: Heir, now: WallTime) -> LedgerEntry {
    let mut next = Draft::from(&*ledger.table);
    next.version = Version(next.version.0 + if ledger.is_copy { SKIP } else { 1 });
    next.extension.heir = Some(heir);
    shut(&mut next);
    if !ledger.is_copy {
        return LedgerEntry::new(next.seal(), ledger.marks.clone());
    }
    ceilings::mark_stale(&mut next, Time::at(now));
    LedgerEntry::new(next.seal(), Marks::new())
}

/// The entry that closes a retired set whose store is gone. No ceiling has risen since it retired.
pub fn close(ledger: &LedgerEntry, now: WallTime) -> LedgerEntry {
    let mut next = Draft::from(&*ledger.table);
    next.version = Version(next.version.0 + 1);
    next.extension.closed = true;
    next.extension.stale_ceilings |= ledger.is_copy;
    ceilings::add_margin(&mut next, Time::at(now), 0);
    LedgerEntry::new(next.seal(), Marks::new())
}

/// Takes everything from its holder. A replica that has this table refuses every earlier fence.
pub(super) fn shut(next: &mut Draft) {
    if !flawed(Flaw::NoSeal) {
        next.barrier = next.version.into();
        next.sections.fill(None);
        next.pools.clear();
    }
}

/// The call that bars every section and reads its limits, in one step at each replica.
///
/// Its quorum meets every write quorum, so a `Raise` is either in its answer or never acknowledged.
pub(super) fn seal(table: &Arc<Table>) -> StoreRequest {
    let fence = Fence { epoch: table.barrier, member: MemberId(0) };
    let sections = (0..table.settings.shape.sections).map(|it| RecordId::Section(Section(it)));
    StoreRequest::Acquire { table: table.clone(), claims: sections.map(|id| (id, fence)).collect() }
}

/// The least ceilings that cover a sealed store's records.
pub(super) fn final_ceilings(table: &Table, records: &[Record]) -> Bounds {
    // An owner from a history that the ledger doesn't know is above the barrier, and can go on.
    if records.iter().any(|it| it.fence.epoch > table.barrier) && !flawed(Flaw::NoSeal) {
        return table.ceilings.clone();
    }
    let mut all = Limits::default();
    records.iter().for_each(|record| all.lift(&record.limits));
    let highest = |first, last| all.private.range(first..=last).map(|(_, limit)| *limit).max();
    let keys = highest(Counter::Key(0), Counter::Key(u64::MAX)).unwrap_or_default();
    let tag = |(name, ceiling): (&String, &Limit)| {
        let id = TagId::of(name);
        // The limits of dropped periods are gone, and so is the start of a tag with no record. Those
        // of a series are under its keys.
        let has_gaps = table.series(id).is_some() && !flawed(Flaw::SeriesKeysUninherited)
            || all.horizons.get(&id).is_some_and(|horizon| *horizon > Period::ALWAYS)
            || table.tag(id).is_none() && !table.extension().removed_tags.contains_key(&id);
        let limit = highest(Counter::Tag(id, Period::ALWAYS), Counter::Tag(id, Period(u32::MAX)));
        (name.clone(), if has_gaps { *ceiling } else { limit.unwrap_or_default() })
    };
    let tags = table.ceilings.tags.iter().map(tag).collect();
    let mut ceilings = Bounds { sequences: keys.max(all.shared), time: table.ceilings.time, tags };
    ceilings.lift(&table.floors);
    ceilings
}

/// Starts `next` above an inheritance, unless it has already.
pub(super) fn inherit(next: &mut Draft, inheritance: &Inheritance) {
    if next.extension.predecessor.replace(inheritance.name.clone()).as_ref()
        == Some(&inheritance.name)
    {
        return;
    }
    let nothing = Settings { tags: Vec::new(), layouts: Vec::new(), ..Settings::default() };
    for table in &inheritance.tables {
        // As removed names, they are then held against the heir's like any that are declared again.
        next.extension.removed_tags.extend(table.extension().removed_tags.clone());
        next.extension.removed_layouts.extend(table.extension().removed_layouts.clone());
        next.remember(&table.settings, &nothing);
        next.extension.later.extend(table.extension().later.clone());
        next.floors.lift(&table.ceilings);
        next.wait = next.wait.max(table.wait);
    }
    // Old owners may serve on within their limits until their leases end. The barrier makes every
    // taker wait that long, so that no new value is followed by an old, lower one.
    next.barrier = next.version.into();
    next.lease_since = next.version;
    renew_epochs(next);
}
