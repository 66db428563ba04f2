//! What is to be started, and what the two ways of starting it share.

use std::path::PathBuf;
use std::time::Duration;

use forge_agents::screen::Sign;
use forge_host::process::Variables;
use forge_model::ids::TaskId;
use forge_model::worker::{AccountFolder, Agent};
use serde::{Deserialize, Serialize};

use crate::tmux::Tmux;

/// One worker to start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Launch {
    /// Of letters, digits, `-` and `_`, which tmux leaves as they are.
    pub session: String,
    pub folder: PathBuf,
    pub model: Option<String>,
    pub bead: Option<TaskId>,
    pub way: Way,
}

/// Whether FORGE starts the agent itself, or through a script.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Way {
    BuiltIn(BuiltIn),
    Script(Script),
}

/// The command that starts an agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BuiltIn {
    pub(super) agent: Agent,
    pub(super) command: Vec<String>,
    pub(super) variables: Vec<(String, String)>,
    pub(super) inherited: Vec<(String, String)>,
    /// The conversation that it goes on with.
    pub(super) resumed: Option<String>,
    /// With none, it has the one that FORGE's own environment gives it.
    pub(super) account: Option<AccountFolder>,
}

/// A custom launcher.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Script {
    pub(super) path: PathBuf,
    /// The terminal app's `forge init` wrote it. Those take their arguments by position, and no bead.
    pub is_positional: bool,
}

/// What a launch needs of this machine.
#[derive(Debug, Clone, Copy)]
pub struct Means<'a> {
    pub tmux: &'a Tmux,
    pub variables: &'a Variables,
    pub signs: &'a [Sign],
    /// For a script.
    pub deadline: Duration,
}

/// A worker that has started.
#[derive(Debug)]
pub struct Launched {
    pub session: String,
    /// What the person should know, if it may not be ready for work.
    pub caution: Option<String>,
}

impl Launch {
    /// What the launcher protocol adds to the environment.
    pub(super) fn variables(&self) -> [(&'static str, String); 4] {
        [
            ("FORGE_WORKER_ID", self.session.clone()),
            ("FORGE_SESSION", self.session.clone()),
            ("FORGE_MODEL", self.model.clone().unwrap_or_default()),
            ("FORGE_WORKSPACE", self.folder.display().to_string()),
        ]
    }
}

/// As one word of a shell command.
pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:@".contains(c));
    if is_plain { word.into() } else { shlex::try_quote(word).map_or_else(|_| word.into(), Into::into) }
}

/// The end of what a failed program printed, as part of a sentence.
pub(super) fn last_words(output: &str) -> String {
    const LINES: usize = 8;
    let lines: Vec<String> = output.lines().map(forge_agents::screen::plain).filter(|line| !line.is_empty()).collect();
    let end = lines[lines.len().saturating_sub(LINES)..].join("\n");
    if end.is_empty() { end } else { format!(": {}", forge_model::format::shorten(&end, 2_000)) }
}
