//! A run's only source of chance.

use std::ops::Range;

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn within(&mut self, range: Range<u64>) -> u64 {
        self.0.u64(range)
    }

    /// Any number but zero.
    pub fn id(&mut self) -> u64 {
        self.0.u64(1..)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.within(0..bound as u64) as usize
    }

    /// True once in `times`, or with zero never.
    pub fn among(&mut self, indices: Range<usize>) -> usize {
        indices.start + self.below(indices.len())
    }

    pub fn one_in(&mut self, times: u64) -> bool {
        times > 0 && self.within(0..times) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
