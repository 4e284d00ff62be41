//! Pawl's gRPC messages, its links between pods, and its Rust client.
//!
//! Applications need only [`client`] and [`v1`]. The rest is what Pawl's own roles share.

pub mod accept;
pub mod admin;
pub mod client;
pub mod clock;
pub mod link;
pub mod peer;
pub mod v1;

/// This release of Pawl.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
