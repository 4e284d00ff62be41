//! Pawl's rules, as state machines that do no I/O.

pub mod history;
mod key;
pub mod settings;
pub mod snowflake;
#[cfg(test)]
mod testing;
pub mod time;
mod words;

pub use key::{BadKey, Counter, Key, MAX_KEY_BYTES, Period, Place};
pub use settings::{Quorums, Settings, Shape};
pub use time::{Moment, Now, WallTime};
pub use words::*;
