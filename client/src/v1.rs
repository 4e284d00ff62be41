//! The messages and client stubs of `pawl.v1`, and the limits that hold on every endpoint.

#[allow(missing_docs, reason = "the generator leaves its own helpers bare")]
mod generated {
    tonic::include_proto!("pawl.v1");
}

pub use generated::*;

/// The most keys in one call.
pub const MAX_KEYS: usize = 10_000;
/// The largest request, in bytes.
pub const MAX_REQUEST_BYTES: usize = 4 << 20;
/// The Snowflake layout of a call that names none.
pub const DEFAULT_LAYOUT: &str = "default";
/// The UUID version of a call that names none.
pub const DEFAULT_UUID_VERSION: u32 = 7;
