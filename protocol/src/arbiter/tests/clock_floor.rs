use super::*;

const RATE: u64 = 1_000;
/// The seconds from the start of 2026 to the start of a story.
const AGE: u64 = 1_790_000_000 - 1_767_225_600;

impl Story {
    /// Loses the store, the ledger and the arbiter's memory.
    pub(super) fn lose_everything(&mut self) {
        (0..3).for_each(|id| self.wipe(id));
        (self.ledger, self.arbiter) = (None, Arbiter::new(SetId(0)));
        self.reports.values_mut().for_each(|report| report.version = Version(0));
    }
}

#[test]
fn a_new_store_starts_at_the_bound_and_waits_for_the_clock_to_pass_it() {
    let mut story = Story::new();
    story.lose_everything();
    story.policy.clock_floor.sequences = Some(RATE);
    story.pass(5000);
    assert_eq!(
        (&story.store, &story.notices[..]),
        (&StoreState::Formatting, &[Notice::AwaitingClock][..])
    );
    story.pass(1500);
    let table = story.table();
    assert_eq!(table.floors.sequences, Limit(RATE * AGE + 3_100 + 5_000));
    assert!(!table.formatting && table.ceilings.sequences > table.floors.sequences);
    assert_eq!(table.floors.time, Limit(at(8_100).wall.0 + 24 * 3_600_000));
}

#[test]
fn no_demand_takes_a_ceiling_past_its_bound_or_costs_over_a_table_a_second() {
    let mut story = Story::new();
    story.policy.clock_floor.tags.insert(TagId::of("order"), RATE);
    story.declare(|_| {});
    story.report(1).demand.tags.insert(TagId::of("order"), Limit(1 << 50));
    story.pass(6000);
    let before = story.table().version.0;
    story.pass(10_000);
    let (table, bound) = (story.table(), RATE * AGE + story.millis);
    assert!((bound - RATE..=bound).contains(&table.ceilings.tag("order").0));
    assert_eq!(table.version.0 - before, 10);
}

#[test]
fn a_rate_is_refused_below_a_ceiling_and_then_only_rises_and_bounds_the_floor() {
    let mut story = Story::new();
    let mut refusal = |rate, floor| {
        (story.policy.clock_floor.sequences, story.desired.settings.floor) = (rate, floor);
        story.pass(100);
        story.refusal()
    };
    assert!(refusal(Some(RATE), 0).contains("is at 100000000000; raise the rate"));
    assert!(refusal(Some(1 << 40), 0).contains("past maxValue"));
    assert_eq!(refusal(Some(1_000_000), 0), "");
    assert_eq!(refusal(Some(999_999), 0), "clockFloor only rises, and was 1000000");
    assert_eq!(refusal(None, 0), "clockFloor only rises, and was 1000000");
    assert!(refusal(Some(1_000_000), 2_000_000 * AGE).contains("raise the rate"));
    assert_eq!(refusal(Some(1_000_000), 1_000_000 * AGE), "");
}
