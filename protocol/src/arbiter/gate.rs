//! Holding back the settings that a process of an earlier release would reject or misread.
//!
//! One that joins later cannot read a table with a short lease, and so serves nothing. If it
//! answers, the lease is taken back for as long as it runs. One that finds such a table on its own
//! disk never starts. A name with [later fields](crate::settings::LaterFields) stays, since such a
//! process does not see it.

use super::*;
use crate::{
    settings::{LaterFields, Tag},
    snowflake::Layout,
};

/// The releases that run.
pub(super) struct Gate<'a> {
    /// The earliest among the processes that have answered.
    earliest: Revision,
    /// Whether some process has not answered, and so may be of any release. It holds back a
    /// change, but does not undo one, or every new pod would.
    has_unknown: bool,
    /// What the last table has.
    present: Option<&'a Settings>,
}

impl<'a> Gate<'a> {
    pub fn new(input: &RoundInput, roster: &Roster, last: Option<&'a Arc<Table>>) -> Self {
        let silent = input.inspections.len()..input.desired.settings.shape.quorums.replicas.into();
        let replicas = input.inspections.iter().map(|it| Some(it.revision));
        let all = replicas.chain(silent.map(|_| None)).chain(roster.revisions());
        let all = Vec::from_iter(all.filter(|_| !flawed(Flaw::Ungated)));
        Self {
            earliest: all.iter().flatten().copied().min().unwrap_or(Revision::CURRENT),
            has_unknown: all.contains(&None),
            present: last.map(|table| &table.settings),
        }
    }

    /// The lease nearest to `wanted` that every process accepts.
    pub fn lease(&self, wanted: Duration) -> Duration {
        let present = self.present.map_or(Duration::MAX, |it| it.lease);
        let unknown = self.has_unknown.then(|| Revision(0).least_lease().min(present));
        wanted.max(self.earliest.least_lease()).max(unknown.unwrap_or_default())
    }

    /// Takes from `settings` what must wait, and gives a notice of each thing.
    pub fn hold_back(&self, settings: &mut Settings, later: &LaterFields) -> Vec<Notice> {
        let (lease, mut notices) = (self.lease(settings.lease), Vec::new());
        if lease != std::mem::replace(&mut settings.lease, lease) {
            notices.push(Notice::LeaseHeld(lease));
        }
        if self.has_unknown || !self.earliest.knows_later_fields() {
            let present = self.present.into_iter();
            let tags = BTreeSet::from_iter(present.clone().flat_map(|it| &it.tags).map(Tag::id));
            let layouts = BTreeSet::from_iter(present.flat_map(|it| &it.layouts).map(Layout::id));
            let held =
                settings.tags.extract_if(.., |it| later.hides_tag(it) && !tags.contains(&it.id()));
            notices.extend(held.map(|tag| Notice::NameHeld(tag.name)));
            let is_held = |it: &mut Layout| later.hides_layout(it) && !layouts.contains(&it.id());
            let held = settings.layouts.extract_if(.., is_held);
            notices.extend(held.map(|layout| Notice::NameHeld(layout.name)));
        }
        notices
    }
}
