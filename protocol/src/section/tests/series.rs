use super::*;
use crate::{series::Series, settings::Stride, table::Draft};

/// A daily series with a step of 10, which keeps one earlier day, and has room for 18 keys.
fn held(stride: u16) -> Held {
    let mut table = Draft::from(with_tag(None));
    let cycle = Some(Cycle { every: Every::Day, time_zone: "UTC".into(), retain: 1 });
    table.settings.tags[0] = Tag { block_size: 10, cycle, ..Tag::new("t", &table.settings) };
    let series = Series::new("{key}-{date:%y%j}-{value}".parse().unwrap(), "UTC".into(), 1);
    table.extension.later.series.insert(TagId::of("t"), series);
    table.extension.later.strides.insert(TagId::of("t"), Stride::new(stride, 0).unwrap());
    Held::under(table.seal(), Limits::default(), None)
}

fn shop(shop: u32, day: u32) -> Counter {
    Shape::default().place_in_series(TagId::of("t"), &shop.to_string(), Period(day)).1
}

#[test]
fn each_key_and_day_counts_from_one_with_no_gap_at_a_move() {
    let mut held = held(1);
    (1..=500).for_each(|value| assert_eq!(held.take(shop(1, 5), 1), Ok(value)));
    let mut held = held.after_release().after_release();
    let next = [shop(1, 5), shop(2, 5), shop(1, 6)].map(|counter| held.take(counter, 1));
    assert_eq!(next, [Ok(501), Ok(1), Ok(1)]);
}

#[test]
fn crashes_cost_a_key_one_step_however_busy_it_was_and_however_many_there_are() {
    for (calls, stride) in (1..40).chain([5000]).flat_map(|calls| [(calls, 1), (calls, 3)]) {
        let mut held = held(stride as u16);
        let last = (0..calls).map(|_| held.take(shop(1, 5), stride).unwrap()).max().unwrap();
        let mut held = held.after_crash().after_crash().after_crash();
        let skipped = (held.take(shop(1, 5), stride).unwrap() - last) / u64::from(stride) - 1;
        assert!(skipped <= 10, "{skipped} after {calls}");
        assert_eq!(held.take(shop(2, 5), 1), Ok(1));
    }
}

#[test]
fn an_old_day_leaves_the_store_and_is_then_refused_for_every_key() {
    let mut held = held(1);
    for counter in [shop(1, 5), shop(2, 5), shop(3, 6), shop(4, 7)] {
        held.take(counter, 1).unwrap();
    }
    assert_eq!(held.stored.private.len(), 2);
    let mut held = held.after_crash();
    assert_eq!([1, 9].map(|key| held.take(shop(key, 5), 1)), [Err(Miss::Expired); 2]);
    assert_eq!(held.take(shop(9, 6), 1), Ok(1));
}

#[test]
fn a_full_series_refuses_new_keys_and_keeps_its_old_ones() {
    let mut held = held(1);
    (0..18).for_each(|key| assert_eq!(held.take(shop(key, 5), 1), Ok(1)));
    let mut held = held.after_release();
    assert_eq!(held.take(shop(18, 5), 1), Err(Miss::Full));
    (0..18).for_each(|key| assert_eq!(held.take(shop(key, 5), 1), Ok(2)));
    assert_eq!(held.take(shop(18, 6), 1), Ok(1));
}
