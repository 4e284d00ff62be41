//! One number for each thing that counts: the form of both floors and ceilings.

use std::collections::BTreeMap;

use crate::Limit;

/// A bound on the sequences, on time, and on each tag. A cluster's ceilings are its whole backup.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// For every key.
    pub sequences: Limit,
    /// For Snowflake IDs and periods, in milliseconds since 1970.
    pub time: Limit,
    /// For every tag that was ever declared, so that removing one forgets nothing.
    pub tags: BTreeMap<String, Limit>,
}

impl Bounds {
    /// A tag's bound, or zero.
    pub fn tag(&self, name: &str) -> Limit {
        self.tags.get(name).copied().unwrap_or_default()
    }

    /// Lifts each bound to the other's, where that is higher.
    pub fn lift(&mut self, other: &Self) {
        self.sequences = self.sequences.max(other.sequences);
        self.time = self.time.max(other.time);
        for (name, bound) in &other.tags {
            self.tags.insert(name.clone(), self.tag(name).max(*bound));
        }
    }
}
