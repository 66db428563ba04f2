//! Starts a worker, and sees that it is there.

mod built_in;
mod script;

use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_agents::screen::Sign;
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::refuse;
use serde::{Deserialize, Serialize};

pub use built_in::BuiltIn;
pub use script::Script;

use crate::tmux::literal;
use crate::{Tmux, TmuxError};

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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Way {
    BuiltIn(BuiltIn),
    Script(Script),
}

#[derive(Debug, Clone, Copy)]
pub struct Means<'a> {
    pub tmux: &'a Tmux,
    pub variables: &'a Variables,
    pub signs: &'a [Sign],
    /// For a script.
    pub deadline: Duration,
}

#[derive(Debug)]
pub struct Launched {
    pub session: String,
    pub caution: Option<String>,
}

impl Launch {
    /// Quoted as a shell would need it.
    pub fn command_line(&self) -> String {
        let words = match &self.way {
            Way::BuiltIn(agent) => agent.words(),
            Way::Script(script) => script.words(self),
        };
        words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
    }

    pub async fn run(&self, means: Means<'_>) -> Result<Launched, Refusal> {
        // tmux would quietly use another.
        if !self.folder.is_dir() {
            refuse!("The folder {} has gone", self.folder.display());
        }
        let before = means.tmux.sessions().await.map_err(Refusal::new)?;
        if before.contains(&self.session) {
            refuse!("There is a tmux session {} now, so it was not started", self.session);
        }
        match &self.way {
            Way::BuiltIn(agent) => agent.start(self, means).await,
            Way::Script(script) => script.run(self, means, &before).await,
        }
    }

    /// What the launcher protocol adds to the environment.
    fn variables(&self) -> [(&'static str, String); 4] {
        [
            ("FORGE_WORKER_ID", self.session.clone()),
            ("FORGE_SESSION", self.session.clone()),
            ("FORGE_MODEL", self.model.clone().unwrap_or_default()),
            ("FORGE_WORKSPACE", self.folder.display().to_string()),
        ]
    }
}

/// Starts one of FORGE's own commands in a session that ends with it. If `name` is taken, a number is added.
pub async fn start_own(
    tmux: &Tmux,
    variables: &Variables,
    forge_home: &Path,
    name: &str,
    command: &[String],
) -> Result<(), TmuxError> {
    let taken = tmux.sessions().await?;
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number: u32| format!("{name}-{number}")));
    let session = names.find(|name| !taken.contains(name)).unwrap_or_default();
    let mut words =
        ["new-session", "-d", "-x", "120", "-y", "40", "-c", "/", "-s", &session].map(String::from).to_vec();
    let passed_on =
        built_in::passed_on().chain(["HOME", "TZ"]).filter_map(|name| Some((name, variables.get(name)?.to_str()?)));
    let own = [("FORGE_HOME", forge_home.to_str()), ("FORGE_TMUX_SOCKET", tmux.socket().and_then(Path::to_str))];
    for (name, value) in passed_on.chain(own.map(|(name, value)| (name, value.unwrap_or_default()))) {
        words.extend(["-e".into(), literal(&format!("{name}={value}"))]);
    }
    words.extend(command.iter().map(|word| literal(word)));
    words.extend([";", "set", "-p", "-t", &format!("={session}:"), "remain-on-exit", "off"].map(Into::into));
    tmux.run(words).await.map(drop)
}

/// As one word of a shell command.
pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:@".contains(c));
    if is_plain { word.into() } else { shlex::try_quote(word).map_or_else(|_| word.into(), Into::into) }
}

/// The end of what a failed program printed, as part of a sentence.
fn last_words(output: &str) -> String {
    const LINES: usize = 8;
    let lines: Vec<String> = output.lines().map(forge_agents::screen::plain).filter(|line| !line.is_empty()).collect();
    let end = lines[lines.len().saturating_sub(LINES)..].join("\n");
    if end.is_empty() { end } else { format!(": {}", forge_model::format::shorten(&end, 2_000)) }
}
