//! The commands that run to an end, one module each.

pub mod completions;
pub mod crd;
