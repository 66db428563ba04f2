//! What the executor needs from those who know what the work is.

#![expect(async_fn_in_trait, reason = "each has one implementation, whose futures are known")]

use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::{CommitId, TaskId};
use forge_model::peer::Client;
use forge_model::run::guest::Spend;
use forge_model::run::{AttemptStep, Prompt, Run, RunEvent, SpentBudget};
use forge_model::task::NewAsk;
use forge_model::worker::Account;

/// How the job stands with its owners.
#[derive(Debug, Clone, Default)]
pub struct JobStatus {
    pub is_closed: bool,
    pub is_submitted: bool,
    pub has_open_decision: bool,
    /// When a decision was last raised on it.
    pub asked_at: Option<Timestamp>,
    /// Why it cannot go on, if someone else has closed it or has it now.
    pub lost: Option<String>,
    /// It is deleted or unclaimed, which a `git stash` of its store makes it for a while too.
    pub is_astray: bool,
    /// The asks whose answers the latest attempt has not had.
    pub unheard: Vec<TaskId>,
    /// What people have written about it, if that has changed since it was last seen.
    pub new_brief: Option<u32>,
    /// Its parts that were added since the run began, and are not finished.
    pub unfinished: Vec<TaskId>,
    /// Other jobs that it has been made to wait for.
    pub waits_on: Vec<TaskId>,
    pub is_epic_paused: bool,
}

/// How a job is to be shown to its owners. Giving one twice does no harm.
#[derive(Debug, Clone, Copy)]
pub enum Mark<'a> {
    InHand,
    InReview,
    Failed,
    Done { report: &'a str },
    Dropped { reason: &'a str },
    Released,
}

/// The work that a run is for.
pub trait Job {
    async fn job_status(&mut self, run: &Run) -> Result<JobStatus, Refusal>;
    async fn mark(&mut self, mark: Mark<'_>) -> Result<(), Refusal>;
    /// `conflicts` are the files in which a merge has left markers. `forge` is how a shell runs FORGE on its host.
    async fn prompt(&mut self, run: &Run, conflicts: &[String], forge: Option<&str>) -> Result<Prompt, Refusal>;
    async fn task_for_a_reviewer(&mut self, run: &Run) -> Result<String, Refusal>;
    /// Another account, with the variables that put an agent on it, if the run's own is at a usage limit.
    fn account_to_move_to(&mut self, run: &Run) -> Option<(Account, Variables)>;
    /// Whether the run that started it lets one more agent work.
    fn has_a_place(&mut self, run: &Run) -> bool;
    /// The other machine that its agent works on, or `None` while that does not answer. It fails if that is for good.
    async fn host(&mut self) -> Result<Option<Client>, Refusal>;
    /// Fails if a person has removed that machine, which is then to get no new work.
    fn check_its_host(&self) -> Result<(), Refusal>;
    /// So that what is spent there counts against the shared budgets, and stays if that machine goes.
    async fn copy_the_hosts_ledger(&mut self);
    async fn note_attempt(&mut self, attempts: u32, context_hash: &str) -> Result<(), Refusal>;
    async fn raise(&mut self, decision: NewAsk) -> Result<TaskId, Refusal>;
    /// Answers a decision that it has raised, and that no longer matters.
    async fn withdraw(&mut self, decision: &TaskId, why: &str) -> Result<(), Refusal>;
    async fn answer_to(&mut self, decision: &TaskId) -> Result<Option<String>, Refusal>;
    /// For a run that lands a branch: sends a message to the agent that works on it, and gives its name.
    async fn tell_the_author(&mut self, message: &str) -> Result<String, Refusal>;
    /// Whether it is first in its landing queue. If it is not, this sees to it that the first has a loop.
    async fn is_next_to_land(&mut self, run: &Run) -> Result<bool, Refusal>;
    /// The run of the same job before this one, if that was stopped and had pushed its work.
    fn stopped_run_that_pushed(&mut self) -> Option<Run>;
    /// Whether another task of its workspace has a run that has not ended.
    fn has_neighbours(&mut self) -> bool;
    /// The starts of the shell commands by which an agent reads the job, asks about it and checks it.
    fn commands(&self) -> Vec<String>;
    fn variables(&self) -> Vec<(&'static str, String)>;
}

/// Whose output a line is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    /// That of this attempt.
    Agent(usize),
    /// That of this review.
    Reviewer(usize),
}

/// Is told what happens, with no word of which job it is for. A wrapper adds that.
pub trait Observer {
    async fn event(&mut self, run: &Run, event: &RunEvent);
    async fn steps(&mut self, attempt: usize, steps: &[AttemptStep]);
    /// A line of an agent's output, which may report usage.
    fn line(&mut self, speaker: Speaker, offset: u64, text: &[u8]);
    /// What the run has spent since then.
    async fn spent(&mut self, since: Timestamp) -> Result<Spend, Refusal>;
    /// The shared budgets that cover the run and are used up, but for those that a person has waived.
    async fn spent_budgets(&mut self, run: &Run) -> Result<Vec<SpentBudget>, Refusal>;
    /// Puts a merge in the audit log, once however often it is told.
    async fn audit_merge(&mut self, run: &Run, commit: &CommitId) -> Result<(), Refusal>;
}
