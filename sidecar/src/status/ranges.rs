//! How much of each range is used, and when it will run out.

use std::{collections::BTreeMap, time::Duration};

use maud::{Markup, html};
use parking_lot::Mutex;
use pawl_protocol::WallTime;
use serde::{Deserialize, Serialize};

use crate::ids::timestamp;

/// The least time over which a pace is worked out.
const LEAST_WINDOW: Duration = Duration::from_secs(60);
/// An end that is further off than this is not forecast.
const HORIZON: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    pub name: String,
    pub used_percent: f64,
    /// The day on which it runs out at its pace since `paceSince`, unless that is a century away.
    pub runs_out: Option<String>,
    pub pace_since: String,
    /// Whether that is too recent for a pace.
    #[serde(default)]
    pub too_early: bool,
}

/// How far each range had got when it was first looked at.
#[derive(Default)]
pub struct FirstLooks(Mutex<BTreeMap<String, (WallTime, u64)>>);

impl FirstLooks {
    /// Takes each range's name, how far it has got, and its end. Any other range is forgotten.
    pub fn ranges(&self, now: WallTime, reached: Vec<(String, u64, u64)>) -> Vec<Range> {
        let mut looks = self.0.lock();
        let mut earlier = std::mem::take(&mut *looks);
        let range = |(name, reached, end): (String, u64, u64)| {
            let (since, before) = earlier.remove(&name).unwrap_or((now, reached));
            looks.insert(name.clone(), (since, before));
            let window = Duration::from_millis(now.0.saturating_sub(since.0));
            let windows =
                end.saturating_sub(reached) as f64 / reached.saturating_sub(before) as f64;
            let left = Duration::try_from_secs_f64(window.as_secs_f64() * windows).ok();
            let too_early = window < LEAST_WINDOW;
            let left = left.filter(|left| !too_early && *left < HORIZON);
            Range {
                name,
                used_percent: (reached as f64 / end as f64 * 1000.0).round() / 10.0,
                runs_out: left.map(|left| timestamp(now + left).strftime("%F").to_string()),
                pace_since: format!("{:.0}", timestamp(since)),
                too_early,
            }
        };
        reached.into_iter().map(range).collect()
    }
}

impl Range {
    pub fn forecast(&self) -> String {
        if self.too_early {
            return "too early to tell".into();
        }
        let day = self.runs_out.as_deref().unwrap_or("not in sight");
        format!("{day}, at the pace since {}", self.pace_since)
    }
}

pub fn card(ranges: &[Range]) -> Markup {
    html! {
        section.card {
            h2 { "Ranges" }
            table {
                tr { th { "Range" } th.number { "Used" } th { "Runs out" } }
                @for range in ranges {
                    tr { td { (range.name) } td.number { (range.used_percent) "%" } td.quiet.wrap { (range.forecast()) } }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenth_in_a_day_ends_in_the_days_that_are_left_and_no_pace_never() {
        let (looks, day) = (FirstLooks::default(), 86_400_000);
        let look = |at, reached| {
            let ranges = vec![("a".into(), reached, 1000), ("idle".into(), 5, 1000)];
            let ranges = looks.ranges(WallTime(at), ranges).into_iter();
            Vec::from_iter(ranges.map(|it| (it.used_percent, it.runs_out)))
        };
        assert_eq!(look(0, 400), [(40.0, None), (0.5, None)]);
        assert_eq!(look(1000, 450)[0], (45.0, None));
        assert_eq!(look(day, 500), [(50.0, Some("1970-01-07".into())), (0.5, None)]);
    }

    #[test]
    fn no_end_is_ruled_out_in_the_first_minute() {
        let looks = FirstLooks::default();
        let forecast = |at| looks.ranges(WallTime(at), vec![("a".into(), 5, 1000)])[0].forecast();
        assert_eq!([forecast(0), forecast(59_999)], ["too early to tell"; 2]);
        assert_eq!(forecast(60_000), "not in sight, at the pace since 1970-01-01T00:00:00Z");
    }
}
