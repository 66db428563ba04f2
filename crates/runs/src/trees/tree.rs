//! A git worktree that FORGE makes and removes.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::refuse;
use tokio::time::{Instant, sleep};

use crate::git::{Git, Strays};
use crate::journal::unusable;

pub(super) const NOTES_EXTENSION: &str = "notes.json";
pub(super) const WORKER_EXTENSION: &str = "worker.json";
const LEAST_FREE: u64 = 500 * MIB;
/// A person's own git command gets this long to finish in one of these trees.
const STALE_LOCK_WAIT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone)]
pub(crate) struct Tree {
    /// At its top.
    pub git: Git,
    /// The workspace's counterpart in it, where agents, set-ups and checks run.
    pub folder: PathBuf,
}

impl Tree {
    /// A file of FORGE's own about the tree, which lies outside it.
    pub(super) fn beside(&self, extension: &str) -> PathBuf {
        self.git.folder.with_added_extension(extension)
    }

    pub fn exists(&self) -> bool {
        self.git.folder.join(".git").exists() && !self.is_unfinished()
    }

    /// It was being made or removed, so it holds nobody's work.
    pub fn is_unfinished(&self) -> bool {
        self.beside("unfinished").exists()
    }

    /// `what` is what `git worktree add` takes besides the folder.
    pub(crate) async fn make(&self, checkout: &Git, what: &[&str]) -> Result<(), Refusal> {
        let top = &self.git.folder;
        let parent = top.parent().unwrap_or(top);
        files::create_private_folder(parent).map_err(|error| unusable(parent, &error))?;
        check_room(parent)?;
        let unfinished = self.beside("unfinished");
        if unfinished.exists() || !top.exists() {
            self.remove(checkout).await?;
        }
        if top.exists() {
            refuse!("{} is no longer a git worktree; move it away", top.display());
        }
        let _turn = checkout.turn().await?;
        files::replace(&unfinished, &[]).map_err(|error| unusable(&unfinished, &error))?;
        // The check needs all of a commit, and an agent may write anywhere.
        let whole = checkout.with("core.sparseCheckout=false");
        whole.ask(&[&["worktree", "add", "--quiet", &top.to_string_lossy()], what].concat()).await?;
        fs::remove_file(&unfinished).map_err(|error| unusable(&unfinished, &error))
    }

    /// With all that is in it.
    pub async fn remove(&self, checkout: &Git) -> Result<(), Refusal> {
        let _turn = checkout.turn().await?;
        if self.git.folder.exists() {
            files::replace(&self.beside("unfinished"), &[]).map_err(|error| unusable(&self.git.folder, &error))?;
        }
        remove_all(&self.git.folder)?;
        // It fails only if git does not list this worktree.
        checkout.try_to(&["worktree", "remove", "--force", "--force", &self.git.folder.to_string_lossy()]).await?;
        ["json", NOTES_EXTENSION, WORKER_EXTENSION, "unfinished"]
            .into_iter()
            .try_for_each(|extension| remove_all(&self.beside(extension)))
    }

    /// Removes the locks of a git that was killed. `names` are as `git rev-parse --git-path` takes them.
    pub(super) async fn unlock(&self, names: &[&str]) -> Result<(), Refusal> {
        let deadline = Instant::now() + STALE_LOCK_WAIT;
        for name in names {
            let lock = self.git.own_file(&format!("{name}.lock")).await?;
            while lock.exists() && Instant::now() < deadline {
                sleep(Duration::from_millis(50)).await;
            }
            remove_all(&lock)?;
        }
        Ok(())
    }

    /// What neither git, FORGE nor the set-up has put there.
    pub async fn strays_not_provided(&self) -> Result<Strays, Refusal> {
        let mut strays = self.git.strays().await?;
        let provisions = self.provisions();
        strays.untracked.retain(|path| !provisions.has(path));
        strays.ignored.retain(|path| !provisions.has(path));
        Ok(strays)
    }
}

/// Whether the disk of this folder has room for more work.
pub fn check_room(folder: &Path) -> Result<(), Refusal> {
    let disk = rustix::fs::statvfs(folder).map_err(|error| unusable(folder, &error.into()))?;
    if disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_FREE {
        refuse!("The disk of {} has less than {} MB free", folder.display(), LEAST_FREE / MIB);
    }
    Ok(())
}

/// A file, or a folder with all in it, even if that is read-only as Go's modules are. One that is not there is no error.
pub(crate) fn remove_all(path: &Path) -> Result<(), Refusal> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| force_remove(path)),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.map_err(|error| unusable(path, &error))
}

fn force_remove(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    for inner in walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        fs::set_permissions(inner.path(), fs::Permissions::from_mode(0o700))?;
    }
    fs::remove_dir_all(folder)
}
