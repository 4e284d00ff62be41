use std::process::Command;

use crate::{
    counts::{Counts, Load},
    faults::Kind,
    growth,
    run::{BREAKS, Run},
};

mod ranges;
mod stories;

const FIXED_SEEDS: u64 = 180;

/// For each of [`BREAKS`], a seed that catches it. `cargo xtask sim --breaks` lists new ones.
const CATCHING_SEEDS: [u64; BREAKS.len()] = [0; 25];
/// How many seeds are tried from there, since any change to a run's messages moves the catches.
const SEARCH: u64 = 5_000;

#[test]
fn fixed_seeds_meet_every_fault_and_keep_every_guarantee() {
    let mut counts = Counts::default();
    for seed in 0..FIXED_SEEDS {
        match Run::sound(seed).verdict() {
            Ok(passed) => counts.add(&passed.counts),
            Err(failure) => panic!("{failure}\nreplay: cargo xtask sim --seed {seed} --trace"),
        }
    }
    let calls = ["next", "current", "ordered tag", "daily tag", "block tag", "Snowflake"];
    let crashes = ["crash before a write", "crash after a write"];
    let mends = ["release", "replica recovered", "mixed generations", "recovery approved"];
    let restores = ["reverted volumes", "copied volumes", "restored ledger", "cluster continued"];
    let faults = Kind::ALL.iter().map(|kind| kind.name()).chain(restores);
    for what in faults.chain(calls).chain(crashes).chain(mends).chain(["held at a ceiling"]) {
        assert!(counts.0.contains_key(what), "no run had any {what}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..12 {
        assert_eq!(Run::sound(seed).verdict(), Run::sound(seed).verdict());
        assert_ne!(Run::sound(seed).verdict(), Run::sound(seed + 12).verdict());
    }
}

#[test]
fn each_broken_rule_breaches_a_guarantee() {
    for (&(name, rule), first) in BREAKS.iter().zip(CATCHING_SEEDS) {
        let catches =
            |seed: &u64| Run { broken: Some(rule), ..Run::sound(*seed) }.breach().is_some();
        let seed = (first..first + SEARCH).find(catches);
        let seed = seed.unwrap_or_else(|| panic!("no seed catches {name}"));
        assert_eq!(Run::sound(seed).verdict().err(), None, "seed {seed} fails without {name} too");
    }
}

#[test]
fn calls_grow_no_faster_than_the_pods() {
    let calls = |load: &Load| [load.store_calls, load.operator_calls, load.ledger_writes];
    for (few, many) in growth::measure(10, 64).into_iter().zip(growth::measure(50, 64)) {
        let (few, many) = (calls(&few.load), calls(&many.load));
        assert!(few.iter().zip(many).all(|(few, many)| many <= 5 * few), "{few:?} to {many:?}");
    }
}

#[test]
fn only_tests_are_built_with_sabotage() {
    let has_sabotage = |edges| {
        let mut tree = Command::new(env!("CARGO"));
        tree.args(["tree", "--frozen", "--workspace", "--edges", edges, "--format", "{f}"]);
        let output = tree.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).contains("sabotage")
    };
    assert!(has_sabotage("normal,build,dev") && !has_sabotage("normal,build"));
}
