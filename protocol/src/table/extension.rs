//! The part of a table that a member can do without.
//!
//! Whatever it means for values is put into the floors and the ceilings, which every release obeys.
//! The rest only spares members a wait, or is about names that they then do not see. So a sidecar
//! that skips it serves correctly. The exception is a store that has moved, whose tables such a
//! sidecar cannot read at all.

use std::collections::{BTreeMap, BTreeSet};

use super::Placement;
use crate::{
    MemberId, TagId,
    settings::{Cycle, LaterFields},
    snowflake::Layout,
};

/// What a table remembers besides its [`Contents`](super::Contents).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extension {
    /// The tags that were declared once. Their names are in the ceilings.
    pub(crate) removed_tags: BTreeMap<TagId, RemovedTag>,
    /// The layouts that were declared once, by name.
    pub(crate) removed_layouts: BTreeMap<String, Layout>,
    /// The later fields of the names that have any, declared or removed.
    pub later: LaterFields,
    /// The rates that bound the ceilings.
    pub clock_floor: ClockFloor,
    /// Whether the ceilings come from records that may be out of date, and have no margin yet.
    pub(crate) stale_ceilings: bool,
    /// The cluster above whose values this one has started.
    pub predecessor: Option<String>,
    /// The cluster that carries on from this one, which is retired for good.
    pub heir: Option<Heir>,
    /// Whether a retired cluster's ceilings are final, so that its heir may start above them.
    pub closed: bool,
    /// The peers that are silent, or have been ejected. Nobody should wait for their answers.
    pub(crate) unresponsive: BTreeSet<MemberId>,
    /// Whether every member is leaving, so that none should wait to be relieved.
    pub all_leaving: bool,
    /// The set's stores, unless every process is told of the only one when it starts.
    pub placement: Option<Placement>,
}

/// What binds a tag that is declared again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RemovedTag {
    pub start: u64,
    pub ordered: bool,
    pub cycle: Option<Cycle>,
    pub headroom: u64,
}

/// Rates in values a second. No ceiling passes its rate times the seconds since 2026 began.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClockFloor {
    /// For the sequences.
    pub sequences: Option<u64>,
    /// For each tag that has one.
    pub tags: BTreeMap<TagId, u64>,
}

impl ClockFloor {
    /// Whether anything has a rate. Time is then bound to the clock as well.
    pub fn is_set(&self) -> bool {
        self.sequences.is_some() || !self.tags.is_empty()
    }
}

/// The one cluster that may carry on from a retired one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heir {
    /// Its name.
    pub name: String,
    /// What tells it from a later cluster of that name.
    pub uid: String,
}

impl Heir {
    /// The heir with this name and uid.
    pub fn new(name: String, uid: String) -> Self {
        Self { name, uid }
    }
}
