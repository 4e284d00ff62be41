//! An earlier revision, built for the upgrade test to start from.

use std::{fs, os::unix::fs::symlink, path::PathBuf, process::Command};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::testbed::with_libraries;
use crate::{
    image::Files,
    shell::{built, cargo, read, root, run},
};

pub struct Release {
    pub chart: PathBuf,
    pub image: Files,
}

impl Release {
    /// Builds `revision` in target/releases, with the dependencies that this checkout has built.
    ///
    /// That leaves its programs in target/debug, until the checkout's are next asked for.
    pub fn build(revision: &str) -> Result<Self> {
        let source = unpack(revision)?;
        // Cargo would take one revision's crates for another's, but it keeps apart what different
        // wrappers build. This one only runs the compiler.
        let wrapper = source.join("env");
        if !wrapper.exists() {
            symlink("/usr/bin/env", &wrapper)?;
        }
        let mut build = cargo("build");
        build.current_dir(&source).env("RUSTC_WORKSPACE_WRAPPER", wrapper);
        // An example gives the dependencies the features that they have in the tests.
        build.args(["--locked", "--workspace", "--bin", "pawl", "--example", "chat"]);
        let pawl = built(build.arg("--target-dir").arg(root().join("target")), "pawl", &[])?;
        Ok(Self { chart: source.join("charts/pawl"), image: with_libraries("pawl", &pawl)? })
    }
}

/// Returns a folder with the files of `revision`. They have its time, so a second build is skipped.
fn unpack(revision: &str) -> Result<PathBuf> {
    let git = |words: &[&str]| read(Command::new("git").args(words).current_dir(root()));
    let commit = git(&["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")])
        .with_context(|| format!("this repository has no commit {revision}"))?;
    let source = root().join("target/releases").join(commit.trim());
    let archive = NamedTempFile::new()?;
    git(&["archive", "--output", &archive.path().to_string_lossy(), commit.trim()])?;
    fs::create_dir_all(&source)?;
    run(Command::new("tar").arg("-xf").arg(archive.path()).current_dir(&source))?;
    Ok(source)
}
