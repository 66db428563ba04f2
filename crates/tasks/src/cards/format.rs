//! `format.json`, and starting a store.

use std::fs;
use std::path::Path;

use forge_host::files::{self, Lock, MIB};
use forge_model::action::Refusal;
use forge_model::refuse;
use serde::{Deserialize, Serialize};

use super::{EPICS, FOLDER, TASKS, folder_of, merging};
use crate::writing::{turn, unwritable};

const FILE: &str = "format.json";
/// Raise it only for a change that an older FORGE would damage by writing.
const VERSION: u32 = 1;
const PREFIX_LIMIT: usize = 32;

#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Format {
    version: u32,
    /// What new ids start with.
    pub prefix: String,
}

impl Default for Format {
    /// A store with no such file is of the first version, whatever the current one is.
    fn default() -> Self {
        Self { version: 1, prefix: "bd".into() }
    }
}

impl Format {
    /// The error is why the store must not be written.
    pub fn read(root: &Path) -> Result<Self, String> {
        let broken = |cause: String| format!("{FOLDER}/{FILE} cannot be read ({cause})");
        let text = files::read_optional_text(&folder_of(root).join(FILE), MIB)
            .map_err(|error| broken(files::describe(&error)))?;
        let format: Self =
            serde_json::from_str(text.as_deref().unwrap_or("{}")).map_err(|error| broken(error.to_string()))?;
        if format.version > VERSION {
            return Err(format!(
                "its cards were written by a newer FORGE (format {}); upgrade FORGE to change them",
                format.version
            ));
        }
        check_prefix(&format.prefix).map_err(|refusal| broken(refusal.to_string()))?;
        Ok(format)
    }
}

pub fn check_prefix(prefix: &str) -> Result<(), Refusal> {
    let is_plain = prefix.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if !is_plain || !prefix.starts_with(|c: char| c.is_ascii_alphanumeric()) || prefix.len() > PREFIX_LIMIT {
        refuse!(
            "A prefix is up to {PREFIX_LIMIT} letters, digits, dashes and underscores, and starts with a letter or digit"
        );
    }
    Ok(())
}

/// Makes an empty store in a project's folder. Files that are there already stay as they are.
pub async fn init(root: &Path, prefix: Option<&str>) -> Result<(), Refusal> {
    create_missing(&enter(root).await?, root, prefix)
}

/// Takes the store's lock, making its folder if need be.
pub(super) async fn enter(root: &Path) -> Result<Lock, Refusal> {
    let folder = folder_of(root);
    fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
    turn(&folder).await
}

pub(super) fn create_missing(_turn: &Lock, root: &Path, prefix: Option<&str>) -> Result<(), Refusal> {
    let format = Format { version: VERSION, prefix: prefix.map_or_else(|| Format::default().prefix, Into::into) };
    check_prefix(&format.prefix)?;
    let format = serde_json::to_string(&format).map_err(Refusal::new)? + "\n";
    merging::ensure_rule(root)?;
    // The tasks file comes last, since it is what makes this a cards workspace.
    for (name, contents) in [(FILE, format.as_str()), (EPICS, ""), (TASKS, "")] {
        let file = folder_of(root).join(name);
        if !file.exists() {
            files::replace_shared(&file, contents.as_bytes()).map_err(|error| unwritable(&file, &error))?;
        }
    }
    Ok(())
}
