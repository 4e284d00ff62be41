//! A section's map from key to value, and the memory that all such maps share.
//!
//! The map is open addressing over 16-byte slots. It grows by a quarter, so a key costs 18 to 23
//! bytes; a `HashMap` doubles, and costs up to 39.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

/// A section may always have this many slots, so that it can serve at the cap.
const LEAST_SLOTS: usize = 4;
pub(super) const ENTRY_BYTES: usize = size_of::<Entry>();

/// The bytes that one member spends on counters, over all its sets.
#[derive(Debug)]
pub struct Memory {
    used: AtomicU64,
    cap: AtomicU64,
    seed: u64,
}

impl Memory {
    /// With a secret `seed`, callers cannot choose keys that collide.
    pub fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self { used: AtomicU64::new(0), cap: AtomicU64::new(u64::MAX), seed })
    }

    /// Sets the cap. Sections above it shrink when they next fill up.
    pub fn set_cap(&self, bytes: u64) {
        self.cap.store(bytes, Relaxed);
    }

    /// The bytes in use.
    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }
}

/// A value of zero marks a free slot.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    key: u64,
    value: u64,
}

/// Where a key is, or would go. Good until the map changes.
#[derive(Clone, Copy)]
pub(super) struct Slot(usize);

#[derive(Debug)]
pub(super) struct Counters {
    entries: Box<[Entry]>,
    len: usize,
    memory: Arc<Memory>,
}

impl Counters {
    pub fn new(memory: Arc<Memory>) -> Self {
        let mut counters = Self { entries: Box::default(), len: 0, memory };
        counters.reset_to(&[]);
        counters
    }

    #[inline]
    pub fn find(&self, key: u64) -> Slot {
        let mut index = home(&self.memory, key, self.entries.len());
        // A slot is always free, so this ends.
        while self.entries[index].value != 0 && self.entries[index].key != key {
            index = if index + 1 == self.entries.len() { 0 } else { index + 1 };
        }
        Slot(index)
    }

    /// The address of its slots, and how many there are.
    #[inline]
    pub fn whereabouts(&self) -> (usize, usize) {
        (self.entries.as_ptr().addr(), self.entries.len())
    }

    /// The key's value, or zero.
    #[inline]
    pub fn value(&self, slot: Slot) -> u64 {
        self.entries[slot.0].value
    }

    /// Whether storing here would fill the map beyond seven eighths.
    #[inline]
    pub fn lacks_room_at(&self, slot: Slot) -> bool {
        self.value(slot) == 0 && (self.len + 1) * 8 > self.entries.len() * 7
    }

    #[inline]
    pub fn store(&mut self, slot: Slot, key: u64, value: u64) {
        self.len += usize::from(self.value(slot) == 0 && value != 0);
        self.entries[slot.0] = Entry { key, value };
    }

    /// Makes the map larger, unless that would pass the cap.
    pub fn grow(&mut self) -> bool {
        self.grow_by((self.entries.len() / 4).max(LEAST_SLOTS))
    }

    /// Makes room for this many keys in one step, unless that would pass the cap.
    pub fn reserve(&mut self, keys: usize) {
        if let more @ 1.. = (keys + keys / 4).saturating_sub(self.entries.len()) {
            self.grow_by(more);
        }
    }

    fn grow_by(&mut self, more: usize) -> bool {
        if self.memory.used() + bytes(more) > self.memory.cap.load(Relaxed) {
            return false;
        }
        for Entry { key, value } in self.replace(self.entries.len() + more) {
            if value != 0 {
                self.store(self.find(key), key, value);
            }
        }
        true
    }

    /// Leaves only these keys, and room for at least one more, whatever the cap.
    pub fn reset_to(&mut self, kept: &[(u64, u64)]) {
        self.replace((kept.len() * 3 / 2 + 2).max(LEAST_SLOTS));
        for &(key, value) in kept {
            self.store(self.find(key), key, value);
        }
    }

    fn replace(&mut self, slots: usize) -> Box<[Entry]> {
        self.memory.used.fetch_add(bytes(slots), Relaxed);
        self.memory.used.fetch_sub(bytes(self.entries.len()), Relaxed);
        self.len = 0;
        std::mem::replace(&mut self.entries, vec![Entry::default(); slots].into())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> + '_ {
        self.entries.iter().filter(|entry| entry.value != 0).map(|entry| (entry.key, entry.value))
    }
}

impl Drop for Counters {
    fn drop(&mut self) {
        self.replace(0);
    }
}

/// The `count` keys with the highest values, highest first. It needs memory only for those.
pub(super) fn highest(all: impl Iterator<Item = (u64, u64)>, count: usize) -> Vec<(u64, u64)> {
    let mut best = BinaryHeap::with_capacity(count);
    for (key, value) in all {
        if best.len() < count {
            best.push(Reverse((value, key)));
        } else if let Some(mut lowest) = best.peek_mut().filter(|lowest| value > lowest.0.0) {
            *lowest = Reverse((value, key));
        }
    }
    best.into_sorted_vec().into_iter().map(|Reverse((value, key))| (key, value)).collect()
}

/// Where the search for a key begins, among so many slots.
#[inline]
pub(super) fn home(memory: &Memory, key: u64, slots: usize) -> usize {
    let product = u128::from(key ^ memory.seed) * 0x9e37_79b9_7f4a_7c15;
    let hash = ((product >> 64) as u64 ^ product as u64).wrapping_mul(0xd6e8_feb8_6659_fd93);
    ((u128::from(hash) * slots as u128) >> 64) as usize
}

fn bytes(slots: usize) -> u64 {
    (slots * ENTRY_BYTES) as u64
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::testing::seeded;

    fn put(counters: &mut Counters, key: u64, value: u64) {
        if counters.lacks_room_at(counters.find(key)) {
            assert!(counters.grow());
        }
        counters.store(counters.find(key), key, value);
    }

    #[test]
    fn a_key_costs_at_most_23_bytes_which_come_back() {
        let memory = Memory::new(1);
        let mut counters = Counters::new(memory.clone());
        for key in 1..=5000 {
            put(&mut counters, key, 1);
            assert!(key < 20 || memory.used() <= 23 * key, "{} at {key}", memory.used());
        }
        drop(counters);
        assert_eq!(memory.used(), 0);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_holds_what_a_map_would(seed: u64, puts in vec((0u64..200, 1u64..), 0..400)) {
            let mut counters = Counters::new(Memory::new(seed));
            puts.iter().for_each(|&(key, value)| put(&mut counters, key, value));
            let model = BTreeMap::from_iter(puts);
            prop_assert_eq!(counters.len(), model.len());
            for key in 0..200 {
                let expected = model.get(&key).copied().unwrap_or(0);
                prop_assert_eq!(counters.value(counters.find(key)), expected);
            }
        }
    }
}
