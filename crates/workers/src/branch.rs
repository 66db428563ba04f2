//! Which git checkout a folder is in, which branch that is on and when it last moved, without running git.

use std::path::{Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_model::Timestamp;

#[derive(Debug, Default)]
pub struct Checkout {
    pub top: Option<PathBuf>,
    pub branch: Option<String>,
    pub moved_at: Option<Timestamp>,
}

pub fn of(folder: &Path) -> Option<Checkout> {
    let (top, git) = folder.ancestors().map(|above| (above, above.join(".git"))).find(|(_, git)| git.exists())?;
    // In a linked worktree it is a file that points to the folder.
    let pointer = files::read_text(&git, MIB).ok();
    let linked = pointer.as_ref().and_then(|text| Some(top.join(text.strip_prefix("gitdir:")?.trim())));
    let git = linked.unwrap_or(git);
    let head = files::read_text(&git.join("HEAD"), MIB).ok()?;
    let moved_at = git.join("logs/HEAD").metadata().and_then(|log| log.modified()).ok();
    Some(Checkout {
        top: Some(top.into()),
        branch: head.trim().strip_prefix("ref: refs/heads/").map(Into::into),
        moved_at: moved_at.and_then(|at| at.try_into().ok()),
    })
}
