//! Which commits are the work on which task, where an agent or a person made them and no run did.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::format::counted;
use crate::ids::{CommitId, TaskId};
use crate::refusal::Refusal;
use crate::refuse;
use crate::task::{Board, BoardTask, TaskState};
use crate::worker::names_task;

/// An agent may close its task first, and then commit.
pub const LATEST_COMMIT: SignedDuration = SignedDuration::from_mins(10);

/// The work on one task that is on one branch. These fields are the public JSON, and `forge.db` keeps them as that.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TaskBranch {
    pub workspace_folder: String,
    pub task: TaskId,
    pub branch: String,
    /// The branch that it is to be merged into.
    pub base: String,
    /// When a worker on this branch took the task, if one is known to have.
    #[schemars(with = "Option<crate::Time>")]
    pub since: Option<Timestamp>,
    /// Oldest first.
    pub commits: Vec<Commit>,
    /// Of those commits.
    pub state: BranchState,
    /// How many files in the branch's worktree were changed for the task and are in no commit, once it is done.
    pub uncommitted_files: usize,
    /// A person has accepted that this work is not merged.
    pub is_dismissed: bool,
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: CommitId,
    pub subject: String,
    /// When it was written, which a rebase does not change.
    #[schemars(with = "crate::Time")]
    pub at: Timestamp,
}

impl fmt::Display for Commit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A viewer gets no subject.
        out.write_str(format!("{:.8} {}", self.id, self.subject).trim_end())
    }
}

/// What has become of a task's commits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum BranchState {
    #[strum(serialize = "not merged")]
    Unmerged,
    /// As they are, rebased or squashed.
    #[strum(serialize = "merged")]
    Merged,
    /// They are on neither the branch nor the base any more.
    #[strum(serialize = "deleted")]
    Deleted,
}

impl TaskBranch {
    pub fn is_of(&self, task: BoardTask<'_>) -> bool {
        self.task == *task.id() && self.workspace_folder == task.board().workspace.path
    }

    pub fn has_work(&self) -> bool {
        !self.commits.is_empty() || self.uncommitted_files > 0
    }

    pub fn has_unmerged_commits(&self) -> bool {
        self.state == BranchState::Unmerged && !self.commits.is_empty()
    }

    pub fn is_unmerged(&self) -> bool {
        self.has_unmerged_commits() || self.uncommitted_files > 0
    }

    /// It changes with each new commit, and when uncommitted work comes or goes.
    pub fn extent(&self) -> String {
        let last = self.commits.last().map(|last| format!("{:.10}", last.id)).unwrap_or_default();
        if self.uncommitted_files > 0 { last + "+" } else { last }
    }

    /// As `merged, with 2 files not committed`.
    pub fn standing(&self) -> String {
        let of_commits = (!self.commits.is_empty()).then(|| self.state.to_string());
        let of_files =
            (self.uncommitted_files > 0).then(|| format!("{} not committed", counted(self.uncommitted_files, "file")));
        of_commits.into_iter().chain(of_files).collect::<Vec<_>>().join(", with ")
    }

    /// Its task is closed or handed in without it, and nobody has accepted that.
    pub fn is_left_behind(&self, task: BoardTask<'_>) -> bool {
        self.is_unmerged() && !self.is_dismissed && done_at(task).is_some() && !task.record().is_dropped()
    }
}

/// When it was closed or handed in. For one that does not say, it is the end of time.
pub fn done_at(task: BoardTask<'_>) -> Option<Timestamp> {
    let record = task.record();
    let at = record.closed_at.filter(|_| task.is_finished()).or(record.updated_at);
    (task.is_finished() || task.state() == TaskState::Review).then(|| at.unwrap_or(Timestamp::MAX))
}

impl Run {
    /// Whether it makes this task's work, or lands a branch that has it.
    pub fn carries(&self, task: BoardTask<'_>) -> bool {
        let tasks = self.spec.source.as_ref().map_or(std::slice::from_ref(&self.spec.task), |source| &source.tasks);
        self.spec.workspace_folder == task.board().workspace.path && tasks.contains(task.id())
    }
}

/// The runs that land this branch or have tried to, oldest first.
pub fn landings<'a>(runs: &'a [Run], workspace_folder: &str, branch: &str) -> Vec<&'a Run> {
    let is_of_it = |run: &&Run| {
        run.spec.workspace_folder == workspace_folder
            && run.spec.source.as_ref().is_some_and(|source| source.branch == branch)
    };
    runs.iter().filter(is_of_it).collect()
}

pub fn check_not_being_landed(runs: &[Run], workspace_folder: &str, branch: &str) -> Result<(), Refusal> {
    match landings(runs, workspace_folder, branch).into_iter().find(|run| !run.has_ended()) {
        Some(run) => refuse!("{branch} is being landed already, by the run {}; approve or stop that", run.spec.id),
        None => Ok(()),
    }
}

/// The task that a commit is for. `taken` says when workers on its branch took which task.
pub fn task_of<'a>(
    commit: &Commit,
    message: &str,
    branch: &str,
    taken: &[(&TaskId, Timestamp)],
    board: &'a Board,
) -> Option<BoardTask<'a>> {
    // A later commit only mentions it, or is for something else.
    let was_open = |task: &BoardTask<'_>| {
        let closed_at = task.record().closed_at.filter(|_| task.is_finished());
        closed_at.is_none_or(|at| commit.at.duration_since(at) <= LATEST_COMMIT)
    };
    // Git keeps whole seconds.
    let earlier = taken.iter().filter(|(_, since)| since.as_second() <= commit.at.as_second());
    let in_hand = earlier.max_by_key(|(_, since)| *since).and_then(|(id, _)| board.get(id.as_str())).filter(was_open);
    let words = message.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    let mentioned: Vec<BoardTask<'_>> =
        words.filter_map(|word| board.get(word.trim_end_matches('.'))).filter(was_open).collect();
    let was_taken = |task: &&BoardTask<'_>| taken.iter().any(|(id, _)| *id == task.id());
    let of_the_branch = || {
        let named = board.tasks().filter(|task| names_task(branch, task.id().as_str()));
        named.max_by_key(|task| task.id().as_str().len()).filter(was_open)
    };
    let is_in_hand = |task: &&BoardTask<'_>| in_hand.is_some_and(|own| own.id() == task.id());
    let own = mentioned.iter().find(is_in_hand).or_else(|| mentioned.iter().find(was_taken)).copied();
    own.or(in_hand).or(mentioned.first().copied()).or_else(of_the_branch)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Task;
    use crate::task::testing::{NOW, board, task};
    use crate::workspace::Tracker;

    #[test]
    fn a_commit_is_for_the_task_in_hand_or_else_the_one_that_it_or_its_branch_names() {
        let minute = |minutes| NOW + SignedDuration::from_mins(minutes);
        let closed = Task { closed_at: Some(minute(20)), ..task("t-1 closed") };
        let board = board(Tracker::Br, vec![closed, task("t-2 in_progress"), task("t-3")]);
        let ids = ["t-1".into(), "t-2".into()];
        let taken = [(&ids[0], minute(10)), (&ids[1], minute(60))];
        let owner = |at, message, branch| {
            let commit = Commit { id: "c".into(), subject: String::new(), at: minute(at) };
            task_of(&commit, message, branch, &taken, &board).map_or("none", |task| task.id().as_str())
        };
        assert_eq!(owner(5, "By hand", "work"), "none");
        assert_eq!(owner(15, "Leaves the rest to t-3.", "work"), "t-1");
        assert_eq!(owner(25, "Just after the close", "work"), "t-1");
        assert_eq!(owner(45, "Long after t-1", "fix/t-1"), "none");
        assert_eq!(owner(65, "The next", "work"), "t-2");
        assert_eq!(owner(5, "Fix (t-3).", "work"), "t-3");
        assert_eq!(owner(5, "Fix", "fix/t-3-totals"), "t-3");
    }
}
