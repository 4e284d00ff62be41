//! Pawl's Kubernetes operator.

pub mod cluster;
