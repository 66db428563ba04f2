//! A project folder and the task store it uses.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BadValue;
use crate::health::Freshness;
use crate::ids::{HostName, TaskId, WorkspaceName};
use crate::task::Status;

/// The program that owns a workspace's tasks, and so the rule that says which are ready.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum Tracker {
    Br,
    Bd,
    BeadRs,
    /// FORGE's own store.
    Cards,
}

impl Tracker {
    /// A status as this store spells it. Cards have their own words for open and closed.
    pub fn word(self, status: &Status) -> &str {
        match (self, status) {
            (Self::Cards, Status::Open) => "ready",
            (Self::Cards, Status::Closed) => "done",
            _ => status.as_str(),
        }
    }
}

/// How a workspace's tasks are changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Writer {
    Cards,
    Br,
    Bd,
    /// Both br and bd are installed, and nothing says which one this workspace uses.
    Undecided,
    ReadOnly {
        reason: String,
    },
}

impl Writer {
    pub fn can_write(&self) -> bool {
        matches!(self, Self::Cards | Self::Br | Self::Bd)
    }
}

impl FromStr for Tracker {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a tracker")
    }
}

impl TryFrom<String> for Tracker {
    type Error = BadValue;

    fn try_from(text: String) -> Result<Self, BadValue> {
        text.parse()
    }
}

/// A project that has a store of tasks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Workspace {
    pub name: WorkspaceName,
    /// The project folder that holds the store. On another machine it is `HOST:FOLDER`.
    pub path: String,
    pub tracker: Tracker,
    pub writer: Writer,
    pub freshness: Freshness,
}

impl Workspace {
    /// The machine where its tasks are read and changed.
    pub fn host(&self) -> HostName {
        HostName::of_place(&self.path)
    }

    /// How one of its tasks would name another as a dependency. `None` if FORGE could not follow that.
    pub fn name_for(&self, theirs: &Self, id: &TaskId) -> Option<TaskId> {
        if theirs.name == self.name {
            return Some(id.clone());
        }
        let is_named_by_its_folder = Path::new(&theirs.path).ends_with(theirs.name.as_str());
        let name = if is_named_by_its_folder { theirs.name.as_str() } else { theirs.path.rsplit('/').next()? };
        match self.tracker {
            _ if theirs.host() != self.host() => None,
            Tracker::Cards => Some(format!("{name}:{id}").into()),
            Tracker::Bd => Some(format!("external:{name}:{id}").into()),
            Tracker::Br | Tracker::BeadRs => None,
        }
    }

    /// A workspace that has been found and not yet read.
    pub fn loading(name: WorkspaceName, root: &Path) -> Self {
        let writer = Writer::ReadOnly { reason: "its tasks are still being read".into() };
        Self { name, path: root.display().to_string(), tracker: Tracker::Br, writer, freshness: Freshness::Loading }
    }
}

/// A linked git worktree, which may have been deleted since.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LinkedWorktree {
    pub folder: PathBuf,
    /// The main checkout of its repository.
    pub checkout: PathBuf,
    pub created_at: Timestamp,
    /// When FORGE noticed that git no longer knew of it.
    pub gone_at: Option<Timestamp>,
}

/// Names each folder by its last part, adding parent folders until no two names are the same.
pub fn unique_names(folders: &[&Path]) -> Vec<WorkspaceName> {
    let tail = |folder: &Path, parts: usize| -> PathBuf {
        folder.components().skip(folder.components().count().saturating_sub(parts)).collect()
    };
    let name = |folder: &Path| {
        let is_unique =
            |parts| folders.iter().all(|&other| other == folder || tail(other, parts) != tail(folder, parts));
        let parts = (1..folder.components().count()).find(|&parts| is_unique(parts)).unwrap_or(usize::MAX);
        tail(folder, parts).display().to_string().into()
    };
    folders.iter().copied().map(name).collect()
}

/// Tells which workspace a working folder belongs to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderMap(Vec<(PathBuf, WorkspaceName)>);

impl FolderMap {
    /// The workspace of the innermost known folder that holds `folder`.
    pub fn workspace_of(&self, folder: &Path) -> Option<&WorkspaceName> {
        let holders = self.0.iter().filter(|(known, _)| folder.starts_with(known));
        holders.max_by_key(|(known, _)| known.as_os_str().len()).map(|(_, name)| name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(PathBuf, WorkspaceName)> {
        self.0.iter()
    }

    /// The folders of the workspaces that are `wanted`.
    pub fn only(&self, wanted: impl Fn(&WorkspaceName) -> bool) -> Self {
        self.0.iter().filter(|(_, name)| wanted(name)).cloned().collect()
    }
}

impl FromIterator<(PathBuf, WorkspaceName)> for FolderMap {
    fn from_iter<I: IntoIterator<Item = (PathBuf, WorkspaceName)>>(folders: I) -> Self {
        Self(folders.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_grow_only_as_far_as_needed() {
        let names = unique_names(&["/w/red/api", "/w/blue/api", "/w/shop", "/api"].map(Path::new));
        assert_eq!(names, ["red/api", "blue/api", "shop", "/api"].map(WorkspaceName::from));
    }

    #[test]
    fn the_innermost_workspace_owns_a_folder() {
        let map: FolderMap = [("/w".into(), "w".into()), ("/w/shop".into(), "shop".into())].into_iter().collect();
        let owner = |folder: &str| map.workspace_of(Path::new(folder)).map(WorkspaceName::as_str);
        assert_eq!(["/w/shop/src", "/w/shopping", "/else"].map(owner), [Some("shop"), Some("w"), None]);
    }
}
