//! What earlier releases stored. The files in `formats/` never change.

use std::{fs, path::Path};

use pawl_harness::Process;
use pawl_protocol::*;
use pawl_store::{DiskReplica, Owner, Store};
use tempfile::{TempDir, tempdir};

use crate::pawl;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/processes/formats");

fn copy_of(fixture: &str) -> TempDir {
    let (from, to) = (Path::new(FIXTURES).join(fixture), tempdir().expect("a folder"));
    fs::copy(from.join("replica.redb"), to.path().join("replica.redb")).expect("a fixture");
    to
}

/// Its run gave 1 to `cold` and to each tag, and 1,000,000 to `hot`.
#[tokio::test]
async fn a_dev_folder_of_format_1_goes_on_from_its_limits() {
    let (data, mut command) = (copy_of("dev-1"), Process::command(pawl(), "dev"));
    command
        .env("PAWL_DATA", data.path())
        .env("PAWL_CONFIG", format!("{FIXTURES}/dev-1/cluster.yaml"));
    let dev = Process::start(&mut command).await.unwrap();
    let mut redis = dev.redis().await;
    let mut values = Vec::new();
    for command in ["INCR cold", "INCR hot", "PAWL.SEGMENT blocks", "PAWL.SEGMENT ordered"] {
        values.push(redis.value(command).await);
    }
    assert_eq!(values, [10_001, 1_010_001, 2_001, 1_002]);
}

/// It is one of three, and was killed while its cluster's only member served.
#[tokio::test]
async fn a_replicas_file_of_format_1_opens_whole() {
    let data = copy_of("replica-1");
    let owner = Owner { cluster: "rig/ids".parse().unwrap(), set: SetId(0), replica: ReplicaId(1) };
    let replica = DiskReplica::open(data.path(), owner).unwrap();
    let (generation, table) = replica.inspect().await.remove(0).holds.unwrap();
    assert_eq!(
        (generation, table.settings.shape),
        (Generation(1), Shape { sections: 16, ..Shape::default() })
    );

    let hot = Key::parse(b"hot").unwrap();
    let section = table.settings.shape.place(hot).section;
    let ids = [RecordId::Section(section), RecordId::Worker(LayoutId::of("default"), WorkerId(0))];
    let claims = ids.map(|id| (id, Fence::default())).into();
    let answer =
        replica.call(&StoreRequest::Acquire { table: table.clone(), claims }).await.unwrap();
    let StoreResponse::Acquired(records) = answer else { panic!("{answer:?}") };
    let private = [(hot.counter(), Limit(1_010_000))].into();
    let (raised_by, limits) =
        (table.fence(section), Limits { shared: Limit(10_000), private, ..Limits::default() });
    assert_eq!(records[0], Record { fence: raised_by.unwrap(), raised_by, limits });
    assert!(records[1].limits.shared > Limit(1_798_156_800_000), "a time on 2026-12-25");
}
