//! An earlier revision, built for the upgrade test to start from.

use std::{os::unix::fs::symlink, path::PathBuf};

use anyhow::Result;

use super::testbed::with_libraries;
use crate::{
    image::Files,
    revision::unpack,
    shell::{built, cargo, root},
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
