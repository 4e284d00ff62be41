//! Keeping a batch's calls on one key in their order, with an owner of an earlier release.

use std::collections::BTreeSet;

use crate::{
    Counter, Miss,
    sabotage::{Flaw, flawed},
};

/// Reads one owner's outcomes, in the order of their calls.
///
/// An owner that cannot advance a key says `Undeclared`, and answers the later calls on it all the
/// same. Those must not overtake the advance, so they count as missed too.
#[derive(Debug, Default)]
pub struct Turns {
    unadvanced: BTreeSet<Counter>,
}

impl Turns {
    /// What the next call's outcome counts as.
    #[inline]
    pub fn read(&mut self, counter: Counter, outcome: Result<u64, Miss>) -> Result<u64, Miss> {
        // No other call on a key is ever undeclared.
        if matches!((counter, outcome), (Counter::Key(_), Err(Miss::Undeclared)))
            && !flawed(Flaw::AdvanceOvertaken)
        {
            self.unadvanced.insert(counter);
        }
        if self.unadvanced.contains(&counter) { Err(Miss::Undeclared) } else { outcome }
    }
}
