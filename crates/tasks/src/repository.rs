//! A git repository's checkouts, read from its files. Discovery repeats too often to run git.

use std::path::{Component, Path, PathBuf};

use forge_host::files::{self, MIB};
use forge_model::Timestamp;
use forge_model::workspace::LinkedWorktree;

/// A git repository, for finding the store that its worktrees share.
#[derive(Debug)]
pub struct Repository {
    /// The folder that all checkouts share, such as `.git` or `.bare`.
    common: PathBuf,
    is_bare: bool,
}

pub fn first_line(file: &Path) -> Option<String> {
    let text = files::read_text(file, MIB).ok()?;
    text.split(['\n', '\r']).map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).map(String::from)
}

/// The main checkout that holds the workspace at `root`, and the worktrees that git has a record of there.
/// A worktree that was deleted without git has one until git prunes it.
pub fn linked_worktrees(root: &Path) -> Option<(PathBuf, Vec<LinkedWorktree>)> {
    let checkout = root.ancestors().find(|above| above.join(".git").exists())?.to_owned();
    let Some(repository) = Repository::with_worktrees_at(&checkout) else { return Some((checkout, Vec::new())) };
    if !repository.homes().contains(&checkout) {
        return None;
    }
    let recorded = |record: PathBuf| {
        let folder = without_dots(record.join(first_line(&record.join("gitdir"))?).parent()?);
        // git writes this file once, when it adds the worktree.
        let created_at = Timestamp::try_from(record.join("commondir").metadata().ok()?.modified().ok()?).ok()?;
        (folder != checkout).then(|| LinkedWorktree { folder, checkout: checkout.clone(), created_at, gone_at: None })
    };
    let worktrees = files::list(&repository.common.join("worktrees")).into_iter().filter_map(recorded).collect();
    Some((checkout, worktrees))
}

/// A record's path can be relative, and its folder may no longer be there to resolve.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

impl Repository {
    /// The repository that `folder` is a checkout of, or is itself, if that has linked worktrees.
    pub fn with_worktrees_at(folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        let git_dir = match dot_git.metadata() {
            Ok(found) if found.is_file() => folder.join(first_line(&dot_git)?.strip_prefix("gitdir:")?.trim()),
            Ok(_) => dot_git,
            Err(_) if !folder.ends_with(".git") && folder.join("HEAD").is_file() => folder.to_owned(),
            Err(_) => return None,
        };
        let common = git_dir.join(first_line(&git_dir.join("commondir")).unwrap_or_default());
        let common = common.join("worktrees").is_dir().then(|| common.canonicalize().ok())??;
        let config = files::read_text(&common.join("config"), MIB).unwrap_or_default();
        let is_bare = config.lines().any(|line| line.split('=').map(str::trim).eq(["bare", "true"]));
        Some(Self { common, is_bare })
    }

    /// The folders whose store all checkouts share, the first choice first.
    ///
    /// A bare repository has no main checkout. bd then uses the repository's own folder, and committed tasks are those
    /// of the default branch's worktree.
    pub fn homes(&self) -> Vec<PathBuf> {
        let beside = if self.common.ends_with(".git") { self.common.parent().map(Path::to_owned) } else { None };
        if !self.is_bare {
            return beside.into_iter().collect();
        }
        [beside.unwrap_or_else(|| self.common.clone())].into_iter().chain(self.worktrees()).collect()
    }

    /// A folder to work in, for a store that is in `home`.
    pub fn checkout_for(&self, home: PathBuf) -> PathBuf {
        let has_no_files = self.is_bare && (home == self.common || home.join(".git") == self.common);
        if has_no_files { self.worktrees().into_iter().next().unwrap_or(home) } else { home }
    }

    /// The linked worktrees: first one named after the default branch, then one that is on it, then by name.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let head = first_line(&self.common.join("HEAD"));
        let branch = head.as_deref().and_then(|head| head.strip_prefix("ref: refs/heads/"));
        let ranked = |record: PathBuf| {
            let checkout = record.join(first_line(&record.join("gitdir"))?).parent()?.canonicalize().ok()?;
            let has_another_name = branch.is_none_or(|branch| !checkout.ends_with(branch));
            let is_on_another_branch = first_line(&record.join("HEAD")) != head;
            Some((has_another_name, is_on_another_branch, checkout))
        };
        let mut worktrees: Vec<_> =
            files::list(&self.common.join("worktrees")).into_iter().filter_map(ranked).collect();
        worktrees.sort();
        worktrees.into_iter().map(|(.., checkout)| checkout).collect()
    }
}
