//! Pawl's Kubernetes operator.

pub mod arbiter;
pub mod cluster;
