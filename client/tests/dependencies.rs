//! What an application compiles when it depends on this crate alone.

use std::process::Command;

#[test]
fn the_client_brings_no_server_and_no_other_crate_of_pawl() {
    let tree = Command::new(env!("CARGO"))
        .args(["tree", "--frozen", "--package", "pawl-client", "--edges", "no-dev"])
        .args(["--prefix", "none"])
        .output()
        .expect("cargo starts");
    assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));

    let tree = String::from_utf8_lossy(&tree.stdout);
    let dependencies: Vec<_> =
        tree.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    assert!(dependencies.contains(&"tonic"), "{tree}");
    for name in dependencies {
        assert!(!name.starts_with("axum") && !name.starts_with("pawl"), "it depends on {name}");
    }
}
