//! `cargo xtask fuzz`: runs the cargo-fuzz targets under libFuzzer, on stable Rust.
//!
//! There is no sanitizer. They need a nightly compiler, and Pawl has no unsafe code to watch.

use std::{fs, process::Command};

use anyhow::{Context, Result};

use crate::shell;

const TARGETS: [&str; 2] = ["resp", "table"];

/// Fuzz the Redis parser and the table decoder. Needs a C++ compiler.
#[derive(clap::Args)]
pub struct Args {
    /// Which targets to run.
    #[arg(value_parser = TARGETS, default_values = TARGETS)]
    targets: Vec<String>,
    /// How long to run each.
    #[arg(long, default_value_t = 180, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let folder = shell::root().join("fuzz");
        for target in &self.targets {
            let mut build = shell::cargo("build");
            build.env("RUSTC_WORKSPACE_WRAPPER", folder.join("instrument"));
            build.args(["--locked", "--workspace", "--features=pawl-fuzz/libfuzzer-sys"]);
            let mut fuzzer =
                Command::new(shell::built(build.args(["--bin", target]), target, &[])?);

            let [corpus, inputs, found] =
                ["corpus", "inputs", "artifacts"].map(|name| format!("{name}/{target}/"));
            [&corpus, &found].into_iter().try_for_each(|it| fs::create_dir_all(folder.join(it)))?;
            fuzzer.current_dir(&folder).args([&corpus, &inputs]);
            fuzzer.arg(format!("-artifact_prefix={found}"));
            fuzzer.arg(format!("-max_total_time={}", self.seconds));
            fuzzer.args(["-timeout=20", "-verbosity=0", "-print_final_stats=1"]);
            shell::run(&mut fuzzer).with_context(|| {
                format!("the input is in fuzz/{found}; once it passes, keep it in fuzz/{inputs}")
            })?;
        }
        Ok(())
    }
}
