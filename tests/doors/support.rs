//! Running `pawl`, and plain clients of its doors.

mod command;

pub use command::{Ran, pawl, pawl_reading};
