//! Makes a new epic and its tasks appear together, although they go in two files.
//!
//! The epic's line is put aside first. It counts from the moment that `tasks.jsonl` names it, so that one write decides.

use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use serde::Deserialize;

use super::folder_of;
use crate::writing::unwritable;

#[derive(Deserialize)]
struct Named {
    id: String,
}

fn file(root: &Path) -> PathBuf {
    folder_of(root).join("new-epic.json")
}

pub(super) fn put_aside(root: &Path, line: &str) -> Result<(), Refusal> {
    let file = file(root);
    files::replace_shared(&file, line.as_bytes()).map_err(|error| unwritable(&file, &error))
}

pub(super) fn read(root: &Path) -> Option<String> {
    files::read_text(&file(root), MIB).ok()
}

pub(super) fn clear(root: &Path) {
    // One that stays is in `epics.jsonl` already, or is named by no task, and so is ignored.
    let _ = std::fs::remove_file(file(root));
}

/// Adds the line to the epics if its tasks have been written and it has not. Says whether it did.
pub(super) fn complete(line: &str, [tasks, epics]: &mut [String; 2]) -> bool {
    let Ok(Named { id }) = serde_json::from_str(line) else { return false };
    let quoted = format!("\"{id}\"");
    if !tasks.contains(&quoted) || epics.contains(&quoted) {
        return false;
    }
    if !epics.is_empty() && !epics.ends_with('\n') {
        epics.push('\n');
    }
    epics.push_str(line);
    epics.push('\n');
    true
}
