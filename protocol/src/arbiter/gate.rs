//! Holding back the settings that a process of an earlier release would reject.
//!
//! One that joins later cannot read the table, and so serves nothing. If it answers, the setting
//! is taken back for as long as it runs. One that finds such a table on its own disk never starts.

use super::*;

/// The shortest lease that the next table may have, where the last had `present`.
pub(super) fn least_lease(
    input: &RoundInput,
    roster: &Roster,
    present: Option<Duration>,
) -> Duration {
    let silent_replicas =
        input.inspections.len()..input.desired.settings.shape.quorums.replicas.into();
    let replicas = input.inspections.iter().map(|it| Some(it.revision));
    let all = replicas.chain(silent_replicas.map(|_| None)).chain(roster.revisions());
    // A process that has not answered may be of any release. It holds back a change, but does not
    // undo one, or every new pod would.
    let unknown = Revision(0).least_lease().min(present.unwrap_or(Duration::MAX));
    let least = all.map(|revision| revision.map_or(unknown, Revision::least_lease));
    least.filter(|_| !flawed(Flaw::ShortLeaseUngated)).max().unwrap_or_default()
}
