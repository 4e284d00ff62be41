//! The periods of a tag or a series: giving each a counter, and dropping the old ones.
//!
//! A period whose counter was dropped would start over, so the tag's horizon refuses it for good.
//! That cannot be undone, and a period is only what some caller's clock said. So the horizon
//! follows the counters that exist, and never the calendar alone.

use std::collections::BTreeSet;

use super::*;
use crate::settings::Cycle;

/// How many periods a tag may have besides `retain`: the present one, and those of wrong clocks.
const SPARE_PERIODS: usize = 64;

impl SectionState {
    /// Makes sure that a tag's period has a counter, and drops those that it leaves behind.
    pub(super) fn enter_period(&mut self, counter: Counter) -> Result<Range, Miss> {
        let (tag, (id, period)) =
            self.table.tag_of(counter).zip(counter.dated()).ok_or(Miss::Undeclared)?;
        if tag.cycle.is_some() == (period == Period::ALWAYS) {
            return Err(Miss::Undeclared);
        }
        if expired(&self.horizons, counter) {
            return Err(Miss::Expired);
        }
        // A recovery takes the periods past the ceiling to be unused.
        if period.earliest().0 > self.table.ceilings.time.0 {
            return Err(Miss::Ceiling);
        }
        if !self.private.contains_key(&counter) {
            let horizon = tag.cycle.as_ref().and_then(|it| self.horizon_after(id, it, period));
            if let Some(horizon) = horizon {
                let horizons = [(id, horizon)].into();
                self.private.retain(|counter, _| !expired(&horizons, *counter));
                if !(counter.is_of_series() && flawed(Flaw::SeriesPeriodReopened)) {
                    record::lift_each(&mut self.horizons, &horizons);
                }
                // The tag was full of later periods.
                if period < horizon {
                    return Err(Miss::Expired);
                }
            }
            self.check_room(tag.id(), counter)?;
            self.private.insert(counter, Private { value: 0, reserve: Reserve::default() });
        }
        let ceiling = self.table.ceilings.tag(&tag.name);
        Ok(Range { floor: self.table.tag_floor(tag, period), ceiling, max_value: tag.max_value })
    }

    /// The period of each counter that the horizon `id` applies to.
    pub(super) fn periods_under(&self, id: TagId) -> impl Iterator<Item = Period> {
        let (first, last) = id.kin().into_inner();
        let near = Counter::Tag(first, Period::ALWAYS)..=Counter::Tag(last, Period(u32::MAX));
        let near = self.private.range(near).filter_map(|(counter, _)| counter.dated());
        near.filter(move |(horizon, _)| *horizon == id).map(|(_, period)| period)
    }

    /// The day after the newest period that must go when `entered` gets a counter, if any must.
    fn horizon_after(&self, id: TagId, cycle: &Cycle, entered: Period) -> Option<Period> {
        let retained_from = Period(entered.0.saturating_sub(cycle.retained_days()));
        if flawed(Flaw::HorizonByCalendar) {
            return Some(retained_from);
        }
        let retain = usize::from(cycle.retain);
        // `Period::ALWAYS` is never dropped.
        let others = self.periods_under(id).filter(|it| ![Period::ALWAYS, entered].contains(it));
        let others = BTreeSet::from_iter(others);
        let newest_first = others.iter().rev().copied();
        // `retain` is at least 1, so a period far ahead spares the newest true one, which is today.
        let earlier = newest_first.clone().filter(|period| *period < entered);
        let outdated = earlier.skip(retain).find(|period| *period < retained_from);
        // Periods that are entered from late to early outdate nothing, so they need a bound too.
        let surplus = newest_first.clone().nth(retain + SPARE_PERIODS - 1);
        outdated.max(surplus).map(|dropped| Period(dropped.0.saturating_add(1)))
    }
}
