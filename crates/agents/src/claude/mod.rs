//! Claude Code, also when it talks to GLM or another compatible endpoint.

mod connection;
mod revisions;
mod session;
mod tools;
mod totals;
mod transcript;

use std::path::{Path, PathBuf};

pub use connection::{CLOUD_SWITCHES, Connection};
pub(crate) use revisions::{Origin, Revisions};
pub use session::report;
pub(crate) use tools::events;
pub(crate) use totals::{LimitInfo, ModelUsage, by_model};
pub use transcript::Transcript;
pub(crate) use transcript::{Message, Usage, billed_model};

/// One of Claude Code's configuration folders, such as `~/.claude`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigFolder(pub PathBuf);

impl ConfigFolder {
    /// The folders in use, given `CLAUDE_CONFIG_DIR`. Some versions used `~/.config/claude`.
    pub fn all(configured: Option<PathBuf>, home: &Path) -> Vec<Self> {
        let folders =
            configured.map_or_else(|| vec![home.join(".claude"), home.join(".config/claude")], |only| vec![only]);
        folders.into_iter().map(Self).collect()
    }

    /// The tree of transcripts, subagents' included.
    pub fn transcripts(&self) -> PathBuf {
        self.0.join("projects")
    }

    /// The transcripts of the conversations that began in `folder`.
    pub fn transcripts_of(&self, folder: &Path) -> PathBuf {
        self.transcripts().join(folder.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
    }

    /// The user's own settings.
    pub fn settings(&self) -> PathBuf {
        self.0.join("settings.json")
    }

    /// The file in which a running process keeps its state.
    pub fn session_file(&self, pid: u32) -> PathBuf {
        self.0.join(format!("sessions/{pid}.json"))
    }
}

/// The folder of the transcripts of a conversation's subagents.
pub fn subagents_of(transcript: &Path) -> PathBuf {
    transcript.with_extension("").join("subagents")
}

pub fn is_a_subagents(transcript: &Path) -> bool {
    transcript.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"agent-"))
}
