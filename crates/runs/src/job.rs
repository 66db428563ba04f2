//! What the executor needs from those who know what the work is.

#![expect(async_fn_in_trait, reason = "each has one implementation, whose futures are known")]

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::run::{AttemptStep, Run, RunEvent};
use forge_model::spend::Totals;
use forge_model::task::NewAsk;

/// How the job stands with its owners.
#[derive(Debug, Clone, Default)]
pub struct Standing {
    pub is_closed: bool,
    pub is_submitted: bool,
    pub has_open_decision: bool,
    /// When a decision was last raised on it.
    pub asked_at: Option<Timestamp>,
    /// Why it cannot go on, if someone else has closed it or has it now.
    pub lost: Option<String>,
    /// It is deleted or unclaimed, which a `git stash` of its store makes it for a while too.
    pub is_astray: bool,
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

pub trait Job {
    async fn standing(&mut self) -> Result<Standing, Refusal>;
    async fn mark(&mut self, mark: Mark<'_>) -> Result<(), Refusal>;
    /// `conflicts` are the files in which a merge has left markers.
    async fn prompt(&mut self, run: &Run, conflicts: &[String]) -> Result<String, Refusal>;
    async fn note_attempt(&mut self, attempts: u32, context_hash: &str) -> Result<(), Refusal>;
    async fn raise(&mut self, decision: NewAsk) -> Result<TaskId, Refusal>;
    /// Answers a decision that it has raised, and that no longer matters.
    async fn withdraw(&mut self, decision: &TaskId) -> Result<(), Refusal>;
    async fn answer_to(&mut self, decision: &TaskId) -> Result<Option<String>, Refusal>;
    /// The starts of the shell commands by which an agent reads the job and asks about it.
    fn commands(&self) -> Vec<String>;
    fn variables(&self) -> Vec<(&'static str, String)>;
}

/// Is told what happens, with no word of which job it is for. A wrapper adds that.
pub trait Observer {
    async fn event(&mut self, run: &Run, event: &RunEvent);
    async fn steps(&mut self, attempt: usize, steps: &[AttemptStep]);
    /// A line of the agent's output, which may report usage.
    fn line(&mut self, attempt: usize, offset: u64, text: &[u8]);
    /// What has been spent since then, if that can be told now.
    async fn spent(&mut self, since: Timestamp) -> Option<Totals>;
}
