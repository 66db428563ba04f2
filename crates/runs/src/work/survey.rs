//! Sorts all that differs between a worktree and a commit. It writes nothing into git.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files::MIB;
use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::run::{Exclusion, LeftOut};
use walkdir::WalkDir;

use super::branches::Reflog;
use crate::executor::Executor;
use crate::git::{Git, TreeEntry};
use crate::job::{Job, Observer};
use crate::trees::{Disposables, Provisions, Tree, is_large};

/// The main checkout's task store changes all through a run, so a branch must leave its own copy alone.
const STORES: [&str; 2] = [".beads", ".ringmaster"];
/// An ignored folder with more files than this is named as one item.
const MOST_NAMED: usize = 20;
/// A build folder with no more files than this may hold source too, so its small ones are kept.
const MOST_BY_HAND: usize = 50;
const SMALL_FILE: u64 = MIB;

/// All paths are from the top of the worktree.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The commit's own files and submodules.
    pub tracked: HashMap<PathBuf, TreeEntry>,
    /// New and changed files, which are still to be screened.
    pub changed: Vec<PathBuf>,
    pub deleted: Vec<PathBuf>,
    pub apart: BTreeMap<PathBuf, Exclusion>,
    /// What FORGE or the set-up put there, and the agent has not touched.
    pub provided: Vec<PathBuf>,
}

pub(crate) fn is_in_a_store(path: &Path) -> bool {
    path.iter().any(|part| STORES.iter().any(|store| part == *store))
}

/// Those files of a build folder that someone may have written.
pub(crate) fn perhaps_by_hand(top: &Path, folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = walk(top, folder).take(MOST_BY_HAND + 1).collect();
    if files.len() > MOST_BY_HAND {
        return Vec::new();
    }
    files.retain(|file| fs::symlink_metadata(top.join(file)).is_ok_and(|facts| facts.len() <= SMALL_FILE));
    files
}

/// A file itself, or all the files and links in a folder.
pub(crate) fn files_at(top: &Path, path: &Path) -> Vec<PathBuf> {
    walk(top, path).collect()
}

fn walk(top: &Path, path: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(top.join(path)).follow_root_links(false).sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.filter_map(move |entry| Some(entry.path().strip_prefix(top).ok()?.into()))
}

pub(super) fn describe(top: &Path, path: &Path, why: Exclusion) -> LeftOut {
    let is_folder = fs::symlink_metadata(top.join(path)).is_ok_and(|facts| facts.is_dir());
    let mut size = 0;
    let mut version = crc32fast::Hasher::new();
    // Nobody can include build output, and it can be millions of files.
    let files = if why == Exclusion::BuildOutput { Vec::new() } else { files_at(top, path) };
    for facts in files.iter().filter_map(|file| fs::symlink_metadata(top.join(file)).ok()) {
        size += facts.len();
        version.update(format!("{} {:?}", facts.len(), facts.modified().ok()).as_bytes());
    }
    LeftOut {
        path: format!("{}{}", path.display(), if is_folder { "/" } else { "" }),
        size: (!files.is_empty()).then_some(size),
        why,
        version: version.finalize(),
    }
}

/// Whether a submodule has commits that its remotes lack. `known` is the commit that the project has for it.
pub(crate) async fn has_unpushed(submodule: &Git, known: Option<&str>) -> Result<bool, Refusal> {
    let log = Reflog::of(submodule, "HEAD").await;
    let own = [&["HEAD", "--branches", "refs/stash"], &log.left_behind()[..]].concat();
    submodule.has_more_than(&own, &[&["--remotes"], known.as_slice()].concat()).await
}

/// Whether a submodule has changes or commits that a commit of the project would not carry.
pub(crate) async fn has_work_of_its_own(submodule: &Git, known: Option<&str>) -> Result<bool, Refusal> {
    let is_dirty = !submodule.ask(&["status", "--porcelain", "--untracked-files=normal"]).await?.is_empty();
    Ok(is_dirty || has_unpushed(submodule, known).await?)
}

struct Sorter<'a> {
    top: &'a Path,
    tracked: &'a HashMap<PathBuf, TreeEntry>,
    provisions: Provisions,
    disposables: Disposables<'a>,
    /// The folders that the check makes.
    built: &'a [String],
    /// The files that the agent has staged or committed, and the folders of dependencies in which it did so earlier.
    committed: BTreeSet<PathBuf>,
    survey: Survey,
}

impl Sorter<'_> {
    /// For a path that git tracks or would add, and that is no repository.
    fn sort(&mut self, path: PathBuf, is_ignored_now: bool) {
        let is_a_file = fs::symlink_metadata(self.top.join(&path)).is_ok_and(|facts| !facts.is_dir());
        let is_new = !self.tracked.contains_key(&path);
        if is_in_a_store(&path) {
            self.survey.apart.insert(path, Exclusion::TaskStore);
        } else if !is_a_file || is_ignored_now {
            self.survey.deleted.push(path);
        } else if is_new && let Some(folder) = self.disposables.dependencies_around(&path) {
            self.set_dependencies_apart(folder);
        } else if is_new && self.provisions.is_untouched(self.top, &path) {
            self.survey.provided.push(path);
        } else if is_new && self.provisions.is_a_copy(&path) {
            self.survey.apart.insert(path, Exclusion::Local);
        } else {
            self.survey.changed.push(path);
        }
    }

    fn set_dependencies_apart(&mut self, folder: PathBuf) {
        if !self.provisions.has(&folder) {
            let is_committed =
                self.committed.range(folder.clone()..).next().is_some_and(|path| path.starts_with(&folder));
            let is_vendored = is_committed && !self.disposables.is_a_cache(&folder);
            self.survey.apart.insert(folder, if is_vendored { Exclusion::Vendored } else { Exclusion::Dependencies });
        } else if self.survey.provided.last() != Some(&folder) {
            self.survey.provided.push(folder);
        }
    }

    fn set_build_output_apart(&mut self, path: PathBuf) {
        let mut files = perhaps_by_hand(self.top, &path);
        files.retain(|file| !self.disposables.is_compiled(file) && !self.provisions.is_untouched(self.top, file));
        self.survey.apart.extend(files.into_iter().map(|file| (file, Exclusion::Ignored)));
        self.survey.apart.insert(path, Exclusion::BuildOutput);
    }

    fn sort_ignored(&mut self, path: PathBuf) {
        let is_built = self.disposables.is_build_folder(&path) || self.built.iter().any(|name| path == Path::new(name));
        if let Some(folder) = self.disposables.dependencies_around(&path) {
            return self.set_dependencies_apart(folder);
        }
        if self.disposables.is_compiled(&path) || (is_built && is_large(&self.top.join(&path))) {
            return self.set_build_output_apart(path);
        }
        let mut files = files_at(self.top, &path);
        files.retain(|file| {
            let is_made = self.provisions.is_untouched(self.top, file) || self.disposables.is_compiled(file);
            !is_made && self.disposables.dependencies_around(file).is_none()
        });
        // A tracker keeps its locks and caches there.
        let why = if is_in_a_store(&path) { Exclusion::TaskStore } else { Exclusion::Ignored };
        let named = if files.len() > MOST_NAMED { vec![path] } else { files };
        self.survey.apart.extend(named.into_iter().map(|path| (path, why.clone())));
    }
}

impl<J: Job, O: Observer> Executor<J, O> {
    pub(super) async fn survey_work(&self, tree: &Tree, since: &CommitId) -> Result<Survey, Refusal> {
        let git = &tree.git;
        let top = tree.git.folder.as_path();
        let tracked = git.entries(since.as_str()).await?;
        let mut strays = git.strays().await?;
        let mut paths = BTreeSet::from_iter(git.edited(Some(since.as_str())).await?);
        let staged = git.differing(&["--cached", since.as_str()]).await?;
        paths.extend(staged.iter().cloned());
        paths.extend(strays.untracked);
        let submodules = tracked.iter().filter(|(_, entry)| entry.size.is_none()).map(|(path, _)| path);
        let is_a_repository = |path: &Path| !top.join(path).is_symlink() && top.join(path).join(".git").exists();
        paths.extend(submodules.filter(|path| files_at_all(top, path)).cloned());

        let mut sorter = Sorter {
            top,
            tracked: &tracked,
            provisions: tree.provisions(),
            disposables: Disposables::new(top, tracked.keys()),
            built: &self.run.inner.check_outputs,
            committed: staged.into_iter().chain(tree.notes().vendored.into_iter().map(Into::into)).collect(),
            survey: Survey::default(),
        };
        for path in paths {
            let known = tracked.get(&path).filter(|entry| entry.size.is_none()).map(|entry| entry.id.as_str());
            if !is_a_repository(&path) && known.is_some() && files_at_all(top, &path) {
                // Git sees nothing that is written in the folder of a submodule that was never filled.
                sorter.survey.apart.insert(path, Exclusion::Submodule);
            } else if !is_a_repository(&path) || sorter.disposables.dependencies_around(&path).is_some() {
                let is_ignored_now = strays.ignored.iter().any(|ignored| path.starts_with(ignored));
                sorter.sort(path, is_ignored_now);
            } else if sorter.provisions.has(&path) && known.is_none() {
                sorter.survey.provided.push(path);
            } else if known.is_some() || is_in_gitmodules(git, &path).await {
                let inner = git.in_folder(&path);
                strays.ignored.extend(inner.strays().await?.ignored.iter().map(|ignored| path.join(ignored)));
                if has_work_of_its_own(&inner, known).await? {
                    sorter.survey.apart.insert(path, Exclusion::Submodule);
                } else if inner.commit_of("HEAD").await.as_ref().map(CommitId::as_str) != known {
                    sorter.survey.changed.push(path);
                }
            } else {
                sorter.survey.apart.insert(path, Exclusion::Repository);
            }
        }
        strays.ignored.into_iter().for_each(|path| sorter.sort_ignored(path));
        let mut survey = sorter.survey;
        for path in self.written_by_the_agent(tree) {
            let is_going = |above: &Path| {
                survey.apart.get(above).is_some_and(Exclusion::is_disposable)
                    || survey.provided.iter().any(|provided| provided == above)
            };
            if path.ancestors().skip(1).any(is_going) {
                survey.apart.insert(path, Exclusion::Ignored);
            }
        }
        Ok(Survey { tracked, ..survey })
    }

    /// The files that its own tools for editing have named. Those are its work in whatever folder they lie.
    fn written_by_the_agent(&self, tree: &Tree) -> Vec<PathBuf> {
        let steps = self.run.attempts.iter().flat_map(|attempt| self.journal.attempt(attempt.number).all_steps());
        let edits = steps.filter(|step| step.tool.as_deref().is_some_and(forge_agents::headless::writes_files));
        let named = edits.flat_map(|step| step.text.split(", ").map(|name| tree.folder.join(name)).collect::<Vec<_>>());
        let inside = |file: PathBuf| Some(file.canonicalize().ok()?.strip_prefix(&tree.git.folder).ok()?.into());
        named.filter(|file| file.is_file()).filter_map(inside).collect()
    }
}

fn files_at_all(top: &Path, folder: &Path) -> bool {
    fs::read_dir(top.join(folder)).is_ok_and(|mut entries| entries.next().is_some())
}

async fn is_in_gitmodules(git: &Git, path: &Path) -> bool {
    let listed = git.lines(&["config", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"]).await;
    listed.unwrap_or_default().iter().any(|line| line.ends_with(&format!(".path {}", path.display())))
}
