//! What went wrong while reading, and how far the data can be trusted.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A problem that cost some data but did not stop the read.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub source: Source,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u64>,
}

/// The part of FORGE's input that a warning is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Config,
    Tasks,
    Workers,
    Costs,
    Runs,
}

impl Warning {
    pub fn new(source: Source, message: impl Into<String>) -> Self {
        Self { source, message: message.into(), file: None, line: None }
    }

    pub fn in_file(self, file: &Path) -> Self {
        Self { file: Some(file.display().to_string()), ..self }
    }

    pub fn at_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    /// `FILE:LINE`, or as much of it as is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Some(place) => write!(f, "{place}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// How bad a finding is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// Something is missing that not everyone needs.
    Warning,
    Problem,
}

/// One finding of the doctor's. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub verdict: Verdict,
    pub subject: String,
    pub finding: String,
    pub fix: Option<String>,
}

impl Verdict {
    pub fn on(self, subject: impl ToString, finding: impl ToString) -> Check {
        Check { verdict: self, subject: subject.to_string(), finding: finding.to_string(), fix: None }
    }
}

impl Check {
    pub fn fix(self, fix: impl ToString) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }
}

/// Collects one file's warnings, so that a wholly wrong file gives a few and not a million.
#[derive(Debug)]
pub struct FileWarnings {
    source: Source,
    file: PathBuf,
    kept: Vec<Warning>,
    dropped: usize,
}

impl FileWarnings {
    const LIMIT: usize = 20;

    pub fn new(source: Source, file: &Path) -> Self {
        Self { source, file: file.into(), kept: Vec::new(), dropped: 0 }
    }

    pub fn add(&mut self, line: u64, message: impl fmt::Display) {
        if self.kept.len() < Self::LIMIT {
            self.kept.push(Warning::new(self.source, message.to_string()).in_file(&self.file).at_line(line));
        } else {
            self.dropped += 1;
        }
    }

    pub fn finish(mut self) -> Vec<Warning> {
        if self.dropped > 0 {
            let message = format!("{} not listed", crate::format::counted(self.dropped, "more problem"));
            self.kept.push(Warning::new(self.source, message).in_file(&self.file));
        }
        self.kept
    }
}

/// Whether a source's data is current.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Freshness {
    /// The first read has not finished.
    #[default]
    Loading,
    Live,
    /// The source failed. What is shown was true at `as_of`.
    Stale {
        #[schemars(with = "crate::Time")]
        as_of: Timestamp,
    },
    /// The source failed and there is nothing older to show.
    Unavailable,
}

impl Freshness {
    pub fn has_data(&self) -> bool {
        matches!(self, Self::Live | Self::Stale { .. })
    }

    /// What is left after a failed read, given when the source was last known to be right.
    pub fn after_failure(last_good: Option<Timestamp>) -> Self {
        last_good.map_or(Self::Unavailable, |as_of| Self::Stale { as_of })
    }
}
