//! True time, and what is due when.

use std::{cmp::Reverse, collections::BinaryHeap};

/// True time, which no simulated process can read, or a span of it.
pub type Micros = u64;

pub const MS: Micros = 1_000;
pub const SECOND: Micros = 1_000 * MS;

/// Things that will happen, in order.
pub struct Agenda<T> {
    time: Micros,
    /// Indexes into `slots`, so that the heap moves little.
    due: BinaryHeap<Reverse<(Micros, usize)>>,
    slots: Vec<Option<T>>,
    free: Vec<usize>,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        Self { time: 0, due: BinaryHeap::new(), slots: Vec::new(), free: Vec::new() }
    }

    pub fn time(&self) -> Micros {
        self.time
    }

    pub fn after(&mut self, delay: Micros, thing: T) {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(thing);
        self.due.push(Reverse((self.time + delay, slot)));
    }

    /// All that is yet to happen, in no order.
    pub fn pending(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().flatten()
    }

    /// Moves time on to the next thing, or to `end` if nothing comes before it.
    pub fn next_until(&mut self, end: Micros) -> Option<T> {
        if self.due.peek().is_none_or(|Reverse((time, _))| *time > end) {
            self.time = end;
            return None;
        }
        let Reverse((time, slot)) = self.due.pop()?;
        self.time = time;
        self.free.push(slot);
        self.slots[slot].take()
    }
}
