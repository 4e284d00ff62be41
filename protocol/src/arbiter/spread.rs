//! Spreading sections over owners by weight, moving as few as possible.

use std::{cmp::Reverse, collections::BTreeMap, iter};

use crate::MemberId;

/// What may be done with a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    /// It needs an owner.
    Orphan,
    /// It may be moved from its owner.
    Movable(MemberId),
    /// It must stay.
    Pinned(MemberId),
}

/// The moves to make, as a section's index and its new owner.
pub(super) fn spread(slots: &[Slot], owners: &[(MemberId, u32)]) -> Vec<(usize, MemberId)> {
    let mut held = BTreeMap::<MemberId, usize>::new();
    for slot in slots {
        if let Slot::Movable(owner) | Slot::Pinned(owner) = slot {
            *held.entry(*owner).or_default() += 1;
        }
    }
    let quotas = quotas(slots.len(), owners, &held);
    let lacking = |(owner, quota): (&MemberId, &usize)| {
        iter::repeat_n(*owner, quota.saturating_sub(held.get(owner).copied().unwrap_or(0)))
    };
    let takers: Vec<_> = quotas.iter().flat_map(lacking).collect();
    let mut spare = |slot: &Slot| match slot {
        Slot::Movable(owner) => {
            let held = held.entry(*owner).or_default();
            let over = *held > quotas.get(owner).copied().unwrap_or(0);
            *held -= usize::from(over);
            over
        }
        Slot::Orphan => true,
        Slot::Pinned(_) => false,
    };
    (0..slots.len()).filter(|index| spare(&slots[*index])).zip(takers).collect()
}

/// Each owner's share, rounded down or up. Rounding up goes first to those who need not move for it.
fn quotas(
    sections: usize,
    owners: &[(MemberId, u32)],
    held: &BTreeMap<MemberId, usize>,
) -> BTreeMap<MemberId, usize> {
    let total: u64 = owners.iter().map(|(_, weight)| u64::from(*weight)).sum();
    let mut shares: Vec<_> = (owners.iter())
        .map(|&(owner, weight)| (owner, sections as u64 * u64::from(weight)))
        .map(|(owner, exact)| (owner, (exact / total) as usize, exact % total))
        .collect();
    let left_over = sections - shares.iter().map(|(_, share, _)| share).sum::<usize>();
    shares.sort_by_key(|&(owner, share, remainder)| {
        let has_more = held.get(&owner).is_some_and(|held| *held > share);
        Reverse((remainder > 0, has_more, remainder))
    });
    let rounded = |(rank, (owner, share, _))| (owner, share + usize::from(rank < left_over));
    shares.into_iter().enumerate().map(rounded).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::testing::seeded;

    fn slot() -> impl Strategy<Value = Slot> {
        let member = || (1u64..8).prop_map(MemberId);
        prop_oneof![
            Just(Slot::Orphan),
            member().prop_map(Slot::Movable),
            member().prop_map(Slot::Pinned)
        ]
    }

    fn owners() -> impl Strategy<Value = Vec<(MemberId, u32)>> {
        vec(1u32..5, 1..6).prop_map(|weights| (1..).map(MemberId).zip(weights).collect())
    }

    fn apply(slots: &mut [Slot], owners: &[(MemberId, u32)]) -> usize {
        let moves = spread(slots, owners);
        moves.iter().for_each(|&(index, owner)| slots[index] = Slot::Movable(owner));
        moves.len()
    }

    #[test]
    fn a_newcomer_takes_its_share_and_nothing_else_moves() {
        let owners: Vec<_> = (1..=4).map(|id| (MemberId(id), 1)).collect();
        let mut slots = [Slot::Orphan; 4096];
        assert_eq!(apply(&mut slots, &owners[..3]), 4096);
        assert_eq!(apply(&mut slots, &owners), 1024);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_orphan_is_placed_and_nothing_pinned_moves(before in vec(slot(), 1..60), owners in owners()) {
            let mut after = before.clone();
            apply(&mut after, &owners);
            for (before, after) in before.into_iter().zip(after) {
                prop_assert_ne!(after, Slot::Orphan);
                prop_assert!(!matches!(before, Slot::Pinned(_)) || before == after);
            }
        }

        #[test]
        fn shares_are_within_one_of_the_weights_and_then_stay(slots in vec(slot(), 1..60), owners in owners()) {
            let unpinned = |slot| if let Slot::Pinned(owner) = slot { Slot::Movable(owner) } else { slot };
            let mut slots: Vec<_> = slots.into_iter().map(unpinned).collect();
            apply(&mut slots, &owners);
            let total: u32 = owners.iter().map(|(_, weight)| weight).sum();
            for &(owner, weight) in &owners {
                let share = slots.iter().filter(|slot| **slot == Slot::Movable(owner)).count() as f64;
                let exact = slots.len() as f64 * f64::from(weight) / f64::from(total);
                prop_assert!((share - exact).abs() < 1.0);
            }
            prop_assert_eq!(apply(&mut slots, &owners), 0);
        }
    }
}
