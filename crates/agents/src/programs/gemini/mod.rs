//! Gemini CLI.

mod headless;
mod launch;
mod log;
mod usage;
mod words;

use std::path::Path;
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

pub(super) struct Gemini;

impl Program for Gemini {
    fn command_line(&self) -> CommandLine {
        CommandLine {
            command: "gemini",
            package: Some("/@google/gemini-cli/"),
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

    fn printed(&self, record: &Record<'_>) -> Option<Vec<Printed>> {
        headless::printed(record)
    }

    fn home(&self) -> Option<Home> {
        Some(Home { variable: "GEMINI_CLI_HOME", usual: &[""], subfolder: Some(".gemini") })
    }

    fn log_folders(&self, home: &Path, projects: &[&Path], files: Files<'_>) -> Vec<LogFolder> {
        let chats = |own: &Path| {
            let project = Path::new(&log::project_of(own, files)?).to_owned();
            projects
                .contains(&project.as_path())
                .then(|| LogFolder::OfProject { folder: own.join(log::CHATS), project })
        };
        (files.list)(&home.join(log::PROJECTS)).iter().filter_map(|own| chats(own)).collect()
    }

    fn head(&self, log: LogStart<'_>) -> Option<Head> {
        log::head(log.first_line)
    }

    fn events(&self, record: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
        log::events(record, undated)
    }

    fn told(&self, record: &[u8], undated: Timestamp) -> Option<Told> {
        words::told(record, undated)
    }

    fn said(&self, record: &[u8], undated: Timestamp) -> Option<Words> {
        words::said(record, undated)
    }

    fn resume_argument(&self) -> Option<&'static str> {
        Some("--resume")
    }

    fn opens_a_conversation_at_start(&self) -> bool {
        true
    }

    fn usage_logs(&self) -> &'static [UsageLogs] {
        usage::LOGS
    }
}
