//! `cargo xtask package`.

use std::{fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use crate::{
    dev::Dev,
    shell::{cargo, read, root},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 6] =
    ["pawl-api", "pawl-client", "pawl-operator", "pawl-protocol", "pawl-sidecar", "pawl-store"];

/// Install the last commit from Git and from its crates, outside the checkout, and run `pawl dev`.
#[derive(clap::Args)]
pub struct Args;

impl Args {
    pub fn run(self) -> Result<()> {
        let outside = tempfile::tempdir()?;
        let repository = format!("file://{}", root().display());
        let commit = read(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(root()))?;
        let from_git = ["--locked", "--git", &repository, "--rev", commit.trim(), "pawl-ids"];
        install_and_run(&outside.path().join("git"), &from_git)?;

        let crates = outside.path().join("crates");
        unpack(&crates)?;
        install_and_run(&crates, &["--path", &format!("pawl-ids-{VERSION}")])
    }
}

/// Unpacks the output of `cargo package`, with the libraries standing in for their registry.
fn unpack(folder: &Path) -> Result<()> {
    read(cargo("package").args(["--workspace", "--locked", "--no-verify", "--quiet"]))?;
    fs::create_dir_all(folder.join(".cargo"))?;
    for name in LIBRARIES.into_iter().chain(["pawl-ids"]) {
        let file = root().join(format!("target/package/{name}-{VERSION}.crate"));
        read(Command::new("tar").arg("-xf").arg(file).current_dir(folder))?;
    }
    let patches = LIBRARIES.map(|name| format!("{name}.path = '{name}-{VERSION}'\n")).concat();
    Ok(fs::write(folder.join(".cargo/config.toml"), format!("[patch.crates-io]\n{patches}"))?)
}

fn install_and_run(folder: &Path, source: &[&str]) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut install = cargo("install");
    // Unoptimised and beside the tests' build, so that most dependencies are built already.
    install.args(["--debug", "--root", ".", "--target-dir"]).arg(root().join("target"));
    read(install.args(source).current_dir(folder))?;

    let bin = folder.join("bin");
    let dev = Dev::start(&bin, folder, &[])?;
    let next = ["next", "42", "--address", &dev.addresses["grpc"]];
    let first_value = read(Command::new(bin.join("pawl")).args(next))?;
    ensure!(first_value.trim() == "1", "a new key's first value is not 1");
    println!("installed with {source:?}, and pawl dev gave a value");
    Ok(())
}
