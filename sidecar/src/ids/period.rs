//! Which day, month or year it is, for a tag or a series that starts over.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use pawl_api::{clock, error::Explained};
use pawl_protocol::{
    Period, Table, WallTime,
    settings::{Every, Tag},
};

use crate::error::{Error, ErrorKind};

/// How long a tag's periods are.
#[derive(Clone, Copy)]
pub enum Length {
    Day,
    Month,
    Year,
}

impl Length {
    /// That of a tag which starts over.
    pub fn of(table: &Table, tag: &Tag) -> Option<Self> {
        Some(match tag.cycle.as_ref()?.every {
            _ if table.extension().later.yearly.contains(&tag.id()) => Self::Year,
            Every::Day => Self::Day,
            Every::Month => Self::Month,
        })
    }

    /// The period that a date is in, and its name: `2026-12-25`, `2026-12` or `2026`.
    pub(super) fn around(self, date: Date) -> (Period, String) {
        let (first, format) = match self {
            Self::Day => (date, "%Y-%m-%d"),
            Self::Month => (date.first_of_month(), "%Y-%m"),
            Self::Year => (date.first_of_year(), "%Y"),
        };
        let days = (first - Date::constant(1970, 1, 1)).get_days();
        (Period(days.try_into().unwrap_or_default()), first.strftime(format).to_string())
    }
}

/// The present period of a tag, if it starts over.
pub fn present(table: &Table, tag: &Tag) -> Result<Option<(Period, String)>, Error> {
    let both = Length::of(table, tag).zip(tag.cycle.as_ref());
    both.map(|(length, cycle)| Ok(length.around(today(&cycle.time_zone)?))).transpose()
}

/// The date in a zone.
pub fn today(zone: &str) -> Result<Date, Error> {
    date_at(zone, clock::now().wall).map_err(|error| {
        let message = Explained::context("this sidecar cannot tell the date", error);
        Error::explained(ErrorKind::Unavailable, message)
    })
}

fn date_at(zone: &str, time: WallTime) -> Result<Date, jiff::Error> {
    let time = Timestamp::from_millisecond(time.0.try_into().unwrap_or(i64::MAX))?;
    Ok(TimeZone::get(zone)?.to_datetime(time).date())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn period(length: Length, zone: &str, time: &str) -> (u32, String) {
        let time = WallTime(time.parse::<Timestamp>().unwrap().as_millisecond() as u64);
        let (period, name) = length.around(date_at(zone, time).unwrap());
        (period.0, name)
    }

    #[test]
    fn a_period_begins_at_local_midnight() {
        let day = |time| period(Length::Day, "Asia/Shanghai", time);
        assert_eq!(day("2026-12-24T15:59:59.999Z"), (20_811, "2026-12-24".into()));
        assert_eq!(day("2026-12-24T16:00:00Z"), (20_812, "2026-12-25".into()));
        let month = |time| period(Length::Month, "America/Los_Angeles", time);
        assert_eq!(month("2027-01-01T07:59:59Z"), (20_788, "2026-12".into()));
        assert_eq!(month("2027-01-01T08:00:00Z"), (20_819, "2027-01".into()));
        let year = |time| period(Length::Year, "Asia/Shanghai", time);
        assert_eq!(year("2026-12-31T15:59:59Z"), (20_454, "2026".into()));
        assert_eq!(year("2026-12-31T16:00:00Z"), (20_819, "2027".into()));
    }

    #[test]
    fn daylight_saving_makes_days_of_23_and_25_hours() {
        let day = |zone, time| period(Length::Day, zone, time).1;
        assert_eq!(day("Europe/Berlin", "2026-03-28T23:00:00Z"), "2026-03-29");
        assert_eq!(day("Europe/Berlin", "2026-03-29T22:00:00Z"), "2026-03-30");
        assert_eq!(day("Europe/Berlin", "2026-10-24T22:00:00Z"), "2026-10-25");
        assert_eq!(day("Europe/Berlin", "2026-10-25T22:59:59Z"), "2026-10-25");
        // Here midnight itself is skipped.
        assert_eq!(day("America/Santiago", "2026-09-06T03:59:59Z"), "2026-09-05");
        assert_eq!(day("America/Santiago", "2026-09-06T04:00:00Z"), "2026-09-06");
    }
}
