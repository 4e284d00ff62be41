//! Choosing who owns the sections.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    roster::{DEBOUNCE, Seen, View},
    spread::{Slot, spread},
    *,
};

/// How many holders of each layout the table says how to reach, for members without a worker id.
const LISTED_HOLDERS: usize = 8;

/// Sections go to the best standing that any healthy member has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Home,
    OtherSet,
    Weightless,
    Leaving,
}

fn standing(seen: &Seen) -> Standing {
    match seen {
        _ if seen.is_leaving() => Standing::Leaving,
        Seen { pod: Pod { weight: 0, .. }, .. } => Standing::Weightless,
        Seen { home: false, .. } => Standing::OtherSet,
        _ => Standing::Home,
    }
}

/// Gives out the sections that have lost their owner, and evens out those that are being served.
///
/// Unless `due`, nothing moves while every section has a healthy owner.
pub(super) fn assign(next: &mut Contents, view: &View, due: bool) {
    let shares = next.shares();
    let unsure = shares.keys().any(|owner| view.health(*owner) == Health::Presumed);
    let slot = |(index, fence): (u16, &Option<Fence>)| match *fence {
        Some(fence) if view.serves(Section(index), fence) && !unsure => Slot::Movable(fence.member),
        Some(fence) if matches!(view.health(fence.member), Health::Healthy | Health::Presumed) => {
            Slot::Pinned(fence.member)
        }
        _ => Slot::Orphan,
    };
    let slots: Vec<_> = (0..).zip(&next.sections).map(slot).collect();
    let epoch = next.version.into();
    if due || slots.iter().any(|slot| matches!(slot, Slot::Orphan)) {
        let owners = candidates(view, next.settings.max_owners, |it| shares.contains_key(&it));
        for (index, member) in spread(&slots, &owners) {
            next.sections[index] = Some(Fence { epoch, member });
        }
    }
    for (index, fence) in (0..).zip(&mut next.sections) {
        let ended = |fence: &&mut Fence| view.has_ended(RecordId::Section(Section(index)), **fence);
        fence.as_mut().filter(ended).into_iter().for_each(|fence| fence.epoch = epoch);
    }
}

/// Who should own sections, with their weights.
fn candidates(view: &View, most: u16, owns: impl Fn(MemberId) -> bool) -> Vec<(MemberId, u32)> {
    let best = view.healthy().map(standing).min();
    let (mut chosen, mut joining): (Vec<_>, Vec<_>) = (view.healthy())
        .filter(|seen| Some(standing(seen)) == best)
        .partition(|seen| owns(seen.report.member));
    // Nothing is gained by moving sections from one leaving member to another.
    let wanted = best != Some(Standing::Leaving);
    // Once one newcomer has waited, all join, so that a rollout makes few tables.
    if chosen.is_empty() || wanted && joining.iter().any(|seen| seen.healthy_for >= DEBOUNCE) {
        joining.sort_by_key(|seen| Reverse(seen.healthy_for));
        // In a rollout the oldest pods are the next to go, and would only hand over again.
        if view.members.values().any(Seen::is_leaving) {
            joining.reverse();
        }
        joining.sort_by_key(|seen| Reverse((seen.pod.weight, seen.healthy_for >= DEBOUNCE)));
        chosen.append(&mut joining);
    }
    chosen
        .iter()
        .take(most.into())
        .map(|seen| (seen.report.member, seen.pod.weight.max(1)))
        .collect()
}

/// Lists the owners, those who may be asked for a release, and some holders of worker ids.
pub(super) fn list_peers(next: &mut Contents, ledger: &Table, view: &View) {
    let mut listed =
        BTreeSet::from_iter(next.shares().into_keys().chain(ledger.shares().into_keys()));
    // A former owner that has not seen its last table yet will be keeping sections when it does.
    let keeps = |seen: &&Seen| seen.report.keeping || seen.report.owning;
    listed.extend(view.members.values().filter(keeps).map(|seen| seen.report.member));
    for pool in next.pools.values() {
        let staying =
            |member: &&MemberId| view.members.get(member).is_some_and(|it| !it.is_leaving());
        listed.extend(pool.holders.keys().filter(staying).take(LISTED_HOLDERS));
    }
    let peer =
        |member| view.members.get(&member).map(Seen::peer).or(ledger.peers.get(&member).cloned());
    next.peers = listed.into_iter().filter_map(|member| Some((member, peer(member)?))).collect();
}

/// Whether `next` says how to reach a holder of some layout, where the ledger names none.
///
/// That is the only change of peers that is worth a table by itself.
pub(super) fn lists_first_holder(next: &Contents, ledger: &Table) -> bool {
    next.pools.values().any(|pool| {
        let lists = |table: &Contents| pool.holders.keys().any(|it| table.peers.contains_key(it));
        lists(next) && !lists(ledger)
    })
}
