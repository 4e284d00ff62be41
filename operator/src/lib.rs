//! Pawl's Kubernetes operator.
//!
//! ```text
//!                                    ┌─▶ lineage ◀─▶ the ledgers of earlier clusters
//! watches ─▶ controller ─▶ reconcile ┼─▶ build ─▶ apply ─▶ StatefulSets, Services, policies
//!    │                        │      └─▶ report ─▶ status, events, metrics
//!    │                        ▼ the spec
//!    └─────── the pods ──▶ arbiter ◀─▶ the ledger, the store and the members
//!
//! HTTPS ─▶ the injector, for the API server
//!       └▶ the certificate issuer, for pods
//! ```
//!
//! Every replica watches, probes and serves HTTPS, and the elected one also writes. No guarantee
//! rests on there being one, or any: without an operator owners keep serving, while failover and
//! new labelled pods wait.

pub mod arbiter;
mod build;
pub mod cluster;
mod compat;
mod controller;
mod election;
mod error;
mod etcd_secret;
mod identity;
mod inject;
mod kubernetes;
mod ledger;
mod lineage;
mod members;
mod metrics;
mod names;
mod reconcile;
mod reference_clock;
mod report;
mod server;
mod sites;
mod start;
#[cfg(test)]
mod testing;
mod watches;

pub use error::Error;
pub use identity::Enrolment;
use start::Context;
pub use start::{Options, run};
