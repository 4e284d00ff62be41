//! A cluster's settings, as they travel in its tables.

use std::time::Duration;

use crate::{TagId, snowflake::Layout};

mod check;
mod later;

pub use check::BadSetting;
pub(crate) use check::{item as check_item, of_tag as check_tag, path_of_tag};
pub use later::{LaterFields, MAX_STRIDE, Stride};

/// The most sets in a cluster.
pub const MAX_SETS: u16 = 16;
/// The most sections in a set.
pub const MAX_SECTIONS: u16 = 16_384;
/// The most replicas in a store.
pub const MAX_REPLICAS: u8 = 7;
/// The most tags declared at once.
pub const MAX_TAGS: usize = 1_000;
/// The most tags that a cluster knows, declared or removed.
pub const MAX_TAGS_EVER: usize = 4_000;
/// The most Snowflake layouts.
pub const MAX_LAYOUTS: usize = 8;
/// The longest name of a tag or a layout, in bytes.
pub const MAX_NAME_BYTES: usize = 512;
/// The most adjacent values in one call, and so the largest block.
pub const MAX_COUNT: u32 = 1_000_000;

/// How many replicas a store has, and how many of them answer a read or a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quorums {
    /// N.
    pub replicas: u8,
    /// R.
    pub read: u8,
    /// W.
    pub write: u8,
}

impl Quorums {
    /// Majorities of `replicas`.
    pub const fn majority(replicas: u8) -> Self {
        Self { replicas, read: replicas / 2 + 1, write: replicas / 2 + 1 }
    }

    /// These quorums, with a majority for each that is not given.
    pub fn or_majority(replicas: u8, read: Option<u8>, write: Option<u8>) -> Self {
        let usual = Self::majority(replicas);
        Self { replicas, read: read.unwrap_or(usual.read), write: write.unwrap_or(usual.write) }
    }

    /// How many other replicas an empty one copies: enough to meet every read and write quorum.
    pub fn donors(&self) -> usize {
        usize::from(self.replicas - self.read.min(self.write)) + 1
    }
}

/// The settings that are fixed for the life of a cluster's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Sets in the cluster.
    pub sets: u16,
    /// Sections in each set.
    pub sections: u16,
    /// Adjacent uids that stay together.
    pub section_size: u64,
    /// Each set's store. A store that replicates by itself counts as one replica.
    pub quorums: Quorums,
}

impl Default for Shape {
    fn default() -> Self {
        Self { sets: 1, sections: 4096, section_size: 1000, quorums: Quorums::majority(3) }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { sets, sections, section_size, quorums: Quorums { replicas, read, write } } =
            self;
        write!(
            f,
            "sets {sets}, sections {sections}, sectionSize {section_size}, \
             replicas {replicas}, readQuorum {read}, writeQuorum {write}"
        )
    }
}

/// Everything that a `SequenceCluster` says about how IDs are made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// What cannot change.
    pub shape: Shape,
    /// The least by which a limit rises.
    pub step: u64,
    /// Every sequence value is above this.
    pub floor: u64,
    /// No sequence value is above this.
    pub max_value: u64,
    /// How far the sequences' ceiling runs ahead of their highest limit.
    pub headroom: u64,
    /// Each call advances by a random amount from 1 to this.
    pub random_increment: u32,
    /// How long a renewal lets a member serve.
    pub lease: Duration,
    /// The most members that own sections in one set.
    pub max_owners: u16,
    /// The bytes that one sidecar spends on counters.
    pub counter_memory: u64,
    /// How long a call is held when its caller gave no deadline.
    pub deadline: Duration,
    /// How far a wall clock may be from its peers' and still make Snowflake IDs.
    pub max_clock_skew: Duration,
    /// The segment tags.
    pub tags: Vec<Tag>,
    /// The Snowflake layouts.
    pub layouts: Vec<Layout>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            shape: Shape::default(),
            step: 10_000,
            floor: 0,
            max_value: (1 << 53) - 1,
            headroom: 100_000_000_000,
            random_increment: 1,
            lease: Duration::from_millis(500),
            max_owners: 64,
            counter_memory: 64 << 20,
            deadline: Duration::from_millis(4500),
            max_clock_skew: Duration::from_secs(5),
            tags: Vec::new(),
            layouts: vec![Layout::default()],
        }
    }
}

impl Settings {
    /// How long a new owner outwaits a lease: a tenth more, for clocks that run at other rates.
    pub fn wait(&self) -> Duration {
        self.lease + self.lease / 10
    }

    /// The layout with this name.
    pub fn layout(&self, name: &str) -> Option<&Layout> {
        self.layouts.iter().find(|layout| layout.name == name)
    }
}

/// A named counter whose values are handed out in blocks, or one call at a time if ordered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    /// What callers ask for.
    pub name: String,
    /// The least value.
    pub start: u64,
    /// The smallest block, and the least by which the tag's limit rises.
    pub block_size: u32,
    /// Whether every call goes to the owner. A tag with a cycle is ordered either way.
    pub ordered: bool,
    /// No value is above this.
    pub max_value: u64,
    /// How far the tag's ceiling runs ahead of its limit.
    pub headroom: u64,
    /// Each value is a random amount from 1 to this above the last.
    pub random_increment: u32,
    /// When the tag starts over.
    pub cycle: Option<Cycle>,
}

impl Tag {
    /// A tag with the defaults, some of which it takes from its cluster.
    pub fn new(name: impl Into<String>, cluster: &Settings) -> Self {
        Self {
            name: name.into(),
            start: 1,
            block_size: 1000,
            ordered: false,
            max_value: cluster.max_value,
            headroom: cluster.headroom,
            random_increment: 1,
            cycle: None,
        }
    }

    /// The hash that stands for this tag in the store.
    pub fn id(&self) -> TagId {
        TagId::of(&self.name)
    }

    /// Whether sidecars serve this tag from blocks of their own.
    pub fn in_blocks(&self) -> bool {
        !self.ordered && self.cycle.is_none()
    }
}

/// How a tag starts over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cycle {
    /// The length of a period.
    pub every: Every,
    /// The IANA name of the zone whose midnight begins a period.
    pub time_zone: String,
    /// How many periods before the present one keep their counters.
    pub retain: u16,
}

/// The length of a period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Every {
    /// A calendar day.
    Day,
    /// A calendar month.
    Month,
}

impl Every {
    fn most_days(self) -> u32 {
        match self {
            Self::Day => 1,
            Self::Month => 31,
        }
    }
}

impl Cycle {
    /// The days that `retain` periods span at most.
    pub(crate) fn retained_days(&self) -> u32 {
        u32::from(self.retain) * self.every.most_days()
    }
}
