//! Everything that callers touch, against real `pawl` processes.
#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod leaf;
mod support;
