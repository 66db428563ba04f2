//! A run takes one task, or an epic's tasks, to completion. All that is known of one is the sum of its journal's events.

mod accounts;
mod attempt;
pub mod branch;
mod caps;
mod decision;
mod epic;
mod event;
mod failures;
#[cfg(not(target_family = "wasm"))]
pub mod guest;
mod internals;
mod landing;
pub mod line_comments;
mod models;
mod opinion;
mod order;
mod outcome;
mod placement;
mod prompt;
mod pull_request;
mod ready;
mod remote;
mod report;
mod settings;
mod sighting;
mod spec;
mod status;
mod submission;
#[cfg(test)]
mod tests;
mod transitions;
mod views;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use attempt::Attempt;
pub use branch::{BranchState, Commit, TaskBranch};
pub use caps::{BudgetSpan, SpentBudget};
pub use decision::with_output;
pub use epic::{EpicStep, check_runnable, left_unmerged, missing_work, next_for_epic, obstacles_in, run_covering};
pub use event::{PauseCause, RunEvent};
pub use internals::RunInternals;
pub use landing::{Approval, Rejection, landing_queue};
pub use models::TierModels;
pub use opinion::{Opinion, ReviewVerdict, Reviewer, reviewers_prompt};
pub use order::RunOrder;
pub use outcome::{COMPLETION_SIGNAL, Cut, Facts, Outcome, has_signal};
pub use placement::{Placement, Site};
pub use prompt::{Prompt, brief, is_revised, late_subtasks, prompt, task_for_a_reviewer, unheard_answers};
pub use pull_request::{Feedback, Publication, PullRequest, PullRequestEvent, PullRequestState, Pushed, Wait};
pub use ready::{
    ReadyRules, ReadyStep, check_no_ready_run_in, next_for_ready, ready_run_in, was_begun, was_stopped_alone,
};
pub use remote::{Land, PullRequestSettings, Remote, ServerKind, ServerSetting};
pub use report::{ReportLine, RunReport};
pub use settings::{Driver, Limits, Permissions, ReviewerChoice, RunRequest, RunSettings};
pub use sighting::{Check, CheckResult, Circumstances, ReviewComment, Sighting, Verdict, feedback_from, verdict_on};
pub use spec::{RunSpec, Source, Workplace};
pub use submission::{Exclusion, LeftOut, Submission};
pub use views::{
    AttemptStep, ChangedFile, Changes, ChangesOf, FileChange, FileDiff, Lane, Outline, ReadySwitch, Replay, RunChoices,
    RunDetail, RunsView, WorkSpan,
};

use crate::ids::{CommitId, TaskId};
use crate::spend::Money;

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

/// An agent's unattended work on one task or epic, as its journal tells it. These fields are the public JSON.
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
    /// These four are the settings' own, until a person changes them.
    pub model: Option<String>,
    pub budget_usd: Option<Money>,
    pub setup: Option<String>,
    pub check: Option<String>,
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

impl Run {
    pub fn new(spec: RunSpec, at: Timestamp) -> Self {
        let state = if spec.workplace.is_some() { RunState::Starting } else { RunState::Working };
        Self {
            model: spec.settings.model.clone(),
            budget_usd: spec.settings.budget_usd,
            setup: spec.settings.setup.clone(),
            check: spec.settings.check.clone(),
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

    /// It starts a run for each task of an epic, or for each ready task, and does no work itself.
    pub fn is_a_parent(&self) -> bool {
        self.spec.workplace.is_none()
    }

    /// It makes attempts of its own, which an epic's run and a landing do not.
    pub fn has_an_agent(&self) -> bool {
        !self.is_a_parent() && self.spec.source.is_none()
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

    /// Work that is sent back, or tried again, waits until fewer than `workers` of the same parent's agents are at work.
    /// Of those that wait, the oldest run goes first.
    pub fn may_begin_an_attempt(&self, all: &[Self]) -> bool {
        let is_ahead = |other: &&Self| match other.state {
            RunState::Working | RunState::Checking => true,
            RunState::Starting if other.inner.is_busy => true,
            RunState::Starting | RunState::Retrying | RunState::Limited => other.started_at < self.started_at,
            _ => false,
        };
        let siblings =
            all.iter().filter(|other| other.spec.parent == self.spec.parent && other.spec.id != self.spec.id);
        siblings.filter(is_ahead).count() < self.spec.settings.workers as usize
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
}
