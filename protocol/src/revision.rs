//! What a release understands, so that a setting can wait for the processes that would reject it.

use std::time::Duration;

/// Counts the releases that added such a setting. One that says nothing has revision 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Revision(pub u32);

impl Revision {
    /// This release's.
    pub const CURRENT: Self = Self(1);

    /// The shortest lease that a process of this revision accepts in a table.
    pub fn least_lease(self) -> Duration {
        Duration::from_millis(if self.0 == 0 { 500 } else { 100 })
    }
}
