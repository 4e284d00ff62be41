//! Keeping each ceiling ahead of its highest limit.

use super::{clock_floor::Bound, *};
use crate::time::{DAY, millis};

/// How far ahead of the clock the holder of a worker id wants its limit anyway.
const USUAL_LEAD: Duration = Duration::from_secs(60);

/// Moves each ceiling to a full headroom above what is `reached`, once half of that is used.
pub(super) fn keep_ahead(next: &mut Draft, time: Time, reached: &Bounds) {
    clock_floor::start_new(next, time);
    let Draft { contents: Contents { settings, floors, ceilings, .. }, extension } = next;
    let (rates, now) = (&extension.clock_floor, time.trusted);
    ceilings.lift(floors);

    let sequences = reached.sequences.max(floors.sequences).max(Limit(settings.floor));
    keep(&mut ceilings.sequences, sequences, settings.headroom, rates.on_sequences(now));
    // Without the usual lead, the ceiling is within a day of the clock, as a `clockFloor` needs.
    let wanted =
        Limit(time.demand.0.saturating_sub(millis(USUAL_LEAD))).max(floors.time).max(Limit(now.0));
    keep(&mut ceilings.time, wanted, millis(DAY), rates.on_time(now));
    for tag in &settings.tags {
        let wanted = reached.tag(&tag.name).max(floors.tag(&tag.name)).max(Limit(tag.start));
        let ceiling = ceilings.tags.entry(tag.name.clone()).or_default();
        keep(ceiling, wanted, tag.headroom, rates.on_tag(&tag.name, now));
    }
}

fn keep(ceiling: &mut Limit, reached: Limit, headroom: u64, bound: Option<Bound>) {
    let (target, least_rise) = match bound.filter(|_| !flawed(Flaw::CeilingPastClock)) {
        // A ceiling that is pressed against its bound costs a table a second at most.
        Some(bound) if bound.limit < reached.plus(headroom) => (bound.limit, bound.rate),
        _ => (reached.plus(headroom), 1),
    };
    let room = target.0.saturating_sub(reached.0);
    if reached.plus(room.div_ceil(2)) > *ceiling && target >= ceiling.plus(least_rise) {
        *ceiling = target;
    }
}

/// Notes that the ceilings come from records that may be out of date.
pub(super) fn mark_stale(next: &mut Draft, time: Time) {
    next.extension.stale_ceilings = true;
    // This also tells apart two restores of one backup, so that one approval cannot serve both.
    next.ceilings.time = next.ceilings.time.max(Limit((time.read + DAY).0)).plus(1);
}

/// Lifts stale ceilings over what can have been served since they were saved, and any by `extra`.
///
/// Where a `clockFloor` applies, its bound says that exactly. Elsewhere it is a guess, in headrooms.
/// It must be taken as the ceilings are put to use, since the old cluster may have run until then.
pub(super) fn add_margin(next: &mut Draft, time: Time, extra: u32) {
    let headrooms = extra.saturating_add(std::mem::take(&mut next.extension.stale_ceilings).into());
    if headrooms == 0 || flawed(Flaw::NoMargin) {
        return;
    }
    let Draft { contents: Contents { settings, ceilings, .. }, extension } = next;
    let (rates, latest) = (&extension.clock_floor, clock_floor::latest(settings, time));
    let lift = |ceiling: &mut Limit, headroom: u64, bound: Option<Bound>| match bound {
        Some(bound) => *ceiling = bound.limit.max(*ceiling),
        None => *ceiling = ceiling.plus(headroom.saturating_mul(headrooms.into())),
    };
    lift(&mut ceilings.sequences, settings.headroom, rates.on_sequences(latest));
    for (name, ceiling) in &mut ceilings.tags {
        let declared = settings.tags.iter().find(|tag| tag.name == *name).map(|tag| tag.headroom);
        let removed = extension.removed_tags.get(&TagId::of(name)).map(|tag| tag.headroom);
        lift(
            ceiling,
            declared.or(removed).unwrap_or(settings.headroom),
            rates.on_tag(name, latest),
        );
    }
    // Today's period may have been served, and so may Snowflake time up to a day ahead.
    ceilings.time = ceilings.time.max(Limit((latest + DAY).0));
}
