//! What the arbiter sees, for the status and the metrics.

use std::{sync::Arc, time::Duration};

use pawl_protocol::{
    MemberId, Table, Version, arbiter::StoreState, settings::BadSetting, table::Bounds,
};

/// How a cluster stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArbiterStatus {
    /// Each set, in order.
    pub sets: Vec<ArbiterSetStatus>,
}

/// How a set stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArbiterSetStatus {
    /// How its store stands, once it has been looked at.
    pub store: Option<StoreState>,
    /// The ledger's table.
    pub table: Option<Arc<Table>>,
    /// Why the desired settings are not taken up, if they are not.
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
    pub members: Vec<MemberStatus>,
}

/// A member that answers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemberStatus {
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

impl ArbiterSetStatus {
    /// The cluster that carries on from this one, if it is retired.
    pub(crate) fn heir(&self) -> Option<&str> {
        Some(&self.table.as_ref()?.extension().heir.as_ref()?.name)
    }
}

impl ArbiterStatus {
    /// While any set's store is lost, the text that approves recovery from these losses alone.
    pub fn recovery_token(&self) -> Option<String> {
        let token = |set: &ArbiterSetStatus| match set.store {
            Some(StoreState::Lost { token }) if set.heir().is_none() => {
                Some(format!("{token:016x}"))
            }
            _ => None,
        };
        let tokens: Vec<_> = self.sets.iter().filter_map(token).collect();
        (!tokens.is_empty()).then(|| tokens.join("-"))
    }
}

/// The losses that an approval names, and the headrooms that it adds with a `+N` at its end.
///
/// One whose margin cannot be read approves nothing, rather than a smaller margin than was meant.
pub(super) fn approved(approval: &str) -> Option<(Vec<u64>, u32)> {
    let (tokens, headrooms) = approval.split_once('+').unwrap_or((approval, "0"));
    let tokens = tokens.trim().split('-').filter_map(|token| u64::from_str_radix(token, 16).ok());
    Some((tokens.collect(), headrooms.trim().parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approval_may_add_headrooms() {
        assert_eq!(approved(" a-b "), Some((vec![10, 11], 0)));
        assert_eq!(approved("a + 3"), Some((vec![10], 3)));
        assert_eq!(approved("a+three"), None);
    }
}
