//! Keeping a batch's calls on one key in their order, with an owner of an earlier release.

use std::collections::BTreeMap;

use crate::{
    Counter, Miss,
    sabotage::{Flaw, flawed},
};

/// Reads one owner's outcomes, in the order of their calls.
///
/// An owner that knows no advances misses each, and answers the later calls on its key all the
/// same. Those must not overtake the advance, so they count as missed too.
#[derive(Debug, Default)]
pub struct Turns {
    missed: BTreeMap<Counter, Miss>,
}

impl Turns {
    /// What the next call's outcome counts as.
    #[inline]
    pub fn read(&mut self, counter: Counter, outcome: Result<u64, Miss>) -> Result<u64, Miss> {
        if let Some(miss) = self.missed.get(&counter) {
            return Err(*miss);
        }
        if let Err(miss) = outcome
            && !miss.is_final()
            && !flawed(Flaw::AdvanceOvertaken)
            && !flawed(Flaw::BatchOvertaken)
        {
            self.missed.insert(counter, miss);
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_miss_that_is_tried_again_holds_up_its_key() {
        for (miss, later) in [(Miss::NotServed, Err(Miss::NotServed)), (Miss::FarAhead, Ok(1))] {
            let mut turns = Turns::default();
            assert_eq!(turns.read(Counter::Key(1), Err(miss)), Err(miss));
            assert_eq!(turns.read(Counter::Key(1), Ok(1)), later);
            assert_eq!(turns.read(Counter::Key(2), Ok(1)), Ok(1));
        }
    }
}
