//! Finds the work in a guest's tree that a parcel does not bring home.

use forge_model::action::Refusal;
use forge_model::ids::CommitId;

use crate::step::{Step, trouble};
use crate::trees::{Disposables, Tree};
use crate::work::{has_work_of_its_own, is_in_a_store};

/// Otherwise the rest would land, and the task close, without a part of the work. `sent` has the home's files.
pub(super) async fn check_all_is_packed(tree: &Tree, sent: &CommitId) -> Step {
    let top = &tree.git.folder;
    let mut disposables = Disposables::new(top, [].iter());
    let mut found = tree.strays_not_provided().await?.untracked;
    found.retain(|path| top.join(path).join(".git").exists() && disposables.dependencies_around(path).is_none());
    let known = tree.git.entries(sent.as_str()).await?;
    for path in tree.git.paths(&["ls-files", "-z"]).await? {
        if top.join(&path).is_symlink() || !top.join(&path).join(".git").exists() {
            continue;
        }
        if has_work_of_its_own(&tree.git.in_folder(&path), known.get(&path).map(|entry| entry.id.as_str())).await? {
            found.push(path);
        }
    }
    let Some(path) = found.first() else { return Ok(()) };
    let remedy = "push it, remove it or delete its .git, and resume";
    trouble(
        format!("{} is a repository of its own, whose work cannot come home; {remedy}", top.join(path).display()),
        "",
    )
}

/// Git carries neither what it ignores nor another repository, and either may be the agent's work.
pub(super) async fn has_files_of_its_own(tree: &Tree) -> Result<bool, Refusal> {
    let top = &tree.git.folder;
    let mut strays = tree.strays_not_provided().await?;
    let mut disposables = Disposables::new(top, [].iter());
    strays.untracked.retain(|path| top.join(path).join(".git").exists());
    let mut left = strays.ignored.iter().chain(&strays.untracked);
    Ok(left.any(|path| {
        let is_built = disposables.is_build_folder(path) || disposables.is_compiled(path);
        !is_built && !is_in_a_store(path) && disposables.dependencies_around(path).is_none()
    }))
}
