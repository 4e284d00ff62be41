//! How a cluster relates to earlier ones: whether it carries on from one, or looks as if it should.

use std::sync::Arc;

use pawl_protocol::{
    Settings, Table,
    arbiter::{Policy, succession::Inheritance},
    table::Bounds,
};

use crate::{Context, cluster::Manifest, report::Finding};

mod likeness;
mod stand_in;
mod succession;

pub use stand_in::dismiss;

/// What one pass found out.
#[derive(Default)]
pub struct Lineage {
    /// What its predecessor has left.
    pub inheritance: Option<Inheritance>,
    /// Ceilings that an earlier cluster of this name went on from.
    pub remembered: Option<Bounds>,
    /// Why it must not start from nothing.
    pub hold: Option<Hold>,
    /// What is worth an event, and no more.
    pub remark: Option<String>,
}

/// Why a cluster must not start from nothing.
pub enum Hold {
    /// This ends by itself.
    Waiting(Finding),
    /// A person must act.
    Stopped(Finding),
}

impl From<Hold> for Lineage {
    fn from(hold: Hold) -> Self {
        Self { hold: Some(hold), ..Self::default() }
    }
}

/// Takes the next step towards `spec.continues` or, without that, looks for a forgotten one.
///
/// `tables` has each set's, where the arbiter has seen it.
pub async fn trace(
    cluster: &Manifest,
    (settings, policy): (&Settings, &Policy),
    tables: &[Option<Arc<Table>>],
    context: &Context,
) -> Lineage {
    let Some(predecessor) = cluster.predecessor() else {
        let is_new = tables.iter().all(Option::is_none) && !policy.disposable;
        return if is_new { likeness::look(cluster, context) } else { Lineage::default() };
    };
    let name = Some(predecessor.to_string());
    let has_inherited = |it: &Option<Arc<Table>>| {
        it.as_ref().is_some_and(|table| table.extension().predecessor == name)
    };
    if !tables.is_empty() && tables.iter().all(has_inherited) {
        return Lineage::default();
    }
    let succession = succession::Succession { heir: cluster, predecessor: &predecessor, context };
    succession.advance(settings, policy).await.unwrap_or_else(|error| {
        let message = format!("Cannot yet carry on from {predecessor}: {error}.");
        Hold::Waiting(Finding("AwaitingPredecessor", message)).into()
    })
}
