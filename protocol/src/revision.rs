//! What a release understands, so that a setting can wait for the processes that would reject it.

use std::time::Duration;

/// Counts the releases that added such a setting. One that says nothing has revision 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(pub u32);

impl Revision {
    /// This release's.
    pub const CURRENT: Self = Self(1);

    /// Whether a sidecar of this revision sees the names that have later fields.
    pub fn knows_later_fields(self) -> bool {
        self.0 > 0
    }

    /// Whether a replica of this revision can be sealed.
    pub fn knows_moves(self) -> bool {
        self.0 > 0
    }

    /// The shortest lease that a process of this revision accepts in a table.
    pub fn least_lease(self) -> Duration {
        Duration::from_millis(if self.0 == 0 { 500 } else { 100 })
    }
}
