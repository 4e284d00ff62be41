use std::collections::BTreeSet;

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

const DATE: Date = Date { year: 2026, month: 2, day: 3, day_of_year: 34 };

fn format(text: &str) -> Format {
    text.parse().unwrap()
}

#[test]
fn each_field_is_written_as_asked() {
    for (text, value, expected) in [
        ("ORD-{key}-{date:%Y%m%d}-{value:06}", 17, "ORD-shop42-20260203-000017"),
        ("{{{key}}}号{date:%y/%j}.{value}", 1_234_567, "{shop42}号26/034.1234567"),
        ("{key}-{value:02}", 100, "shop42-100"),
        ("{key}-{value:base62}", 62 * 62 - 1, "shop42-zz"),
        ("{key}-{value:04:base32}", 18 * 32 + 27, "shop42-00JV"),
    ] {
        assert_eq!(format(text).text("shop42", DATE, value).unwrap(), expected);
    }
}

#[test]
fn a_year_of_two_digits_ends_with_its_century() {
    let text = |year| format("{key}-{date:%y}-{value}").text("a", Date { year, ..DATE }, 1);
    assert_eq!([1999, 2099, 2100].map(text), [None, Some("a-99-1".into()), None]);
}

#[test]
fn a_mistake_is_named() {
    for (text, expected) in [
        ("{value}", "one {key} and one {value}"),
        ("{key}{value}{value}", "one {key} and one {value}"),
        ("{key}-{value", "a lone {"),
        ("{key}}-{value}", "a lone }"),
        ("{key}-{valeu}", "has {valeu}, but knows only"),
        ("{key}-{value:6}", "as in {value:06}"),
        ("{key}-{value:033}", "a width up to 32"),
        ("{key}-{date:%H}-{value}", "has {date:%H}"),
        (&"x".repeat(129), "at most 128 bytes"),
    ] {
        let message = text.parse::<Format>().unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn a_date_must_tell_the_period() {
    let told = |date: &str| {
        let format = format(&format!("{{key}}-{{date:{date}}}-{{value}}"));
        [1, 31, 366].map(|days| format.check_dates(days).is_ok())
    };
    assert_eq!([told("%Y%m%d"), told("%y%j")], [[true; 3]; 2]);
    assert_eq!([told(""), told("%m%d")], [[false; 3]; 2]);
    assert_eq!([told("%Y%m"), told("%Y%d")], [[false, true, true], [false, false, true]]);
}

#[test]
fn a_key_and_a_value_that_could_run_together_are_refused() {
    let accepts = |text, max_value| format(text).check_boundary(max_value).is_ok();
    assert!(accepts("{key}{value:03}", 999) && !accepts("{key}{value:03}", 1000));
    assert!(accepts("{value}x{key}", 1000) && !accepts("{value:base62}x{key}", 1000));
    assert!(!accepts("-{key}{date:%Y}{value}-", 1000));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_two_texts_of_an_accepted_format_are_equal(
        between in "[-1A]{0,2}", width in 1..3, base in "base(10|32|62)", key_first: bool,
    ) {
        let value = format!("{{value:0{width}:{base}}}");
        let (first, last) = if key_first { ("{key}", &*value) } else { (&*value, "{key}") };
        let format = format(&format!("{first}{between}{last}"));
        let keys = ["1", "A", "-", "11", "1A", "A1", "1-", "-1", "1-1", "111", "1A1"];
        let texts = keys.iter().flat_map(|key| (1..=120).map(|it| format.text(key, DATE, it)));
        let collides = BTreeSet::from_iter(texts).len() < keys.len() * 120;
        prop_assert!(!(collides && format.check_boundary(120).is_ok()), "{format}");
    }
}
