//! The files of an earlier Git revision, and building them.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::shell::{built, cargo, read, root, run};

/// Returns a folder with the files of `revision`. They have its time, so a second build is skipped.
pub fn unpack(revision: &str) -> Result<PathBuf> {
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

/// Cargo in an unpacked revision, with the dependencies that this checkout has built.
pub fn cargo_in(source: &Path, subcommand: &str) -> Result<Command> {
    // Cargo would take one revision's crates for another's, but it keeps apart what different
    // wrappers build. This one only runs the compiler.
    let wrapper = source.join("env");
    if !wrapper.exists() {
        symlink("/usr/bin/env", &wrapper)?;
    }
    let mut cargo = cargo(subcommand);
    cargo.current_dir(source).env("RUSTC_WORKSPACE_WRAPPER", wrapper);
    cargo.env("CARGO_TARGET_DIR", root().join("target"));
    Ok(cargo)
}

/// Builds an unpacked revision's `pawl`, and returns a copy that later builds leave alone.
///
/// Its programs also stay in target/debug, until the checkout's are next asked for.
pub fn build_pawl(source: &Path) -> Result<PathBuf> {
    let mut build = cargo_in(source, "build")?;
    // An example gives the dependencies the features that they have in the tests.
    build.args(["--locked", "--workspace", "--bin", "pawl", "--example", "client"]);
    let copy = source.join("pawl");
    fs::copy(built(&mut build, "pawl", &[])?, &copy)?;
    Ok(copy)
}
