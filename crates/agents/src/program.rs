//! The trait that each agent's folder implements.

use std::path::{Path, PathBuf};

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::worker::SelfReport;

use crate::database::Database;
use crate::files::Files;
use crate::invocation::Launchable;
use crate::log::{Head, LogEvent, LogFolder, LogStart, Titles, Waking};
use crate::look::Look;
use crate::printed::{Printed, Record};
use crate::usage::{Lineage, UsageLogs};
use crate::words::{Told, Words};

/// All that FORGE knows of one agent program. Each default says that the agent has no such thing.
pub trait Program {
    /// How its process is recognised.
    fn command_line(&self) -> CommandLine;

    /// What to look for on its screen.
    fn look(&self) -> Option<&'static Look> {
        None
    }

    /// Whether it can ask a person before it runs a command.
    fn has_permission_prompts(&self) -> bool {
        true
    }

    /// How FORGE starts it.
    fn launch(&self) -> Option<&'static dyn Launchable> {
        None
    }

    /// What a record of its headless output says, or `None` if that is not in its form.
    fn printed(&self, _record: &Record<'_>) -> Option<Vec<Printed>> {
        None
    }

    /// Where it keeps its logs.
    fn home(&self) -> Option<Home> {
        None
    }

    /// The folders that hold the logs of its conversations in these projects.
    fn log_folders(&self, _home: &Path, _projects: &[&Path], _files: Files<'_>) -> Vec<LogFolder> {
        Vec::new()
    }

    /// Which conversation a log is of. A subagent's log has no head, since it is no pane's own.
    fn head(&self, _log: LogStart<'_>) -> Option<Head> {
        None
    }

    /// The events in one record of its log. One with no time is `undated`.
    fn events(&self, _record: &[u8], _undated: Timestamp) -> Option<Vec<LogEvent>> {
        None
    }

    /// Whether a record is a tool's output and nothing else. It must be quick, and may miss some.
    fn is_a_tools_result(&self, _record: &[u8]) -> bool {
        false
    }

    /// The prompt or the notice in a record of its log that is no tool's result.
    fn told(&self, _record: &[u8], _undated: Timestamp) -> Option<Told> {
        None
    }

    /// The model's words in such a record.
    fn said(&self, _record: &[u8], _undated: Timestamp) -> Option<Words> {
        None
    }

    /// What a tool's result says of a next turn that will begin with no prompt from a person.
    fn waking(&self, _tool: &str, _arguments: &str, _output: &str) -> Option<Waking> {
        None
    }

    /// The argument that goes before a conversation's id, to go on with it.
    fn resume_argument(&self) -> Option<&'static str> {
        None
    }

    /// When a person last told it to quit a conversation, if it keeps that anywhere.
    fn quit_at(&self, _home: &Path, _conversation: &ConversationId, _files: Files<'_>) -> Option<Timestamp> {
        None
    }

    /// The folder with the logs of a conversation's subagents.
    fn subagent_logs(&self, _log: &Path) -> Option<PathBuf> {
        None
    }

    /// Where it keeps its conversations' titles, if not in their logs.
    fn titles(&self) -> Option<Titles> {
        None
    }

    /// The database that it keeps in place of log files.
    fn database(&self) -> Option<&'static Database> {
        None
    }

    /// Whether it opens a conversation as it starts, and not only at the first message.
    fn opens_a_conversation_at_start(&self) -> bool {
        false
    }

    /// If it holds its log open while it runs, or a file beside that: the log that an open file points to.
    fn open_log(&self) -> Option<fn(&Path) -> Option<PathBuf>> {
        None
    }

    /// The file in which a running process keeps its state.
    fn state_file(&self, _home: &Path, _pid: u32) -> Option<PathBuf> {
        None
    }

    /// What a state file says. `None` if it is not whole, as while it is being rewritten.
    fn report(&self, _state: &str) -> Option<SelfReport> {
        None
    }

    /// The background job that a state file is of, if it is of one.
    fn job(&self, _state: &str) -> Option<JobHead> {
        None
    }

    /// The places where the log may be of a conversation that a state file names.
    fn logs_of(&self, _home: &Path, _conversation: &ConversationId, _files: Files<'_>) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The logs that record its API calls.
    fn usage_logs(&self) -> &'static [UsageLogs] {
        &[]
    }

    /// Adds what the readers of those logs need from the rest of its home.
    fn prepare_usage(&self, _home: &Path, _files: Files<'_>, _lineage: &mut Lineage) {}

    /// A word in the name of each model that its maker's usage windows count.
    fn metered_models(&self) -> Option<&'static str> {
        None
    }
}

/// What an agent's command line looks like.
#[derive(Debug, Clone, Copy, Default)]
pub struct CommandLine {
    /// The name that it is installed under.
    pub command: &'static str,
    /// The folder of its npm package, whose scripts have other names.
    pub package: Option<&'static str>,
    /// The folder in which its installer names each program after its version.
    pub versions_folder: Option<&'static str>,
    /// Short for `--model`.
    pub short_model_flag: Option<&'static str>,
    /// The subcommand of a server that the first of its processes starts, and that then works for all of them.
    pub shared_server: Option<&'static str>,
    /// If other programs have its name: the test of whether a command line with that name is one of theirs.
    pub is_a_namesake: Option<fn(&[String]) -> bool>,
}

/// What a background job says of itself besides its state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobHead {
    pub id: String,
    pub title: String,
    pub folder: PathBuf,
    /// The subcommand that takes its id, or a part of its title, and shows it in a terminal.
    pub attach: &'static str,
}

/// How an agent finds its own folder.
#[derive(Debug, Clone, Copy)]
pub struct Home {
    /// The environment variable that moves it.
    pub variable: &'static str,
    /// What stands for the variable when that is not set, from the user's home folder. All of them are read.
    pub usual: &'static [&'static str],
    /// The agent's folder inside that, if it is not that itself.
    pub subfolder: Option<&'static str>,
}
