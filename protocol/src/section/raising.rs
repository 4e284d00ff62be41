//! Planning a section's next `Raise`, and taking in its result.

use super::{reserve::Pace, *};

/// The highest limits that a member has wanted. The arbiter keeps the ceilings ahead of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    /// For any key.
    pub sequences: Limit,
    /// For any worker id, at present.
    pub time: Limit,
    /// For each tag.
    pub tags: BTreeMap<TagId, Limit>,
}

impl Demand {
    /// Lifts each demand to the other's, where that is higher.
    pub fn lift(&mut self, other: &Self) {
        self.sequences = self.sequences.max(other.sequences);
        self.time = self.time.max(other.time);
        record::lift_each(&mut self.tags, &other.tags);
    }
}

impl SectionState {
    /// The limits to raise now, if any. One `Raise` is on its way at a time.
    pub fn plan_raise(&mut self, now: Moment, demand: &mut Demand) -> Option<Limits> {
        if self.raising {
            return None;
        }
        self.wanting = false;
        self.promote_hot_keys();
        let mut plan = |reserve: &mut Reserve, counter: Counter| {
            let pace = pace(&self.table, counter)?;
            let wish = reserve.wish(now, pace)?;
            let demanded = match counter {
                Counter::Key(_) => &mut demand.sequences,
                Counter::Tag(tag, _) => demand.tags.entry(tag).or_default(),
            };
            *demanded = wish.max(*demanded);
            Some(wish.min(pace.ceiling)).filter(|limit| *limit > reserve.limit())
        };
        let shared = plan(&mut self.shared, Counter::Key(0));
        let private: BTreeMap<_, _> = (self.private.iter_mut())
            .filter_map(|(counter, it)| Some((*counter, plan(&mut it.reserve, *counter)?)))
            .collect();
        // The first `Raise` is made either way: it is what puts this fence in `raised_by`.
        self.raising = !self.open || shared.is_some() || !private.is_empty();
        self.raising.then(|| Limits {
            shared: shared.unwrap_or_default(),
            private,
            horizons: self.horizons.clone(),
        })
    }

    /// Notes that a quorum has stored these limits.
    pub fn raised(&mut self, now: Moment, limits: &Limits) {
        self.raising = false;
        self.open = true;
        self.shared.confirm(now, limits.shared);
        for (counter, limit) in &limits.private {
            if let Some(private) = self.private.get_mut(counter) {
                private.reserve.confirm(now, *limit);
            }
        }
        if limits.shared > Limit(0) {
            self.demote_covered_keys();
        }
    }

    /// Notes that a `Raise` got no quorum. What it was for is still needed.
    pub fn raise_failed(&mut self) {
        self.raising = false;
    }

    /// Takes up a newer table. Says whether its ceilings or `maxValue` may let a raise through.
    pub fn follow(&mut self, table: &Arc<Table>) -> bool {
        let old = std::mem::replace(&mut self.table, table.clone());
        let lifted = old.ceilings.sequences != table.ceilings.sequences;
        lifted || old.settings.max_value != table.settings.max_value || !self.private.is_empty()
    }
}

/// How a counter's limit rises. That of a tag that is not declared stays where it is.
fn pace(table: &Table, counter: Counter) -> Option<Pace> {
    Some(match counter {
        Counter::Key(_) => Pace {
            least_step: table.settings.step,
            headroom: table.settings.headroom,
            ceiling: table.ceilings.sequences,
            max_value: table.settings.max_value,
        },
        Counter::Tag(id, _) => {
            let tag = table.tag(id)?;
            Pace {
                least_step: tag.block_size.into(),
                headroom: tag.headroom,
                ceiling: table.ceilings.tag(&tag.name),
                max_value: tag.max_value,
            }
        }
    })
}
