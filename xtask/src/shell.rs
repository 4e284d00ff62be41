//! Running cargo and other programs.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The workspace's folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// The cargo that runs this task, in the workspace's folder.
pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` describes xtask in these, and build scripts that watch them would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root()).arg(subcommand);
    cargo
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    read(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs a command that must succeed, and returns its standard output.
pub fn read(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{:?} failed: {}", command.get_program(), output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs a cargo command that builds the executable `target`, and returns that file's path.
pub fn built(cargo: &mut Command, target: &str, for_rustc: &[&str]) -> Result<PathBuf> {
    cargo.arg("--message-format=json-render-diagnostics");
    if !for_rustc.is_empty() {
        cargo.arg("--").args(for_rustc);
    }
    (read(cargo)?.lines())
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == target)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo built no executable named {target}"))
}

/// Builds `pawl` or the test `cluster`, with the features that `cargo test --workspace` gives the
/// dependencies. Any other selection would build those again.
pub fn executable(name: &str) -> Result<PathBuf> {
    built(cargo("build").args(["--workspace", "--test", "cluster"]), name, &[])
}
