//! Ceilings that are bound to the clock, so that the clock alone is a record of them.
//!
//! No ceiling passes its rate times the seconds since 2026 began, and none on time passes the
//! clock by more than a day. So a cluster that starts at those bounds is above all that an earlier
//! one can have served, though nothing of that one is left.

use super::*;
use crate::{
    settings::{Tag, path_of_tag},
    table::ClockFloor,
    time::{DAY, millis},
};

/// 2026-01-01T00:00:00Z. It is part of the promise, and can never change.
const ORIGIN: WallTime = WallTime(1_767_225_600_000);

/// What a ceiling may not pass at one time.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub limit: Limit,
    /// How much it rises in a second.
    pub rate: u64,
}

impl Bound {
    fn at(rate: u64, time: WallTime) -> Self {
        let values = u128::from(rate) * u128::from(time.0.saturating_sub(ORIGIN.0)) / 1000;
        Self { limit: Limit(0).plus(values.try_into().unwrap_or(u64::MAX)), rate }
    }
}

impl ClockFloor {
    pub(super) fn on_sequences(&self, time: WallTime) -> Option<Bound> {
        Some(Bound::at(self.sequences?, time))
    }

    pub(super) fn on_tag(&self, name: &str, time: WallTime) -> Option<Bound> {
        Some(Bound::at(*self.tags.get(&TagId::of(name))?, time))
    }

    pub(super) fn on_time(&self, time: WallTime) -> Option<Bound> {
        let rate = millis(Duration::from_secs(1));
        self.is_set().then_some(Bound { limit: Limit((time + DAY).0), rate })
    }
}

/// The latest that an earlier cluster's clocks can have read.
pub(super) fn latest(settings: &Settings, time: Time) -> WallTime {
    time.read + settings.max_clock_skew
}

/// Starts whatever has a rate, and no ceiling yet, at its bound.
pub(super) fn start_new(next: &mut Draft, time: Time) {
    let Draft { contents: Contents { settings, floors, ceilings, .. }, extension } = next;
    let (rates, latest) = (&extension.clock_floor, latest(settings, time));
    let start = |floor: &mut Limit, ceiling: Limit, bound: Option<Bound>| {
        if let Some(bound) = bound.filter(|_| ceiling == Limit(0)) {
            *floor = bound.limit.max(*floor);
        }
    };
    start(&mut floors.sequences, ceilings.sequences, rates.on_sequences(latest));
    start(&mut floors.time, ceilings.time, rates.on_time(latest));
    for tag in settings.tags.iter().filter(|tag| rates.tags.contains_key(&tag.id())) {
        floors.tags.entry(tag.name.clone()).or_default();
    }
    // Also a name that is held back: its floor is about to give it a ceiling, and it would then
    // not pass for new.
    for (name, floor) in &mut floors.tags {
        start(floor, ceilings.tag(name), rates.on_tag(name, latest));
    }
}

/// Whether the clock has passed every floor that started at a bound, so that calls can be served.
pub(super) fn has_room(table: &Draft) -> bool {
    let (Contents { floors, ceilings, .. }, rates) =
        (&table.contents, &table.extension.clock_floor);
    let has_room = |tag: &Tag| {
        !rates.tags.contains_key(&tag.id()) || ceilings.tag(&tag.name) > floors.tag(&tag.name)
    };
    (rates.sequences.is_none() || ceilings.sequences > floors.sequences)
        && (!rates.is_set() || ceilings.time > floors.time)
        && table.settings.tags.iter().all(has_room)
}

/// Checks that the rates only rise, and that nothing which `next` adds to `last` passes its bound.
pub(super) fn check(last: &Draft, next: &Draft, time: Time) -> Result<(), BadSetting> {
    let (old, new) = (&last.extension.clock_floor, &next.extension.clock_floor);
    let latest = latest(&next.settings, time);
    // What was within its bound stays so. It is not checked again, since clocks may step back.
    let highest = |had_rate: bool, ceiling: Limit, floor: Limit| match had_rate {
        true => Some(floor).filter(|floor| *floor > ceiling).unwrap_or_default(),
        false => floor.max(ceiling),
    };
    let floor = next.floors.sequences;
    let sequences = highest(old.sequences.is_some(), last.ceilings.sequences, floor);
    let bound = new.on_sequences(latest);
    check_one("clockFloor", old.sequences, bound, sequences, next.settings.max_value)?;
    for tag in &next.settings.tags {
        let (old, floor) = (old.tags.get(&tag.id()).copied(), next.floors.tag(&tag.name));
        let floor = floor.max(Limit(tag.start - 1));
        let highest = highest(old.is_some(), last.ceilings.tag(&tag.name), floor);
        let field = format!("{}.clockFloor", path_of_tag(&tag.name));
        check_one(&field, old, new.on_tag(&tag.name, latest), highest, tag.max_value)?;
    }
    let reached = highest(old.is_set(), last.ceilings.time, next.floors.time);
    if new.on_time(latest).is_some_and(|bound| reached > bound.limit) {
        let problem = "cannot be set while the ceiling on time is over a day ahead of the clock, \
                       as it is for a few days after a recovery";
        return Err(BadSetting { field: "clockFloor".into(), problem: problem.into() });
    }
    Ok(())
}

fn check_one(
    field: &str,
    old_rate: Option<u64>,
    bound: Option<Bound>,
    highest: Limit,
    max_value: u64,
) -> Result<(), BadSetting> {
    let problem = match (old_rate, bound) {
        (Some(old), _) if bound.is_none_or(|bound| bound.rate < old) => {
            format!("only rises, and was {old}")
        }
        (_, Some(Bound { limit, .. })) if highest > limit => format!(
            "allows values up to {limit} at present, but a floor, start or ceiling is at \
             {highest}; raise the rate"
        ),
        (_, Some(Bound { limit, rate })) if old_rate != Some(rate) && limit.0 >= max_value => {
            format!("would start a new store at {limit}, past maxValue; lower the rate")
        }
        _ => return Ok(()),
    };
    Err(BadSetting { field: field.into(), problem })
}
