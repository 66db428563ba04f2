//! What a run's loop must remember.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Approval, LeftOut, PauseCause, Publication, SpentBudget, Submission};
use crate::ids::{AccountName, CommitId, TaskId};
use crate::worker::Account;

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
    /// The [`super::brief`] that its latest attempt has had, or that its work was approved under.
    pub brief: Option<u32>,
    pub resumed_at: Option<Timestamp>,
    /// The account that it has moved to at a usage limit.
    pub spare_account: Option<Account>,
    /// How often a reviewer has been started.
    pub reviews: usize,
    /// The work that a person last sent back or approved.
    pub judged_work: Option<Submission>,
    /// How many attempts it had made by then.
    pub judged_attempts: usize,
    /// Its reviewer waits out a usage limit.
    pub reviewer_resumes_at: Option<Timestamp>,
    /// The accounts that its reviewers have found at their limits, and until when.
    pub reviewers_limits: Vec<(AccountName, Timestamp)>,
    /// The host that it works on does not answer.
    pub awaits_its_host: bool,
    pub stop_asked_at: Option<Timestamp>,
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
