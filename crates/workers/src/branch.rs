//! Which git branch a folder is on, without running git.

use std::path::Path;

use forge_host::files::{self, MIB};

pub fn of(folder: &Path) -> Option<String> {
    let (checkout, git) = folder.ancestors().map(|above| (above, above.join(".git"))).find(|(_, git)| git.exists())?;
    // In a linked worktree it is a file that points to the folder.
    let pointer = files::read_text(&git, MIB).ok();
    let linked = pointer.as_ref().and_then(|text| Some(checkout.join(text.strip_prefix("gitdir:")?.trim())));
    let head = files::read_text(&linked.unwrap_or(git).join("HEAD"), MIB).ok()?;
    Some(head.trim().strip_prefix("ref: refs/heads/")?.into())
}
