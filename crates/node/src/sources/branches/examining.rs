//! Works out, for one workspace, which commits on which branches are the work on which tasks.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use forge_host::files::Stamp;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::{CommitId, TaskId};
use forge_model::peer::Observed;
use forge_model::run::branch::{LATEST_COMMIT, done_at, landings, task_of};
use forge_model::run::{BranchState, Commit, TaskBranch};
use forge_model::task::{Board, TaskState};
use forge_model::worker::{Certainty, Worker, locate};
use forge_runs::{Branches, Head};
use jiff::SignedDuration;

use crate::sources::context::Context;

/// An older branch that FORGE has not seen before is taken for abandoned.
const RECENT: SignedDuration = SignedDuration::from_hours(24 * 14);
const MOST_BRANCHES: usize = 100;

/// What git has said of each branch. It holds until that or one of its bases moves.
pub type Memory = HashMap<String, Answers>;

#[derive(Debug, Default)]
pub struct Answers {
    tips: Vec<CommitId>,
    commits: Vec<(Commit, String)>,
    merged: HashMap<CommitId, bool>,
}

pub struct Examiner<'a> {
    pub context: &'a Context,
    pub observed: &'a Observed,
    pub board: &'a Board,
    /// Of all workspaces.
    pub known: &'a [TaskBranch],
}

impl Examiner<'_> {
    /// The records that are new, or differ from those that are known.
    pub async fn changes(&self, memory: &mut Memory) -> Result<Vec<TaskBranch>, Refusal> {
        let folder = &self.board.workspace.path;
        let branches = Branches::of(&self.context.settings.environment.variables, folder.as_ref()).await?;
        let unmerged = self.known.iter().filter(|one| one.workspace_folder == *folder && one.is_unmerged());
        let recent = branches.heads.iter().filter(|head| self.may_have_work(head, &branches)).take(MOST_BRANCHES);
        let mut names: Vec<&str> = recent.map(|head| head.name.as_str()).collect();
        names.extend(unmerged.map(|one| one.branch.as_str()));
        names.sort_unstable();
        names.dedup();
        memory.retain(|name, _| names.contains(&name.as_str()));

        let mut found = Vec::new();
        for name in names {
            found.extend(self.records_of(name, &branches, memory.entry(name.into()).or_default()).await?);
        }
        let mut changes = found.clone();
        changes.retain(|one| !self.known.contains(one) && !self.is_only_stacked_on_another(one, &found));
        Ok(changes)
    }

    fn may_have_work(&self, head: &Head, branches: &Branches) -> bool {
        let mut of_runs = self.observed.runs.all.iter().filter_map(|run| run.spec.workplace.as_ref());
        let is_in_use =
            head.moved_at.duration_until(Timestamp::now()) < RECENT || self.workers_on(&head.name).next().is_some();
        is_in_use && !branches.is_a_base(&head.name) && of_runs.all(|place| place.branch != head.name)
    }

    /// A branch that began from another has that one's commits too.
    fn is_only_stacked_on_another(&self, one: &TaskBranch, found: &[TaskBranch]) -> bool {
        let is_known = |record: &TaskBranch| self.record(&record.branch, &record.task).is_some();
        let rank = |record: &TaskBranch| {
            (is_known(record), record.since.is_some(), record.commits.len(), record.branch.clone())
        };
        let has_all_of_it = |other: &&TaskBranch| one.commits.iter().all(|commit| other.commits.contains(commit));
        let mut others = found.iter().filter(|other| other.task == one.task).filter(has_all_of_it);
        !is_known(one) && one.since.is_none() && others.any(|other| rank(other) > rank(one))
    }

    fn records(&self, branch: &str) -> impl Iterator<Item = &TaskBranch> {
        self.known.iter().filter(move |one| one.workspace_folder == self.board.workspace.path && one.branch == branch)
    }

    fn record(&self, branch: &str, task: &TaskId) -> Option<&TaskBranch> {
        self.records(branch).find(|one| one.task == *task)
    }

    fn workers_on(&self, branch: &str) -> impl Iterator<Item = &Worker> {
        let here =
            self.observed.workers.iter().filter(|one| one.workspace.as_ref() == Some(&self.board.workspace.name));
        here.filter(move |one| one.run.is_none() && one.branch.as_deref() == Some(branch))
    }

    /// The tasks that the workers on a branch have now, each with when it was taken.
    fn in_hand(&self, branch: &str) -> Vec<(TaskId, Timestamp)> {
        let taken = |worker: &Worker| {
            worker.bead_evidence.as_ref().filter(|evidence| evidence.certainty != Certainty::Ambiguous)?;
            let task = self.board.get(worker.bead.as_ref()?.as_str())?;
            Some((task.id().clone(), worker.bead_since.or(task.record().started_at).or(task.record().updated_at)?))
        };
        self.workers_on(branch).filter_map(taken).collect()
    }

    /// When each task was first taken on a branch, by all that is known of its workers past and present.
    async fn taken(&self, branch: &str, head: Option<&Head>, has_commits: bool) -> BTreeMap<TaskId, Timestamp> {
        let mut all = self.in_hand(branch);
        all.extend(self.records(branch).filter_map(|one| Some((one.task.clone(), one.since?))));
        let processes = self.workers_on(branch).filter_map(|worker| worker.process_in(&self.observed.fleet));
        for claim in processes.filter_map(|process| process.conversation.as_ref()).flat_map(|own| &own.claims) {
            let task = locate(&self.observed.boards, &claim.bead, Some(&self.board.workspace.name));
            all.extend(task.map(|task| (task.id().clone(), claim.at)));
        }
        let worktree =
            head.and_then(|head| head.worktree.as_ref()).filter(|_| has_commits && self.context.store.exists());
        if let Some(folder) = worktree {
            all.extend(self.context.store.tasks_taken_in(&folder.to_string_lossy()).await.unwrap_or_default());
        }
        // Of two for one task, the later in the list stays.
        all.sort_by_key(|(_, since)| std::cmp::Reverse(*since));
        all.into_iter().collect()
    }

    async fn records_of(
        &self,
        name: &str,
        branches: &Branches,
        answers: &mut Answers,
    ) -> Result<Vec<TaskBranch>, Refusal> {
        let Some(base) = branches.base_of(name) else { return Ok(Vec::new()) };
        let head = branches.head(name);
        let tips: Vec<CommitId> =
            head.map(|head| head.tip.clone()).into_iter().chain(branches.base_tips(name)).collect();
        if answers.tips != tips {
            let commits = if let Some(head) = head { branches.commits_on(head).await? } else { Vec::new() };
            *answers = Answers { tips, commits, merged: HashMap::new() };
        }
        let taken = self.taken(name, head, !answers.commits.is_empty()).await;
        let times: Vec<(&TaskId, Timestamp)> = taken.iter().map(|(id, since)| (id, *since)).collect();
        let mut by_task: BTreeMap<TaskId, Vec<Commit>> = BTreeMap::new();
        for task in
            self.records(name).map(|one| one.task.clone()).chain(self.in_hand(name).into_iter().map(|(id, _)| id))
        {
            by_task.entry(task).or_default();
        }
        for (commit, message) in &answers.commits {
            if let Some(task) = task_of(commit, message, name, &times, self.board) {
                by_task.entry(task.id().clone()).or_default().push(commit.clone());
            }
        }
        let mut records = Vec::new();
        for (task, commits) in by_task {
            let found = TaskBranch {
                workspace_folder: self.board.workspace.path.clone(),
                since: taken.get(&task).copied(),
                task,
                branch: name.into(),
                base: base.into(),
                commits,
                state: BranchState::Unmerged,
                uncommitted_files: 0,
                is_dismissed: false,
            };
            let mut record = self.judged(found, branches, answers).await?;
            // What is in a worktree is for the task that was taken there last.
            let is_the_last = record.since.is_some() && record.since.as_ref() == taken.values().max();
            let task = self.board.get(record.task.as_str()).filter(|_| is_the_last);
            record.uncommitted_files = match head.zip(task.and_then(done_at)) {
                Some((head, done_at)) => count_uncommitted(branches, head, done_at).await,
                None => 0,
            };
            let before = self.record(name, &record.task);
            record.is_dismissed =
                before.is_some_and(|before| before.is_dismissed && before.extent() == record.extent());
            records.push(record);
        }
        Ok(records)
    }

    /// `found` has only the commits that no base has as they are.
    async fn judged(
        &self,
        mut found: TaskBranch,
        branches: &Branches,
        answers: &mut Answers,
    ) -> Result<TaskBranch, Refusal> {
        let before = self.record(&found.branch, &found.task);
        let is_on_the_branch = !found.commits.is_empty();
        if let Some(before) = before {
            let has_nothing_new = found.commits.last().is_none_or(|last| before.commits.contains(last));
            // The checkout may have been on a branch that was only for trying it out.
            let has_lost_its_base = is_on_the_branch && branches.head(&before.base).is_none();
            if has_nothing_new && before.state == BranchState::Merged && !has_lost_its_base {
                return Ok(before.clone());
            }
            // A rebase gives a commit another id.
            let is_replaced =
                |old: &&Commit| found.commits.iter().any(|new| (new.at, &new.subject) == (old.at, &old.subject));
            if before.state == BranchState::Merged || !is_on_the_branch {
                let earlier: Vec<Commit> = before.commits.iter().filter(|old| !is_replaced(old)).cloned().collect();
                found.commits.splice(..0, earlier);
            }
        }
        let Some(last) = found.commits.last() else { return Ok(found) };
        let runs = &self.observed.runs.all;
        let is_at_work = self.board.get(found.task.as_str()).is_some_and(|task| task.state() == TaskState::Active);
        // Finding out takes long, and with each commit it would be asked again.
        if is_at_work && is_on_the_branch && landings(runs, &found.workspace_folder, &found.branch).is_empty() {
            return Ok(found);
        }
        found.state = if is_on_the_branch { BranchState::Unmerged } else { BranchState::Deleted };
        // It may have been squashed together with later work.
        let tip = branches.head(&found.branch).map(|head| &head.tip).filter(|_| is_on_the_branch);
        for commit in [&last.id].into_iter().chain(tip) {
            if !answers.merged.contains_key(commit) {
                answers.merged.insert(commit.clone(), branches.is_merged(&found.branch, commit, runs).await?);
            }
            if answers.merged[commit] {
                found.state = BranchState::Merged;
                break;
            }
        }
        Ok(found)
    }
}

/// A file that was changed well after its task was done is for something else.
async fn count_uncommitted(branches: &Branches, head: &Head, done_at: Timestamp) -> usize {
    let changed_at =
        |path: &PathBuf| Timestamp::try_from(Stamp::of(&head.worktree.as_ref()?.join(path))?.modified).ok();
    let paths = branches.uncommitted(head).await.unwrap_or_default();
    paths.iter().filter_map(changed_at).filter(|at| at.duration_since(done_at) <= LATEST_COMMIT).count()
}
