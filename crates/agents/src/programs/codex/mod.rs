//! Codex.

mod headless;
mod launch;
mod log;
mod tiers;
mod usage;
mod words;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use forge_model::Timestamp;

use crate::files::Files;
use crate::invocation::Launchable;
use crate::log::{Head, LogEvent, LogFolder, LogStart, Titles};
use crate::look::Look;
use crate::printed::{Printed, Record};
use crate::program::{CommandLine, Home, Program};
use crate::usage::{Lineage, UsageLogs};
use crate::words::{Told, Words};

pub(super) struct Codex;

impl Program for Codex {
    fn command_line(&self) -> CommandLine {
        CommandLine {
            command: "codex",
            package: Some("/@openai/codex/"),
            short_model_flag: Some("-m"),
            shared_server: Some("app-server"),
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
        Some(Home { variable: "CODEX_HOME", usual: &[".codex"], subfolder: None })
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
        words::told(record, undated)
    }

    fn said(&self, record: &[u8], undated: Timestamp) -> Option<Words> {
        words::said(record, undated)
    }

    fn resume_argument(&self) -> Option<&'static str> {
        Some("resume")
    }

    fn titles(&self) -> Option<Titles> {
        Some(Titles { file: "session_index.jsonl", read: log::title })
    }

    fn opens_a_conversation_at_start(&self) -> bool {
        true
    }

    fn open_log(&self) -> Option<fn(&Path) -> Option<PathBuf>> {
        Some(|file| log::is_rollout(file).then(|| file.into()))
    }

    fn usage_logs(&self) -> &'static [UsageLogs] {
        usage::LOGS
    }

    fn prepare_usage(&self, home: &Path, files: Files<'_>, lineage: &mut Lineage) {
        *lineage.shared() = tiers::Catalogue::in_folder(home, files.read);
    }

    fn metered_models(&self) -> Option<&'static str> {
        Some("gpt")
    }
}
