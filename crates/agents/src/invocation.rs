//! How each agent is started: in a terminal with its permission prompts on, or headless.
//!
//! FORGE only tightens. A flag or a variable that would override a stricter rule of the user's is left out.

use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::Permissions;
use forge_model::worker::{Agent, Tier};
use serde::de::DeserializeOwned;

use crate::files::Files;

/// One agent's flags and variables that can hold it back.
#[derive(Debug, Clone, Copy, Default)]
pub struct Restraining {
    /// Flags that take no value.
    pub switches: &'static [&'static str],
    /// Flags that take one.
    pub options: &'static [&'static str],
    /// Flags that take all the words up to the next flag.
    pub lists: &'static [&'static str],
    /// Flags that restrain only with one of these values.
    pub modes: &'static [(&'static str, &'static [&'static str])],
    /// Words in its footer that show a strict mode, each with the flag and the value that choose that.
    pub modes_on_screen: &'static [(&'static str, [&'static str; 2])],
    pub variables: &'static [&'static str],
    /// It puts a title in place of its command line, so its flags cannot be read.
    pub are_hidden: bool,
}

/// How FORGE starts an agent.
pub trait Launchable {
    /// In a terminal, with its permission prompts on. Its variables go [`Self::on_top_of`] those that the pane would have.
    fn interactive(&self, opening: Opening<'_>, context: Context<'_>) -> Invocation;

    /// The arguments by which the rules for the user's checkout hold in a worktree too. It is refused if they cannot.
    fn rules_for_a_worktree(&self, _context: Context<'_>) -> Result<Vec<String>, Refusal> {
        Ok(Vec::new())
    }

    /// What on its command line and in its environment can hold it back.
    fn restraining(&self) -> Restraining;

    /// It takes its prompt from its input, and prints JSON lines. It is refused if its own settings let it do no work.
    fn headless(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal>;

    /// Like [`Self::headless`], for an agent that is only to read and answer. One with no stricter mode may edit its folder.
    fn reading(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        self.headless(grant, context)
    }

    /// Whether it is the usual agent for a model, whose name is in lower case.
    fn runs(&self, model: &str) -> bool;

    /// What a run offers when the settings name no stronger model.
    fn strongest_model(&self) -> &'static str;

    /// For a task of a tier below premium, when the settings name no model. With none, the agent chooses.
    fn cheaper_model(&self, _: Tier) -> Option<&'static str> {
        None
    }

    /// Patterns of the files in a project that hold its rules. A worktree needs them even if they are not committed.
    fn project_settings(&self) -> &'static [&'static str];

    /// The tools whose argument is the path of a file that they write, or a list of such.
    fn writing_tools(&self) -> &'static [&'static str];

    /// The models to offer a person who starts it.
    fn models(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether, with only [`Permissions::Edits`], it runs commands in a sandbox of its own.
    fn has_a_sandbox(&self) -> bool {
        false
    }

    /// Whether, with only [`Permissions::Edits`], it can be allowed the check and FORGE's commands and no others.
    fn can_be_granted_commands(&self) -> bool {
        true
    }

    /// The arguments that name a run's model.
    fn model_arguments(&self, model: &str) -> Vec<String> {
        vec![format!("--model={model}")]
    }

    /// FORGE's value of a variable, joined with the user's own, which wins.
    fn on_top_of(&self, theirs: Option<&str>, ours: &str) -> Result<String, Refusal> {
        Ok(theirs.unwrap_or(ours).into())
    }

    /// Whether it writes in this file of a project's as it starts.
    fn rewrites(&self, _file: &Path) -> bool {
        false
    }

    /// Whether such a file has changed in no other way.
    fn is_only_bookkeeping(&self, _before: &str, _after: &str) -> bool {
        false
    }
}

/// How a conversation in a terminal is to begin.
#[derive(Debug, Clone, Copy, Default)]
pub struct Opening<'a> {
    pub model: Option<&'a str>,
    pub prompt: Option<&'a str>,
    /// A fresh UUID, unless it `is_resumed`.
    pub conversation: &'a str,
    pub is_resumed: bool,
    /// For a worker that is restored, the arguments that held it back before.
    pub restraints: Option<&'a [String]>,
}

impl Opening<'_> {
    pub(crate) fn keeps(&self, flags: &[&str]) -> bool {
        self.restraints.unwrap_or_default().iter().any(|word| flags.contains(&word.as_str()))
    }

    /// Whether FORGE names the mode that asks before each change. A restored worker may have been switched to that by hand,
    /// so a looser one in its settings does not count.
    pub(crate) fn needs_a_mode(&self, flag: &str, of_its_settings: NamedMode) -> bool {
        match of_its_settings {
            _ if self.keeps(&[flag]) => false,
            NamedMode::None => true,
            NamedMode::Stricter => false,
            NamedMode::Other => self.restraints.is_some(),
        }
    }

    /// For an agent that can be told which id its new conversation is to have.
    pub(crate) fn session_id(&self) -> Vec<&str> {
        if self.is_resumed { Vec::new() } else { vec!["--session-id", self.conversation] }
    }
}

/// The permission mode in a user's settings, beside the one that asks before each change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NamedMode {
    None,
    Stricter,
    Other,
}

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
    /// The value of an environment variable.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub files: Files<'a>,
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
    /// Where FORGE's own commands leave what they ask of the run.
    pub requests: &'a Path,
    /// What FORGE's own commands need, in a sandbox that may drop variables.
    pub sandbox_variables: &'a [(&'static str, String)],
}

impl Invocation {
    pub(crate) fn of(arguments: &[&str]) -> Self {
        Self { arguments: arguments.iter().copied().map(Into::into).collect(), ..Self::default() }
    }

    pub(crate) fn add(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) {
        self.arguments.extend(arguments.into_iter().map(Into::into));
    }

    /// Ends it with the model and the prompt, which follows `prompt_flag` if there is one.
    pub(crate) fn opening(mut self, opening: Opening<'_>, prompt_flag: Option<&str>) -> Self {
        if let Some(model) = opening.model {
            self.add(["--model", model]);
        }
        if let Some(prompt) = opening.prompt {
            // A space keeps it from being taken for a flag or a subcommand.
            let is_ambiguous = prompt.starts_with('-') || !prompt.contains(' ');
            self.add(prompt_flag);
            self.add([if is_ambiguous { format!(" {prompt}") } else { prompt.into() }]);
        }
        self
    }
}

impl Context<'_> {
    pub(crate) fn home(&self) -> PathBuf {
        (self.variable)("HOME").unwrap_or_default().into()
    }

    /// The folder that a variable names, or else this one in the home folder.
    pub(crate) fn folder_in(&self, variable: &str, usual: &str) -> PathBuf {
        (self.variable)(variable).map_or_else(|| self.home().join(usual), Into::into)
    }

    /// The tops of the user's checkout and of the worktree.
    pub(crate) fn tops(&self) -> (&Path, &Path) {
        let mut pairs = self.project.ancestors().zip(self.folder.ancestors());
        pairs.find(|(own, other)| own.file_name() != other.file_name()).unwrap_or((self.project, self.folder))
    }

    /// Whether a rule has the full path of something in the user's checkout, which the worktree's copy would not match.
    pub(crate) fn names_the_checkout(&self, rule: &str) -> bool {
        let (checkout, _) = self.tops();
        let from_home = checkout.strip_prefix(self.home()).map(|rest| Path::new("~").join(rest));
        [checkout.to_owned()].into_iter().chain(from_home).any(|path| rule.contains(&format!("{}/", path.display())))
    }

    /// Those of the files that are there and can be read, in their order. Agents allow comments in them.
    pub(crate) fn json_files<T: DeserializeOwned>(&self, files: impl IntoIterator<Item = PathBuf>) -> Vec<T> {
        files.into_iter().filter_map(|file| parse_json(&(self.files.read)(&file)?)).collect()
    }
}

pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    let mut text = text.to_owned();
    json_strip_comments::strip(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}

pub(crate) fn too_strict<T>(agent: Agent, setting: &str) -> Result<T, Refusal> {
    refuse!("{} cannot work here with its own setting {setting}, which FORGE does not loosen", agent.title())
}

pub(crate) fn only_for_the_checkout<T>(agent: Agent, rule: &str) -> Result<T, Refusal> {
    let agent = agent.title();
    refuse!(
        "A rule of {agent}'s, {rule}, names your checkout by its full path and would not hold in a worktree; make it relative"
    )
}

impl Grant<'_> {
    /// The commands that may be run with any arguments. A check that is one command is among them.
    pub(crate) fn starts(&self) -> Vec<&str> {
        let check = self.check.filter(|line| simple_commands(line).len() == 1);
        self.commands.iter().map(String::as_str).chain(check.map(str::trim)).collect()
    }

    /// The commands that may be run just as they are. Agents judge each part of a compound line by itself.
    pub(crate) fn exact_lines(&self) -> Vec<&str> {
        let parts = self.check.map(simple_commands).filter(|parts| parts.len() > 1);
        parts.map(|parts| self.check.map(str::trim).into_iter().chain(parts).collect()).unwrap_or_default()
    }
}

/// A shell line's parts between `&&`, `||`, `|`, `;` and line ends that are outside quotes.
pub(crate) fn simple_commands(line: &str) -> Vec<&str> {
    let mut quote = None;
    let mut previous = ' ';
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
