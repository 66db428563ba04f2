//! How each agent is started: in a terminal with its permission prompts on, or headless.
//!
//! FORGE only tightens. A flag or a variable that would override a stricter rule of the user's is left out.

mod claude;
mod codex;
mod gemini;
mod opencode;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::Permissions;
use forge_model::worker::Agent;
use serde::de::DeserializeOwned;

pub use opencode::{is_only_bookkeeping, is_rewritten, on_top_of};

/// The agents that FORGE can start.
pub const LAUNCHABLE: [Agent; 4] = [Agent::ClaudeCode, Agent::Codex, Agent::Opencode, Agent::Gemini];

/// The files in a project that hold agents' rules. A worktree needs them even if they are not committed.
pub const PROJECT_SETTINGS: [&str; 10] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/rules/*",
    ".gemini/settings.json",
    ".gemini/policies/*",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json*",
    ".opencode/agent*/*",
];

/// What follows an agent's command, and what else it needs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Invocation {
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// To be written before it starts.
    pub files: Vec<(PathBuf, String)>,
    /// Its commands can write only in its worktree and in [`Grant::requests`].
    pub is_sandboxed: bool,
}

/// Where an agent is to start, and how its settings are read.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub folder: &'a Path,
    /// The user's own checkout, of which `folder` may be a worktree.
    pub project: &'a Path,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub read: &'a dyn Fn(&Path) -> Option<String>,
    /// The files in a folder.
    pub list: &'a dyn Fn(&Path) -> Vec<PathBuf>,
}

/// What a headless agent may do besides changing its own files.
#[derive(Debug, Clone, Copy)]
pub struct Grant<'a> {
    pub permissions: Permissions,
    /// The starts of FORGE's own shell commands.
    pub commands: &'a [String],
    pub check: Option<&'a str>,
    /// For [`Invocation::files`]. The agent cannot write in it.
    pub own_folder: &'a Path,
    pub requests: &'a Path,
    /// What FORGE's own commands need, in a sandbox that may drop variables.
    pub sandbox_variables: &'a [(&'static str, String)],
}

/// The agent that usually runs a model.
pub fn agent_for(model: &str) -> Agent {
    match model.to_ascii_lowercase() {
        model if model.contains('/') => Agent::Opencode,
        model if model.starts_with("gpt") || model.contains("codex") => Agent::Codex,
        model if model.starts_with("gemini") => Agent::Gemini,
        _ => Agent::ClaudeCode,
    }
}

/// What a run offers when the settings name no stronger model.
pub fn strongest_model(agent: Agent) -> &'static str {
    match agent {
        Agent::Codex => "gpt-6.1-sol",
        Agent::Gemini => "gemini-3.1-pro-preview",
        Agent::Opencode => "anthropic/claude-opus-5-6",
        Agent::ClaudeCode | Agent::Aider => "opus",
    }
}

/// `conversation` is a fresh UUID, and `prompt` must not start with a dash. `None` if it is not [`LAUNCHABLE`].
///
/// Its variables are FORGE's part alone. They go [`on_top_of`] the values that the pane would have.
pub fn interactive(
    agent: Agent,
    model: Option<&str>,
    prompt: Option<&str>,
    conversation: &str,
    context: Context<'_>,
) -> Option<Invocation> {
    let (mut invocation, before_prompt) = match agent {
        Agent::ClaudeCode => (claude::interactive(context), None),
        Agent::Codex => (codex::interactive(context), None),
        Agent::Opencode => (opencode::interactive(context), Some("--prompt")),
        Agent::Gemini => (gemini::interactive(context, conversation), Some("--prompt-interactive")),
        Agent::Aider => return None,
    };
    let model = model.into_iter().flat_map(|model| ["--model", model]);
    let prompt = prompt.into_iter().flat_map(|prompt| before_prompt.into_iter().chain([prompt]));
    invocation.add(model.chain(prompt));
    Some(invocation)
}

/// With this an agent takes its prompt from its input, and prints JSON lines. It is refused if its own settings let it do no work.
pub fn headless(
    agent: Agent,
    model: Option<&str>,
    grant: Grant<'_>,
    context: Context<'_>,
) -> Result<Invocation, Refusal> {
    let mut invocation = match agent {
        Agent::ClaudeCode => claude::headless(grant, context)?,
        Agent::Codex => codex::headless(grant, context)?,
        Agent::Opencode => opencode::headless(grant, context)?,
        Agent::Gemini => gemini::headless(grant, context)?,
        Agent::Aider => refuse!("FORGE cannot run Aider by itself; give a command"),
    };
    invocation.add(model.map(|model| format!("--model={model}")));
    Ok(invocation)
}

impl Invocation {
    fn of(arguments: &[&str]) -> Self {
        Self { arguments: arguments.iter().copied().map(Into::into).collect(), ..Self::default() }
    }

    fn add(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) {
        self.arguments.extend(arguments.into_iter().map(Into::into));
    }
}

impl Context<'_> {
    fn home(&self) -> PathBuf {
        (self.variable)("HOME").unwrap_or_default().into()
    }

    /// The folder that a variable names, or else this one in the home folder.
    fn folder_in(&self, variable: &str, usual: &str) -> PathBuf {
        (self.variable)(variable).map_or_else(|| self.home().join(usual), Into::into)
    }

    /// The tops of the user's checkout and of the worktree.
    fn tops(&self) -> (&Path, &Path) {
        let mut pairs = self.project.ancestors().zip(self.folder.ancestors());
        pairs.find(|(own, other)| own.file_name() != other.file_name()).unwrap_or((self.project, self.folder))
    }

    /// Whether a rule has the full path of something in the user's checkout, which the worktree's copy would not match.
    fn names_the_checkout(&self, rule: &str) -> bool {
        let (checkout, _) = self.tops();
        let from_home = checkout.strip_prefix(self.home()).map(|rest| Path::new("~").join(rest));
        [checkout.to_owned()].into_iter().chain(from_home).any(|path| rule.contains(&format!("{}/", path.display())))
    }

    /// Those of the files that are there and can be read, in their order. Agents allow comments in them.
    fn json_files<T: DeserializeOwned>(&self, files: impl IntoIterator<Item = PathBuf>) -> Vec<T> {
        files.into_iter().filter_map(|file| parse_json(&(self.read)(&file)?)).collect()
    }
}

fn parse_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    let mut text = text.to_owned();
    json_strip_comments::strip(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}

fn too_strict<T>(agent: Agent, setting: &str) -> Result<T, Refusal> {
    refuse!("{} cannot work here with its own setting {setting}, which FORGE does not loosen", agent.title())
}

fn only_for_the_checkout<T>(agent: Agent, rule: &str) -> Result<T, Refusal> {
    let agent = agent.title();
    refuse!(
        "A rule of {agent}'s, {rule}, names your checkout by its full path and would not hold in a worktree; make it relative"
    )
}

impl Grant<'_> {
    /// The commands that may be run with any arguments. A check that is one command is among them.
    fn starts(&self) -> Vec<&str> {
        let check = self.check.filter(|line| simple_commands(line).len() == 1);
        self.commands.iter().map(String::as_str).chain(check.map(str::trim)).collect()
    }

    /// The commands that may be run just as they are. Agents judge each part of a compound line by itself.
    fn exact_lines(&self) -> Vec<&str> {
        let parts = self.check.map(simple_commands).filter(|parts| parts.len() > 1);
        parts.map(|parts| self.check.map(str::trim).into_iter().chain(parts).collect()).unwrap_or_default()
    }
}

/// A shell line's parts between `&&`, `||`, `|`, `;` and line ends that are outside quotes.
fn simple_commands(line: &str) -> Vec<&str> {
    let (mut quote, mut previous) = (None, ' ');
    let is_between = |c: char| {
        let before = std::mem::replace(&mut previous, c);
        match quote {
            _ if before == '\\' => {}
            Some(open) if c == open => quote = None,
            None if c == '\'' || c == '"' => quote = Some(c),
            None => return matches!(c, '|' | ';' | '\n') || (c == '&' && before != '>'),
            Some(_) => {}
        }
        false
    };
    line.split(is_between).map(str::trim).filter(|part| !part.is_empty()).collect()
}
