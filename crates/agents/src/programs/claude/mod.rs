//! Claude Code, also when it talks to GLM or another compatible endpoint.

mod connection;
mod headless;
mod launch;
mod log;
pub(crate) mod revisions;
mod session;
pub mod status_line;
pub(crate) mod totals;
pub(crate) mod usage;
mod waking;
mod words;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::worker::SelfReport;

pub use connection::{CLOUD_SWITCHES, Connection};

use crate::files::Files;
use crate::invocation::Launchable;
use crate::log::{Head, LogEvent, LogFolder, LogStart, Waking};
use crate::look::Look;
use crate::printed::{Printed, Record};
use crate::program::{CommandLine, Home, JobHead, Program};
use crate::usage::UsageLogs;
use crate::words::{Told, Words};

pub(crate) struct ClaudeCode;

impl Program for ClaudeCode {
    fn command_line(&self) -> CommandLine {
        CommandLine {
            command: "claude",
            package: Some("/@anthropic-ai/claude-code/"),
            versions_folder: Some("claude/versions"),
            ..CommandLine::default()
        }
    }

    fn look(&self) -> Option<&'static Look> {
        static LOOK: LazyLock<Look> = LazyLock::new(|| Look::parse(include_str!("screen.json")));
        Some(&LOOK)
    }

    fn launch(&self) -> Option<&'static dyn Launchable> {
        Some(&launch::Launch)
    }

    fn printed(&self, record: &Record<'_>) -> Option<Vec<Printed>> {
        headless::printed(record)
    }

    fn home(&self) -> Option<Home> {
        // Some versions used the second.
        Some(Home { variable: "CLAUDE_CONFIG_DIR", usual: &[".claude", ".config/claude"], subfolder: None })
    }

    fn log_folders(&self, home: &Path, projects: &[&Path], _: Files<'_>) -> Vec<LogFolder> {
        let folder = |project: &&Path| {
            let name = project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            LogFolder::OfProject { folder: home.join(log::TRANSCRIPTS).join(name), project: project.into() }
        };
        projects.iter().map(folder).collect()
    }

    fn head(&self, log: LogStart<'_>) -> Option<Head> {
        Some(Head { id: log.file.file_stem()?.to_str()?.into(), folder: None, started_at: log.created_at? })
    }

    fn events(&self, record: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
        log::events(record, undated)
    }

    fn is_a_tools_result(&self, record: &[u8]) -> bool {
        log::is_a_tools_result(record)
    }

    fn told(&self, record: &[u8], undated: Timestamp) -> Option<Told> {
        words::told(record, undated)
    }

    fn said(&self, record: &[u8], undated: Timestamp) -> Option<Words> {
        words::said(record, undated)
    }

    fn waking(&self, tool: &str, arguments: &str, output: &str) -> Option<Waking> {
        waking::waking(tool, arguments, output)
    }

    fn resume_argument(&self) -> Option<&'static str> {
        Some("--resume")
    }

    fn quit_at(&self, home: &Path, conversation: &ConversationId, files: Files<'_>) -> Option<Timestamp> {
        session::quit_at(&(files.read)(&home.join("history.jsonl"))?, conversation)
    }

    fn subagent_logs(&self, log: &Path) -> Option<PathBuf> {
        Some(log.with_extension("").join("subagents"))
    }

    fn opens_a_conversation_at_start(&self) -> bool {
        true
    }

    fn state_file(&self, home: &Path, pid: u32) -> Option<PathBuf> {
        Some(home.join(format!("sessions/{pid}.json")))
    }

    fn report(&self, state: &str) -> Option<SelfReport> {
        session::report(state)
    }

    fn job(&self, state: &str) -> Option<JobHead> {
        session::job(state)
    }

    /// A conversation's folder is named after wherever it began, so it may be in any.
    fn logs_of(&self, home: &Path, conversation: &ConversationId, files: Files<'_>) -> Vec<PathBuf> {
        let projects = (files.list)(&home.join(log::TRANSCRIPTS));
        projects.iter().map(|project| project.join(format!("{conversation}.jsonl"))).collect()
    }

    fn usage_logs(&self) -> &'static [UsageLogs] {
        usage::LOGS
    }

    fn metered_models(&self) -> Option<&'static str> {
        Some("claude")
    }
}
