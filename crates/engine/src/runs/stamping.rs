//! Puts a run's worker and bead on all that the executor observes, and passes it to the feed, the ledger and the pane.

use std::io::Write;

use forge_agents::usage::{Line, Lineage, Reader, WorkerLog};
use forge_costs::{Ledger, Reporter};
use forge_model::Timestamp;
use forge_model::activity::{Entry, Kind, Level};
use forge_model::ids::{TaskKey, WorkspaceName};
use forge_model::run::{AttemptStep, Charter, Outcome, Run, RunEvent};
use forge_model::spend::{Call, Finding, Totals};
use forge_runs::Observer;
use forge_store::Store;

use super::Runs;

pub struct Stamping {
    worker: String,
    task: TaskKey,
    run: String,
    worktree: String,
    has_a_pane: bool,
    store: Store,
    ledger: Ledger,
    reporter: Reporter,
    usage: Option<(usize, Reader)>,
    unwritten: Vec<Finding>,
    /// The step whose words the pane shows last, and how much of them.
    shown: (String, usize),
}

impl Stamping {
    pub fn new(runs: &Runs, charter: &Charter, workspace: WorkspaceName, has_a_pane: bool) -> Self {
        let store = runs.store.clone();
        Self {
            worker: charter.worker.clone(),
            task: TaskKey { workspace, id: charter.task.clone() },
            run: charter.id.to_string(),
            worktree: charter.workplace.as_ref().map(|place| place.worktree.clone()).unwrap_or_default(),
            has_a_pane,
            ledger: Ledger::new(store.clone(), runs.environment.log_roots(), Default::default()),
            reporter: Reporter::new(store.clone(), runs.config.spending.prices.clone()),
            store,
            usage: None,
            unwritten: Vec::new(),
            shown: Default::default(),
        }
    }

    fn entry(&self, id: &str, at: Timestamp, kind: Kind, level: Level, text: &str) -> Entry {
        let entry = Entry::new(format!("run:{}:{id}", self.run), at, kind, level, text);
        Entry { worker: Some(self.worker.clone()), ..entry }.about(self.task.clone())
    }

    /// An agent's words must not drive the terminal, and a pane that has closed is no error.
    fn show(&self, colour: &str, text: &str) {
        if self.has_a_pane {
            let text = text.replace(|c: char| c.is_control() && c != '\n', " ");
            let _ = write!(std::io::stdout(), "\x1b[{colour}m{text}\x1b[m").and_then(|()| std::io::stdout().flush());
        }
    }
}

/// A run goes on if the database cannot be written, which the server then warns of.
impl Observer for Stamping {
    async fn event(&mut self, run: &Run, event: &RunEvent) {
        let number = run.attempts.len();
        let (level, text) = match event {
            RunEvent::AttemptStarted { .. } => (Level::Info, format!("Attempt {number} has started")),
            RunEvent::CheckStarted => (Level::Info, format!("Attempt {number} is being checked")),
            RunEvent::AttemptEnded { outcome, .. } => {
                let level = if matches!(outcome, Outcome::Failed { .. }) { Level::Warning } else { Level::Info };
                (level, format!("Attempt {number} has ended. {}", outcome.summary()))
            }
            RunEvent::Escalated { decision } => {
                (Level::Error, format!("It has used its attempts, and waits for {decision}"))
            }
            RunEvent::MergeRefused { reason, .. } | RunEvent::Paused { reason, .. } => (Level::Warning, reason.clone()),
            RunEvent::Ended { reason, .. } => (Level::Info, reason.clone()),
            _ => return,
        };
        self.show("1", &format!("\n{}: {text}\n", self.task.id));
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

    /// For a command that leaves no log of its own. An agent's calls have the same keys here as in its log.
    fn line(&mut self, attempt: usize, offset: u64, text: &[u8]) {
        self.usage.take_if(|(known, _)| *known != attempt);
        let fresh = || (attempt, Reader::WorkerLog(WorkerLog::of(format!("{}:{attempt}", self.run))));
        let (_, reader) = self.usage.get_or_insert_with(fresh);
        for finding in
            reader.read(Line { text, offset, undated: Timestamp::now() }, &mut Lineage::default()).into_iter().flatten()
        {
            self.unwritten.push(match finding {
                Finding::Call(call) => Finding::Call(Call {
                    folder: Some(self.worktree.clone()),
                    worker: Some(self.worker.clone()),
                    ..call
                }),
                Finding::Turn(_) => continue,
                other => other,
            });
        }
    }

    async fn spent(&mut self, since: Timestamp) -> Option<Totals> {
        self.reporter.prepare().await.ok()?;
        self.ledger.import_all().await.ok()?;
        if !self.unwritten.is_empty() {
            self.store.record(&self.unwritten, &[]).await.ok()?;
            self.unwritten.clear();
        }
        self.reporter.within(&self.worktree, since).await.ok()
    }
}
