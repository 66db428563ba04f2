//! Qwen Code.

mod launch;
mod log;
mod session;
mod usage;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::worker::SelfReport;

use super::claude::ClaudeCode;
use crate::files::Files;
use crate::invocation::Launchable;
use crate::log::{Head, LogEvent, LogFolder, LogStart};
use crate::look::Look;
use crate::printed::{Printed, Record};
use crate::program::{CommandLine, Home, Program};
use crate::usage::UsageLogs;
use crate::words::{Told, Words};

pub(super) struct QwenCode;

impl Program for QwenCode {
    fn command_line(&self) -> CommandLine {
        CommandLine {
            command: "qwen",
            package: Some("/@qwen-code/qwen-code/"),
            short_model_flag: Some("-m"),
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

    /// Its `stream-json` output has Claude Code's form.
    fn printed(&self, record: &Record<'_>) -> Option<Vec<Printed>> {
        ClaudeCode.printed(record)
    }

    fn home(&self) -> Option<Home> {
        Some(Home { variable: "QWEN_HOME", usual: &[".qwen"], subfolder: None })
    }

    fn log_folders(&self, home: &Path, projects: &[&Path], _: Files<'_>) -> Vec<LogFolder> {
        let folder = |project: &&Path| {
            let name = project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            let folder = home.join(log::PROJECTS).join(name).join(log::CHATS);
            LogFolder::OfProject { folder, project: project.into() }
        };
        projects.iter().map(folder).collect()
    }

    fn head(&self, log: LogStart<'_>) -> Option<Head> {
        log::head(log)
    }

    fn events(&self, record: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
        log::events(record, undated)
    }

    fn is_a_tools_result(&self, record: &[u8]) -> bool {
        log::is_a_tools_result(record)
    }

    fn told(&self, record: &[u8], undated: Timestamp) -> Option<Told> {
        log::told(record, undated)
    }

    fn said(&self, record: &[u8], undated: Timestamp) -> Option<Words> {
        log::said(record, undated)
    }

    fn resume_argument(&self) -> Option<&'static str> {
        Some("--resume")
    }

    fn subagent_logs(&self, log: &Path) -> Option<PathBuf> {
        Some(log.parent()?.with_file_name("subagents").join(log.file_stem()?))
    }

    fn state_file(&self, home: &Path, pid: u32) -> Option<PathBuf> {
        Some(home.join(format!("sessions/{pid}.json")))
    }

    fn report(&self, state: &str) -> Option<SelfReport> {
        session::report(state)
    }

    fn logs_of(&self, home: &Path, conversation: &ConversationId, files: Files<'_>) -> Vec<PathBuf> {
        let projects = (files.list)(&home.join(log::PROJECTS));
        projects.iter().map(|project| project.join(log::CHATS).join(format!("{conversation}.jsonl"))).collect()
    }

    fn usage_logs(&self) -> &'static [UsageLogs] {
        usage::LOGS
    }
}
