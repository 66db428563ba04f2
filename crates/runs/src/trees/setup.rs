//! The set-up command, which installs a tree's dependencies. It runs again only when what it reads has changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::run::RunEvent;
use sha2::{Digest, Sha256};

use super::{CheckTree, Disposables, Tree};
use crate::checking::{Failure, Judged, fault};
use crate::executor::{Executor, Step, trouble};
use crate::job::{Job, Observer};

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
/// The other files that a set-up is taken to read, besides those that its command names.
const MANIFESTS: [&str; 18] = [
    "package.json",
    "pnpm-workspace.yaml",
    ".npmrc",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "Gemfile",
    "composer.json",
    "mix.exs",
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "pom.xml",
    "Makefile",
    "justfile",
    ".gitmodules",
];

/// What a project like this is usually set up with. It is only ever proposed.
pub fn usual_setup(folder: &Path) -> Option<&'static str> {
    INSTALLERS.into_iter().find(|(lock_file, _)| folder.join(lock_file).is_file()).map(|(_, command)| command)
}

/// Stands for a command and the files that it reads in `commit`.
async fn fingerprint(tree: &Tree, command: &str, commit: &str) -> Result<String, Refusal> {
    let named: Vec<&str> =
        command.split([' ', ';', '&', '"', '\'']).filter_map(|word| word.rsplit('/').next()).collect();
    let is_read = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_known = MANIFESTS.contains(&&*name) || INSTALLERS.iter().any(|(lock_file, _)| *lock_file == name);
        is_known || name.starts_with("requirements") || name.ends_with(".patch") || named.contains(&&*name)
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
        let Some(command) = self.run.setup.clone() else { return Ok(()) };
        let wanted = fingerprint(tree, &command, "HEAD").await?;
        if tree.provisions().setup.as_ref() == Some(&wanted) {
            return Ok(());
        }
        if self.run.open_attempt().is_none() {
            self.record(RunEvent::SetupStarted).await?;
        }
        let start = self.start_of_work(tree).await?;
        let is_dirty = !tree.git.differing(&["HEAD"]).await?.is_empty();
        let is_as_on_the_base = !is_dirty && wanted == fingerprint(tree, &command, start.as_str()).await?;
        match self.run_setup(tree, &command, wanted).await? {
            Some(failure) if is_as_on_the_base => trouble(failure.reason, failure.detail),
            _ => Ok(()),
        }
    }

    /// Sets up what a check tree's index has. A failure is the work's only if the set-up passes on `base` without it.
    pub(crate) async fn set_up_for(&self, checks: &CheckTree, base: &CommitId) -> Judged {
        let (tree, Some(command)) = (&checks.tree, &self.run.setup) else { return Ok(Ok(())) };
        let wanted = fingerprint(tree, command, &tree.git.ask(&["write-tree"]).await?).await?;
        let of_the_base = fingerprint(tree, command, base.as_str()).await?;
        if tree.provisions().setup.as_ref() == Some(&wanted) {
            return Ok(Ok(()));
        }
        let Some(failure) = self.run_setup(tree, command, wanted.clone()).await? else { return Ok(Ok(())) };
        if wanted == of_the_base {
            return trouble(failure.reason, failure.detail);
        }
        checks.switch_to(base).await?;
        match self.run_setup(tree, command, of_the_base).await? {
            Some(failure) => trouble(failure.reason, failure.detail),
            None => fault(format_args!("{}, on this work alone", failure.reason), failure.detail),
        }
    }

    /// Notes what it makes, and puts back any tracked file that it changes.
    async fn run_setup(&self, tree: &Tree, command: &str, fingerprint: String) -> Step<Option<Failure>> {
        let mut provisions = tree.provisions();
        provisions.setup = None;
        tree.save(&provisions)?;
        let strays = async || tree.git.strays().await.map(|strays| [strays.untracked, strays.ignored].concat());
        let there_before: HashSet<PathBuf> = strays().await?.into_iter().collect();
        let changed_before = tree.git.differing(&[]).await?;

        let failure = self.run_line("The set-up", command, tree, self.journal.setup_stem()).await?;

        let mut changed = tree.git.differing(&[]).await?;
        changed.retain(|path| !changed_before.contains(path));
        tree.git.for_each(&["checkout-index", "--force", "--index"], &changed).await?;
        let mut disposables = Disposables::new(&tree.git.folder, [].iter());
        for path in strays().await?.into_iter().filter(|path| !there_before.contains(path)) {
            provisions.add(&disposables.dependencies_around(&path).unwrap_or(path));
        }
        provisions.setup = failure.is_none().then_some(fingerprint);
        tree.save(&provisions)?;
        Ok(failure)
    }
}
