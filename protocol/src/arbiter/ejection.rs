//! Ejecting owners that are alive and no good: their sections go to others, for a time that doubles.
//!
//! No guarantee rests on it. An ejected member still serves its own callers, and still gets the
//! sections if nobody else can take them.

use std::collections::BTreeMap;

use super::*;

/// How long complaints must last. One stall of a whole machine makes everybody complain at once.
const SUSTAINED: Duration = Duration::from_secs(1);
const FIRST_BACK_OFF: Duration = Duration::from_secs(10);
const LAST_BACK_OFF: Duration = Duration::from_secs(600);
/// After this long without a fault, a pod starts with a clean record.
const MEMORY: Duration = Duration::from_secs(600);

/// Why an owner was ejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Ejection {
    /// Most of its callers complain.
    #[error("most of the sidecars that call it find it slow or unreachable")]
    Complaints,
    /// It has failed more than once as an owner.
    #[error("it keeps crashing or falling silent")]
    Failures,
}

/// How one pod has done as an owner, over all the runs of its sidecar.
#[derive(Debug, Default)]
pub(super) struct Conduct {
    pub ejection: Option<Ejection>,
    /// The newest epoch when it was ejected.
    ejected_in: Epoch,
    /// That of the present ejection, or of the last.
    back_off: Duration,
    /// When it last failed, was ejected or was let back.
    changed_at: Option<Moment>,
    /// The turn as owner that it last failed in, so that each counts once.
    failed_turn: Option<Fence>,
    accused_since: Option<Moment>,
}

impl Conduct {
    fn note_failure(&mut self, now: Moment, epoch: Epoch, turn: Fence) {
        if self.failed_turn.replace(turn) == Some(turn) {
            return;
        }
        // Any pod may fail once.
        if self.changed_at.replace(now).is_some() {
            self.eject(now, epoch, Ejection::Failures);
        }
    }

    fn eject(&mut self, now: Moment, epoch: Epoch, why: Ejection) {
        self.ejected_in = epoch;
        self.back_off = (self.back_off * 2).clamp(FIRST_BACK_OFF, LAST_BACK_OFF);
        (self.ejection, self.changed_at) =
            (Some(why).filter(|_| !flawed(Flaw::NoBackOff)), Some(now));
    }

    /// Lets time pass for a pod that answers. The back-off runs only while it is healthy.
    ///
    /// A new `turn` as owner ends it too. Otherwise two arbiters that disagree would undo each
    /// other's tables for as long as it lasts.
    fn advance(
        &mut self,
        now: Moment,
        healthy_for: Duration,
        turn: Option<Fence>,
        is_accused: bool,
    ) {
        self.accused_since = is_accused.then(|| self.accused_since.unwrap_or(now));
        let Some(calm_for) = self.changed_at.map(|at| now.since(at)) else { return };
        if self.ejection.is_some() {
            let is_served = calm_for.min(healthy_for) >= self.back_off && !is_accused;
            if is_served || turn.is_some_and(|turn| turn.epoch > self.ejected_in) {
                (self.ejection, self.changed_at) = (None, Some(now));
            }
        } else if calm_for >= MEMORY {
            *self = Self::default();
        }
    }
}

/// Brings each pod's conduct up to date with the owners of `table`.
pub(super) fn review(roster: &mut Roster, now: Now, table: &Table, renewing: &BTreeSet<MemberId>) {
    let (view, now, epoch) = (roster.view(now, table, renewing), now.moment, table.version.into());
    let mut turns = BTreeMap::new();
    for (_, fence) in table.owned() {
        let newest = turns.entry(fence.member).or_insert(fence);
        *newest = fence.max(*newest);
    }
    let absent = turns.iter().filter(|(owner, _)| view.health(**owner) == Health::Absent);
    let failed = Vec::from_iter(
        absent.filter_map(|(owner, turn)| Some((&table.peers.get(owner)?.address, *turn))),
    );
    let accused = accused(&view);
    // If most seem to be at fault, the fault is elsewhere.
    let ejected = view.members.values().filter(|seen| seen.ejection.is_some()).count();
    let mut room = (view.members.len() / 2).saturating_sub(ejected);

    for (address, turn) in failed {
        if let Some(conduct) = roster.conduct_at(address) {
            conduct.note_failure(now, epoch, turn);
        }
    }
    for (member, healthy_for, conduct) in roster.conducts(now) {
        let turn = turns.get(&member).copied();
        conduct.advance(now, healthy_for, turn, accused.contains(&member));
        let is_sustained = conduct.accused_since.is_some_and(|since| now.since(since) >= SUSTAINED);
        if is_sustained && conduct.ejection.is_none() && turn.is_some() && room > 0 {
            conduct.eject(now, epoch, Ejection::Complaints);
            room -= 1;
        }
    }
}

/// The members about which at least two of their callers complain, and most of them.
fn accused(view: &View) -> BTreeSet<MemberId> {
    let opinions = || view.members.values().map(|seen| seen.opinions);
    let mut complaints = BTreeMap::<MemberId, usize>::new();
    // A member that has trouble with every one of several peers is likelier to be the cause.
    for opinions in opinions().filter(|it| it.troubled.len() == 1 || !it.fine.is_empty()) {
        opinions.troubled.iter().for_each(|member| *complaints.entry(*member).or_default() += 1);
    }
    let is_upheld = |(member, complaints): &(MemberId, usize)| {
        let content = opinions().filter(|it| it.fine.contains(member)).count();
        *complaints > content.max(1) || flawed(Flaw::LoneComplaint)
    };
    complaints.into_iter().filter(is_upheld).map(|(member, _)| member).collect()
}
