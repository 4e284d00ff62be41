use std::collections::BTreeSet;

use proptest::prelude::*;

use super::{
    Answer::{Current, Failed, Next, Unordered},
    *,
};
use crate::testing::seeded;

type Row = (u64, u64, Answer);

fn key() -> Subject {
    Subject::Key("42".into())
}

fn check(rows: &[Row], options: Options) -> Summary {
    let mut history = History::default();
    for (id, &(start, end, answer)) in (0..).zip(rows) {
        history.record(key(), Call { id, start, end, answer });
    }
    history.check(options)
}

fn broken(rows: &[Row]) -> Vec<Guarantee> {
    check(rows, Options::default()).broken.into_keys().collect()
}

#[test]
fn overlapping_calls_may_return_in_any_order() {
    assert_eq!(broken(&[(0, 5, Next(2, 2)), (5, 6, Next(1, 1)), (4, 9, Current(0))]), []);
}

#[test]
fn a_value_within_another_calls_range_breaks_unique() {
    let rows = [(0, 9, Next(1, 10)), (0, 9, Next(11, 11)), (0, 9, Next(10, 10))];
    let [breach] = &check(&rows, Options::default()).breaches[..] else { panic!("not one breach") };
    assert_eq!((breach.first.id, breach.second.id), (0, 2));
    assert_eq!(
        breach.to_string(),
        r#"Unique is broken for key "42": one call took 1 to 10, and another took 10"#
    );
}

#[test]
fn a_smaller_value_later_breaks_ordered() {
    assert_eq!(broken(&[(0, 1, Next(5, 5)), (2, 3, Next(4, 4))]), [Guarantee::Ordered]);
}

#[test]
fn current_is_at_least_every_earlier_value() {
    assert_eq!(broken(&[(0, 1, Next(4, 5)), (2, 3, Current(5))]), []);
    assert_eq!(broken(&[(0, 1, Next(4, 5)), (2, 3, Current(4))]), [Guarantee::Current]);
    assert_eq!(broken(&[(0, 1, Current(5)), (2, 3, Current(4))]), [Guarantee::Current]);
}

#[test]
fn current_is_below_every_later_value() {
    assert_eq!(broken(&[(0, 1, Current(5)), (2, 3, Next(6, 7))]), []);
    assert_eq!(broken(&[(0, 1, Current(5)), (2, 3, Next(5, 7))]), [Guarantee::Current]);
}

#[test]
fn unordered_values_need_only_be_unique() {
    assert_eq!(broken(&[(0, 1, Unordered(5, 5)), (2, 3, Unordered(4, 4))]), []);
    let uuid = Unordered(u128::MAX, u128::MAX);
    assert_eq!(broken(&[(0, 1, uuid), (2, 3, uuid)]), [Guarantee::Unique]);
}

#[test]
fn each_period_of_a_tag_counts_alone() {
    let mut history = History::default();
    for (id, period) in (0..).zip(["2026-12-24", "2026-12-25"]) {
        let call = Call { id, start: id * 2, end: id * 2 + 1, answer: Next(1, 1) };
        history.record(Subject::Tag("receipt".into(), Some(period.into())), call);
    }
    assert_eq!(history.check(Options::default()).breaches, []);
}

#[test]
fn gaps_and_failures_are_counted_and_break_nothing() {
    let rows = [(0, 1, Next(3, 4)), (2, 3, Failed), (4, 5, Next(6, 6)), (6, 7, Next(10, 10))];
    let gaps = [(key(), Gaps { count: 2, values: 4 })].into();
    let expected = Summary { calls: 3, failed: 1, subjects: 1, gaps, ..Summary::default() };
    assert_eq!(check(&rows, Options::default()), expected);
}

#[test]
fn breaches_past_the_listed_ones_are_still_counted() {
    let summary = check(&[(0, 1, Next(1, 1)); 500], Options::default());
    assert_eq!((summary.breaches.len(), summary.broken[&Guarantee::Unique]), (MAX_LISTED, 499));
}

/// The guarantees word for word, for one pair of calls.
fn breaks(guarantee: Guarantee, a: Row, b: Row, options: Options) -> bool {
    let before = !options.unique_only && a.1 + options.max_skew < b.0;
    match (guarantee, a.2, b.2) {
        (Guarantee::Unique, Next(a, z) | Unordered(a, z), Next(b, y) | Unordered(b, y)) => {
            (a..=z).any(|value| (b..=y).contains(&value))
        }
        (Guarantee::Ordered, Next(_, last), Next(first, _))
        | (Guarantee::Current, Current(last), Next(first, _)) => before && first <= last,
        (Guarantee::Current, Next(_, last) | Current(last), Current(value)) => {
            before && value < last
        }
        _ => false,
    }
}

fn any_row() -> impl Strategy<Value = Row> {
    (0u64..20, 0u64..8, 0u128..30, 0u128..3, 0..6).prop_map(|(start, time, first, more, kind)| {
        let answer = match kind {
            0 => Failed,
            1 => Unordered(first, first + more),
            2 | 3 => Current(first),
            _ => Next(first, first + more),
        };
        (start, start + time, answer)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn the_check_agrees_with_comparing_every_pair(
        rows in prop::collection::vec(any_row(), 0..8), unique_only: bool, max_skew in 0u64..3,
    ) {
        let options = Options { unique_only, max_skew };
        let summary = check(&rows, options);
        let mut expected = BTreeSet::new();
        for guarantee in [Guarantee::Unique, Guarantee::Ordered, Guarantee::Current] {
            for (a, b) in (0..rows.len()).flat_map(|a| (0..rows.len()).map(move |b| (a, b))) {
                if a != b && breaks(guarantee, rows[a], rows[b], options) {
                    expected.insert(guarantee);
                }
            }
        }
        prop_assert_eq!(summary.broken.into_keys().collect::<BTreeSet<_>>(), expected);
        for Breach { guarantee, first, second, .. } in summary.breaches {
            prop_assert!(breaks(guarantee, rows[first.id as usize], rows[second.id as usize], options));
        }
    }
}
