//! The [`IdService`], and a module for each kind of ID, which adds that kind's methods to it.
//!
//! A new kind is a module here, a name in [`Kind`](crate::metrics::Kind), and a route or a command
//! in each server.

mod block_cache;
mod memory;
mod period;
mod segment;
mod sequence;
mod series;
mod service;
mod snowflake;
mod uuid;

pub use memory::MemoryBounds;
pub use period::Length;
pub use segment::{Block, Segment};
pub use series::Numbered;
pub use service::{Config, IdService};
pub use snowflake::timestamp;

/// The most values that one call lists.
const MAX_LISTED: u32 = 10_000;
