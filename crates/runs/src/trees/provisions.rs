//! What FORGE and the set-up put in a tree besides the commit. None of it is the agent's work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use forge_agents::launch::project_settings;
use forge_host::files::{self, MIB};
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::TreeId;
use serde::{Deserialize, Serialize};

use super::tree::{Tree, remove_all};
use crate::git::Git;
use crate::journal::unusable;

const INCLUDE_FILE: &str = ".worktreeinclude";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Provisions {
    /// Stands for the command and the files of the last set-up that passed.
    pub setup: Option<String>,
    /// The families of tracked files that a set-up has been seen to read.
    pub read: BTreeSet<String>,
    /// For a check tree, the files that it was last built from.
    pub built_from: Option<TreeId>,
    /// Files and folders, each with the time by which it was in place.
    made: BTreeMap<String, Timestamp>,
    /// Those of them that are copies of the user's own.
    copies: BTreeSet<String>,
}

/// What to do with a local file that a tree has already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Existing {
    Keep,
    Replace,
}

impl Provisions {
    pub fn add(&mut self, path: &Path) {
        self.made.insert(path.to_string_lossy().into(), Timestamp::now());
    }

    fn made_at(&self, path: &Path) -> Option<Timestamp> {
        path.ancestors().find_map(|above| self.made.get(&*above.to_string_lossy()).copied())
    }

    pub fn has(&self, path: &Path) -> bool {
        self.made_at(path).is_some()
    }

    pub fn has_any_below(&self, folder: &Path) -> bool {
        self.made.keys().any(|made| Path::new(made).starts_with(folder))
    }

    /// What the set-up has made, but for folders that have a copy in them.
    pub fn generated(&self) -> impl Iterator<Item = &Path> {
        let made = self.made.keys().map(Path::new);
        made.filter(|path| self.copies.iter().all(|copy| !Path::new(copy).starts_with(path)))
    }

    pub fn is_a_copy(&self, path: &Path) -> bool {
        self.copies.contains(&*path.to_string_lossy())
    }

    /// Whether a file of the tree at `top` is as it was provided.
    pub fn is_untouched(&self, top: &Path, path: &Path) -> bool {
        let changed_at = || {
            let facts = fs::symlink_metadata(top.join(path)).ok()?;
            Timestamp::new(facts.ctime(), facts.ctime_nsec() as i32).ok()
        };
        self.made_at(path).is_some_and(|made_at| changed_at().is_some_and(|at| at <= made_at))
    }
}

impl Tree {
    /// With no record, all in the tree counts as the agent's, which loses nothing.
    pub fn provisions(&self) -> Provisions {
        self.read_beside("json")
    }

    pub fn save(&self, provisions: &Provisions) -> Result<(), Refusal> {
        self.write_beside("json", provisions)
    }

    /// Copies in what git does not carry. Of two sources that have a file, the first counts.
    pub(crate) async fn copy_local_files(&self, sources: &[Git], existing: Existing) -> Result<(), Refusal> {
        let mut wanted = BTreeMap::new();
        for source in sources.iter().rev() {
            wanted.extend(local_files(source).await?.into_iter().map(|path| (path.clone(), source.folder.join(path))));
        }
        let mut provisions = self.provisions();
        let tracked = self.git.paths(&["ls-files", "-z"]).await?;
        for path in &tracked {
            wanted.remove(path);
        }
        for (path, original) in wanted {
            let copy = self.git.folder.join(&path);
            let is_there = fs::symlink_metadata(&copy).is_ok();
            let may_replace = existing == Existing::Replace || provisions.is_untouched(&self.git.folder, &path);
            if is_there && (!may_replace || fs::read(&copy).ok() == fs::read(&original).ok()) {
                continue;
            }
            // A commit could have a link in place of a folder, through which this would write elsewhere.
            if path.ancestors().skip(1).any(|above| self.git.folder.join(above).is_symlink()) {
                continue;
            }
            remove_all(&copy)?;
            copy_file(&original, &copy).map_err(|error| unusable(&original, &error))?;
            provisions.add(&path);
            provisions.copies.insert(path.to_string_lossy().into());
        }
        self.save(&provisions)
    }
}

fn copy_file(original: &Path, copy: &Path) -> std::io::Result<()> {
    fs::create_dir_all(copy.parent().unwrap_or(copy))?;
    match original.canonicalize() {
        // The contents, so that a relative link still works and the agent cannot write through it.
        Ok(target) if target.is_file() => fs::copy(target, copy).map(drop),
        Ok(target) if original.is_symlink() => symlink(target, copy),
        _ => Ok(()),
    }
}

/// The untracked files of a checkout that a worktree needs: those that `.worktreeinclude` names, its hooks, and agents' rules.
async fn local_files(source: &Git) -> Result<Vec<PathBuf>, Refusal> {
    let mut found = included_files(source).await?;
    // Husky points git at a folder in the checkout, and has git ignore the part of it that runs the rest.
    let hooks = source.ask(&["config", "--get", "core.hooksPath"]).await.unwrap_or_default();
    let is_inside = !hooks.is_empty() && hooks != "." && !hooks.starts_with(['/', '~']) && !hooks.contains("..");
    let mut places: Vec<String> = project_settings().map(|pattern| format!(":(glob)**/{pattern}")).collect();
    places.extend(is_inside.then(|| format!(":(literal){hooks}")));
    let usual = ["ls-files", "-z", "--others", "--exclude=node_modules", "--exclude=target", "--"];
    found.extend(source.paths(&usual.into_iter().chain(places.iter().map(String::as_str)).collect::<Vec<_>>()).await?);
    Ok(found)
}

/// The files that `.worktreeinclude` names and git ignores.
async fn included_files(source: &Git) -> Result<Vec<PathBuf>, Refusal> {
    let file = source.folder.join(INCLUDE_FILE);
    if !file.exists() {
        return Ok(Vec::new());
    }
    let text = files::read_text(&file, MIB).map_err(|error| unusable(&file, &error))?;
    let patterns = text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let flags: Vec<String> = patterns.map(|pattern| format!("--exclude={pattern}")).collect();
    if flags.is_empty() {
        return Ok(Vec::new());
    }
    let mut words = vec!["ls-files", "-z", "--others", "--ignored"];
    words.extend(flags.iter().map(String::as_str));
    let ignored = source.strays().await?.ignored;
    let mut named = source.paths(&words).await?;
    named.retain(|path| ignored.iter().any(|entry| path.starts_with(entry)));
    Ok(named)
}
