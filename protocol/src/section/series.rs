//! The bound on a series' keys. None is ever evicted, since it would start over.

use super::*;
use crate::series::MAX_SECTION_COUNTERS;

impl SectionState {
    /// Refuses a counter that the series `tag` does not have yet, if there is no room for it.
    pub(super) fn check_room(&self, tag: TagId, counter: Counter) -> Result<(), Miss> {
        let Some(series) = self.table.series(tag) else { return Ok(()) };
        let Some((horizon, period)) = counter.dated() else { return Ok(()) };
        let keys = self.periods_under(horizon).filter(|it| *it == period).count();
        let has_room = keys < series.keys_per_section(&self.table.settings.shape)
            && self.private.len() < MAX_SECTION_COUNTERS;
        if has_room || flawed(Flaw::SeriesUnbounded) { Ok(()) } else { Err(Miss::Full) }
    }
}
