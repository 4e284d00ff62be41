//! The public Rust items, compared by cargo-semver-checks.
//!
//! Left to itself, it would compile the dependencies twice for each crate. It is given rustdoc's
//! JSON instead, which is made with the dependencies that clippy has checked.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    revision::cargo_in,
    shell::{cargo, read, root, run},
};

const RUSTDOC_FLAGS: &str = "-Z unstable-options --output-format=json --cap-lints=allow \
                             --document-private-items --document-hidden-items";

/// What this checkout has taken back of the libraries in `old`, one item a line.
pub fn breaks(old: &Path) -> Result<Vec<String>> {
    read(cargo("semver-checks").arg("--version"))
        .context("install cargo-semver-checks, as `.ci/run install` does")?;
    let libraries = published_libraries(old)?;
    let before = document(cargo_in(old, "doc")?, &libraries)?;
    let after = document(cargo("doc"), &libraries)?;
    let mut found = Vec::new();
    for library in &libraries {
        let mut check = cargo("semver-checks");
        check.args(["--release-type=minor", "--color=never"]);
        check.arg("--baseline-rustdoc").arg(json_file(before.path(), library));
        check.arg("--current-rustdoc").arg(json_file(after.path(), library));
        let output = check.output().context("cannot start cargo")?;
        let failures = failures(&String::from_utf8_lossy(&output.stdout));
        ensure!(
            output.status.success() || !failures.is_empty(),
            "cargo-semver-checks cannot check {library}:\n{}",
            String::from_utf8_lossy(&output.stderr),
        );
        found.extend(failures.iter().map(|failure| format!("{library}: {failure}")));
    }
    Ok(found)
}

fn published_libraries(workspace: &Path) -> Result<Vec<String>> {
    let mut metadata = cargo("metadata");
    metadata.args(["--no-deps", "--format-version=1"]).current_dir(workspace);
    let metadata: Value = serde_json::from_str(&read(&mut metadata)?)?;
    let packages = metadata["packages"].as_array().context("cargo lists no packages")?;
    Ok((packages.iter())
        .filter(|package| package["publish"].is_null())
        .flat_map(|package| package["targets"].as_array().into_iter().flatten())
        .filter(|target| target["kind"][0] == "lib")
        .filter_map(|target| target["name"].as_str().map(String::from))
        .collect())
}

/// Runs a `cargo doc`, and returns a folder with each library's JSON.
fn document(mut doc: Command, libraries: &[String]) -> Result<TempDir> {
    let target = root().join("target");
    doc.env("RUSTDOC", root().join("xtask/rustdoc-json")).env("RUSTDOCFLAGS", RUSTDOC_FLAGS);
    // An example gives the dependencies the features that they have in the tests.
    doc.args(["--locked", "--workspace", "--no-deps", "--lib", "--example=client"]);
    run(doc.env("CARGO_TARGET_DIR", &target))?;
    // Both revisions write to the same place. Moved away, one's file cannot pass for the other's.
    let folder = TempDir::new_in(&target)?;
    for library in libraries {
        fs::rename(json_file(&target.join("doc"), library), json_file(folder.path(), library))
            .with_context(|| format!("rustdoc wrote nothing for {library}; is the crate gone?"))?;
    }
    Ok(folder)
}

fn json_file(folder: &Path, library: &str) -> PathBuf {
    folder.join(library).with_extension("json")
}

/// Each item in a report, after the name of the lint that it fails.
fn failures(report: &str) -> Vec<String> {
    let mut found = Vec::new();
    for section in report.split("--- failure ").skip(1) {
        let lint = section.split(':').next().unwrap_or_default();
        let list = section.lines().skip_while(|line| *line != "Failed in:").skip(1);
        for item in list.take_while(|line| !line.is_empty()) {
            // The place is left out where it is the release's, which is unpacked anywhere.
            let item = item.split(", previously in file ").next().unwrap_or(item);
            found.push(format!("{lint}: {}", item.trim()));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_of_every_failed_lint_is_found() {
        let report = "
--- failure struct_missing: pub struct removed or renamed ---

Description:
A publicly-visible struct cannot be imported by its prior path.

Failed in:
  struct a::B, previously in file src/lib.rs:1
  struct a::C, previously in file src/lib.rs:2

--- failure enum_variant_added: enum variant added on exhaustive enum ---

Failed in:
  variant D:E in src/lib.rs:3
";
        let expected = [
            "struct_missing: struct a::B",
            "struct_missing: struct a::C",
            "enum_variant_added: variant D:E in src/lib.rs:3",
        ];
        assert_eq!(failures(report), expected);
    }
}
