//! The commands that run until they are told to stop, one module each, and what they share.

pub mod dev;
mod listeners;
mod membership;
pub mod operator;
mod process;
pub mod sidecar;
pub mod store;
