//! Puts a run's worker and bead on all that the executor observes, and passes it to the feed, the ledger and the pane.

use std::io::Write;

use forge_agents::worker_log::WorkerLog;
use forge_model::Timestamp;
use forge_model::action::{self, AuditEntry, Refusal, Via};
use forge_model::activity::{Entry, Kind, Level};
use forge_model::ids::{CommitId, TaskId, TaskKey, WorkspaceName};
use forge_model::run::guest::Spend;
use forge_model::run::{AttemptStep, Outcome, PullRequestEvent, Run, RunEvent, RunSpec, SpentBudget, Workplace};
use forge_model::worker::Account;
use forge_runs::{Observer, Speaker};
use forge_store::Store;

use super::context::Runs;
use super::spending::{Origin, SpendCounter};

/// Puts a run's steps in the feed and its calls in the ledger, each with its task.
pub struct RunObserver {
    worker: String,
    /// Its task, or the branch that it lands.
    subject: TaskId,
    task: Option<TaskKey>,
    run: String,
    worktree: String,
    /// Where its reviewer works, if it has one.
    reviewers_tree: Option<String>,
    account: Option<Account>,
    has_a_pane: bool,
    store: Store,
    counter: SpendCounter,
    usage: Option<(Speaker, WorkerLog)>,
    /// Where the last line that `usage` has read began.
    last_offset: u64,
    /// The step whose words the pane shows last, and how much of them.
    shown: (String, usize),
}

impl RunObserver {
    pub fn new(runs: &Runs, run: &Run, workspace: WorkspaceName, has_a_pane: bool) -> Self {
        let spec = &run.spec;
        let store = runs.store.clone();
        Self {
            worker: spec.worker.clone(),
            subject: spec.task.clone(),
            task: spec.first_task().map(|id| TaskKey { workspace, id: id.clone() }),
            run: spec.id.to_string(),
            worktree: spec.workplace.as_ref().map(|place| place.worktree.clone()).unwrap_or_default(),
            reviewers_tree: spec.settings.reviewer.as_ref().and(spec.workplace.as_ref()).map(Workplace::reviewers_tree),
            account: run.account().cloned(),
            has_a_pane,
            counter: SpendCounter::new(&runs.environment, store.clone()),
            store,
            usage: None,
            last_offset: 0,
            shown: Default::default(),
        }
    }

    fn entry(&self, id: &str, at: Timestamp, kind: Kind, level: Level, text: &str) -> Entry {
        let entry = Entry::new(format!("run:{}:{id}", self.run), at, kind, level, text);
        self.task.iter().cloned().fold(Entry { worker: Some(self.worker.clone()), ..entry }, Entry::about)
    }

    /// An agent's words must not drive the terminal, and a pane that has closed is no error.
    fn show(&self, colour: &str, text: &str) {
        if self.has_a_pane {
            let text = text.replace(|c: char| c.is_control() && c != '\n', " ");
            let _ = write!(std::io::stdout(), "\x1b[{colour}m{text}\x1b[m").and_then(|()| std::io::stdout().flush());
        }
    }
}

/// A run goes on if the feed cannot be written, which the server then warns of.
impl Observer for RunObserver {
    async fn event(&mut self, run: &Run, event: &RunEvent) {
        let number = run.attempts.len();
        let (level, text) = match event {
            RunEvent::AttemptStarted { .. } => (Level::Info, format!("Attempt {number} has started")),
            RunEvent::Copied => (Level::Info, format!("{} is being checked", self.subject)),
            RunEvent::SetupStarted => (Level::Info, "Its worktree is being set up".into()),
            RunEvent::Finished { .. } | RunEvent::CheckStarted => {
                (Level::Info, format!("Attempt {number} is being checked"))
            }
            RunEvent::AttemptEnded { outcome, .. } => {
                let level = if matches!(outcome, Outcome::Failed { .. }) { Level::Warning } else { Level::Info };
                (level, format!("Attempt {number} has ended. {}", outcome.summary()))
            }
            RunEvent::AccountChanged { account } => {
                self.account = Some(account.clone());
                (Level::Info, format!("Its account is at a usage limit, so it goes on with {}", account.name))
            }
            RunEvent::HostAwaited { is_back: false } => (Level::Warning, run.status()),
            RunEvent::HostAwaited { is_back: true } => (Level::Info, format!("{} answers again", run.spec.host)),
            RunEvent::ReviewerStarted | RunEvent::ReviewerLimited { .. } => (Level::Info, run.status()),
            RunEvent::Reviewed { opinion } => (Level::Info, opinion.verdict.sentence().into()),
            RunEvent::Escalated { decision } => {
                (Level::Error, format!("It has used its attempts, and waits for {decision}"))
            }
            RunEvent::LandingStarted => (Level::Info, run.status()),
            RunEvent::Rejected { rejection, .. } => (Level::Warning, rejection.reason.clone()),
            RunEvent::Obstructed { reason } | RunEvent::Paused { reason, .. } => (Level::Warning, reason.clone()),
            RunEvent::PullRequest(event) => match event {
                PullRequestEvent::Opened { url, .. } => (Level::Info, format!("It has opened {url}")),
                PullRequestEvent::SentBack { feedback } => (Level::Warning, feedback.rejection.reason.clone()),
                PullRequestEvent::Waiting { .. } => (Level::Info, run.status()),
                PullRequestEvent::Closed { .. } | PullRequestEvent::Unreachable { .. } => {
                    (Level::Warning, run.status())
                }
                _ => return,
            },
            RunEvent::Ended { reason, .. } => (Level::Info, reason.clone()),
            _ => return,
        };
        self.show("1", &format!("\n{}: {text}\n", self.subject));
        let now = Timestamp::now();
        let _ =
            self.store.add_to_feed(&[self.entry(&now.as_nanosecond().to_string(), now, Kind::Run, level, &text)]).await;
    }

    async fn steps(&mut self, attempt: usize, steps: &[AttemptStep]) {
        let mut entries = Vec::new();
        for step in steps {
            let Some(tool) = &step.tool else {
                let (id, length) = std::mem::replace(&mut self.shown, (step.id.clone(), step.text.len()));
                self.show("0", step.text.get(if id == step.id { length } else { 0 }..).unwrap_or_default());
                continue;
            };
            match step.ended_at {
                None => self.show("36", &format!("{tool}({})\n", step.text)),
                Some(_) if step.failed => {
                    self.show("31", &format!("  {}\n", step.output.lines().next().unwrap_or("failed")))
                }
                Some(_) => {}
            }
            let level = if step.failed { Level::Warning } else { Level::Info };
            let entry = self.entry(&format!("{attempt}:{}", step.id), step.at, Kind::Tool, level, &step.text);
            entries.push(Entry { tool: Some(tool.clone()), ended_at: step.ended_at, ..entry });
        }
        if !entries.is_empty() {
            let _ = self.store.add_to_feed(&entries).await;
        }
    }

    fn line(&mut self, speaker: Speaker, offset: u64, text: &[u8]) {
        // A step that has failed reads the output again, and the same reader would take each call for a further one.
        let is_read_again = offset <= std::mem::replace(&mut self.last_offset, offset);
        self.usage.take_if(|(known, _)| *known != speaker || is_read_again);
        let name = || match speaker {
            Speaker::Agent(attempt) => format!("{}:{attempt}", self.run),
            Speaker::Reviewer(review) => format!("{}:review-{review}", self.run),
        };
        let fresh = || (speaker, WorkerLog::of(name()));
        let (_, reader) = self.usage.get_or_insert_with(fresh);
        let origin = Origin { folder: &self.worktree, worker: Some(&self.worker), account: self.account.as_ref() };
        self.counter.note_output(reader, offset, text, origin);
    }

    async fn spent(&mut self, since: Timestamp) -> Result<Spend, Refusal> {
        let folders: Vec<&String> = [&self.worktree].into_iter().chain(&self.reviewers_tree).collect();
        self.counter.spent_in(&folders, since).await
    }

    async fn spent_budgets(&mut self, run: &Run) -> Result<Vec<SpentBudget>, Refusal> {
        self.counter.spent_budgets(run).await
    }

    async fn audit_merge(&mut self, run: &Run, commit: &CommitId) -> Result<(), Refusal> {
        let RunSpec { id, task, base, workspace_folder, .. } = &run.spec;
        let approver = match &run.pull_request {
            Some(_) => run.merge_allowed_by().map(Into::into),
            None => run.inner.approval.as_ref().and_then(|approval| approval.by.clone()),
        };
        let step = match &run.pull_request {
            Some(own) => format!("Merge {}", own.url),
            None => format!("Fast-forward {base} in {workspace_folder} to {commit}"),
        };
        let how = if approver.is_some() || run.pull_request.is_some() { "" } else { ", with no review" };
        let closing = if run.has_an_agent() { format!(", and close {task}") } else { String::new() };
        let entry = AuditEntry {
            id: format!("merge-{id}").into(),
            at: Timestamp::now(),
            by: approver.unwrap_or_else(|| run.spec.by.clone()),
            via: Via::Run,
            title: format!("Merge {task} into {base}{how}"),
            steps: vec![step + &closing],
            outcome: action::Outcome::Done,
            result: vec![format!("Merged {task} into {base} as {commit:.10}")],
        };
        let written = self.store.add_to_audit_log(&entry).await;
        written
            .map_err(|cause| Refusal::new(format_args!("It is merged, but the audit log cannot be written: {cause}")))
    }
}
