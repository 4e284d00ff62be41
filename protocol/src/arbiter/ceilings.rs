//! Keeping each ceiling ahead of its highest limit.

use super::*;
use crate::time::{DAY, millis};

/// The most tags that a cluster may ever have declared. Each keeps its ceiling for good.
const MAX_TAGS_EVER: usize = 4_000;

/// Moves each ceiling to a full headroom above what is `reached`, once half of that is used.
pub(super) fn keep_ahead(next: &mut Contents, wall: WallTime, reached: &Bounds) {
    let keep = |ceiling: &mut Limit, reached: Limit, headroom: u64| {
        if reached.plus(headroom.div_ceil(2)) > *ceiling {
            *ceiling = reached.plus(headroom);
        }
    };
    let Contents { settings, floors, ceilings, .. } = next;
    let mut reached = reached.clone();
    reached.lift(floors);
    keep(&mut ceilings.sequences, reached.sequences.max(Limit(settings.floor)), settings.headroom);
    keep(&mut ceilings.time, reached.time.max(Limit(wall.0)), millis(DAY));
    for tag in &settings.tags {
        let ceiling = ceilings.tags.entry(tag.name.clone()).or_default();
        keep(ceiling, reached.tag(&tag.name).max(Limit(tag.start)), tag.headroom);
    }
    ceilings.lift(&reached);
}

/// Checks that the table can remember every tag in `settings` too.
pub(super) fn check_room(table: &Table, settings: &Settings) -> Result<(), BadSetting> {
    let new = settings.tags.iter().filter(|tag| !table.ceilings.tags.contains_key(&tag.name));
    if table.ceilings.tags.len() + new.count() <= MAX_TAGS_EVER {
        return Ok(());
    }
    let problem = format!("would make more than {MAX_TAGS_EVER} tags, counting removed ones");
    Err(BadSetting { field: "segments".into(), problem })
}
