//! What time it is, by clocks that agree.
//!
//! The ceiling on time never comes down, and it is all that stops a wrong clock from using up
//! periods and Snowflake time. So it follows the middle of three opinions: the members', the
//! arbiter's own and a reference's. The first two may be one machine's, so a long jump needs more.

use super::*;
use crate::time::{DAY, millis};

/// How far past the ceiling the time may jump with neither the reference nor a person to confirm it.
pub const MAX_LONE_JUMP: Duration = Duration::from_hours(30 * 24);
/// Clocks this close agree, as far as a ceiling that is a day ahead can care.
const AGREEMENT: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, Debug)]
pub(super) struct Time {
    /// What the clocks read. A floor goes by this, since a floor that is too high repeats nothing.
    pub read: WallTime,
    /// The same, unless that is an unconfirmed jump. A ceiling goes by this.
    pub trusted: WallTime,
    /// The latest time that members want for their Snowflake IDs.
    pub demand: Limit,
}

impl Time {
    /// The time by one clock that is not in doubt.
    pub fn at(now: WallTime) -> Self {
        Self { read: now, trusted: now, demand: Limit(0) }
    }

    pub fn agreed(input: &RoundInput, roster: &Roster, known: Option<&Arc<Table>>) -> Self {
        let members = roster.clocks(input.now, input.desired.settings.max_clock_skew);
        let opinions = [members.map(|(wall, _)| wall), Some(input.now.wall), input.reference];
        let mut opinions = Vec::from_iter(opinions.into_iter().flatten());
        if flawed(Flaw::LoneClockTrusted) {
            opinions.truncate(1);
        }
        opinions.sort_unstable();
        let read = opinions[(opinions.len() - 1) / 2];

        let confirmed = input.reference.is_some_and(|reference| read <= reference + AGREEMENT)
            || read <= input.policy.trusted_time + DAY
            || flawed(Flaw::LoneClockTrusted);
        // The last time that was trusted: by a table or, for a new cluster, by the reference.
        let last = known.map(|table| WallTime(table.ceilings.time.0.saturating_sub(millis(DAY))));
        let trusted = match last.max(input.reference) {
            Some(last) if !confirmed && read > last + MAX_LONE_JUMP => last,
            _ => read,
        };
        let agreeing = members.filter(|(wall, _)| *wall <= trusted + AGREEMENT);
        Self { read, trusted, demand: agreeing.map(|(_, demand)| demand).unwrap_or_default() }
    }

    pub fn notice(self) -> Option<Notice> {
        let day = (self.read.0 / millis(DAY)).try_into().unwrap_or(u32::MAX);
        (self.read != self.trusted).then_some(Notice::ClockAhead(Period(day)))
    }
}
