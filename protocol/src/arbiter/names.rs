//! Remembering tags and layouts that were removed, so that a name never gives its values again.

use std::collections::BTreeSet;

use super::*;
use crate::{
    settings::{LaterFields, MAX_TAGS_EVER, Tag, check_item, check_tag},
    table::{RemovedTag, size},
};

/// The most removed layouts that a table remembers.
const MAX_REMOVED_LAYOUTS: usize = 64;

impl Draft {
    /// The tags that have a ceiling, and are not declared.
    pub(crate) fn removed_tag_names(&self) -> impl Iterator<Item = &String> {
        let declared = BTreeSet::from_iter(self.settings.tags.iter().map(|tag| &tag.name));
        self.ceilings.tags.keys().filter(move |name| !declared.contains(name))
    }

    /// Records the tags and layouts of `earlier` that are not in `later`.
    pub(super) fn remember(&mut self, earlier: &Settings, later: &Settings) {
        let staying = BTreeSet::from_iter(later.tags.iter().map(|tag| &tag.name));
        for tag in earlier.tags.iter().filter(|tag| !staying.contains(&tag.name)) {
            let Tag { start, ordered, cycle, headroom, .. } = tag.clone();
            self.extension
                .removed_tags
                .insert(tag.id(), RemovedTag { start, ordered, cycle, headroom });
        }
        for layout in earlier.layouts.iter().filter(|it| later.layout(&it.name).is_none()) {
            self.extension.removed_layouts.insert(layout.name.clone(), layout.clone());
        }
    }

    /// Records the names that `other` knows, declared or removed, and this table does not.
    pub(super) fn remember_unknown(&mut self, other: &Table) {
        let mut known = Draft::from(other);
        known.remember(&other.settings, &self.settings);
        for (id, tag) in known.extension.removed_tags {
            if !self.knows_tag(id) {
                self.extension.removed_tags.insert(id, tag);
                self.extension.later.copy_tag(id, &known.extension.later);
            }
        }
        for (name, layout) in known.extension.removed_layouts {
            if !self.knows_layout(&name) {
                self.extension.later.copy_layout(layout.id(), &known.extension.later);
                self.extension.removed_layouts.insert(name, layout);
            }
        }
    }

    fn knows_tag(&self, id: TagId) -> bool {
        self.extension.removed_tags.contains_key(&id)
            || self.settings.tags.iter().any(|tag| tag.id() == id)
    }

    fn knows_layout(&self, name: &str) -> bool {
        self.extension.removed_layouts.contains_key(name) || self.settings.layout(name).is_some()
    }

    /// Records the later fields of each name in `settings`, or says which differ from its past.
    pub(super) fn fix_later_fields(
        &mut self,
        settings: &Settings,
        wanted: &LaterFields,
    ) -> Result<(), BadSetting> {
        for tag in &settings.tags {
            match check_tag(&tag.name, wanted.check_tag_follows(tag, &self.extension.later)) {
                Err(changed) if self.knows_tag(tag.id()) => return Err(changed),
                _ => self.extension.later.copy_tag(tag.id(), wanted),
            }
        }
        for layout in &settings.layouts {
            match wanted.check_layout_follows(layout, &self.extension.later) {
                Err(changed) if self.knows_layout(&layout.name) => return Err(changed),
                _ => self.extension.later.copy_layout(layout.id(), wanted),
            }
        }
        self.extension.later.check(settings)
    }

    /// Drops all that is known of the removed names that `policy` lists.
    pub(super) fn forget(&mut self, policy: &Policy) {
        for name in &policy.forgotten_tags {
            if self.settings.tags.iter().all(|tag| tag.name != *name) {
                self.extension.removed_tags.remove(&TagId::of(name));
                self.extension.later.copy_tag(TagId::of(name), &LaterFields::default());
                self.floors.tags.remove(name);
                self.ceilings.tags.remove(name);
            }
        }
        for name in &policy.forgotten_layouts {
            if self.extension.removed_layouts.remove(name).is_some() {
                self.extension.later.sequence_first.remove(&LayoutId::of(name));
            }
        }
    }

    /// Binds each name in `settings` that is declared again to its past, or says what differs.
    pub(super) fn declare_again(&mut self, settings: &Settings) -> Result<(), BadSetting> {
        if flawed(Flaw::NamesForgotten) {
            return Ok(());
        }
        let removed = BTreeSet::from_iter(self.removed_tag_names().cloned());
        for tag in &settings.tags {
            let record = self.extension.removed_tags.remove(&tag.id());
            if record.is_some() || removed.contains(&tag.name) {
                check_tag(&tag.name, self.carry_on(tag, record).map_err(hint))?;
            }
        }
        for layout in &settings.layouts {
            let Some(earlier) = self.extension.removed_layouts.remove(&layout.name) else {
                continue;
            };
            check_item("snowflakes", &layout.name, layout.check_follows(&earlier).map_err(hint))?;
        }
        Ok(())
    }

    fn carry_on(&mut self, tag: &Tag, record: Option<RemovedTag>) -> Result<(), BadSetting> {
        let (start, ordered, cycle) = match record {
            Some(RemovedTag { start, ordered, cycle, .. }) => (start, ordered, cycle),
            // A series has no start to lose. The store has its counters, or else a recovery or a
            // restore has set its floor.
            None if self.extension.later.series.contains_key(&tag.id()) => return Ok(()),
            // Only its ceiling is known, and above that any fields are safe.
            None => (self.ceilings.tag(&tag.name).plus(1).0, tag.ordered, tag.cycle.clone()),
        };
        // The store still has the tag's limit, so a floor is all that an earlier `start` needs.
        // A floor does not reach periods to come, so a tag that starts over must keep its `start`.
        let kept_start = if tag.cycle.is_some() { start } else { tag.start };
        tag.check_follows(&Tag { start: kept_start, ordered, cycle, ..tag.clone() })?;
        if start > tag.start {
            let floor = self.floors.tags.entry(tag.name.clone()).or_default();
            *floor = Limit(start - 1).max(*floor);
        }
        Ok(())
    }
}

fn hint(BadSetting { field, problem }: BadSetting) -> BadSetting {
    let problem = format!(
        "{problem}. The name was declared before; choose another, or list it in spec.forget if \
         its values may repeat"
    );
    BadSetting { field, problem }
}

/// Checks that the ledger has room for `next`, which has a ceiling for each of its tags.
///
/// A table that is too large already may still shrink.
pub(super) fn check_room(last: &Draft, next: &Draft) -> Result<(), BadSetting> {
    let outgrows = |measure: fn(&Draft) -> usize, most| measure(next) > measure(last).max(most);
    let (field, excess) = if outgrows(|it| it.ceilings.tags.len(), MAX_TAGS_EVER) {
        ("segments", format!("more than {MAX_TAGS_EVER} tags"))
    } else if outgrows(|it| it.extension.removed_layouts.len(), MAX_REMOVED_LAYOUTS) {
        ("snowflakes", format!("more than {MAX_REMOVED_LAYOUTS} layouts to remember"))
    } else if outgrows(size::at_most, size::MAX_BYTES) {
        ("segments", format!("a table of up to {} bytes, too large to store", size::at_most(next)))
    } else {
        return Ok(());
    };
    let problem = format!("would make {excess}, counting removed ones; list some in spec.forget");
    Err(BadSetting { field: field.into(), problem })
}
