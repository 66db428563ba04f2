//! Pi.

mod headless;
mod launch;
mod log;
mod usage;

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

const COMMAND: &str = "pi";
const PACKAGE: &str = "/pi-coding-agent/";

pub(super) struct Pi;

/// Many programs work out digits of π. Pi has just that name, is run by Node or Bun if by anything, and takes no number.
fn is_a_namesake(arguments: &[String]) -> bool {
    let is = |path: &str, name: &str| Path::new(path).ends_with(name);
    let Some((program, rest)) = arguments.split_first() else { return true };
    if is(program, COMMAND) {
        return rest.first().is_some_and(|word| word.parse::<u64>().is_ok());
    }
    let is_its_runtime = ["node", "nodejs", "bun"].iter().any(|name| is(program, name));
    !(is_its_runtime && rest.iter().any(|word| is(word, COMMAND) || word.contains(PACKAGE)))
}

impl Program for Pi {
    fn command_line(&self) -> CommandLine {
        CommandLine {
            command: COMMAND,
            package: Some(PACKAGE),
            is_a_namesake: Some(is_a_namesake),
            ..CommandLine::default()
        }
    }

    fn look(&self) -> Option<&'static Look> {
        static LOOK: LazyLock<Look> = LazyLock::new(|| Look::parse(include_str!("screen.json")));
        Some(&LOOK)
    }

    fn has_permission_prompts(&self) -> bool {
        false
    }

    fn launch(&self) -> Option<&'static dyn Launchable> {
        Some(&launch::Launch)
    }

    fn printed(&self, record: &Record<'_>) -> Option<Vec<Printed>> {
        headless::printed(record)
    }

    fn home(&self) -> Option<Home> {
        Some(Home { variable: "PI_CODING_AGENT_DIR", usual: &[".pi/agent"], subfolder: None })
    }

    fn log_folders(&self, home: &Path, projects: &[&Path], _: Files<'_>) -> Vec<LogFolder> {
        let folder =
            |project: &&Path| LogFolder::OfProject { folder: log::folder_of(home, project), project: project.into() };
        projects.iter().map(folder).collect()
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
        log::words_of("user", record, undated).map(Told::Prompt)
    }

    fn said(&self, record: &[u8], undated: Timestamp) -> Option<Words> {
        log::words_of("assistant", record, undated)
    }

    fn resume_argument(&self) -> Option<&'static str> {
        Some("--session")
    }

    fn opens_a_conversation_at_start(&self) -> bool {
        true
    }

    fn usage_logs(&self) -> &'static [UsageLogs] {
        usage::LOGS
    }
}
