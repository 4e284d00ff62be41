//! Tests that disturb what all share: the operator, a node or the API server.
//!
//! They are in one module so that they run one after another, and the rest side by side.

mod lifecycle;
mod recovery;
mod restores;
mod testbed;
