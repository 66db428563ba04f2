//! What FORGE has seen of a run's worktree and git does not remember. A later run of the task finds it too.

use std::collections::BTreeSet;

use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::tree::{NOTES_EXTENSION, Tree};
use crate::journal::unusable;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    /// The commit of the base that the work is built on. It may have been taken off the base since.
    pub start: Option<CommitId>,
    /// The commit of the local base whose unpushed changes have been taken out of the work.
    pub undone: Option<CommitId>,
    /// The folders of dependencies that the agent has committed.
    pub vendored: BTreeSet<String>,
    /// The commits that went from here to the base past the queue, and that a person has been told of.
    pub reported: BTreeSet<String>,
}

impl Tree {
    pub fn notes(&self) -> Notes {
        self.read_beside(NOTES_EXTENSION)
    }

    pub fn note(&self, change: impl FnOnce(&mut Notes)) -> Result<(), Refusal> {
        let mut notes = self.notes();
        change(&mut notes);
        self.write_beside(NOTES_EXTENSION, &notes)
    }

    pub(super) fn read_beside<T: DeserializeOwned + Default>(&self, extension: &str) -> T {
        let text = files::read_text(&self.beside(extension), 64 * MIB).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    pub(super) fn write_beside(&self, extension: &str, value: &impl Serialize) -> Result<(), Refusal> {
        let file = self.beside(extension);
        let text = serde_json::to_vec(value).map_err(Refusal::new)?;
        files::replace(&file, &text).map_err(|error| unusable(&file, &error))
    }
}
