//! The files of an earlier Git revision.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::shell::{read, root, run};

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
