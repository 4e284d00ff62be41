//! Making room for more keys: in blocks where they are dense, and else in a larger table.

use std::ops::Range;

use super::*;

/// The most uids in one block. A larger `sectionSize` is cut into several.
pub const MAX_BLOCK: u64 = 1024;
/// A smaller block would save less than its own place in the list takes.
const LEAST_BLOCK: usize = 16;
/// Few hashes of strings are below this, so a table of those is not searched for dense uids.
const MAX_DENSE_UID: u64 = 1 << 56;

impl Counters {
    /// Makes room for these keys and values, unless that would pass the cap.
    pub fn reserve(&mut self, coming: &[(u64, u64)]) -> bool {
        let mut widening = 0;
        let mut loose = Vec::new();
        for &(key, value) in coming {
            match self.block_of(key) {
                None => loose.push((key, value)),
                Some(slot) => widening = widening.max(self.lack_at(slot, value)),
            }
        }
        // `store` does the widening.
        self.memory.has_room_for(widening) && (loose.is_empty() || self.rebuild(&loose))
    }

    /// Moves the table's dense keys to new blocks, and the rest to a new table.
    fn rebuild(&mut self, coming: &[(u64, u64)]) -> bool {
        let all = || self.in_table(0..self.table.len()).chain(coming.iter().copied());
        let highest = all().map(|(_, value)| self.offset_of(value)).max().unwrap_or(0);
        let (dense, in_dense) = self.dense_blocks(all().map(|(key, _)| key));
        let rows = rows_for(self.filled + coming.len() - in_dense);
        let lengths = dense.iter().map(|uids| (uids.end - uids.start) as usize);
        let needed = lengths.map(|len| size_of::<Block>() + len * Rows::<0>::width_for(highest));
        let needed = needed.sum::<usize>() + rows * Table::width_for(highest);
        if !self.memory.has_room_for(needed.saturating_sub(self.table.bytes().len())) {
            return false;
        }
        let moving = Vec::from_iter(self.in_table(0..self.table.len()));
        self.charge(self.table.bytes().len(), needed);
        (self.table, self.filled) = (Table::new(rows, highest), 0);
        self.len -= moving.len();
        self.blocks.reserve(dense.len());
        for uids in dense {
            let rows = Rows::new((uids.end - uids.start) as usize, highest);
            let place = self.blocks.partition_point(|block| block.first < uids.start);
            self.blocks.insert(place, Block { first: uids.start, rows });
        }
        for (key, value) in moving {
            self.store(self.find(key), key, value);
        }
        true
    }

    /// The blocks that a sixth or more of are among `keys`, and how many keys are in those.
    ///
    /// At a sixth a key costs 24 bytes, and from a quarter on less than in the table. Waiting for
    /// that would let the table grow larger than the blocks that replace it.
    fn dense_blocks(&self, keys: impl Iterator<Item = u64>) -> (Vec<Range<u64>>, usize) {
        let mut uids = Vec::from_iter(keys.filter(|key| *key < MAX_DENSE_UID));
        uids.sort_unstable();
        let (mut blocks, mut in_blocks, mut rest) = (Vec::new(), 0, &uids[..]);
        while let Some(&uid) = rest.first() {
            let within = uid % self.section_size;
            let start = uid - within % MAX_BLOCK;
            let end = (start + MAX_BLOCK).min(uid - within + self.section_size);
            let count = rest.iter().take_while(|uid| **uid < end).count();
            if count >= LEAST_BLOCK && count as u64 * 6 >= end - start && end <= MAX_DENSE_UID {
                blocks.push(start..end);
                in_blocks += count;
            }
            rest = &rest[count..];
        }
        (blocks, in_blocks)
    }
}

/// The rows of a table that these keys fill to seven tenths, so that it takes a quarter more.
pub(super) fn rows_for(keys: usize) -> usize {
    (keys * 10 / 7 + 2).max(LEAST_ROWS)
}
