//! OpenCode.

mod headless;
mod launch;
mod log;
mod usage;

use std::sync::LazyLock;

use forge_model::Timestamp;

use crate::database::Database;
use crate::invocation::Launchable;
use crate::log::LogEvent;
use crate::look::Look;
use crate::printed::{Printed, Record};
use crate::program::{CommandLine, Home, Program};
use crate::usage::UsageLogs;
use crate::words::{Told, Words};

pub(super) struct Opencode;

impl Program for Opencode {
    fn command_line(&self) -> CommandLine {
        CommandLine {
            command: "opencode",
            package: Some("/opencode-ai/"),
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
        Some(Home { variable: "XDG_DATA_HOME", usual: &[".local/share"], subfolder: Some("opencode") })
    }

    fn events(&self, record: &[u8], undated: Timestamp) -> Option<Vec<LogEvent>> {
        log::part_events(record, undated).or_else(|| Some(vec![log::model(record)?]))
    }

    fn told(&self, record: &[u8], undated: Timestamp) -> Option<Told> {
        log::told(record, undated)
    }

    fn said(&self, record: &[u8], undated: Timestamp) -> Option<Words> {
        log::said(record, undated)
    }

    fn resume_argument(&self) -> Option<&'static str> {
        Some("--session")
    }

    fn database(&self) -> Option<&'static Database> {
        Some(&log::DATABASE)
    }

    fn usage_logs(&self) -> &'static [UsageLogs] {
        usage::LOGS
    }
}
