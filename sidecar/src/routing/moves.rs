//! The last few changes of owner, for people.

use std::collections::{BTreeMap, VecDeque};

use pawl_protocol::*;

const REMEMBERED: usize = 32;

/// Sections that went from one pod to another in one table.
#[derive(Clone, Debug)]
pub struct Move {
    pub at: WallTime,
    pub version: Version,
    pub from: Option<String>,
    pub to: Option<String>,
    pub sections: u64,
}

/// Newest first.
#[derive(Clone, Debug, Default)]
pub struct Moves(pub VecDeque<Move>);

impl Moves {
    /// Notes the moves between two tables, and returns how many sections they were of.
    pub fn note(&mut self, at: WallTime, old: &Table, new: &Table) -> u64 {
        let mut counts = BTreeMap::<_, u64>::new();
        for section in (0..new.settings.shape.sections).map(Section) {
            let owners = (old.owner(section), new.owner(section));
            if owners.0 != owners.1 {
                *counts.entry(owners).or_default() += 1;
            }
        }
        let name = |table: &Table, owner: Option<_>| Some(table.peers.get(&owner?)?.name.clone());
        for (&(from, to), &sections) in counts.iter().take(REMEMBERED) {
            let (from, to) = (name(old, from), name(new, to));
            self.0.push_front(Move { at, version: new.version, from, to, sections });
        }
        self.0.truncate(REMEMBERED);
        counts.values().sum()
    }
}
