//! How commands print results and errors.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use serde::Serialize;

/// Whom the output is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    /// Plain lines and tables.
    #[default]
    Text,
    /// One JSON object, with 64-bit values as strings.
    Json,
}

impl Output {
    /// Writes a result to standard output.
    pub fn print(self, result: &(impl Display + Serialize)) -> Result<()> {
        self.write(io::stdout().lock(), result)
    }

    /// Writes a result, and a newline.
    pub fn write(self, mut to: impl Write, result: &(impl Display + Serialize)) -> Result<()> {
        match self {
            Self::Text => writeln!(to, "{result}")?,
            Self::Json => writeln!(to, "{}", serde_json::to_string(result)?)?,
        }
        Ok(())
    }

    /// Says on standard error what a person should check.
    pub fn warn(self, warning: &str) {
        match self {
            Self::Text => eprintln!("warning: {warning}"),
            Self::Json => eprintln!("{}", serde_json::json!({ "warning": warning })),
        }
    }

    /// Reports a command's error, with its causes, on standard error.
    pub fn conclude(self, outcome: Result<()>) -> ExitCode {
        let Err(error) = outcome else { return ExitCode::SUCCESS };
        // A reader such as `head` has all that it wanted.
        if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::FAILURE;
        }
        match self {
            Self::Text => eprintln!("error: {}", in_one_line(&error)),
            Self::Json => eprintln!("{}", serde_json::json!({ "error": in_one_line(&error) })),
        }
        ExitCode::FAILURE
    }
}

/// An error and its sources. Many errors quote their source, which is then not said twice.
fn in_one_line(error: &anyhow::Error) -> String {
    let mut line = error.to_string();
    for source in error.chain().skip(1).map(ToString::to_string) {
        if !line.contains(&source) {
            line = format!("{line}: {source}");
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use pawl_api::error::Explained;

    use super::*;

    #[test]
    fn each_cause_is_said_once() {
        let error = anyhow::Error::new(Explained::context("cannot write", "the disk is full"));
        let line = in_one_line(&error.context("cannot start"));
        assert_eq!(line, "cannot start: cannot write: the disk is full");
    }
}
