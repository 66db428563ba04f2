//! A copy of each beads file as it was last exported or imported here. Against that, an import can tell who has changed what.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::ids::TaskId;
use forge_model::task::Task;

use super::object::Object;
use super::revisions::{Revisions, changes_between};
use super::{file_name_for, folder_of, translate};
use crate::jsonl::{SIZE_LIMIT, lines};
use crate::record::Dialect;

fn folder(root: &Path) -> PathBuf {
    folder_of(root).join("exchanged")
}

fn copy_of(root: &Path, file: &Path) -> PathBuf {
    folder(root).join(file_name_for(&file.canonicalize().unwrap_or_else(|_| file.into()).to_string_lossy()))
}

/// Without the copy an import only knows less, so a failure is not a refusal.
pub(super) fn keep(root: &Path, file: &Path, text: &str) {
    let kept = fs::create_dir_all(folder(root))
        .and_then(|()| fs::write(folder(root).join(".gitignore"), "*\n"))
        .and_then(|()| files::replace_shared(&copy_of(root, file), text.as_bytes()));
    if let Err(error) = kept {
        tracing::warn!("{} cannot be written: {}", folder(root).display(), files::describe(&error));
    }
}

/// Each bead of the copy, as a card.
pub(super) fn read(root: &Path, file: &Path) -> HashMap<TaskId, Object> {
    let text = files::read_text(&copy_of(root, file), SIZE_LIMIT).unwrap_or_default();
    lines(&text).filter_map(|(_, line)| card_on(line)).map(|(card, object)| (card.id, object)).collect()
}

/// The bead on a line, as a card and as that would be written.
pub(super) fn card_on(line: &str) -> Option<(Task, Object)> {
    let object = Object::parse(line);
    let object = translate::card_of(&object.task(Dialect::Beads)?, object);
    Some((object.task(Dialect::Cards)?, object))
}

/// Whether a bead, given as a card, holds nothing that its card has not had. `last` is the bead in the copy.
pub(super) fn is_known(card: &Task, object: &Object, last: Option<&Object>, revisions: &Revisions) -> bool {
    // An edit by hand sets no time, so one that goes back to an earlier value looks like that earlier version.
    let is_edited_by_hand = last.is_some_and(|last| {
        let has_same_time = last.task(Dialect::Cards).is_some_and(|last| last.updated_at == card.updated_at);
        has_same_time && !changes_between(last, object).is_empty()
    });
    !is_edited_by_hand && revisions.has_been(card, object)
}
