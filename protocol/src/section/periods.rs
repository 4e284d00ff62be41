//! A tag's periods: giving each a counter, and dropping the old ones.
//!
//! A period whose counter was dropped would start over, so the tag's horizon refuses it for good.
//! That cannot be undone, and a period is only what some caller's clock said. So the horizon
//! follows the counters that exist, and never the calendar alone.

use super::*;
use crate::settings::Cycle;

/// How many counters a tag may have besides `retain`: the present one, and those of wrong clocks.
const SPARE_PERIODS: usize = 64;

impl SectionState {
    /// Makes sure that a tag's period has a counter, and drops those that it leaves behind.
    pub(super) fn enter_period(&mut self, id: TagId, period: Period) -> Result<Range, Miss> {
        let counter = Counter::Tag(id, period);
        let tag = self.table.tag(id).ok_or(Miss::Undeclared)?;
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
            self.private.insert(counter, Private { value: 0, reserve: Reserve::default() });
            if let Some(horizon) = horizon {
                record::lift_each(&mut self.horizons, &[(id, horizon)].into());
                self.private.retain(|counter, _| !expired(&self.horizons, *counter));
                // The tag was full of later periods.
                if period < horizon {
                    return Err(Miss::Expired);
                }
            }
        }
        let ceiling = self.table.ceilings.tag(&tag.name);
        Ok(Range { floor: self.table.tag_floor(tag, period), ceiling, max_value: tag.max_value })
    }

    /// The day after the newest counter that must go when `entered` gets one, if any must.
    fn horizon_after(&self, id: TagId, cycle: &Cycle, entered: Period) -> Option<Period> {
        let retained_from = Period(entered.0.saturating_sub(cycle.retained_days()));
        if flawed(Flaw::HorizonByCalendar) {
            return Some(retained_from);
        }
        let retain = usize::from(cycle.retain);
        // From 1, since `Period::ALWAYS` is never dropped.
        let all = Counter::Tag(id, Period(1))..=Counter::Tag(id, Period(u32::MAX));
        let newest_first = self.private.range(all).rev().filter_map(|(counter, _)| match counter {
            Counter::Tag(_, period) => Some(*period),
            Counter::Key(_) => None,
        });
        // `retain` is at least 1, so a period far ahead spares the newest true one, which is today.
        let earlier = newest_first.clone().filter(|period| *period < entered);
        let outdated = earlier.skip(retain).find(|period| *period < retained_from);
        // Periods that are entered from late to early outdate nothing, so they need a bound too.
        let surplus = newest_first.clone().nth(retain + SPARE_PERIODS - 1);
        outdated.max(surplus).map(|dropped| Period(dropped.0.saturating_add(1)))
    }
}
