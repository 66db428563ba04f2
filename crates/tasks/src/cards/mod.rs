//! Cards: the store in `.ringmaster/`, which FORGE itself reads and writes. Its format is in `docs/cards.md`.

pub mod asks;
mod attempts;
mod current;
mod deck;
mod editor;
mod exchanged;
mod export;
mod exported_asks;
mod format;
mod gist;
mod history;
mod ids;
mod import;
mod merging;
mod object;
mod parcel;
mod revisions;
mod ringmaster;
mod staged;
mod translate;

use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::action::Step;
use forge_model::health::{Source, Warning};
use forge_model::ids::TaskId;
use forge_model::task::Ask;
use forge_model::workspace::Writer;
use sha2::{Digest, Sha256};

pub use attempts::{max_attempts, note_attempt};
pub(crate) use editor::Editor;
pub use export::{Export, export, write_export};
pub use format::{check_prefix, init};
pub use history::history;
pub use import::{Imported, import};
pub use ringmaster::{FromRingmaster, import_from_ringmaster};

use crate::beads::layout::unreadable;
use crate::jsonl::{Parsed, SIZE_LIMIT};
use crate::record::Dialect;
use merging::Spare;

const FOLDER: &str = ".ringmaster";
const TASKS: &str = "tasks.jsonl";
const EPICS: &str = "epics.jsonl";
/// Of the two files, in that order.
const DIALECTS: [Dialect; 2] = [Dialect::Cards, Dialect::EpicCards];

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

/// An id or a path can have any character and any length.
fn file_name_for(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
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
    /// The cards of each file that a merge left on several lines. The texts have one for each.
    settled: [Vec<TaskId>; 2],
    /// A write was cut short, and the text of the epics has one that their file has not.
    lacks_an_epic: bool,
}

impl Contents {
    pub fn read(root: &Path) -> Result<Self, Warning> {
        Self::read_with(root, Spare::Blanked)
    }

    fn read_with(root: &Path, spare: Spare) -> Result<Self, Warning> {
        let [tasks_file, epics_file] = files_of(root);
        let read_text = if spare == Spare::Removed { files::read_for_rewriting } else { files::read_optional_text };
        let read = |file: &Path| read_text(file, SIZE_LIMIT).map_err(|error| unreadable(file, &error));
        let missing =
            || Warning::new(Source::Tasks, "This file is missing; `forge init --cards` makes it").in_file(&tasks_file);
        let tasks = read(&tasks_file)?.ok_or_else(missing)?;
        // Between the two, since it goes only once the epics have it.
        let staged = staged::read(root);
        let mut texts = [tasks, read(&epics_file)?.unwrap_or_default()];
        let lacks_an_epic = staged.is_some_and(|line| staged::complete(&line, &mut texts));
        let parse = |texts: &[String; 2]| {
            let mut parsed = Parsed::default();
            parsed.read(&texts[0], &tasks_file, DIALECTS[0]);
            parsed.read(&texts[1], &epics_file, DIALECTS[1]);
            parsed
        };
        let mut parsed = parse(&texts);
        let mut settled = Default::default();
        if !parsed.doubles.is_empty() && !parsed.has_conflict && !parsed.has_list {
            settled =
                [0, 1].map(|file| merging::settle(root, &mut texts[file], &parsed.doubles, DIALECTS[file], spare));
            parsed = parse(&texts);
        }
        let (asks, warnings) = asks::read(root)?;
        parsed.warnings.extend(warnings);
        Ok(Self { texts, parsed, asks, settled, lacks_an_epic })
    }
}
