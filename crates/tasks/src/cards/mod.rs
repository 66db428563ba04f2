//! Cards: the store in `.ringmaster/`, which FORGE itself reads and writes. Its format is in `docs/cards.md`.

pub mod asks;
mod attempts;
mod deck;
mod editor;
mod export;
mod format;
mod history;
mod import;
mod object;
mod translate;

use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::action::Step;
use forge_model::health::{Source, Warning};
use forge_model::task::Ask;
use forge_model::workspace::Writer;

pub use attempts::{max_attempts, note_attempt};
pub(crate) use editor::Editor;
pub use export::{Export, export, write_export};
pub use format::{check_prefix, init};
pub use history::history;
pub use import::{Imported, import};

use crate::beads::layout::unreadable;
use crate::jsonl::{Parsed, SIZE_LIMIT};
use crate::record::Dialect;

const FOLDER: &str = ".ringmaster";
const TASKS: &str = "tasks.jsonl";
const EPICS: &str = "epics.jsonl";

pub fn folder_of(root: &Path) -> PathBuf {
    root.join(FOLDER)
}

/// Only `tasks.jsonl` counts: a beads workspace keeps its decisions in the same folder.
pub fn exist_in(root: &Path) -> bool {
    folder_of(root).join(TASKS).exists()
}

pub(crate) fn files_of(root: &Path) -> [PathBuf; 2] {
    [TASKS, EPICS].map(|name| folder_of(root).join(name))
}

pub(crate) fn writer(root: &Path) -> Writer {
    format::Format::read(root).map_or_else(|reason| Writer::ReadOnly { reason }, |_| Writer::Cards)
}

pub(crate) fn step(to_do: &str) -> Step {
    Step::Write(format!("{to_do}, in {FOLDER}/"))
}

/// One read of the store.
pub(crate) struct Contents {
    /// Of the tasks, then of the epics.
    pub texts: [String; 2],
    pub parsed: Parsed,
    pub asks: Vec<Ask>,
}

impl Contents {
    pub fn read(root: &Path) -> Result<Self, Warning> {
        let [tasks_file, epics_file] = files_of(root);
        let read = |file: &Path| files::read_optional_text(file, SIZE_LIMIT).map_err(|error| unreadable(file, &error));
        let missing =
            || Warning::new(Source::Tasks, "This file is missing; `forge init --cards` makes it").in_file(&tasks_file);
        let texts = [read(&tasks_file)?.ok_or_else(missing)?, read(&epics_file)?.unwrap_or_default()];
        let mut parsed = Parsed::default();
        parsed.read(&texts[0], &tasks_file, Dialect::Cards);
        parsed.read(&texts[1], &epics_file, Dialect::EpicCards);
        let (asks, warnings) = asks::read(root)?;
        parsed.warnings.extend(warnings);
        Ok(Self { texts, parsed, asks })
    }
}
