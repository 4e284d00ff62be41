//! What Pawl's roles share: the gRPC servers, and the messages and links between pods.
//!
//! Applications need only [`pawl_client`], which [`client`] and [`v1`] re-export.

pub mod accept;
pub mod admin;
pub mod client;
pub mod clock;
pub mod error;
pub mod link;
pub mod peer;
pub mod redis;
#[cfg(test)]
mod released_paths;
pub mod spelling;
pub mod v1;

/// This release of Pawl.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
