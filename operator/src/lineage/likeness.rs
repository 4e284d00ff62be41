//! Noticing that a new cluster is probably an old one under another name.

use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Resource, ResourceExt};
use pawl_api::{clock, link::ClusterName};
use pawl_protocol::SetId;

use super::{Hold, Lineage};
use crate::{
    Context,
    cluster::Manifest,
    kubernetes::timestamp,
    ledger::{self, Description},
    names::{self, UNRELATED_TO},
    report::Finding,
};

/// How long a new cluster waits to see whether an older one like it is being replaced. Helm makes
/// the new one just before it deletes the old.
const GRACE: Duration = Duration::from_secs(10);

/// How much a new cluster looks like an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// They share only the namespace, the name or a tag.
    Faint,
    /// They share the namespace and a tag, or a Helm release.
    Close,
}

/// Holds a cluster that has no ledger against those that have.
pub fn look(cluster: &Manifest, context: &Context) -> Lineage {
    let ledgers = context.watches.ledgers.state();
    let mut alike = Vec::from_iter(ledgers.iter().filter_map(|ledger| likeness(cluster, ledger)));
    alike.sort();
    let (own, born) = (names::of(cluster), cluster.creation_timestamp().map(|time| time.0));
    let is_young = born.is_some_and(|born| timestamp(clock::now().wall) < born + GRACE);
    let mut lineage = Lineage::default();
    for (likeness, old) in alike.into_iter().rev() {
        let running =
            context.watches.named(&old).filter(|it| it.meta().deletion_timestamp.is_none());
        let since = running.map(|it| it.creation_timestamp().map(|time| time.0));
        match (likeness, since) {
            (Likeness::Close, None) => return Hold::Stopped(forgotten(&own, &old)).into(),
            (Likeness::Close, Some(since)) if is_young && since < born => {
                let message =
                    format!("Waiting a moment, in case this cluster is to replace {old}.");
                lineage.hold = Some(Hold::Waiting(Finding("MayBeHeir", message)));
            }
            (Likeness::Faint, Some(_)) => {}
            (Likeness::Close, Some(_)) | (Likeness::Faint, None) => {
                lineage.remark.get_or_insert(format!(
                    "This cluster starts afresh, though it is somewhat like {old}. If it replaces \
                     that one, set spec.continues at once, or its values will repeat."
                ));
            }
        }
    }
    lineage
}

fn forgotten(own: &ClusterName, old: &ClusterName) -> Finding {
    let message = format!(
        "This cluster looks like the deleted {old}, and would repeat its values. To carry on from \
         that one, set spec.continues: {{namespace: {}, name: {}}}. To start afresh: kubectl \
         --namespace {} annotate sequencecluster {} {UNRELATED_TO}={old} (separate several with \
         commas).",
        old.namespace, old.name, own.namespace, own.name
    );
    Finding("LooksLikeHeir", message)
}

fn likeness(cluster: &Manifest, ledger: &ConfigMap) -> Option<(Likeness, ClusterName)> {
    let (own, old) = (names::of(cluster), ledger::cluster_of(ledger)?);
    let unrelated = names::annotation(&cluster.metadata, UNRELATED_TO).unwrap_or_default();
    // A throwaway's ledger has another name, and so is passed over too.
    if old == own
        || ledger.name_any() != ledger::name(&old, SetId(0))
        || unrelated.split(',').any(|name| name.trim() == old.to_string())
    {
        return None;
    }
    let table = ledger::decode(ledger).ok()??.table;
    if table.extension().heir.is_some() {
        return None;
    }
    let release = Description::of(cluster).release;
    let same_release = release.is_some() && release == Description::in_ledger(ledger).release;
    let same_namespace = own.namespace == old.namespace;
    let same_tag = cluster.tags().any(|tag| table.ceilings.tags.contains_key(&tag));
    if same_release || same_namespace && same_tag {
        return Some((Likeness::Close, old));
    }
    (same_namespace || same_tag || own.name == old.name).then_some((Likeness::Faint, old))
}
