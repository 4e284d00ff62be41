//! How the load on the store, the operator and the API server grows with pods and sections.

use std::time::Duration;

use pawl_protocol::{Settings, Shape};

use crate::{
    agenda::{Micros, SECOND},
    counts::Load,
    dice::Dice,
    faults::Fault,
    scenario::Scenario,
    world::World,
};

const STEADY_SECONDS: u64 = 20;
/// A rollout takes this long whatever the size, so ten times the pods go ten times as fast.
const ROLLOUT_SECONDS: u64 = 60;

/// The load of one phase, and how many seconds it lasted.
pub struct Phase {
    pub name: &'static str,
    pub seconds: u64,
    pub load: Load,
}

/// Runs a cluster with the default settings at rest, and then while every pod is replaced.
pub fn measure(pods: usize, sections: u16) -> [Phase; 2] {
    let settings =
        Settings { shape: Shape { sections, ..Shape::default() }, ..Settings::default() };
    let mut world = World::new(Scenario::plain(settings, pods), Dice::new(0));
    world.pass(6 * SECOND);
    let steady = phase(&mut world, "steady", STEADY_SECONDS);
    for (pod, turn) in world.pods().into_iter().zip(0..) {
        let delay = turn * ROLLOUT_SECONDS * SECOND / pods as Micros;
        world.io.befall(delay, Fault::AddPod { weight: 1 });
        world.io.befall(delay + 1, Fault::Evict { pod, announced: true });
    }
    [steady, phase(&mut world, "rollout", ROLLOUT_SECONDS)]
}

fn phase(world: &mut World, name: &'static str, seconds: u64) -> Phase {
    world.io.load = Some(Load::default());
    world.pass(seconds * SECOND);
    let mut load = world.io.load.take().unwrap_or_default();
    let table = world.io.kubernetes.ledger.as_ref().map_or(0, |it| it.table.bytes().len());
    load.largest_table = load.largest_table.max(table as u64);
    load.plans.sort();
    Phase { name, seconds, load }
}

/// Prints a table in Markdown.
pub fn report() {
    println!(
        "| pods | sections | phase | table, kB | plan, median µs | store calls/s | store tables, kB/s \
         | operator calls/s | operator tables, kB/s | ledger writes/s | ledger, kB/s |"
    );
    println!("|{}", "---|".repeat(11));
    for (pods, sections) in [(100, 1_600), (1_000, 1_600), (100, 16_000), (1_000, 16_000)] {
        for Phase { name, seconds, load } in measure(pods, sections) {
            let rate = |count: u64| count as f64 / seconds as f64;
            let plan = load.plans.get(load.plans.len() / 2).map_or(0, Duration::as_micros);
            println!(
                "| {pods} | {sections} | {name} | {:.1} | {plan} | {:.0} | {:.0} | {:.0} | {:.0} \
                 | {:.1} | {:.0} |",
                load.largest_table as f64 / 1e3,
                rate(load.store_calls),
                rate(load.store_table_bytes) / 1e3,
                rate(load.operator_calls),
                rate(load.operator_table_bytes) / 1e3,
                rate(load.ledger_writes),
                rate(load.ledger_bytes) / 1e3,
            );
        }
    }
}
