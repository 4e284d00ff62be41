//! Which day or month it is, for a tag that starts over.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use pawl_protocol::{
    Period, WallTime,
    settings::{Cycle, Every},
};

/// The period that `time` falls in, and its name, such as `2026-12-25` or `2026-12`.
pub fn at(cycle: &Cycle, time: WallTime) -> Result<(Period, String), jiff::Error> {
    let time = Timestamp::from_millisecond(time.0.try_into().unwrap_or(i64::MAX))?;
    let today = TimeZone::get(&cycle.time_zone)?.to_datetime(time).date();
    let (first, format) = match cycle.every {
        Every::Day => (today, "%Y-%m-%d"),
        Every::Month => (today.first_of_month(), "%Y-%m"),
    };
    let days = first.since(Date::constant(1970, 1, 1))?.get_days();
    Ok((Period(days.try_into().unwrap_or_default()), first.strftime(format).to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn period(every: Every, zone: &str, time: &str) -> (u32, String) {
        let time = WallTime(time.parse::<Timestamp>().unwrap().as_millisecond() as u64);
        let (period, name) = at(&Cycle { every, time_zone: zone.into(), retain: 7 }, time).unwrap();
        (period.0, name)
    }

    #[test]
    fn a_period_begins_at_local_midnight() {
        let day = |time| period(Every::Day, "Asia/Shanghai", time);
        assert_eq!(day("2026-12-24T15:59:59.999Z"), (20_811, "2026-12-24".into()));
        assert_eq!(day("2026-12-24T16:00:00Z"), (20_812, "2026-12-25".into()));
        let month = |time| period(Every::Month, "America/Los_Angeles", time);
        assert_eq!(month("2027-01-01T07:59:59Z"), (20_788, "2026-12".into()));
        assert_eq!(month("2027-01-01T08:00:00Z"), (20_819, "2027-01".into()));
    }

    #[test]
    fn daylight_saving_makes_days_of_23_and_25_hours() {
        let day = |zone, time| period(Every::Day, zone, time).1;
        assert_eq!(day("Europe/Berlin", "2026-03-28T23:00:00Z"), "2026-03-29");
        assert_eq!(day("Europe/Berlin", "2026-03-29T22:00:00Z"), "2026-03-30");
        assert_eq!(day("Europe/Berlin", "2026-10-24T22:00:00Z"), "2026-10-25");
        assert_eq!(day("Europe/Berlin", "2026-10-25T22:59:59Z"), "2026-10-25");
        // Here midnight itself is skipped.
        assert_eq!(day("America/Santiago", "2026-09-06T03:59:59Z"), "2026-09-05");
        assert_eq!(day("America/Santiago", "2026-09-06T04:00:00Z"), "2026-09-06");
    }
}
