//! An earlier revision, built for the upgrade test to start from.

use std::path::PathBuf;

use anyhow::Result;

use super::testbed::with_libraries;
use crate::{
    image::Files,
    revision::{build_pawl, unpack},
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
        let pawl = build_pawl(&source)?;
        Ok(Self { chart: source.join("charts/pawl"), image: with_libraries("pawl", &pawl)? })
    }
}
