//! Where guests keep their files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::ids::RunId;
use forge_model::refuse;
use forge_model::run::guest::GuestJobId;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::git::Git;
use crate::journal::unusable;
use crate::programs::RunMark;
use crate::trees::Tree;

/// A job is ended once its home has not looked at it for this long. Its work is kept.
pub const LEASE: Duration = Duration::from_mins(15);

/// This machine, as a place for other machines' runs.
#[derive(Debug, Clone)]
pub struct Guests {
    /// With links resolved.
    pub forge_home: PathBuf,
    pub variables: Variables,
    /// This program.
    pub forge: PathBuf,
}

/// One job's files.
#[derive(Debug, Clone)]
pub(super) struct JobFolder(pub PathBuf);

/// Each is a file in a job's folder.
#[derive(Debug, Clone, Copy)]
pub(super) enum Item {
    Job,
    /// Its loop holds it.
    Lock,
    /// Its home writes it at each look.
    Lease,
    Stop,
    SentBundle,
    /// A sign that the tree has the files that were sent.
    Unpacked,
    Prompt,
    Log,
    Requests,
    Spend,
    WorkBundle,
    End,
}

impl JobFolder {
    pub fn file(&self, item: Item) -> PathBuf {
        self.0.join(match item {
            Item::Job => "job.json",
            Item::Lock => "loop.lock",
            Item::Lease => "lease.json",
            Item::Stop => "stop.json",
            Item::SentBundle => "sent.bundle",
            Item::Unpacked => "unpacked.json",
            Item::Prompt => "prompt.md",
            Item::Log => "program.log",
            Item::Requests => "requests",
            Item::Spend => "spend.json",
            Item::WorkBundle => "work.bundle",
            Item::End => "end.json",
        })
    }

    pub fn has(&self, item: Item) -> bool {
        self.file(item).exists()
    }

    pub fn read<T: DeserializeOwned>(&self, item: Item) -> Option<T> {
        serde_json::from_str(&files::read_text(&self.file(item), 32 * MIB).ok()?).ok()
    }

    pub fn write(&self, item: Item, value: &impl Serialize) -> Result<(), Refusal> {
        let text = serde_json::to_vec(value).map_err(Refusal::new)?;
        files::replace(&self.file(item), &text).map_err(|error| unusable(&self.0, &error))
    }
}

fn plain(name: &str) -> Result<&str, Refusal> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        refuse!("That is no name of a run or of its job");
    }
    Ok(name)
}

impl Guests {
    pub(super) fn run_folder(&self, run: &RunId) -> Result<PathBuf, Refusal> {
        Ok(self.forge_home.join("guests").join(plain(run.as_str())?))
    }

    pub(super) fn job_folder(&self, id: &GuestJobId) -> Result<JobFolder, Refusal> {
        Ok(JobFolder(self.run_folder(&id.run)?.join(plain(&id.name)?)))
    }

    pub(super) fn jobs_of(&self, run: &RunId) -> Result<Vec<JobFolder>, Refusal> {
        Ok(files::list(&self.run_folder(run)?).into_iter().filter(|path| path.is_dir()).map(JobFolder).collect())
    }

    pub(super) fn mark(&self, run: &RunId) -> Result<RunMark, Refusal> {
        Ok(RunMark::new(run, &self.run_folder(run)?))
    }

    /// The top of the tree that a run's agent works in.
    pub fn worktree_of(&self, run: &RunId) -> Result<PathBuf, Refusal> {
        Ok(self.forge_home.join("worktrees").join(format!("guest-{}", plain(run.as_str())?)))
    }

    /// It may not have been made yet.
    pub(super) async fn tree(&self, run: &RunId, project: &Path, is_for_checks: bool) -> Result<Tree, Refusal> {
        let top = self.worktree_of(run)?;
        let top = if is_for_checks { top.with_extension("check") } else { top };
        let clone = Git::at(&self.variables, project);
        let git = Git::at(&self.mark(run)?.added_to(&self.variables), top).with_hooks_of(&clone).await?;
        Ok(Tree { folder: git.folder.join(clone.prefix().await?).components().collect(), git })
    }
}
