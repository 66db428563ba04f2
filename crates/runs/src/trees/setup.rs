//! The set-up command, which installs a tree's dependencies. It runs again only when what it reads has changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::run::RunEvent;
use sha2::{Digest, Sha256};

use super::disposable::{Disposables, MANIFESTS};
use super::pool::CheckTree;
use super::reads::{ReadWatch, family_of};
use super::tree::Tree;
use crate::executor::Executor;
use crate::job::{Job, Observer};
use crate::step::{Failure, Judged, Step, fault, trouble};

/// Lock files, and what installs from each. Cargo and Go fetch what they need as they build.
const INSTALLERS: [(&str, &str); 12] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm ci"),
    ("npm-shrinkwrap.json", "npm ci"),
    ("uv.lock", "uv sync --locked"),
    ("poetry.lock", "poetry install"),
    ("Pipfile.lock", "pipenv sync --dev"),
    ("Gemfile.lock", "bundle install"),
    ("composer.lock", "composer install"),
    ("mix.lock", "mix deps.get"),
];

/// What a project like this is usually set up with. It is only ever proposed.
pub fn usual_setup(folder: &Path) -> Option<&'static str> {
    INSTALLERS.into_iter().find(|(lock_file, _)| folder.join(lock_file).is_file()).map(|(_, command)| command)
}

/// Stands for a command and the files in `commit` that it names, has been seen to read, or is likely to.
pub(crate) async fn fingerprint(tree: &Tree, command: &str, commit: &str) -> Result<String, Refusal> {
    let named: Vec<&str> =
        command.split([' ', ';', '&', '"', '\'']).filter_map(|word| word.rsplit('/').next()).collect();
    let seen = tree.provisions().read;
    let is_read = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_known = MANIFESTS.contains(&&*name) || INSTALLERS.iter().any(|(lock_file, _)| *lock_file == name);
        let is_likely = is_known || name.starts_with("requirements") || name.ends_with(".patch");
        is_likely || named.contains(&&*name) || seen.contains(&family_of(path))
    };
    let entries = tree.git.entries(commit).await?;
    let read = entries.iter().filter(|(path, _)| is_read(path));
    let mut lines: Vec<String> = read.map(|(path, entry)| format!("{} {}\n", entry.id, path.display())).collect();
    lines.sort();
    Ok(hex::encode(Sha256::digest(lines.concat() + command)))
}

impl<J: Job, O: Observer> Executor<J, O> {
    /// If the work has changed what the set-up reads, a failure is left for the agent to meet and mend.
    pub(crate) async fn set_up_worktree(&mut self, tree: &Tree) -> Step {
        let Some(command) = self.run.setup.clone().filter(|_| !self.is_away()) else { return Ok(()) };
        let wanted = fingerprint(tree, &command, "HEAD").await?;
        if tree.provisions().setup.as_ref() == Some(&wanted) {
            return Ok(());
        }
        if self.run.open_attempt().is_none() {
            self.record(RunEvent::SetupStarted).await?;
        }
        let start = self.start_of_work(tree).await?;
        let is_dirty = !tree.git.edited(Some("HEAD")).await?.is_empty();
        let is_as_on_the_base = !is_dirty && wanted == fingerprint(tree, &command, start.as_str()).await?;
        match self.run_setup(tree, &command, "HEAD").await? {
            Some(failure) if is_as_on_the_base => trouble(failure.reason, failure.detail),
            _ => Ok(()),
        }
    }

    /// Sets up what a check tree's index has. A failure is the work's only if the set-up passes on `base` without it.
    pub(crate) async fn set_up_for(&self, checks: &CheckTree, base: &CommitId) -> Judged {
        let tree = &checks.tree;
        let files = tree.git.ask(&["write-tree"]).await?;
        checks.remove_stale_builds(files.as_str().into()).await?;
        let Some(command) = &self.run.setup else { return Ok(Ok(())) };
        let wanted = fingerprint(tree, command, &files).await?;
        let of_the_base = fingerprint(tree, command, base.as_str()).await?;
        if tree.provisions().setup.as_ref() == Some(&wanted) {
            return Ok(Ok(()));
        }
        checks.remove_generated()?;
        let Some(failure) = self.run_setup(tree, command, &files).await? else { return Ok(Ok(())) };
        if wanted == of_the_base {
            return trouble(failure.reason, failure.detail);
        }
        checks.switch_to(base).await?;
        match self.run_setup(tree, command, base.as_str()).await? {
            Some(failure) => trouble(failure.reason, failure.detail),
            None => fault(format_args!("{}, on this work alone", failure.reason), failure.detail),
        }
    }

    /// The tree has the files of `commit`.
    async fn run_setup(&self, tree: &Tree, command: &str, commit: &str) -> Step<Option<Failure>> {
        let running = self.run_line("The set-up", command, tree, self.journal.setup_stem());
        let failure = tree.during_setup(running).await??;
        if failure.is_none() {
            let mut provisions = tree.provisions();
            provisions.setup = Some(fingerprint(tree, command, commit).await?);
            tree.save(&provisions)?;
        }
        Ok(failure)
    }
}

impl Tree {
    /// Notes what a set-up reads and makes, and puts back any tracked file that it changes.
    pub(crate) async fn during_setup<T>(&self, running: impl Future<Output = T>) -> Result<T, Refusal> {
        let git = &self.git;
        let mut provisions = self.provisions();
        provisions.setup = None;
        self.save(&provisions)?;
        let strays = async || git.strays().await.map(|strays| [strays.untracked, strays.ignored].concat());
        let there_before: HashSet<PathBuf> = strays().await?.into_iter().collect();
        let changed_before = git.differing(&[]).await?;

        let watch = ReadWatch::start(&git.folder, git.paths(&["ls-files", "-z"]).await?);
        let outcome = running.await;
        provisions.read.extend(watch.families_read());
        // Or git would read each file again at every look, since the watch has touched them all.
        git.try_to(&["update-index", "-q", "--refresh"]).await?;

        let mut changed = git.differing(&[]).await?;
        changed.retain(|path| !changed_before.contains(path));
        git.for_each(&["checkout-index", "--force", "--index"], &changed).await?;
        let mut disposables = Disposables::new(&git.folder, [].iter());
        for path in strays().await?.into_iter().filter(|path| !there_before.contains(path)) {
            provisions.add(&disposables.dependencies_around(&path).unwrap_or(path));
        }
        self.save(&provisions)?;
        Ok(outcome)
    }
}
