//! Names from earlier releases. Nothing in Pawl uses them.

use std::sync::Arc;

use crate::{OwnedSections, ReplicaResponse, StoreRequest, StoreResponse, member::Member};

/// The earlier name of [`OwnedSections`].
#[deprecated(note = "use `OwnedSections`")]
pub type Desk = OwnedSections;

/// The earlier name of [`StoreRequest`].
#[deprecated(note = "use `StoreRequest`")]
pub type Call = StoreRequest;

/// The earlier name of [`StoreResponse`].
#[deprecated(note = "use `StoreResponse`")]
pub type Answer = StoreResponse;

/// The earlier name of [`ReplicaResponse`].
#[deprecated(note = "use `ReplicaResponse`")]
pub type Reply = ReplicaResponse;

impl Member {
    /// The earlier name of [`Self::owned_sections`].
    #[deprecated(note = "use `owned_sections`")]
    pub fn desk(&self) -> &Arc<OwnedSections> {
        self.owned_sections()
    }
}

pub(crate) mod in_member {
    /// The earlier name of [`PendingCall`](crate::member::PendingCall).
    #[deprecated(note = "use `PendingCall`")]
    pub type Errand = crate::member::PendingCall;
}

pub(crate) mod in_arbiter {
    /// The earlier name of [`Desired`](crate::arbiter::Desired).
    #[deprecated(note = "use `Desired`")]
    pub type Wishes = crate::arbiter::Desired;

    /// The earlier name of [`SetAssignment`](crate::arbiter::SetAssignment).
    #[deprecated(note = "use `SetAssignment`")]
    pub type Homes = crate::arbiter::SetAssignment;
}
