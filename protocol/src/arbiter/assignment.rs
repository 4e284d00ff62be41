//! Dividing the pods among the sets, so that each set has allocators of its own.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// Which set each pod, by address, should own sections of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SetAssignment(BTreeMap<String, SetId>);

impl SetAssignment {
    /// Gives a set the owners in its table that have no home yet, so that a restart moves nothing.
    pub fn learn(&mut self, set: SetId, table: &Table) {
        for owner in table.shares().keys().filter_map(|owner| table.peers.get(owner)) {
            self.0.entry(owner.address.clone()).or_insert(set);
        }
    }

    /// Houses the pods that can own sections, evenly, moving as few as possible.
    pub fn settle(&mut self, pods: &[Pod], sets: u16) {
        let able = pods.iter().filter(|pod| pod.weight > 0 && !pod.terminating);
        let able: BTreeSet<_> = able.map(|pod| &pod.address).collect();
        let mut houses = vec![Vec::new(); sets.into()];
        let mut homeless = Vec::new();
        for address in able {
            let house = self.0.get(address).and_then(|set| houses.get_mut(usize::from(set.0)));
            house.unwrap_or(&mut homeless).push(address);
        }
        loop {
            let sizes = || houses.iter().map(Vec::len).zip(0..);
            let Some(((least, smallest), (most, largest))) = sizes().min().zip(sizes().max())
            else {
                break;
            };
            let spare = |house: &mut Vec<_>| if most > least + 1 { house.pop() } else { None };
            let Some(address) = homeless.pop().or_else(|| spare(&mut houses[largest])) else {
                break;
            };
            houses[smallest].push(address);
        }
        let housed = (0..).zip(houses).flat_map(|(set, house)| {
            house.into_iter().map(move |address: &String| (address.clone(), SetId(set)))
        });
        self.0 = housed.collect();
    }

    /// Whether a pod belongs to a set.
    pub fn is_home(&self, pod: &Pod, set: SetId) -> bool {
        self.0.get(&pod.address) == Some(&set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::pod;

    #[test]
    fn sets_stay_even_and_pods_stay_put_where_they_can() {
        let pods: Vec<_> = (1..=4).map(pod).collect();
        let mut assignment = SetAssignment::default();
        assignment.settle(&pods, 2);
        let (first, second): (Vec<_>, Vec<_>) =
            pods.iter().cloned().partition(|it| assignment.is_home(it, SetId(0)));
        assert_eq!((first.len(), second.len()), (2, 2));

        assignment.settle(&[&first[..], &second[..1]].concat(), 2);
        assert!(first.iter().all(|pod| assignment.is_home(pod, SetId(0))));
        assignment.settle(&first, 2);
        assert!(assignment.is_home(&first[0], SetId(0)) && assignment.is_home(&first[1], SetId(1)));
    }
}
