//! What the arbiter knows of the pods, from Kubernetes and from its probes.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::{
    evidence::Position,
    member::Report,
    table::{Peer, size::MAX_POD_NAME_BYTES},
    time::millis,
};

/// How often a member is probed when something depends on it, and when nothing does.
const PROBE_OWNERS: Duration = Duration::from_millis(200);
const PROBE_OTHERS: Duration = Duration::from_secs(1);
/// How late an answer may be before its member counts as silent.
const PATIENCE: Duration = Duration::from_millis(500);
/// How long joins are gathered before they change the table.
pub(super) const DEBOUNCE: Duration = Duration::from_secs(1);
/// What each pod adds to the pause between planned tables.
const PAUSE_A_POD: Duration = Duration::from_millis(2);
/// Well within the time that a leaving member stays to be relieved.
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// A pod with a sidecar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    /// For people.
    pub name: String,
    /// Its peer port, as `host:port`.
    pub address: String,
    /// Its share of the sections, relative to the others'.
    pub weight: u32,
    /// Whether Kubernetes is ending it.
    pub terminating: bool,
}

/// How a member is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// It answers, and has a lease.
    Healthy,
    /// It answers, but cannot reach the store.
    Unleased,
    /// It has not answered, but that may be the arbiter's fault.
    Presumed,
    /// It is silent, or its pod is gone.
    Absent,
}

#[derive(Debug)]
struct Sighting {
    pod: Pod,
    /// Whether the pod should own sections of this set rather than another's.
    home: bool,
    heard_at: Moment,
    silent_at: Moment,
    healthy_since: Moment,
    report: Option<Report>,
    /// Its wall clock's [`offset`].
    offset: i64,
}

/// The pods of a cluster, by address.
#[derive(Debug, Default)]
pub struct Roster {
    sightings: BTreeMap<String, Sighting>,
    /// How far each replica had written when it last acknowledged a write to any member.
    acknowledged: BTreeMap<ReplicaId, Position>,
    pub(super) seen_tables: SeenTables,
}

impl Roster {
    /// Replaces the list of pods. `is_home` says whether a pod belongs to this set.
    pub fn list(&mut self, now: Moment, pods: &[Pod], is_home: impl Fn(&Pod) -> bool) {
        let mut old = std::mem::take(&mut self.sightings);
        for pod in pods {
            let (pod, home) = (pod.clone(), is_home(pod));
            let sighting = match old.remove(&pod.address) {
                Some(sighting) => Sighting { pod, home, ..sighting },
                None => Sighting {
                    pod,
                    home,
                    heard_at: Moment(0),
                    silent_at: now + PROBE_OTHERS,
                    healthy_since: now,
                    report: None,
                    offset: 0,
                },
            };
            self.sightings.insert(sighting.pod.address.clone(), sighting);
        }
    }

    /// Takes in the answer to a probe, and says how soon to probe again.
    pub fn heard(&mut self, now: Now, address: &str, report: Report) -> Duration {
        let watched = report.owning || report.leaving || !report.leased;
        let interval = if watched { PROBE_OWNERS } else { PROBE_OTHERS };
        if let Some(sighting) = self.sightings.get_mut(address) {
            sighting.heard_at = now.moment;
            let same = |last: &Report| last.leased && last.member == report.member;
            if now.moment >= sighting.silent_at || !sighting.report.as_ref().is_some_and(same) {
                sighting.healthy_since = now.moment;
            }
            sighting.silent_at = now.moment + interval + PATIENCE;
            sighting.offset = offset(report.wall, now.moment);
            sighting.report = Some(report);
        }
        interval
    }

    /// Takes in a position that a replica has acknowledged to a member. Call it before [`Self::heard`].
    pub fn heard_acknowledged(&mut self, replica: ReplicaId, position: Position) {
        let known = self.acknowledged.entry(replica).or_default();
        *known = position.max(*known);
    }

    /// Whether the table of the member that gave this report may say something new.
    pub fn lacks_table(&self, address: &str, report: &Report) -> bool {
        let last = self.sightings.get(address).and_then(|it| it.report.as_ref());
        let is_new = last.is_none_or(|last| last.member != report.member);
        let known = self.seen_tables.version();
        report.version > known || is_new && Version(0) < report.version && report.version < known
    }

    /// Takes in a member's own table, which is a record of the ceilings. Call it before
    /// [`Self::heard`], wherever the roster [lacks it](Self::lacks_table).
    pub fn heard_table(&mut self, table: &Arc<Table>) {
        self.seen_tables.add(table);
    }

    pub(super) fn acknowledged(&self, replica: ReplicaId) -> Position {
        self.acknowledged.get(&replica).copied().unwrap_or_default()
    }

    pub(super) fn all_heard_since(&self, moment: Moment) -> bool {
        self.sightings.values().all(|sighting| sighting.heard_at >= moment)
    }

    /// Whether some pod has had no chance to answer yet.
    pub(super) fn is_settling(&self, now: Moment) -> bool {
        self.sightings.values().any(|it| it.report.is_none() && now < it.silent_at)
    }

    /// The latest wall clock among the members that agree with their median, and the latest time
    /// that those want for their Snowflake IDs.
    pub(super) fn clocks(&self, now: Now, max_skew: Duration) -> Option<(WallTime, Limit)> {
        let sound = self.answering(now).into_values().filter(|seen| seen.skew <= max_skew);
        let clocks = sound.map(|seen| (seen.report.wall, seen.report.demand.time));
        clocks.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))
    }

    /// How long a planned change waits after the last table.
    ///
    /// Each table goes to every pod, and more pods make both more changes and larger tables.
    pub(super) fn pause(&self) -> Duration {
        MAX_PAUSE.min(PAUSE_A_POD * self.sightings.len() as u32)
    }

    fn reports(&self) -> impl Iterator<Item = &Report> {
        self.sightings.values().filter_map(|sighting| sighting.report.as_ref())
    }

    pub(super) fn newest_version(&self) -> Version {
        self.reports().map(|report| report.version).max().unwrap_or_default()
    }

    pub(super) fn highest_fence(&self) -> Epoch {
        self.reports().map(|report| report.highest_fence).max().unwrap_or_default()
    }

    /// The highest limits that any member has wanted.
    pub fn demand(&self, table: &Table) -> Bounds {
        let mut all = Demand::default();
        self.reports().for_each(|report| all.lift(&report.demand));
        let named = |(id, limit)| Some((table.tag(id)?.name.clone(), limit));
        let tags = all.tags.into_iter().filter_map(named).collect();
        Bounds { sequences: all.sequences, time: all.time, tags }
    }

    fn answering<'a>(&'a self, now: Now) -> BTreeMap<MemberId, Seen<'a>> {
        let answering = self.sightings.values().filter(|it| now.moment < it.silent_at);
        let answering: Vec<_> =
            answering.filter_map(|it| Some((it, it.report.as_ref()?))).collect();
        let offsets = answering.iter().map(|(sighting, _)| sighting.offset).collect();
        let median = median(offsets, offset(now.wall, now.moment));
        let seen = |&(sighting, report): &(&'a Sighting, &'a Report)| Seen {
            pod: &sighting.pod,
            report,
            home: sighting.home,
            healthy_for: now.moment.since(sighting.healthy_since),
            skew: Duration::from_millis(sighting.offset.abs_diff(median)),
        };
        answering.iter().map(|it| (it.1.member, seen(it))).collect()
    }

    /// Judges every member. `renewing` is whom the store has heard from lately.
    pub fn view<'a>(&'a self, now: Now, table: &Table, renewing: &BTreeSet<MemberId>) -> View<'a> {
        let members = self.answering(now);
        let unheard = self.sightings.values().filter(|it| it.report.is_none());
        let unheard: BTreeSet<_> =
            unheard.filter(|it| now.moment < it.silent_at).map(|it| &it.pod.address).collect();
        let not_yet_asked = table.peers.iter().filter(|(_, peer)| unheard.contains(&peer.address));
        let mut presumed: BTreeSet<_> = not_yet_asked.map(|(member, _)| *member).collect();
        // When most pods are silent at once, the fault is likelier to be here.
        if members.len() * 2 < self.sightings.len() {
            presumed.extend(renewing);
        }
        presumed.extend(self.unconfirmed().filter(|member| renewing.contains(member)));
        View { members, presumed, settling: !unheard.is_empty() }
    }

    /// The members whose silence would prove nothing yet, because half of the pods have not been
    /// heard since their answer was due. Owners are asked most often, and so fall silent first.
    fn unconfirmed(&self) -> impl Iterator<Item = MemberId> {
        let mut heard: Vec<_> = self.sightings.values().map(|it| it.heard_at).collect();
        heard.sort_unstable();
        let half_heard = heard.get(heard.len() / 2).copied().unwrap_or_default();
        let unconfirmed = move |it: &&Sighting| half_heard + PATIENCE < it.silent_at;
        self.sightings
            .values()
            .filter(unconfirmed)
            .filter_map(|it| Some(it.report.as_ref()?.member))
    }
}

/// A wall clock less the arbiter's monotonic clock, which never steps, in milliseconds.
fn offset(wall: WallTime, now: Moment) -> i64 {
    wall.0.wrapping_sub(millis(now.since(Moment(0)))) as i64
}

/// The middle offset. Of two, the one nearer the arbiter's `own`, so that it is some member's.
fn median(mut offsets: Vec<i64>, own: i64) -> i64 {
    offsets.sort_unstable();
    let middle = [offsets.len().saturating_sub(1) / 2, offsets.len() / 2];
    let middle = middle.into_iter().filter_map(|index| offsets.get(index).copied());
    middle.min_by_key(|offset| offset.abs_diff(own)).unwrap_or(own)
}

/// The members at one moment.
#[derive(Debug)]
pub struct View<'a> {
    /// Those that answer.
    pub members: BTreeMap<MemberId, Seen<'a>>,
    presumed: BTreeSet<MemberId>,
    /// Whether some pod has had no chance to answer yet.
    pub(super) settling: bool,
}

/// A member that answers.
#[derive(Debug)]
pub struct Seen<'a> {
    /// Where it runs.
    pub pod: &'a Pod,
    /// What it last said.
    pub report: &'a Report,
    /// How far its wall clock is from the members' median.
    pub skew: Duration,
    pub(super) home: bool,
    pub(super) healthy_for: Duration,
}

impl View<'_> {
    /// How a member is doing.
    pub fn health(&self, member: MemberId) -> Health {
        match self.members.get(&member) {
            Some(seen) if seen.report.leased => Health::Healthy,
            Some(_) => Health::Unleased,
            None if self.presumed.contains(&member) => Health::Presumed,
            None => Health::Absent,
        }
    }

    /// Whether a section is being served under this fence, by its owner's last word.
    pub fn serves(&self, section: Section, fence: Fence) -> bool {
        self.members.get(&fence.member).is_some_and(|Seen { report, .. }| {
            report.leased
                && Epoch::from(report.version) >= fence.epoch
                && !report.taking.contains(&section)
                && !self.has_ended(RecordId::Section(section), fence)
        })
    }

    pub(super) fn has_ended(&self, id: RecordId, fence: Fence) -> bool {
        self.members.get(&fence.member).is_some_and(|it| it.report.ended.get(&id) == Some(&fence))
    }

    pub(super) fn healthy(&self) -> impl Iterator<Item = &Seen<'_>> {
        self.members.values().filter(|seen| seen.report.leased)
    }
}

impl Seen<'_> {
    pub(super) fn is_leaving(&self) -> bool {
        self.report.leaving || self.pod.terminating
    }

    pub(super) fn peer(&self) -> Peer {
        let Pod { name, address, .. } = self.pod;
        let name = name[..name.floor_char_boundary(MAX_POD_NAME_BYTES)].into();
        Peer { name, address: address.clone() }
    }
}
