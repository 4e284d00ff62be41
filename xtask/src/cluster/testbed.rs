//! The Kubernetes cluster in tests/testbed, and images for it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use tempfile::NamedTempFile;

use crate::{
    binary::Arch,
    image::{self, Files},
    shell::{read, root},
};

/// The running test bed. One that was already up is left up, for quick repeats.
pub struct Testbed {
    started_here: bool,
}

fn script() -> PathBuf {
    root().join("tests/testbed/kube-testbed")
}

impl Testbed {
    pub fn up() -> Result<Self> {
        let testbed =
            Self { started_here: !Command::new(script()).arg("is-up").status()?.success() };
        if testbed.started_here {
            read(Command::new(script()).arg("up"))?;
        }
        Ok(testbed)
    }

    /// Puts an image on every node, and returns its name.
    pub fn load(&self, files: &Files) -> Result<String> {
        let (program, content) = &files[0];
        // Named for its content, so that a test bed which stayed up replaces its operator.
        let name = format!("testbed.local/{program}:build-{}", &image::digest(content)[..12]);
        let archive = NamedTempFile::new()?;
        image::write(&[(Arch::HOST, files.clone())], &name, archive.path())?;
        read(Command::new(script()).arg("load").arg(archive.path()))?;
        Ok(name)
    }

    /// A program that runs inside the cluster's network.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(script());
        command.arg("exec").arg(program).env("PAWL_E2E_TESTBED", script());
        command
    }
}

impl Drop for Testbed {
    fn drop(&mut self) {
        if self.started_here
            && let Err(error) = read(Command::new(script()).arg("down"))
        {
            eprintln!("the test bed may still be up: {error}");
        }
    }
}

/// A dynamically linked program without its symbols, and the libraries that it needs.
pub fn with_libraries(name: &str, program: &Path) -> Result<Files> {
    let stripped = NamedTempFile::new()?;
    read(Command::new("strip").arg("-o").arg(stripped.path()).arg(program))?;
    let mut files = vec![(name.to_owned(), fs::read(stripped.path())?)];
    for word in read(Command::new("ldd").arg(program))?.split_whitespace() {
        if let Some(path) = word.strip_prefix('/') {
            files.push((path.to_owned(), fs::read(word)?));
        }
    }
    Ok(files)
}
