//! GitHub's Copilot CLI.

mod headless;
mod launch;
mod log;
mod usage;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use forge_model::Timestamp;

use crate::files::Files;
use crate::invocation::Launchable;
use crate::log::{Head, LogEvent, LogFolder, LogStart};
use crate::look::Look;
use crate::printed::{Printed, Record};
use crate::program::{CommandLine, Home, Program};
use crate::usage::UsageLogs;
use crate::words::{Told, Words};

/// Of AWS Copilot, which has the same command.
const AWS_SUBCOMMANDS: [&str; 9] = ["svc", "env", "job", "task", "run", "deploy", "pipeline", "storage", "secret"];

pub(super) struct CopilotCli;

impl Program for CopilotCli {
    fn command_line(&self) -> CommandLine {
        CommandLine {
            command: "copilot",
            package: Some("/@github/copilot/"),
            is_a_namesake: Some(|arguments| {
                arguments.get(1).is_some_and(|word| AWS_SUBCOMMANDS.contains(&word.as_str()))
            }),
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
        Some(Home { variable: "COPILOT_HOME", usual: &[".copilot"], subfolder: None })
    }

    fn log_folders(&self, home: &Path, _: &[&Path], _: Files<'_>) -> Vec<LogFolder> {
        vec![LogFolder::Tree(home.join(log::SESSIONS))]
    }

    fn head(&self, log: LogStart<'_>) -> Option<Head> {
        log::head(log.first_line)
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

    fn opens_a_conversation_at_start(&self) -> bool {
        true
    }

    fn open_log(&self) -> Option<fn(&Path) -> Option<PathBuf>> {
        Some(log::held_by)
    }

    fn usage_logs(&self) -> &'static [UsageLogs] {
        usage::LOGS
    }
}
