//! `cargo xtask fuzz`: runs the fuzz targets with cargo-fuzz, on stable Rust.

use std::fs;

use anyhow::{Context, Result};

use crate::shell;

const TARGETS: [&str; 2] = ["resp", "table"];

/// Fuzz the Redis parser and the table decoder. Needs cargo-fuzz and a C++ compiler.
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
        shell::run(shell::cargo("fuzz").arg("--version"))
            .context("install cargo-fuzz with `cargo install --locked cargo-fuzz`")?;
        for target in &self.targets {
            let (corpus, kept) = (format!("fuzz/corpus/{target}"), format!("fuzz/inputs/{target}"));
            fs::create_dir_all(shell::root().join(&corpus))?;
            let mut fuzz = shell::cargo("fuzz");
            // Sanitizers need a nightly compiler, and Pawl has no unsafe code for them to watch.
            fuzz.args(["run", "--sanitizer=none", "--features=libfuzzer-sys"]);
            // Nearly all of the build is libraries that no input reaches, so it is not optimised.
            fuzz.args(["--dev", "--codegen-units=16", target, &corpus, &kept, "--"]);
            fuzz.arg(format!("-max_total_time={}", self.seconds));
            fuzz.args(["-timeout=20", "-verbosity=0", "-print_final_stats=1"]);
            shell::run(&mut fuzz).with_context(|| {
                format!("if an input was saved, fix what it found and move it to {kept}/")
            })?;
        }
        Ok(())
    }
}
