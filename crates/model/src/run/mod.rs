//! A run takes one task, or an epic's tasks, to completion. All that is known of one is the sum of its journal's events.

mod accounts;
pub mod branch;
mod caps;
mod decision;
mod epic;
mod event;
mod failures;
mod landing;
pub mod line_comments;
mod models;
mod opinion;
mod outcome;
mod prompt;
mod ready;
mod report;
mod pull_request;
mod remote;
mod settings;
mod sighting;
mod submission;
#[cfg(test)]
mod tests;
mod views;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use branch::{BranchState, Commit, TaskBranch};
pub use caps::{BudgetSpan, SpentBudget};
pub use decision::with_output;
pub use epic::{EpicStep, check_runnable, left_unmerged, missing_work, next_for_epic, obstacles_in, run_covering};
pub use event::{PauseCause, RunEvent};
pub use landing::{Approval, Rejection, landing_queue};
pub use models::TierModels;
pub use opinion::{Opinion, ReviewVerdict, Reviewer, reviewers_prompt};
pub use outcome::{COMPLETION_SIGNAL, Cut, Facts, Outcome, has_signal};
pub use prompt::{Prompt, brief, is_revised, late_subtasks, prompt, task_for_a_reviewer, unheard_answers};
pub use ready::{ReadyRules, ReadyStep, check_no_ready_run_in, next_for_ready, ready_run_in};
pub use report::{ReportLine, RunReport};
pub use settings::{Driver, Limits, Permissions, ReviewerChoice, RunRequest, RunSettings};
pub use pull_request::{Feedback, Publication, PullRequest, PullRequestEvent, PullRequestState, Pushed, Wait};
pub use remote::{Land, PullRequestSettings, Remote, ServerKind, ServerSetting};
pub use sighting::{Check, CheckResult, Circumstances, ReviewComment, Sighting, Verdict, feedback_from, verdict_on};
pub use submission::{Exclusion, LeftOut, Submission};
pub use views::{
    AttemptStep, ChangedFile, Changes, ChangesOf, FileChange, FileDiff, Lane, Outline, ReadySwitch, Replay, RunChoices,
    RunDetail, RunsView, WorkSpan,
};

use crate::format::counted;
use crate::ids::{AccountName, CommitId, RunId, TaskId};
use crate::refusal::Refusal;
use crate::refuse;
use crate::spend::{Money, Totals};
use crate::task::Kind;
use crate::worker::Account;

/// What a run was started with. It never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunSpec {
    pub id: RunId,
    pub task: TaskId,
    pub title: String,
    pub kind: Option<Kind>,
    /// Those that its task had at the start, which are closed with it. A journal of version 1 does not say.
    pub subtasks: Option<Vec<TaskId>>,
    pub workspace_folder: String,
    /// The linked worktree that it was started in, if it was not started in the workspace's own folder.
    pub checkout: Option<String>,
    pub writer: crate::workspace::Writer,
    /// Its name as a worker, as the task's assignee, and as a tmux session.
    pub worker: String,
    pub tmux_socket: Option<String>,
    /// The run of the epic that started it.
    pub parent: Option<RunId>,
    pub by: String,
    /// The branch that its work is merged into.
    pub base: String,
    /// `None` for an epic, whose tasks each have their own.
    pub workplace: Option<Workplace>,
    /// For a run that only lands a branch. Its `task` is then that branch's name.
    #[serde(default)]
    pub source: Option<Source>,
    /// For a run of a workspace's ready tasks. Its `task` is then [`ReadyRules::NAME`].
    pub ready: Option<ReadyRules>,
    pub settings: RunSettings,
}

/// Someone else's branch, of which a run lands a copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RunSource")]
pub struct Source {
    pub branch: String,
    pub commit: CommitId,
    /// The worktree that has the branch. A failure is told to the agent that works there.
    pub checkout: Option<String>,
    /// Those that its commits are for.
    pub tasks: Vec<TaskId>,
    /// If an earlier part of the branch has landed: its last commit, and the one that stands for it on the base.
    pub landed: Option<(CommitId, CommitId)>,
}

impl RunSpec {
    pub const WORKER_PREFIX: &str = "run-";

    /// Whether something that has this author was written by a run or its agent.
    pub fn is_a_runs_name(name: &str) -> bool {
        name.starts_with(Self::WORKER_PREFIX)
    }

    /// Its task, or the first of those whose branch it lands.
    pub fn first_task(&self) -> Option<&TaskId> {
        match &self.source {
            _ if self.ready.is_some() => None,
            Some(source) => source.tasks.first(),
            None => Some(&self.task),
        }
    }

    /// What follows "the run of" in a sentence.
    pub fn subject(&self) -> &str {
        if self.ready.is_some() { "the ready tasks" } else { self.task.as_str() }
    }

    /// A run's worker only ever has one task, so runs that work alike share one record.
    pub fn record_name(&self) -> String {
        match &self.settings.driver {
            Driver::Agent(agent) => format!("Runs of {}", agent.title()),
            Driver::Command(_) => "Runs of a command".into(),
        }
    }
}

/// The branch and the worktree that a run works in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Workplace {
    pub branch: String,
    pub worktree: String,
}

impl Workplace {
    /// Where a second agent reads the work.
    pub fn reviewers_tree(&self) -> String {
        format!("{}-review", self.worktree)
    }
}

/// What a person can tell a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunOrder {
    /// `commit` is the one whose changes the person saw.
    Approve {
        commit: Option<CommitId>,
    },
    /// Approves the work in an open pull request, which is then merged once the server's checks pass.
    Merge {
        commit: CommitId,
    },
    /// Sends finished work back, or interrupts an attempt. The next one has the note.
    NeedsWork {
        note: String,
    },
    /// Puts files that were left out into the work, which is then checked again.
    Include {
        paths: Vec<String>,
    },
    Pause,
    Resume {
        budget_usd: Option<Money>,
        /// Another set-up command. An empty one asks for none.
        setup: Option<String>,
    },
    Stop,
    /// Has a run of the ready tasks start no more, and end once none is under way.
    Finish,
    /// Takes the news that an ended run's work was not merged out of the inbox.
    Dismiss,
}

impl RunOrder {
    pub const RESUME: Self = Self::Resume { budget_usd: None, setup: None };
}

/// What a run is doing, or how it ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunState {
    Starting,
    Working,
    Checking,
    Retrying,
    Limited,
    /// It waits for a decision that its agent raised, or it is an epic with nothing that it can start.
    Blocked,
    Review,
    /// It is approved, and in its repository's landing queue.
    Queued,
    Landing,
    /// Its work is in a pull request, or on its way there.
    Proposed,
    Failed,
    Paused,
    Stopping,
    Merged,
    /// It closed its task with nothing to merge.
    Unchanged,
    /// A run of the ready tasks has come to its end.
    Finished,
    Stopped,
}

/// These fields are the public JSON, as are those of [`Run`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    /// From 1.
    pub number: usize,
    pub model: Option<String>,
    pub account: Option<AccountName>,
    pub context_hash: String,
    #[schemars(with = "crate::Time")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<crate::Time>")]
    pub checked_at: Option<Timestamp>,
    #[schemars(with = "Option<crate::Time>")]
    pub ended_at: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    /// Why its work did not land, although it passed and was approved.
    pub rejection: Option<Rejection>,
    /// What the reviewer made of its work.
    pub opinion: Option<Opinion>,
    pub exit_status: Option<i32>,
    /// The agent's last words.
    pub report: String,
    pub totals: Totals,
    /// What its calls to models with no price count as, for caps.
    pub assumed_usd: Money,
}

/// An agent's unattended work on one task or epic, as its journal tells it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    #[serde(flatten)]
    pub spec: RunSpec,
    pub state: RunState,
    /// Why it is paused, has ended, or cannot go on.
    pub reason: Option<String>,
    /// The end of the output that shows why it is paused.
    pub detail: String,
    #[schemars(with = "crate::Time")]
    pub started_at: Timestamp,
    /// When it entered its state.
    #[schemars(with = "crate::Time")]
    pub since: Timestamp,
    pub attempts: Vec<Attempt>,
    /// Since it was last given a new set of attempts.
    pub failures: u32,
    /// What people have told it, oldest first.
    pub notes: Vec<String>,
    /// These three are the settings' own, until a person changes them.
    pub model: Option<String>,
    pub budget_usd: Option<Money>,
    pub setup: Option<String>,
    /// The decision that a failed run waits for.
    pub decision: Option<TaskId>,
    /// It was paused by something other than a person or its epic.
    pub is_in_trouble: bool,
    pub has_conflict: bool,
    /// Its latest work that was committed.
    pub submission: Option<Submission>,
    pub merge_commit: Option<CommitId>,
    pub pull_request: Option<PullRequest>,
    /// The folder that has what its agent wrote and was not merged.
    pub kept: Option<String>,
    /// Of its latest loop.
    pub pid: Option<u32>,
    /// Its state but for a pause or a stop.
    pub stage: RunState,
    #[serde(skip)]
    pub inner: RunInternals,
}

/// Every process that a run starts has the run's id in this variable.
pub const RUN_VARIABLE: &str = "FORGE_RUN";

/// What the journal also says, which no page or listing shows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunInternals {
    /// The version of the journal that its latest loop knows.
    pub loop_version: u32,
    /// Its agent, set-up or check may be running.
    pub is_busy: bool,
    /// Its latest attempt's agent said that all was done.
    pub has_finished_work: bool,
    /// The base must be merged into its worktree before the next attempt.
    pub is_behind: bool,
    /// Its work is on the base, or there was none. Only its task and its worktree are left to see to.
    pub has_landed: bool,
    /// Counts the orders that replace its work, so that the loop can tell that one has come.
    pub orders: u32,
    /// A person has said that it needs no set-up.
    pub declines_a_setup: bool,
    /// It has a note that its latest attempt has not had.
    pub is_told: bool,
    pub pause: Option<PauseCause>,
    pub approval: Option<Approval>,
    pub publication: Publication,
    /// The merge commit that has passed the check, and may be on the base already.
    pub candidate: Option<CommitId>,
    /// Since it was last given a new set of attempts.
    pub rejections: u32,
    /// The asks whose answers its latest attempt has had. A journal of version 1 does not say.
    pub heard: Option<Vec<TaskId>>,
    /// The [`brief`] that its latest attempt has had, or that its work was approved under.
    pub brief: Option<u32>,
    pub resumed_at: Option<Timestamp>,
    /// The account that it has moved to at a usage limit.
    pub spare_account: Option<Account>,
    /// How often a reviewer has been started.
    pub reviews: usize,
    /// The work that a person last sent back or approved.
    pub judged_work: Option<Submission>,
    /// None of its tasks is under way, and it can start none.
    pub is_idle: bool,
    /// It starts no more tasks.
    pub is_finishing: bool,
    /// The epics that it has closed, for a run of the ready tasks.
    pub closed_epics: Vec<TaskId>,
    /// What a person has let into the work.
    pub included: Vec<LeftOut>,
    /// The files and folders that its check has been seen to make.
    pub check_outputs: Vec<String>,
    /// The files that its check has left behind when it failed.
    pub check_litter: Vec<String>,
    /// The budgets that a person has told it to go past.
    pub waived: Vec<SpentBudget>,
    /// Its task was closed or taken while its work waited to land, and nobody has dismissed that.
    pub is_left_unmerged: bool,
    /// A person has accepted that it has ended with its work unmerged.
    pub is_dismissed: bool,
}

impl Run {
    pub fn new(spec: RunSpec, at: Timestamp) -> Self {
        let state = if spec.workplace.is_some() { RunState::Starting } else { RunState::Working };
        Self {
            model: spec.settings.model.clone(),
            budget_usd: spec.settings.budget_usd,
            setup: spec.settings.setup.clone(),
            spec,
            state,
            reason: None,
            detail: String::new(),
            started_at: at,
            since: at,
            attempts: Vec::new(),
            failures: 0,
            notes: Vec::new(),
            decision: None,
            is_in_trouble: false,
            has_conflict: false,
            submission: None,
            merge_commit: None,
            pull_request: None,
            kept: None,
            pid: None,
            stage: state,
            inner: RunInternals::default(),
        }
    }

    pub fn is_epic(&self) -> bool {
        self.spec.workplace.is_none()
    }

    /// It makes attempts of its own, which an epic's run and a landing do not.
    pub fn has_an_agent(&self) -> bool {
        !self.is_epic() && self.spec.source.is_none()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, RunState::Merged | RunState::Unchanged | RunState::Finished | RunState::Stopped)
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.state, RunState::Merged | RunState::Unchanged)
    }

    /// Its work has passed and is not merged yet.
    pub fn has_passed(&self) -> bool {
        matches!(self.stage, RunState::Review | RunState::Queued | RunState::Landing | RunState::Proposed)
            && self.state != RunState::Stopping
            && !self.inner.has_landed
    }

    /// A pause does not keep finished work from being judged.
    pub fn check_passed(&self) -> Result<(), Refusal> {
        if self.has_passed() { Ok(()) } else { Err(self.not_in_review()) }
    }

    /// Work can also be sent back when trouble has kept it from being committed or checked.
    pub fn check_can_be_sent_back(&self) -> Result<(), Refusal> {
        if self.state == RunState::Paused && self.stage == RunState::Checking { Ok(()) } else { self.check_passed() }
    }

    /// Whether a note would reach an agent: at once, or with its next attempt.
    pub fn check_can_be_told(&self) -> Result<(), Refusal> {
        let task = self.spec.subject();
        match self.stage {
            _ if self.is_epic() => refuse!("The run of {task} has no agent of its own; tell one of its tasks' runs"),
            _ if self.has_ended() || self.state == RunState::Stopping || self.inner.has_landed => {
                refuse!("The run of {task} is over")
            }
            RunState::Failed => refuse!("The run of {task} has used its attempts; answer its decision"),
            _ if self.spec.source.is_some() => self.check_can_be_sent_back(),
            _ => Ok(()),
        }
    }

    /// The check may have failed for want of the very file.
    pub fn check_can_include(&self) -> Result<(), Refusal> {
        let has_failed = self.state == RunState::Failed && self.attempts.last().is_some_and(Attempt::was_checked);
        if has_failed { Ok(()) } else { self.check_can_be_sent_back() }
    }

    /// Those of the things that it left out that have these paths.
    pub fn left_out_at(&self, paths: &[String]) -> Result<Vec<LeftOut>, Refusal> {
        let find = |path: &String| {
            let mut all = self.submission.iter().flat_map(|work| &work.left_out);
            match all.find(|item| item.path.trim_end_matches('/') == path.trim_end_matches('/')) {
                Some(item) if item.why.can_be_included() => Ok(item.clone()),
                Some(item) => refuse!("{path} cannot be included, because {}", item.why),
                None => refuse!("The run of {} has not left out {path}", self.spec.task),
            }
        };
        if paths.is_empty() {
            refuse!("Name a file to include");
        }
        paths.iter().map(find).collect()
    }

    /// It has committed work to show, and no attempt is about to change that.
    pub fn is_reviewable(&self) -> bool {
        let has_succeeded = self.attempts.last().is_some_and(|last| last.outcome == Some(Outcome::Succeeded));
        let is_at_rest = !matches!(self.stage, RunState::Starting | RunState::Working | RunState::Retrying);
        (has_succeeded || self.submission.is_some()) && is_at_rest
    }

    /// What is left costs nothing.
    pub fn is_past_spending(&self) -> bool {
        self.has_finished_its_attempt() && !self.awaits_an_opinion()
    }

    pub fn has_finished_its_attempt(&self) -> bool {
        matches!(
            self.stage,
            RunState::Checking | RunState::Review | RunState::Queued | RunState::Landing | RunState::Proposed
        )
    }

    fn not_in_review(&self) -> Refusal {
        Refusal::conflict(format_args!("The run of {} is not in review, but {}", self.spec.subject(), self.state))
    }

    /// The attempt that has begun and not ended.
    pub fn open_attempt(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|attempt| attempt.outcome.is_none())
    }

    /// A paused run has none, once all that it had started has been ended.
    pub fn needs_a_loop(&self) -> bool {
        !self.has_ended() && (self.state != RunState::Paused || self.inner.is_busy)
    }

    pub fn is_for(&self, workspace_folder: &str, task: &TaskId) -> bool {
        self.spec.workspace_folder == workspace_folder && self.spec.task == *task && self.spec.ready.is_none()
    }

    pub fn children<'a>(&self, all: &'a [Self]) -> impl Iterator<Item = &'a Self> {
        all.iter().filter(|run| run.spec.parent.as_ref() == Some(&self.spec.id))
    }

    pub fn has_used_its_attempts(&self) -> bool {
        let most = self.spec.settings.max_attempts;
        self.failures >= most || self.inner.rejections > most
    }

    /// It goes no further until a person does something, or something happens on its pull request.
    pub fn waits_for_a_person(&self) -> bool {
        match self.state {
            RunState::Review => !self.lands_unasked(),
            RunState::Queued => self.reason.is_some(),
            RunState::Proposed => self.waits_on_its_pull_request() || self.pull_request_needs_a_person(),
            state => matches!(state, RunState::Blocked | RunState::Failed | RunState::Paused),
        }
    }

    /// It will get further with no person.
    pub fn is_under_way(&self) -> bool {
        let waits_for_its_server = self.state == RunState::Proposed && !self.pull_request_needs_a_person();
        self.takes_a_place() || waits_for_its_server
    }

    /// It counts among the workers of the run that started it.
    pub fn takes_a_place(&self) -> bool {
        !self.has_ended() && !self.waits_for_a_person()
    }

    /// When its next attempt is due, if it is waiting out a failure or a usage limit.
    pub fn resumes_at(&self) -> Option<Timestamp> {
        let last = self.attempts.last()?;
        match (self.stage, last.outcome.as_ref()?) {
            (RunState::Limited, Outcome::Limited { until }) => Some(*until),
            (RunState::Retrying, Outcome::Failed { .. }) => {
                Some(last.ended_at? + self.spec.settings.limits.back_off(self.failures))
            }
            _ => None,
        }
    }

    /// One line on where it stands.
    pub fn status(&self) -> String {
        if let Some(reason) = &self.reason {
            return reason.clone();
        }
        let RunSpec { base, settings, .. } = &self.spec;
        let attempt = format!("Attempt {} of {}", self.failures + 1, settings.max_attempts);
        match self.state {
            RunState::Working if self.inner.is_finishing => "It starts no more tasks, and ends after these".into(),
            RunState::Working if self.inner.is_idle => "No task can start now. It starts each as soon as it can".into(),
            RunState::Working if self.is_epic() => "It starts each task when that is ready".into(),
            RunState::Starting | RunState::Checking if self.spec.source.is_some() => "It is being checked".into(),
            RunState::Starting | RunState::Working => attempt,
            RunState::Checking => format!("{attempt} is being checked"),
            RunState::Review => self.review_status(),
            RunState::Proposed => self.pull_request_status(),
            RunState::Blocked if self.decision.is_some() => self.pull_request_status(),
            RunState::Queued => format!("It waits for its turn to land on {base}"),
            RunState::Landing if settings.check.is_some() => format!("Its merge with {base} is being checked"),
            RunState::Landing => format!("It is being merged into {base}"),
            _ => self.attempts.last().map(Attempt::summary).unwrap_or_default(),
        }
    }

    fn review_status(&self) -> String {
        let verdict = match (&self.submission, &self.spec.settings.check) {
            (Some(work), _) if work.is_all_left_out() => "All of its work is left out of the merge",
            (Some(work), _) if work.is_empty() => "It has nothing to merge",
            (_, Some(_)) => "The check has passed",
            (_, None) => "Finished, with no check",
        };
        let mut sentences = vec![verdict.to_owned()];
        sentences.extend(self.opinion().map(|opinion| opinion.verdict.sentence().into()));
        let held = self.submission.as_ref().map_or(0, |work| work.held_back().count());
        if held > 0 {
            sentences.push(format!("FORGE has held back {}", counted(held, "item")));
        }
        sentences.join(". ")
    }
}

impl Attempt {
    pub fn was_checked(&self) -> bool {
        self.checked_at.is_some()
    }

    /// The end of the output that shows why it failed or could not land.
    pub fn output_of_failure(&self) -> &str {
        match (&self.rejection, &self.outcome) {
            (Some(Rejection { detail, .. }), _) | (None, Some(Outcome::Failed { detail, .. })) => detail,
            _ => "",
        }
    }

    pub fn summary(&self) -> String {
        match (&self.rejection, &self.outcome) {
            (Some(rejection), _) => rejection.reason.clone(),
            (None, Some(outcome)) => outcome.summary(),
            (None, None) => "It is going on".into(),
        }
    }
}
