//! A copy of each beads file as it was last exported or imported here. Against that, an import can tell who has changed what.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::ids::TaskId;

use super::object::Object;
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
    let card = |(_, line)| {
        let object = Object::parse(line);
        let bead = object.task(Dialect::Beads)?;
        Some((bead.id.clone(), translate::card_of(&bead, object)))
    };
    lines(&text).filter_map(card).collect()
}
