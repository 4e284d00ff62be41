//! Pawl's gRPC messages, its links between pods, and its Rust client.

pub mod client;
pub mod v1;
