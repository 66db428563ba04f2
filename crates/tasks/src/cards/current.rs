//! `current/`: a file for each card, which names its current version.
//!
//! When git leaves a card on two lines, the later is not always the right one: a revert, a cherry-pick or a stash can mean the earlier.
//! A file of the card's own gets git's true three-way merge, and so tells which.

use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::ids::TaskId;

use super::revisions::Digest;
use super::{file_name_for, folder_of};
use crate::writing::unwritable;

fn file_of(root: &Path, id: &TaskId) -> PathBuf {
    folder_of(root).join("current").join(file_name_for(id.as_str()))
}

pub(super) fn write(root: &Path, id: &TaskId, version: &Digest) -> Result<(), Refusal> {
    let file = file_of(root, id);
    let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(&file, format!("{}\n", version.as_str()))).map_err(|error| unwritable(&file, &error))
}

/// A card's file names two versions after both sides of a merge have changed it.
pub(super) fn names(root: &Path, id: &TaskId, version: &Digest) -> bool {
    files::read_text(&file_of(root, id), MIB).is_ok_and(|text| text.lines().any(|line| line.trim() == version.as_str()))
}
