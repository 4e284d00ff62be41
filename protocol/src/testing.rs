//! What this crate's tests share.

use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};

use crate::{
    table::{Contents, Peer},
    *,
};

/// Property tests draw the same cases on every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Settings small enough to follow by hand: a step of 10, and a lease of 2 s.
pub fn small_settings(sections: u16) -> Settings {
    let shape = Shape { sections, ..Shape::default() };
    Settings { shape, step: 10, lease: Duration::from_secs(2), ..Settings::default() }
}

/// A table with high ceilings that gives section `i` to `owners[i]`, a `(member, epoch)`.
pub fn table_of(version: u64, owners: &[(u64, u64)]) -> Contents {
    let mut contents = Contents::new(small_settings(owners.len() as u16));
    contents.version = Version(version);
    contents.ceilings.sequences = Limit(1 << 50);
    contents.ceilings.time = Limit(1 << 50);
    contents.sections = owners.iter().map(|&(member, epoch)| Some(fence(member, epoch))).collect();
    let peer =
        |member| Peer { name: format!("pod-{member}"), address: format!("pod-{member}:7413") };
    contents.peers = (1..=4).map(|member| (MemberId(member), peer(member))).collect();
    contents
}

pub fn fence(member: u64, epoch: u64) -> Fence {
    Fence { epoch: Epoch(epoch), member: MemberId(member) }
}

/// Both clocks, this many milliseconds after a day in 2026.
pub fn at(millis: u64) -> Now {
    Now { moment: Moment(millis * 1_000_000), wall: WallTime(1_790_000_000_000 + millis) }
}

pub fn pod(id: u64) -> arbiter::Pod {
    let (name, address) = (format!("pod-{id}"), format!("pod-{id}:7413"));
    arbiter::Pod { name, address, weight: 1, terminating: false }
}
