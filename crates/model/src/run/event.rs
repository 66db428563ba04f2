//! The lines of a run's journal.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LeftOut, Opinion, Outcome, PullRequestEvent, Rejection, SpentBudget, Submission};
use crate::ids::{AccountName, CommitId, RunId, TaskId, TreeId};
use crate::spend::{Money, Totals};
use crate::worker::Account;

/// One line of a run's journal. A run's state is what these add up to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RunEvent {
    LoopStarted {
        pid: u32,
        #[serde(default)]
        version: u32,
    },
    SetupStarted,
    /// Its account is at a usage limit, so it goes on with this one.
    AccountChanged {
        account: Account,
    },
    AttemptStarted {
        context_hash: String,
        /// The asks whose answers are in its prompt.
        heard: Option<Vec<TaskId>>,
    },
    /// Its source has been copied, which stands for an attempt that has finished.
    Copied,
    /// A person has said this to it. Any attempt that is going on gives way to one that has it.
    Told {
        note: String,
    },
    /// The agent has waited for this ask's answer, and got it.
    Heard {
        ask: TaskId,
    },
    /// An attempt, or a person who approves its work, has had this [`super::brief`].
    Briefed {
        brief: u32,
    },
    /// By the latest attempt so far.
    Spent {
        totals: Totals,
        #[serde(default)]
        assumed_usd: Money,
    },
    /// The agent has ended, and says that all is done.
    Finished {
        report: String,
    },
    /// The latest attempt's work is to be committed and checked, for the first time or again.
    CheckStarted,
    Committed {
        submission: Submission,
    },
    /// The check has made these files or folders.
    CheckMade {
        paths: Vec<String>,
    },
    /// The check has failed, and left these files.
    CheckLittered {
        paths: Vec<String>,
    },
    ReviewerStarted,
    /// `account` is the run's own, if the reviewer was on that.
    ReviewerLimited {
        until: Timestamp,
        account: Option<AccountName>,
    },
    /// The run that started it has as many agents at work as it may.
    PlaceAwaited,
    /// The host that it works on does not answer, or with `is_back` does again.
    HostAwaited {
        is_back: bool,
    },
    /// Its failures were not its task's doing, so it needs no stronger model.
    ModelReset,
    Reviewed {
        opinion: Opinion,
    },
    /// A person has looked at its work, and sends that back.
    SentBack,
    /// None of its tasks is under way, and it can start none. `Cleared` ends that.
    Idled,
    /// A run of the ready tasks is to start no more.
    FinishAsked,
    EpicClosed {
        epic: TaskId,
    },
    /// The run that started it has ended, and has left it this budget.
    Capped {
        budget_usd: Money,
    },
    AttemptEnded {
        outcome: Outcome,
        exit_status: Option<i32>,
        report: String,
    },
    /// It has used its attempts, and waits for this decision.
    Escalated {
        decision: TaskId,
    },
    /// A person has given it a new set of attempts.
    Renewed {
        note: Option<String>,
        model: Option<String>,
    },
    /// A person wants these in the work, which is then to be checked again.
    Included {
        files: Vec<LeftOut>,
    },
    /// It joins the landing queue. `by` is `None` if the run lands with no review.
    Approved {
        tree: TreeId,
        repository: String,
        by: Option<String>,
    },
    LandingStarted,
    /// This merge commit has passed the check.
    LandingPassed {
        commit: CommitId,
    },
    Rejected {
        rejection: Rejection,
        is_conflict: bool,
    },
    /// Something that only a person can mend keeps work from landing, or an epic from going on.
    Obstructed {
        reason: String,
    },
    Cleared,
    /// Only journals of version 1 have it.
    MergeRefused {
        reason: String,
        is_conflict: bool,
    },
    Merged {
        commit: CommitId,
    },
    NothingToMerge,
    PullRequest(PullRequestEvent),
    /// What was not merged has been moved to this folder.
    Kept {
        folder: String,
    },
    Paused {
        reason: String,
        cause: PauseCause,
        #[serde(default)]
        detail: String,
    },
    /// All that it had started has been ended, after a pause.
    Halted,
    Resumed {
        budget_usd: Option<Money>,
        setup: Option<String>,
        check: Option<String>,
    },
    StopAsked {
        reason: String,
    },
    /// `is_merged` if it has completed its task.
    Ended {
        is_merged: bool,
        reason: String,
    },
    Dismissed,
}

/// Why a run is paused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseCause {
    Person,
    Epic,
    /// These daily, monthly or bead budgets are spent.
    Budgets(Vec<SpentBudget>),
    /// These runs of its tasks have failed in the same way.
    Failures(Vec<RunId>),
    Trouble,
}

impl RunEvent {
    pub const RESUMED: Self = Self::Resumed { budget_usd: None, setup: None, check: None };

    pub fn paused(cause: PauseCause, reason: impl ToString) -> Self {
        Self::Paused { reason: reason.to_string(), cause, detail: String::new() }
    }

    pub fn paused_with_its_epic() -> Self {
        Self::paused(PauseCause::Epic, "The run that started it is paused")
    }

    pub fn trouble(reason: impl ToString) -> Self {
        Self::paused(PauseCause::Trouble, reason)
    }
}
