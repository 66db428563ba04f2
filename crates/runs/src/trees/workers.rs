//! The worktree that FORGE makes for a worker that a person talks to.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, MIB, Stamp};
use forge_host::process::{self, Limits, Variables};
use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::ids::CommitId;
use forge_model::refuse;
use serde::{Deserialize, Serialize};

use super::provisions::Existing;
use super::submodules;
use super::tree::{Tree, WORKER_EXTENSION};
use crate::git::{Git, all_it_said};
use crate::journal::unusable;
use crate::secrets::scanner_in;

const SETUP_LIMITS: Limits = Limits { deadline: Duration::from_mins(30), output_bytes: 64 * MIB };

/// It is kept as JSON beside the worktree, and only a worktree that has that file is ever removed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkerTree {
    pub top: PathBuf,
    /// The top of the checkout that it is made from.
    pub checkout: PathBuf,
    pub branch: String,
    /// The branch that the checkout was on.
    pub base: Option<String>,
    pub(crate) start: CommitId,
}

impl WorkerTree {
    /// A place in `parent` and a branch that are both free, and are named after a worker.
    pub async fn choose(checkout: &Git, parent: &Path, worker: &str) -> Result<Self, Refusal> {
        let Some(start) = checkout.commit_of("HEAD").await else {
            refuse!("{} has no commit to make a worktree from", checkout.folder.display());
        };
        // Git cannot have both a branch `worker` and branches below it.
        let prefix = if checkout.has_branch("worker").await { "worker-" } else { "worker/" };
        let mut name = worker.to_owned();
        let mut number = 1;
        while parent.join(&name).exists() || checkout.has_branch(&format!("{prefix}{name}")).await {
            number += 1;
            name = format!("{worker}-{number}");
        }
        let base = checkout.branch().await.ok();
        Ok(Self {
            top: parent.join(&name),
            checkout: checkout.folder.clone(),
            branch: format!("{prefix}{name}"),
            base,
            start,
        })
    }

    pub fn at(top: &Path) -> Option<Self> {
        let own: Self =
            serde_json::from_str(&files::read_text(&top.with_added_extension(WORKER_EXTENSION), MIB).ok()?).ok()?;
        // A copy of FORGE's home has the record of another's worktree.
        (own.top == top).then_some(own)
    }

    pub(crate) fn tree(&self, variables: &Variables) -> Tree {
        Tree { git: Git::at(variables, &self.top), folder: self.top.clone() }
    }

    pub(crate) fn age(&self) -> Option<Duration> {
        Stamp::of(&self.top.with_added_extension(WORKER_EXTENSION))?.modified.elapsed().ok()
    }

    /// With the checkout's local files and submodules. `setup` is a shell command, with the folder that it runs in.
    pub async fn make(&self, variables: &Variables, setup: Option<(&str, &Path)>) -> Result<(), Refusal> {
        let tree = self.tree(variables);
        let checkout = Git::at(variables, &self.checkout);
        if self.top.exists() || checkout.has_branch(&self.branch).await {
            refuse!("{} has been taken since this was planned", self.branch);
        }
        tree.make(&checkout, &["--no-track", "-b", &self.branch, self.start.as_str()]).await?;
        let furnished = async {
            tree.write_beside(WORKER_EXTENSION, self)?;
            let sources = [checkout];
            tree.copy_local_files(&sources, Existing::Keep).await?;
            submodules::add_missing(&tree.git, &sources).await?;
            let Some((command, folder)) = setup else { return Ok(()) };
            tree.during_setup(self.set_up(variables, command, folder)).await?
        };
        match furnished.await {
            Ok(()) => Ok(()),
            Err(cause) => self.remove(variables).await.and(Err(cause)),
        }
    }

    async fn set_up(&self, variables: &Variables, command: &str, folder: &Path) -> Result<(), Refusal> {
        fs::create_dir_all(folder).map_err(|error| unusable(folder, &error))?;
        let mut shell = variables.command_at(Path::new("/bin/sh"));
        let output = process::run(shell.args(["-c", command]).current_dir(folder), SETUP_LIMITS).await;
        let output = output.or_else(|cause| refuse!("The set-up did not finish: {cause}"))?;
        let status = output.status;
        if !status.success() {
            let said = scanner_in(variables, [self.top.as_path()]).mask(&all_it_said(output));
            let end: Vec<&str> = said.lines().rev().take(8).collect();
            let end = end.into_iter().rev().collect::<Vec<_>>().join("\n");
            refuse!("The set-up failed ({status}): {}", shorten(&end, 2_000));
        }
        Ok(())
    }

    /// With its branch, unless someone has checked that out elsewhere.
    pub async fn remove(&self, variables: &Variables) -> Result<(), Refusal> {
        let checkout = Git::at(variables, &self.checkout);
        self.tree(variables).remove(&checkout).await?;
        checkout.try_to(&["branch", "--delete", "--force", "--", &self.branch]).await.map(drop)
    }
}
