//! What a cluster's volume claims say of its stores, where its ledger is gone or may be out of date.

use std::{collections::BTreeSet, time::Duration};

use kube::ResourceExt;
use pawl_protocol::{SetId, StoreId, Table, arbiter::StoreState};
use tokio::time::Instant;

use super::apply::owned;
use crate::{
    Context, Error,
    arbiter::ArbiterSetStatus,
    cluster::SequenceCluster,
    ledger, names,
    report::Finding,
    sites::{self, Making},
};

const RELIST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Claims {
    /// The stores that have any. It is empty while every set's ledger can be relied on.
    stores: BTreeSet<(SetId, StoreId)>,
    listed: Option<Instant>,
}

impl Claims {
    pub async fn refresh(
        &mut self,
        cluster: &SequenceCluster,
        sets: &[ArbiterSetStatus],
        context: &Context,
    ) -> Result<(), Error> {
        let is_in_doubt =
            |set: u16| match sets.get(usize::from(set)).filter(|it| it.table.is_some()) {
                Some(seen) => matches!(seen.store, Some(StoreState::Lost { .. })),
                None => ledger::table(cluster, SetId(set), context).is_none(),
            };
        if cluster.throwaway_uid().is_some() || !(0..cluster.spec.sets).any(is_in_doubt) {
            *self = Self::default();
        } else if self.listed.is_none_or(|at| at.elapsed() >= RELIST) {
            self.stores = sites::claimed(&names::of(cluster), &context.client).await?;
            self.listed = Some(Instant::now());
        }
        Ok(())
    }

    /// The store to look at if no table says. It is the oldest, whose table names any that followed.
    pub fn first_id(&self, set: SetId) -> StoreId {
        self.stores.iter().find(|it| it.0 == set).map(|it| it.1).unwrap_or_default()
    }

    /// Why nothing may be formatted or recovered, if volumes that are not being read could hold
    /// higher limits than any that are.
    pub fn unread(&self, cluster: &SequenceCluster, sets: &[ArbiterSetStatus]) -> Option<Finding> {
        let last_id = |table: &Table| table.extension().placement.as_ref().map(|it| it.last_id);
        let is_unread = |&&(set, id): &&(SetId, StoreId)| match sets
            .get(usize::from(set.0))
            .and_then(|it| it.table.as_ref())
        {
            Some(table) => id > last_id(table).unwrap_or_default(),
            None => id != self.first_id(set) || cluster.spec.store.etcd.is_some(),
        };
        let &(set, id) = self.stores.iter().find(is_unread)?;
        let message = format!(
            "The volume claims of {} may hold newer limits than the store that is being read, so \
             nothing is formatted or recovered. See \"Volumes of another store\" in docs/recovery.md.",
            names::store(&cluster.name_any(), set, id)
        );
        Some(Finding("OtherVolumes", message))
    }
}

/// What a store's StatefulSet makes its claims from, which cannot change, if there is one.
pub fn template(
    cluster: &SequenceCluster,
    set: SetId,
    id: StoreId,
    context: &Context,
) -> Option<Making> {
    let (name, owned) = (names::store(&cluster.name_any(), set, id), owned(cluster, context));
    let store =
        owned.iter().find(|it| it.kind.kind == "StatefulSet" && it.object.name_any() == name)?;
    let claim = &store.object.data["spec"]["volumeClaimTemplates"][0]["spec"];
    let [size, class_name] =
        [&claim["resources"]["requests"]["storage"], &claim["storageClassName"]]
            .map(|text| text.as_str().map(String::from));
    Some(Making { size, class_name, secret_name: None })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{cluster, moving};

    #[test]
    fn volumes_that_no_table_accounts_for_and_nobody_reads_hold_a_cluster_back() {
        let (etcd, named) =
            ("store: {etcd: {endpoints: [a]}}", moving("{}", "store: {replicas: 1}"));
        for (spec, table, ids, is_held) in [
            ("{}", None, &[2][..], false),
            ("{}", None, &[1, 2], true),
            (etcd, None, &[0], true),
            ("{}", Some(&named), &[0, 1], false),
            ("{}", Some(&named), &[0, 2], true),
        ] {
            let stores = ids.iter().map(|id| (SetId(0), StoreId(*id))).collect();
            let sets = [ArbiterSetStatus { table: table.cloned(), ..ArbiterSetStatus::default() }];
            let unread = Claims { stores, listed: None }.unread(&cluster(spec), &sets);
            assert_eq!(unread.is_some(), is_held, "{spec} {ids:?}");
        }
    }
}
