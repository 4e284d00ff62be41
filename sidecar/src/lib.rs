//! AllocSvr: answers any call, from memory or through the member that owns its key.
//!
//! The modules are layers, and each uses only those below it, as `tests/layers.rs` checks.
//!
//! ```text
//! server, peer_port    gRPC, HTTP and the Redis protocol for callers, and the calls between pods
//! status               the status page, and the metrics that are read at each scrape
//! ids                  the IdService, and a module for each kind of ID
//! routing              gets a call to its section's owner, and drives each set's Member
//! budget               the memory that callers can make it hold
//! metrics, error       what is counted, and why a call failed
//! ```
//!
//! A call on an owned key costs one lock, with no disk, allocation or task switch. Any other is
//! held and routed again until it is answered or its deadline passes. Calls on one key in one batch
//! are answered in their order. A call that fails or is cancelled may leave a gap, and nothing else.

mod budget;
mod compat;
mod error;
mod ids;
mod metrics;
mod peer_port;
mod routing;
mod server;
pub mod status;
#[cfg(test)]
mod testing;

pub use compat::*;
pub use error::{Error, ErrorKind};
pub use ids::{Block, Config, IdService, MemoryBounds, Numbered, Segment};
pub use routing::{Call, Span};
pub use server::{Address, Addresses, Servers, fuzz_resp};
