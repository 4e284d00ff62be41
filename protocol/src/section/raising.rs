//! Planning a section's next `Raise`, and taking in its result.

use super::{reserve::Pace, *};

/// The most keys of one section that its owner gives private limits.
const MAX_HOT_KEYS: usize = 32;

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

impl Tally {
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

    /// Takes up a newer table. Says whether its ceilings may let a raise through.
    pub fn follow(&mut self, table: &Arc<Table>) -> bool {
        let old = std::mem::replace(&mut self.table, table.clone());
        let lifted = old.ceilings.sequences != table.ceilings.sequences;
        lifted || !self.private.is_empty()
    }

    /// Gives private limits to the keys that would lift the shared one, if they are few.
    fn promote_hot_keys(&mut self) {
        let Some(pusher) = self.pusher.take() else { return };
        let is_shared = |key: &u64| !self.private.contains_key(&Counter::Key(*key));
        let taken = self.private.range(..=Counter::Key(u64::MAX)).count();
        let room = MAX_HOT_KEYS.saturating_sub(taken);
        let past_mark = self.counters.iter().filter(|(_, value)| *value > self.shared.mark());
        let others = past_mark.map(|(key, _)| key).filter(|key| *key != pusher).filter(is_shared);
        let hot: Vec<_> = others.chain([pusher]).take(room + 1).collect();
        // With the floor itself past the mark, every key of the section is.
        if hot.len() > room || self.floor > self.shared.mark() {
            return;
        }
        let need = self.shared.take_need().unwrap_or(0);
        for key in hot {
            let value = self.counters.value(self.counters.find(key));
            let reserve = Reserve::covering(if key == pusher { need } else { value }, Limit(0));
            self.private.insert(Counter::Key(key), Private { value, reserve });
        }
    }

    /// Frees the private limits that the shared one has overtaken, as the replicas do.
    fn demote_covered_keys(&mut self) {
        let shared = self.shared.limit();
        let covered =
            |_: &Counter, it: &mut Private| it.reserve.limit().max(Limit(it.value)) <= shared;
        let covered: Vec<_> = self.private.extract_if(..=Counter::Key(u64::MAX), covered).collect();
        for (counter, private) in covered {
            if let Counter::Key(key) = counter {
                self.put(key, private.value);
            }
        }
    }
}

/// How a counter's limit rises. That of a tag that is not declared stays where it is.
fn pace(table: &Table, counter: Counter) -> Option<Pace> {
    Some(match counter {
        Counter::Key(_) => Pace {
            least_step: table.settings.step,
            headroom: table.settings.headroom,
            ceiling: table.ceilings.sequences,
        },
        Counter::Tag(id, _) => {
            let tag = table.tag(id)?;
            let ceiling = table.ceilings.tag(&tag.name);
            Pace { least_step: tag.block_size.into(), headroom: tag.headroom, ceiling }
        }
    })
}
