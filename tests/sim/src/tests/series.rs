//! Stories of a series. Each ends well, and badly with its rule broken.

use pawl_protocol::{sabotage::Flaw, *};

use super::{advancing::alone, endings, started};
use crate::{
    agenda::{MS, SECOND},
    callers::{Outcome, Want},
    clock::DAY_MILLIS,
    dice::Dice,
    faults::{Fault, Object, Restore},
    message::Node::Pod,
    scenario::SERIES_TAG,
    world::World,
};

/// The series' step.
const STEP: u64 = 4;

/// With a series that has room for about so many keys.
fn with_series(max_keys: u32) -> World {
    let mut scenario = alone();
    scenario.add_series(max_keys);
    started(scenario)
}

impl World {
    /// The call for a key's number, as of now.
    fn today(&self, key: u16) -> Want {
        Want::series(key, self.wall(Pod(0)))
    }

    fn number(&mut self, key: u16) -> Outcome {
        self.outcome_of(self.today(key))
    }

    /// Restarts every process in this release.
    fn upgrade(&mut self) {
        self.io.network.noise.outdated = 0;
        for node in Vec::from_iter(self.hosts.keys().copied()) {
            self.inflict(Fault::Kill(node, MS));
        }
        self.recover().unwrap();
    }

    fn pass_days(&mut self, days: i64) {
        self.step_every_clock(days * DAY_MILLIS);
        self.pass(5 * SECOND);
    }
}

#[test]
fn a_crash_costs_a_busy_key_a_step_at_most_and_a_quiet_key_none_of_the_busy_ones_numbers() {
    let (sound, flawed) = endings(Flaw::SeriesStepGrows, || {
        let mut world = with_series(10);
        (1..=200).for_each(|number| assert_eq!(world.number(1), Ok(number)));
        let skipped = world.outcome_after_crash(world.today(1)).unwrap() - 201;
        assert_eq!(world.number(2), Ok(1));
        skipped
    });
    assert!(sound <= STEP && flawed > STEP, "{sound} and {flawed}");
}

#[test]
fn a_full_series_refuses_new_keys_and_forgets_none() {
    let endings = endings(Flaw::SeriesUnbounded, || {
        let mut world = with_series(2);
        (1..20).for_each(|key| assert_eq!(world.number(key), Ok(1)));
        let past_the_bound = world.number(20);
        assert_eq!(world.number(1), Ok(2));
        world.pass_days(1);
        assert_eq!(world.number(20), Ok(1));
        past_the_bound
    });
    assert_eq!(endings, (Err(Miss::Full), Ok(1)));
}

#[test]
fn a_period_that_was_dropped_is_refused() {
    let endings = endings(Flaw::SeriesPeriodReopened, || {
        let mut world = with_series(10);
        let first_day = world.today(1);
        for _ in 0..4 {
            assert_eq!(world.number(1), Ok(1));
            world.pass_days(1);
        }
        world.outcome_of(first_day)
    });
    assert_eq!(endings, (Err(Miss::Expired), Ok(1)));
}

#[test]
fn an_heir_starts_every_key_above_the_series_and_a_later_period_at_one() {
    let is_above = endings(Flaw::SeriesKeysUninherited, || {
        let mut world = with_series(10);
        let reached = (0..30).map(|_| world.number(1).unwrap()).max().unwrap();
        world.inflict(Fault::Succeed);
        world.pass(30 * SECOND);
        let is_above = world.number(1).unwrap() > reached;
        world.pass_days(3);
        assert_eq!(world.number(1), Ok(1));
        is_above
    });
    assert_eq!(is_above, (true, false));
}

#[test]
fn a_series_that_the_backup_lacks_gets_its_floor_though_the_last_release_runs() {
    let is_above = endings(Flaw::HeldThroughRecovery, || {
        let mut world = started(alone());
        world.inflict(Fault::BackUp);
        world.scenario.add_series(10);
        let objects = world.io.kubernetes.edit();
        objects.desired.settings = world.scenario.settings.clone();
        objects.policy = world.scenario.policy.clone();
        world.pass(2 * SECOND);
        let reached = world.number(1).unwrap();

        world.io.network.noise.outdated = 1;
        let (ledger, resource) = (Object::Restored, Object::Restored);
        world.inflict(Fault::Restore(Restore { ledger, resource, ..Restore::NOTHING_LEFT }));
        world.pass(30 * SECOND);
        world.upgrade();
        world.number(1).unwrap() > reached
    });
    assert_eq!(is_above, (true, false));
}

#[test]
fn a_series_that_waited_for_the_last_release_still_starts_at_its_clock_floor() {
    let mut scenario = alone();
    scenario.add_series(10);
    scenario.policy.clock_floor.tags.insert(TagId::of(SERIES_TAG), 1000);
    scenario.policy.earlier_tags.insert(SERIES_TAG.into(), Limit(20));
    scenario.noise.outdated = 1;
    let mut world = World::new(scenario, Dice::new(0));
    world.pass(20 * SECOND);
    assert!(world.table().tag(TagId::of(SERIES_TAG)).is_none());
    world.upgrade();
    assert!(world.number(1).unwrap() > 1_000_000_000);
}
