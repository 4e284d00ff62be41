//! Choosing who holds the Snowflake worker ids.

use super::*;
use crate::{snowflake::Layout, table::Pool};

/// Only this many ids of a layout are used, which bounds the table.
const MAX_WORKER_IDS: usize = 4096;

/// Frees the ids of members that are gone or whose clocks are off, and gives out the free ones.
///
/// Unless `due`, a pool is left alone while some member can still make IDs for the others.
pub(super) fn assign(next: &mut Draft, view: &View, due: bool) {
    let Draft { contents: Contents { version, settings, pools, .. }, extension } = next;
    pools.retain(|id, _| settings.layouts.iter().any(|layout| layout.id() == *id));
    for layout in &settings.layouts {
        let pool = pools.entry(layout.id()).or_default();
        if due || !pool.holders.keys().any(|holder| view.members.contains_key(holder)) {
            let is_hidden = extension.later.hides_layout(layout);
            let suits = |seen: &Seen| {
                seen.skew <= settings.max_clock_skew
                    && (!is_hidden || seen.revision.knows_later_fields())
            };
            assign_pool(pool, layout, view, suits, (*version).into());
        }
    }
}

fn assign_pool(
    pool: &mut Pool,
    layout: &Layout,
    view: &View,
    suits: impl Fn(&Seen) -> bool,
    epoch: Epoch,
) {
    let usable = |id: &WorkerId| layout.worker_ids.contains(id);
    let keeps = |member: &MemberId| match view.members.get(member) {
        Some(seen) => suits(seen),
        None => view.settling || view.health(*member) == Health::Presumed,
    };
    let freed = pool.holders.extract_if(.., |member, (id, _)| !usable(id) || !keeps(member));
    pool.resting.extend(freed.map(|(_, (id, _))| id));
    pool.resting.retain(usable);

    for (member, (id, since)) in &mut pool.holders {
        let fence = Fence { epoch: *since, member: *member };
        if view.has_ended(RecordId::Worker(layout.id(), *id), fence) {
            *since = epoch;
        }
    }

    let held = pool.holders.values().map(|(id, _)| *id);
    let used: BTreeSet<_> = held.chain(pool.resting.iter().copied()).collect();
    let all = (layout.worker_ids.start().0..=layout.worker_ids.end().0).map(WorkerId);
    let mut never_used = all.take(MAX_WORKER_IDS).filter(|id| !used.contains(id));
    for seen in view.healthy().filter(|seen| suits(seen)) {
        if !pool.holders.contains_key(&seen.report.member) {
            let rested = || (!pool.resting.is_empty()).then(|| pool.resting.remove(0));
            let Some(id) = never_used.next().or_else(rested) else { break };
            pool.holders.insert(seen.report.member, (id, epoch));
        }
    }
}
