//! Finds the task stores that a list of folders stands for.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files;
use forge_model::health::{Source, Warning};

use crate::cards;
use crate::repository::{Repository, first_line};

/// A `.beads` folder with none of these is something else, such as bd's own folder in a home.
const SIGNS_OF_A_STORE: [&str; 8] =
    ["issues.jsonl", "beads.jsonl", "metadata.json", "config.yaml", "beads.db", "checkpoint", "embeddeddolt", "dolt"];

/// Where a store is. Two folders with the same location share their tasks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    root: PathBuf,
    beads: PathBuf,
}

impl Location {
    /// The `.beads` folder, which a cards workspace need not have.
    pub fn beads(&self) -> &Path {
        &self.beads
    }

    /// The project folder that holds the store.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn has_cards(&self) -> bool {
        cards::exist_in(&self.root)
    }

    pub fn has_beads(&self) -> bool {
        is_store(&self.beads)
    }
}

/// The stores that a search of some folders found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Discovery {
    /// Each store, and all the folders that are known to use it.
    pub stores: BTreeMap<Location, Vec<PathBuf>>,
    pub warnings: Vec<Warning>,
}

/// Looks in each folder and its direct subfolders, and failing that upwards, as the trackers do.
pub fn discover(folders: &[PathBuf]) -> Discovery {
    let mut found = Discovery::default();
    for given in folders {
        match given.canonicalize().and_then(|folder| Ok((subfolders(&folder)?, folder))) {
            Ok((subfolders, folder)) => {
                let hits = [&folder].into_iter().chain(&subfolders).filter(|folder| found.try_folder(folder)).count();
                if hits == 0 {
                    upwards(&folder).any(|above| found.try_folder(above));
                }
            }
            Err(error) => {
                let message = format!("This workspace folder cannot be read: {}", files::describe(&error));
                found.warnings.push(Warning::new(Source::Tasks, message).in_file(given));
            }
        }
    }
    found
}

/// The store that commands run in `folder` would use.
pub fn locate(folder: &Path) -> Option<Location> {
    let folder = folder.canonicalize().ok()?;
    upwards(&folder).find_map(|folder| store_of(folder, &mut Vec::new()))
}

/// `folder` and those above it, as far as the root of its repository.
fn upwards(folder: &Path) -> impl Iterator<Item = &Path> {
    let repository = folder.ancestors().position(|above| above.join(".git").exists());
    folder.ancestors().take(repository.map_or(usize::MAX, |steps| steps + 1))
}

fn subfolders(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
    let mut subfolders: Vec<PathBuf> = entries.filter_map(|entry| entry.path().canonicalize().ok()).collect();
    subfolders.sort();
    Ok(subfolders)
}

impl Discovery {
    fn try_folder(&mut self, folder: &Path) -> bool {
        let Some(location) = store_of(folder, &mut self.warnings) else { return false };
        let root = location.root().to_owned();
        let users =
            self.stores.entry(location).or_insert_with(|| [root.clone()].into_iter().chain(worktrees(&root)).collect());
        if !users.iter().any(|user| user == folder) {
            users.push(folder.into());
        }
        true
    }
}

fn store_of(folder: &Path, warnings: &mut Vec<Warning>) -> Option<Location> {
    let repository = Repository::with_worktrees_at(folder);
    let homes = repository.as_ref().map(Repository::homes).unwrap_or_default();
    let beads = beads_of(folder, &homes, warnings);
    let with_cards = homes.into_iter().chain([folder.into()]).find(|root| cards::exist_in(root));
    let root = with_cards.or_else(|| {
        let home = beads.as_ref()?.parent()?.to_owned();
        Some(match &repository {
            Some(repository) => repository.checkout_for(home),
            None => home,
        })
    })?;
    Some(Location { beads: beads.unwrap_or_else(|| root.join(".beads")), root })
}

fn beads_of(folder: &Path, homes: &[PathBuf], warnings: &mut Vec<Warning>) -> Option<PathBuf> {
    let own = folder.join(".beads");
    let has_own_database = || own.join("embeddeddolt").is_dir() || own.join("dolt").is_dir();
    // A worktree's checked-out copy of the issues is a branch's view of the main checkout's store.
    let shared = |warnings: &mut Vec<Warning>| {
        if homes.is_empty() || has_own_database() {
            return None;
        }
        let stores = homes.iter().map(|home| home.join(".beads"));
        stores.map(|store| redirect(&store, warnings).unwrap_or(store)).find(|store| is_store(store))
    };
    let store =
        redirect(&own, warnings).or_else(|| shared(warnings)).or_else(|| is_store(&own).then(|| own.clone()))?;
    store.canonicalize().ok()
}

fn is_store(folder: &Path) -> bool {
    folder.is_dir() && SIGNS_OF_A_STORE.iter().any(|sign| folder.join(sign).exists())
}

/// The folder that `store/redirect` names. Like bd, it follows one hop and warns of a missing target.
fn redirect(store: &Path, warnings: &mut Vec<Warning>) -> Option<PathBuf> {
    let file = store.join("redirect");
    let target = store.parent()?.join(first_line(&file)?);
    if target.is_dir() {
        return Some(target);
    }
    let message = format!("It points to {}, which is not a folder, so it is ignored", target.display());
    let warning = Warning::new(Source::Tasks, message).in_file(&file);
    if !warnings.contains(&warning) {
        warnings.push(warning);
    }
    None
}

/// The linked worktrees of the repository whose tasks are in `root`.
fn worktrees(root: &Path) -> Vec<PathBuf> {
    let repository = Repository::with_worktrees_at(root).filter(|repository| repository.homes().contains(&root.into()));
    repository.iter().flat_map(Repository::worktrees).filter(|worktree| worktree != root).collect()
}

#[cfg(test)]
mod tests {
    use forge_testkit::{Scratch, bead};

    use super::*;

    fn with_stores(projects: &[&str]) -> Scratch {
        let scratch = Scratch::default();
        for project in projects {
            scratch.write_beads(project, &[bead("a-1", "open", &[])]);
        }
        scratch
    }

    #[track_caller]
    fn check(scratch: &Scratch, folders: &[&str], roots: &[&str]) -> Discovery {
        let paths = |names: &[&str]| names.iter().map(|name| scratch.path(name)).collect::<Vec<_>>();
        let found = discover(&paths(folders));
        assert_eq!(found.stores.keys().map(Location::root).collect::<Vec<_>>(), paths(roots));
        found
    }

    #[test]
    fn a_folder_counts_with_its_direct_subfolders_and_each_store_once() {
        let scratch = with_stores(&["code", "code/api", "code/deep/down"]);
        scratch.write("code/notes/.beads/registry.json", "[]");
        check(&scratch, &["code", "code/api"], &["code", "code/api"]);
    }

    #[test]
    fn a_subfolder_finds_its_repositorys_store_and_none_above_it() {
        let scratch = with_stores(&["code", "code/shop"]);
        for project in ["code/shop", "code/plain"] {
            scratch.git(project, &["init", "-q"]);
            scratch.write(&format!("{project}/src/deep/file"), "");
        }
        check(&scratch, &["code/shop/src/deep"], &["code/shop"]);
        check(&scratch, &["code/plain/src"], &[]);
    }

    #[test]
    fn a_redirect_is_followed_and_a_broken_one_is_reported() {
        let scratch = with_stores(&["real", "broken"]);
        scratch.write("alias/.beads/redirect", "\u{feff}# shared\r\n\r\n../real/.beads\r\n");
        scratch.write("broken/.beads/redirect", "/no/such/.beads");
        let found = check(&scratch, &["alias", "broken"], &["broken", "real"]);
        assert_eq!(found.warnings[0].message, "It points to /no/such/.beads, which is not a folder, so it is ignored");
    }

    #[test]
    fn worktrees_share_the_main_checkouts_store() {
        let scratch = with_stores(&["shop"]);
        scratch.git("shop", &["init", "-q"]);
        scratch.git("shop", &["add", "."]);
        scratch.git("shop", &["commit", "-qm", "Start"]);
        scratch.git("shop", &["worktree", "add", "-q", "../trees/fix"]);
        for folder in ["trees/fix", "shop"] {
            let found = check(&scratch, &[folder], &["shop"]);
            assert_eq!(found.stores.into_values().next().unwrap(), [scratch.path("shop"), scratch.path("trees/fix")]);
        }
        scratch.write("trees/fix/.beads/embeddeddolt/.lock", "");
        check(&scratch, &["trees/fix"], &["trees/fix"]);
    }

    #[test]
    fn a_bare_repositorys_worktrees_are_one_workspace() {
        for committed in [".beads/issues.jsonl", ".ringmaster/tasks.jsonl"] {
            let scratch = Scratch::default();
            scratch.write(&format!("origin/{committed}"), "");
            scratch.git("origin", &["init", "-qb", "main"]);
            scratch.git("origin", &["add", "."]);
            scratch.git("origin", &["commit", "-qm", "Start"]);
            scratch.git("shop", &["clone", "-q", "--bare", "../origin", ".bare"]);
            scratch.write("shop/.git", "gitdir: ./.bare\n");
            for worktree in ["a-fix", "main", "x"] {
                scratch.git("shop", &["worktree", "add", "-q", worktree]);
            }
            for folder in ["shop", "shop/x", "shop/main"] {
                let users = check(&scratch, &[folder], &["shop/main"]).stores.into_values().next().unwrap();
                assert!(users.contains(&scratch.path("shop/a-fix")));
            }
            // Where bd puts its database.
            scratch.write("shop/.bare/.beads/embeddeddolt/.lock", "");
            let found = check(&scratch, &["shop"], &["shop/main"]);
            assert_eq!(found.stores.into_keys().next().unwrap().beads(), scratch.path("shop/.bare/.beads"));
        }
    }

    #[test]
    fn a_missing_folder_costs_only_a_warning() {
        let found = check(&with_stores(&["shop"]), &["gone", "shop"], &["shop"]);
        assert_eq!(found.warnings[0].message, "This workspace folder cannot be read: no such file or directory");
    }
}
