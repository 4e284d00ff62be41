//! The four calls that are a store's whole interface to members, and their answers.

use std::sync::Arc;

use crate::*;

/// A call to a set's store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreRequest {
    /// Keep this table if it is newer.
    Publish(Arc<Table>),
    /// Say which table is the newest.
    Renew {
        /// Who asks, so that the arbiter can learn who is renewing.
        member: MemberId,
        /// The table that it has.
        version: Version,
    },
    /// Keep the table if it is newer, store each fence, and return each record.
    Acquire {
        /// A table at least as new as every fence.
        table: Arc<Table>,
        /// What to take.
        claims: Vec<(RecordId, Fence)>,
    },
    /// Lift each record's limits.
    Raise(Vec<(RecordId, Fence, Limits)>),
}

/// What one replica answers, or a quorum of them taken together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreResponse {
    /// The table, or a newer one, is stored.
    Published,
    /// The newest table.
    Renewed {
        /// Its version.
        version: Version,
        /// The table, if it is newer than the caller's.
        table: Option<Arc<Table>>,
    },
    /// Each claim's record. A fence above the claim's is a refusal.
    Acquired(Vec<Record>),
    /// Each record's fence. One above the caller's is a refusal.
    Raised(Vec<Fence>),
}

impl StoreRequest {
    /// Whether the call must be on disk before its reply.
    pub fn writes(&self) -> bool {
        !matches!(self, Self::Renew { .. })
    }

    /// The table that the call carries.
    pub fn table(&self) -> Option<&Arc<Table>> {
        match self {
            Self::Publish(table) | Self::Acquire { table, .. } => Some(table),
            Self::Renew { .. } | Self::Raise(_) => None,
        }
    }

    /// Whether its answer lets a member serve anything.
    pub(crate) fn grants(&self) -> bool {
        match self {
            Self::Publish(_) => false,
            Self::Acquire { claims, .. } => !claims.is_empty(),
            Self::Renew { .. } | Self::Raise(_) => true,
        }
    }

    /// How many replicas must answer.
    pub(crate) fn quorum(&self, quorums: Quorums) -> usize {
        usize::from(match self {
            Self::Renew { .. } => quorums.read,
            Self::Publish(_) | Self::Raise(_) => quorums.write,
            Self::Acquire { .. } => quorums.read.max(quorums.write),
        })
    }

    /// Whether `answer` has the form of an answer to this call.
    pub(crate) fn is_answered_by(&self, answer: &StoreResponse) -> bool {
        match (self, answer) {
            (Self::Publish(_), StoreResponse::Published) => true,
            (Self::Renew { version: known, .. }, StoreResponse::Renewed { version, table }) => {
                version <= known || table.as_ref().is_some_and(|table| table.version == *version)
            }
            (Self::Acquire { claims, .. }, StoreResponse::Acquired(all)) => {
                claims.len() == all.len()
            }
            (Self::Raise(raises), StoreResponse::Raised(all)) => raises.len() == all.len(),
            _ => false,
        }
    }
}

impl StoreResponse {
    /// The answer to a renewal by a member that has version `known`, from a store that has `table`.
    pub fn renewed(table: &Arc<Table>, known: Version) -> Self {
        Self::Renewed {
            version: table.version,
            table: (table.version > known).then(|| table.clone()),
        }
    }

    /// Takes in another replica's answer to the same call: the largest of everything.
    pub(crate) fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Renewed { version: own, .. }, newer @ Self::Renewed { version, .. })
                if version > *own =>
            {
                *self = newer;
            }
            (Self::Acquired(own), Self::Acquired(other)) => {
                own.iter_mut().zip(&other).for_each(|(own, other)| own.merge(other));
            }
            (Self::Raised(own), Self::Raised(other)) => {
                own.iter_mut().zip(other).for_each(|(own, other)| *own = other.max(*own));
            }
            _ => {}
        }
    }
}

/// An answer, and who gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplicaResponse {
    /// By its own word, since an address can come to mean another replica.
    pub replica: ReplicaId,
    /// Its generation when it answered.
    pub generation: Generation,
    /// The answer.
    pub answer: StoreResponse,
}
