//! Keeping two Kubernetes clusters that use the same names out of each other's keys.
//!
//! Each has a ledger of its own, so in one store their arbiters would take turns overruling each
//! other. The key `owner` holds the id of the one that came first. Every read checks it before it
//! believes or repairs anything, and every write is conditional on it, so that a client which
//! loses the key between the two changes nothing.

use super::{
    wire::{Condition, Entry, Op, Txn},
    *,
};

/// The Kubernetes cluster that a client acts for.
pub struct Owner {
    id: String,
    /// Whether it takes keys that nobody owns.
    claims: bool,
}

impl EtcdStore {
    /// Acts for the Kubernetes cluster with this id, and claims the keys if nobody owns them.
    ///
    /// While another owns them, every call fails and nothing is written.
    pub fn claiming_for(self, id: &str) -> Self {
        Self { owner: Some(Owner { id: id.into(), claims: true }), ..self }
    }

    /// The same, but waits for another client to claim the keys.
    ///
    /// This is for sidecars. One that outlives its Kubernetes cluster must not take them back.
    pub fn owned_by(self, id: &str) -> Self {
        Self { owner: Some(Owner { id: id.into(), claims: false }), ..self }
    }

    /// Whether the key `owner`, as it was `found`, lets this client use what was read with it.
    ///
    /// If not, it has tried to claim the keys, and must read again to learn who won.
    pub(super) async fn is_ours(&self, found: Option<Entry>) -> Result<bool, StoreError> {
        let Some(Owner { id, claims }) = &self.owner else { return Ok(true) };
        let key = self.keys.owner();
        let refusal = match found {
            Some(entry) if entry.value == id.as_bytes() => None,
            Some(entry) => Some(taken(key, &entry.value, id)),
            None if *claims => {
                let conditions = vec![Condition::unchanged(key.into(), 0)];
                let then = vec![Op::put(key.into(), id.clone().into())];
                self.endpoints.send(Txn { conditions, then, otherwise: Vec::new() }).await?;
                return Ok(false);
            }
            None => Some(StoreError::new(format!("the operator has yet to write {key} in etcd"))),
        };
        self.disowned.lock().clone_from(&refusal);
        refusal.map_or(Ok(true), Err)
    }

    /// `txn`, which now does nothing unless the keys are still this client's.
    pub(super) fn if_owned(&self, mut txn: Txn) -> Txn {
        if let Some(Owner { id, .. }) = &self.owner {
            txn.conditions.push(Condition::holds(self.keys.owner().into(), id.clone().into()));
        }
        txn
    }
}

fn taken(key: &str, owner: &[u8], own_id: &str) -> StoreError {
    // Cut short, since anybody who shares the etcd may have written it.
    let owner = String::from_utf8_lossy(owner);
    StoreError::new(format!(
        "in etcd, this namespace and name belong to another Kubernetes cluster, whose kube-system \
         has the uid {owner:.64} and not {own_id}. Give this SequenceCluster another name or \
         another etcd. Or, if that Kubernetes cluster is gone for good, take over its data with \
         `etcdctl del {key}`"
    ))
}
