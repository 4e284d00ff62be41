//! AllocSvr: answers any call, from memory or through the member that owns its key.
//!
//! ```text
//!                                 ┌─▶ Desk                   this member's sections
//! door ─▶ Allocator ─▶ router ────┤
//!            │                    └─▶ forwarder ══▶ Desk     another member's
//!            └─▶ blocks, Snowflake IDs, UUIDs
//!
//! seat ─▶ Member ─▶ store         one for each set: renews, takes, raises and releases
//! ```
//!
//! A call on an owned key costs one lock, with no disk, allocation or task switch. Any other is
//! held and routed again until it is answered or its deadline passes. Calls on one key in one batch
//! are answered in their order. A call that fails or is cancelled may leave a gap, and nothing else.

mod allocator;
mod call;
mod doors;
mod error;
mod grpc;
mod http;
mod ids;
mod metrics;
mod overview;
mod peer_port;
mod resp;
mod router;
mod seat;
pub mod status;
#[cfg(test)]
mod testing;

pub use allocator::{Allocator, Config};
pub use call::{Call, Span};
pub use doors::{Addresses, Doors};
pub use error::{Error, ErrorKind};
pub use ids::Segment;
pub use resp::fuzz_resp;
