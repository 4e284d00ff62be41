//! Running a command of `pawl` to its end.

use std::{
    io::{Seek, Write},
    process::Command,
};

use serde_json::Value;

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

pub fn pawl(args: &[&str]) -> Ran {
    pawl_reading(args, "")
}

/// Runs `pawl` in the package's folder, with this on standard input.
pub fn pawl_reading(args: &[&str], input: impl AsRef<[u8]>) -> Ran {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    let mut command = Command::new(super::PAWL);
    let output = command.env_clear().args(args).stdin(stdin).output().unwrap();
    Ran {
        succeeded: output.status.success(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Ran {
    /// The output of a command that must have succeeded, without its last newline.
    #[track_caller]
    pub fn text(self) -> String {
        assert!(self.succeeded, "{self:#?}");
        self.stdout.trim_end().into()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// Asserts that the command failed, and that its error says each of these.
    #[track_caller]
    pub fn fails_with(&self, parts: &[&str]) {
        assert!(!self.succeeded && parts.iter().all(|it| self.stderr.contains(it)), "{self:#?}");
    }
}
