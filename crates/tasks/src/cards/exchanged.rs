//! Copies of the beads that were exported or imported here. Against those, FORGE can tell who has changed what.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::ids::TaskId;

use super::parcel::Parcel;
use super::{file_name_for, folder_of};
use crate::jsonl::{SIZE_LIMIT, lines};

#[derive(Clone, Copy)]
pub(super) enum Exchange<'a> {
    /// The last export to this file, or import from it.
    With(&'a Path),
    LastExport,
    LastImport,
}

fn folder(root: &Path) -> PathBuf {
    folder_of(root).join("exchanged")
}

fn copy_of(root: &Path, exchange: Exchange<'_>) -> PathBuf {
    folder(root).join(match exchange {
        Exchange::With(file) => file_name_for(&file.canonicalize().unwrap_or_else(|_| file.into()).to_string_lossy()),
        Exchange::LastExport => "last-export".into(),
        Exchange::LastImport => "last-import".into(),
    })
}

/// Without the copy FORGE only knows less, so a failure is not a refusal.
pub(super) fn keep(root: &Path, exchange: Exchange<'_>, text: &str) {
    let kept = fs::create_dir_all(folder(root))
        .and_then(|()| fs::write(folder(root).join(".gitignore"), "*\n"))
        .and_then(|()| files::replace_shared(&copy_of(root, exchange), text.as_bytes()));
    if let Err(error) = kept {
        tracing::warn!("{} cannot be written: {}", folder(root).display(), files::describe(&error));
    }
}

pub(super) fn read(root: &Path, exchange: Exchange<'_>) -> HashMap<TaskId, Parcel> {
    let text = files::read_text(&copy_of(root, exchange), SIZE_LIMIT).unwrap_or_default();
    lines(&text).filter_map(|(_, line)| Parcel::open(line)).map(|bead| (bead.card.id.clone(), bead)).collect()
}
