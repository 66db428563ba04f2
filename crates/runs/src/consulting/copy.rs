//! A throwaway copy of a project as it is now, uncommitted work included. Nothing in it leads back to the original.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use forge_agents::launch;
use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::format::grouped;
use forge_model::refuse;
use walkdir::{DirEntry, WalkDir};

use crate::git::Git;
use crate::journal::unusable;

const MOST_FILES: usize = 200_000;
const MOST_BYTES: u64 = 2_048 * MIB;
/// No agent reads a larger one.
const LARGEST_FILE: u64 = 4 * MIB;
/// A tracker's folder can name a server or another folder, and so reach the real tasks.
const NEVER_COPIED: [&str; 2] = [".git", ".beads"];
/// Left out where there is no git to say what is ignored.
const BUILT: [&str; 7] = ["node_modules", "target", "vendor", "dist", "venv", ".venv", "__pycache__"];

/// Makes `copy` anew, and gives the folder in it that stands for `project`. `own_home` is left out if it lies inside.
pub async fn make(variables: &Variables, project: &Path, copy: &Path, own_home: &Path) -> Result<PathBuf, Refusal> {
    remove(copy).await;
    files::create_private_folder(copy).map_err(|error| unusable(copy, &error))?;
    let top = repository_of(variables, project).await;
    let original = top.as_ref().map_or(project, |git| &git.folder).to_owned();
    let within = project.strip_prefix(&original).unwrap_or(Path::new("")).to_owned();
    let paths = match &top {
        Some(git) => files_known_to(git, &within).await?,
        None => {
            let folder = original.clone();
            forge_host::blocking(move || files_below(&folder)).await
        }
    };
    give_history(&Git::at(variables, copy).without_hooks(), top.as_ref()).await;

    let target = copy.to_owned();
    let own_home = own_home.to_owned();
    forge_host::blocking(move || copy_files(&original, &target, &own_home, &paths)).await?;
    let folder: PathBuf = copy.join(within).components().collect();
    fs::create_dir_all(&folder).map_err(|error| unusable(&folder, &error))?;
    Ok(folder)
}

pub async fn remove(copy: &Path) {
    let copy = copy.to_owned();
    // What stays is removed with its planning's folder.
    let _ = forge_host::blocking(move || fs::remove_dir_all(copy)).await;
}

/// A project that its repository ignores, as one of dotfiles would, counts as having none.
async fn repository_of(variables: &Variables, project: &Path) -> Option<Git> {
    let git = Git::at(variables, project);
    let top = git.top().await.ok()?;
    let is_ignored = top.folder != project && git.ask(&["check-ignore", "--quiet", "."]).await.is_ok();
    (!is_ignored).then_some(top)
}

/// All that is not ignored, in submodules too, and the agents' own rules even if they are.
async fn files_known_to(top: &Git, project: &Path) -> Result<Vec<PathBuf>, Refusal> {
    let mut found = Vec::new();
    let mut repositories = vec![PathBuf::new()];
    while let Some(repository) = repositories.pop() {
        let git = top.in_folder(&repository);
        for path in git.paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).await? {
            let full = git.folder.join(&path);
            let is_nested = !full.is_symlink() && full.join(".git").exists();
            if is_nested { repositories.push(repository.join(path)) } else { found.push(repository.join(path)) }
        }
    }
    let rules: Vec<&str> = ["ls-files", "-z", "--others", "--"].into_iter().chain(launch::project_settings()).collect();
    for folder in [Path::new(""), project] {
        found.extend(top.in_folder(folder).paths(&rules).await?.into_iter().map(|path| folder.join(path)));
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// It stops just past the limit.
fn files_below(folder: &Path) -> Vec<PathBuf> {
    let is_wanted = |entry: &DirEntry| NEVER_COPIED.iter().chain(&BUILT).all(|name| entry.file_name() != *name);
    let entries = WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_wanted).flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.into())).take(MOST_FILES + 1).collect()
}

/// Unlike a worktree, a clone has its own branches and settings. It only reads the original's objects, and has no remote.
/// An empty repository does if that fails: it still keeps git and the trackers from looking further up.
async fn give_history(copy: &Git, original: Option<&Git>) {
    let cloning = async {
        let original = original?.folder.to_str()?;
        copy.ask(&["clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--", original, "."])
            .await
            .ok()?;
        copy.ask(&["remote", "remove", "origin"]).await.ok()?;
        copy.ask(&["read-tree", "HEAD"]).await.ok()
    };
    if cloning.await.is_none() {
        remove(&copy.folder.join(".git")).await;
        // Git may not be installed.
        let _ = copy.ask(&["init", "--quiet"]).await;
    }
}

fn copy_files(original: &Path, copy: &Path, own_home: &Path, paths: &[PathBuf]) -> Result<(), Refusal> {
    let name = original.display();
    if paths.len() > MOST_FILES {
        refuse!("{name} has more than {} files to copy; have git ignore some", grouped(MOST_FILES as u64));
    }
    let is_left_out = |path: &Path| {
        original.join(path).starts_with(own_home) || path.iter().any(|part| NEVER_COPIED.iter().any(|own| part == *own))
    };
    let mut bytes = 0;
    let mut links = Vec::new();
    for path in paths.iter().filter(|path| !is_left_out(path)) {
        let from = original.join(path);
        // It is deleted, and git does not know yet.
        let Ok(metadata) = from.symlink_metadata() else { continue };
        if metadata.is_symlink() {
            links.push(path);
        } else if metadata.is_file() && metadata.len() <= LARGEST_FILE {
            bytes += metadata.len();
            if bytes > MOST_BYTES {
                refuse!("{name} has more than {} MiB to copy; have git ignore some", MOST_BYTES / MIB);
            }
            place(&copy.join(path), |to| fs::copy(&from, to).map(drop))?;
        }
    }
    // A write through a link must stay in the copy. Of those that lead out of the project, only rules are kept, as files.
    for path in links {
        let Ok(target) = original.join(path).canonicalize() else { continue };
        let is_small = target.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE);
        match target.strip_prefix(original) {
            Ok(inside) => place(&copy.join(path), |to| symlink(copy.join(inside), to))?,
            Err(_) if is_small && is_a_rule(path) => place(&copy.join(path), |to| fs::copy(&target, to).map(drop))?,
            Err(_) => {}
        }
    }
    Ok(())
}

/// Any other link may lead to something of the user's that is none of the project's.
fn is_a_rule(path: &Path) -> bool {
    launch::project_settings().any(|pattern| match pattern.strip_suffix("/*") {
        Some(folder) => path.parent().is_some_and(|parent| parent.ends_with(folder)),
        None => path.ends_with(pattern),
    })
}

/// A file that has just gone, or that may not be read, is only left out.
fn place(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Refusal> {
    use io::ErrorKind::{AlreadyExists, NotFound, PermissionDenied};
    match fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| write(path)) {
        Err(error) if !matches!(error.kind(), NotFound | PermissionDenied | AlreadyExists) => {
            Err(unusable(path, &error))
        }
        _ => Ok(()),
    }
}
