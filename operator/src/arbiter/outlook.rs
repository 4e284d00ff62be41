//! What the arbiter sees, for the status and the metrics.

use std::{sync::Arc, time::Duration};

use pawl_protocol::{
    MemberId, Table, Version, arbiter::StoreState, settings::BadSetting, table::Bounds,
};

/// How a cluster stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outlook {
    /// Each set, in order.
    pub sets: Vec<SetOutlook>,
}

/// How a set stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SetOutlook {
    /// How its store stands, once it has been looked at.
    pub store: Option<StoreState>,
    /// The ledger's table.
    pub table: Option<Arc<Table>>,
    /// Why the wished settings are not taken up, if they are not.
    pub refused: Option<BadSetting>,
    /// Why the last round could not be finished, if it could not.
    pub trouble: Option<String>,
    /// How many sections are being served.
    pub served: usize,
    /// A floor that every owner is known to enforce.
    pub floor: Option<u64>,
    /// The highest limits that members have wanted.
    pub demand: Bounds,
    /// The members that answer.
    pub members: Vec<MemberOutlook>,
}

/// A member that answers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemberOutlook {
    /// Its pod's name.
    pub pod: String,
    /// Its id.
    pub member: MemberId,
    /// The release of Pawl that it runs.
    pub release: String,
    /// Whether its lease is running.
    pub leased: bool,
    /// Its table.
    pub version: Version,
    /// How far its wall clock is from the members' median, to a tenth of a second.
    pub skew: Duration,
}

impl Outlook {
    /// While any set's store is lost, the text that approves recovery from these losses alone.
    pub fn recovery_token(&self) -> Option<String> {
        let token = |set: &SetOutlook| match set.store {
            Some(StoreState::Lost { token }) => Some(format!("{token:016x}")),
            _ => None,
        };
        let tokens: Vec<_> = self.sets.iter().filter_map(token).collect();
        (!tokens.is_empty()).then(|| tokens.join("-"))
    }
}

/// The losses that an approval names.
pub(super) fn approved(approval: &str) -> Vec<u64> {
    approval.trim().split('-').filter_map(|token| u64::from_str_radix(token, 16).ok()).collect()
}
