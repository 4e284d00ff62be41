//! Checks recorded calls against the guarantees: Unique, Ordered and Current.
//!
//! A call is *before* another only if it ended strictly before the other started. The check takes
//! O(n log n), and sees only what was recorded: a value whose reply was lost shows as a gap.

use std::{collections::BTreeMap, fmt};

mod check;
#[cfg(test)]
mod tests;

/// The most breaches that a summary lists. It counts them all.
pub const MAX_LISTED: usize = 100;

/// What values must not repeat within.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// A sequence's key.
    Key(String),
    /// A segment tag, with its period if it has one.
    Tag(String, Option<String>),
    /// A Snowflake layout.
    Layout(String),
    /// All UUIDs.
    Uuids,
}

/// What a call returned. Values are wide enough for a UUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The first and last of adjacent values with every guarantee: a key's, or an ordered tag's.
    Next(u128, u128),
    /// The first and last of adjacent values that are only Unique: a block's, a Snowflake ID, a UUID.
    Unordered(u128, u128),
    /// Where a key stood.
    Current(u128),
    /// An error, or no reply. It proves nothing, and is only counted.
    Failed,
}

/// One call. One that returned values which are not adjacent is recorded once for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The recorder's own name for it, such as a line number.
    pub id: u64,
    /// A time no later than its sending, in any unit.
    pub start: u64,
    /// A time no earlier than its reply.
    pub end: u64,
    /// What it returned.
    pub answer: Answer,
}

/// Calls, recorded in any order.
#[derive(Clone, Debug, Default)]
pub struct History {
    calls: BTreeMap<Subject, Vec<Call>>,
    failed: u64,
}

/// How much to check.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Check only what rests on no clock.
    pub unique_only: bool,
    /// How far apart the recorders' clocks may be, in the calls' unit.
    pub max_skew: u64,
}

/// One of the three promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guarantee {
    /// No value is returned twice.
    Unique,
    /// A call that starts after another has ended gets larger values.
    Ordered,
    /// `current` is at least every value returned before it, and below every later one.
    Current,
}

/// Two calls that cannot both be right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    /// What they break.
    pub guarantee: Guarantee,
    /// What they asked about.
    pub subject: Subject,
    /// The earlier call. For Unique, the one whose values begin lower.
    pub first: Call,
    /// The other.
    pub second: Call,
}

/// The holes between a subject's lowest and highest values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    /// How many holes.
    pub count: u64,
    /// How many values they skip.
    pub values: u128,
}

/// What a check found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Calls that were answered, and so checked.
    pub calls: u64,
    /// Calls that failed.
    pub failed: u64,
    /// Subjects with an answered call.
    pub subjects: usize,
    /// How many calls broke each guarantee. Empty if all is well.
    pub broken: BTreeMap<Guarantee, u64>,
    /// The first [`MAX_LISTED`] breaches.
    pub breaches: Vec<Breach>,
    /// The keys and tags that have gaps, which break nothing.
    pub gaps: BTreeMap<Subject, Gaps>,
}

impl History {
    /// Adds a call.
    pub fn record(&mut self, subject: Subject, call: Call) {
        match call.answer {
            Answer::Failed => self.failed += 1,
            _ => self.calls.entry(subject).or_default().push(call),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => write!(f, "key {key:?}"),
            Self::Tag(tag, None) => write!(f, "tag {tag:?}"),
            Self::Tag(tag, Some(period)) => write!(f, "tag {tag:?} in {period:?}"),
            Self::Layout(layout) => write!(f, "layout {layout:?}"),
            Self::Uuids => write!(f, "UUIDs"),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Next(first, last) | Self::Unordered(first, last) if first == last => {
                write!(f, "took {first}")
            }
            Self::Next(first, last) | Self::Unordered(first, last) => {
                write!(f, "took {first} to {last}")
            }
            Self::Current(value) => write!(f, "read {value}"),
            Self::Failed => write!(f, "failed"),
        }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { guarantee, subject, first, second } = self;
        let other = if *guarantee == Guarantee::Unique { "another" } else { "a later one" };
        write!(
            f,
            "{guarantee:?} is broken for {subject}: one call {}, and {other} {}",
            first.answer, second.answer
        )
    }
}
