//! A task, as the executor's job.

use std::path::Path;

use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::action::{Refusal, TaskChange};
use forge_model::ids::{TaskId, WorkspaceName};
use forge_model::peer::Client;
use forge_model::run::{self, Prompt, RUN_VARIABLE, Run, RunEvent, RunSpec, RunState, landing_queue};
use forge_model::task::{Ask, AskKind, NewAsk, Status, Task};
use forge_model::worker::Account;
use forge_model::workspace::{Writer, unique_names};
use forge_runs::{Job, JobStatus, Journals, Mark};

use super::author;
use super::context::Runs;
use super::host::RunHost;
use super::start::towards_work;
use crate::editor::{WorkspaceEditor, find};
use crate::{accounts, machine};

/// A task, as the executor sees it.
pub struct TaskJob {
    /// A branch can be landed in a project that has no tasks.
    editor: Result<WorkspaceEditor, Refusal>,
    spec: RunSpec,
    runs: Runs,
    journals: Journals,
    host: RunHost,
}

impl TaskJob {
    pub fn new(runs: &Runs, spec: &RunSpec) -> Self {
        let editor =
            WorkspaceEditor::open(&runs.environment, &spec.workspace_folder, &spec.writer, spec.worker.clone());
        Self {
            editor,
            spec: spec.clone(),
            runs: runs.clone(),
            journals: runs.journals.clone(),
            host: RunHost::new(runs, &spec.host),
        }
    }

    fn editor(&mut self) -> Result<&mut WorkspaceEditor, Refusal> {
        self.editor.as_mut().map_err(|cause| cause.clone())
    }

    /// A branch's tasks are its agent's to change, but for those that it has handed in.
    async fn mark_the_branchs_tasks(&mut self, tasks: &[TaskId], mark: Mark<'_>) -> Result<(), Refusal> {
        let Mark::Done { report } = mark else { return Ok(()) };
        for id in tasks {
            let editor = self.editor()?;
            if editor.board().await?.get(id.as_str()).is_some_and(|task| task.record().status == Status::Review) {
                editor.complete_task(id, report).await?;
            }
        }
        Ok(())
    }

    pub fn workspace_name(&self) -> WorkspaceName {
        let folder = Path::new(&self.spec.workspace_folder);
        unique_names(&[folder]).pop().unwrap_or_else(|| self.spec.workspace_folder.as_str().into())
    }

    /// Only that loop holds this run to the epic's budget, so it is started again if it has been killed.
    async fn epic_with_its_loop(&self) -> Result<Option<Run>, Refusal> {
        let Some(journal) = self.spec.parent.as_ref().map(|id| self.journals.journal(id)) else { return Ok(None) };
        if journal.read().is_ok()
            && !journal.has_a_loop()
            && let Err(cause) = self.runs.ensure_loop(&journal).await
        {
            journal.add(&RunEvent::trouble(cause))?;
        }
        Ok(journal.read().ok())
    }
}

impl Job for TaskJob {
    async fn job_status(&mut self, run: &Run) -> Result<JobStatus, Refusal> {
        if self.spec.source.is_some() {
            return Ok(JobStatus::default());
        }
        let board = self.editor()?.board().await?;
        let Some(task) = board.get(self.spec.task.as_str()) else {
            return Ok(JobStatus { is_astray: true, ..JobStatus::default() });
        };
        let record = task.record();
        let family = task.with_descendants();
        let decisions =
            || family.iter().flat_map(|member| member.asks()).filter(|ask| ask.asked.kind == AskKind::Decision);
        let closer = if task.is_finished() { self.editor()?.closer(task.id()).await } else { None };
        let other = |name: Option<String>| name.filter(|name| *name != self.spec.worker);
        let is_a_task = |hold: &&TaskId| decisions().all(|ask| ask.id != **hold);
        let epic = self.epic_with_its_loop().await?;
        Ok(JobStatus {
            unheard: run::unheard_answers(task, run).iter().map(|ask| ask.id.clone()).collect(),
            new_brief: run::is_revised(task, run).then(|| run::brief(task, run)),
            unfinished: run::late_subtasks(task, run).iter().map(|sub| sub.id().clone()).collect(),
            waits_on: task.blocked_by().iter().filter(is_a_task).cloned().collect(),
            is_epic_paused: epic.is_some_and(|epic| epic.state == RunState::Paused),
            is_closed: task.is_finished(),
            is_submitted: record.status == Status::Review,
            has_open_decision: decisions().any(Ask::is_open),
            asked_at: decisions().filter_map(|ask| ask.asked_at).max(),
            lost: (other(closer).map(|name| format!("Its task was closed by {name}")))
                .or(other(record.assignee.clone()).map(|name| format!("Its task was given to {name}"))),
            is_astray: record.assignee.is_none() && !task.is_finished(),
        })
    }

    async fn mark(&mut self, mark: Mark<'_>) -> Result<(), Refusal> {
        if let Some(source) = self.spec.source.clone() {
            return self.mark_the_branchs_tasks(&source.tasks, mark).await;
        }
        let id = &self.spec.task.clone();
        let worker = &self.spec.worker.clone();
        // Beads have neither status, and stay in progress.
        let towards = |to: Status| {
            move |task: &Task, is_card| match towards_work(task, is_card, worker) {
                _ if task.status == to => None,
                None if is_card => Some(TaskChange::Move { to: to.clone() }),
                step => step,
            }
        };
        let released = |task: &Task, _| match task.status {
            _ if task.is_finished() || task.assignee.as_ref() != Some(worker) => None,
            Status::Review => Some(TaskChange::Move { to: Status::InProgress }),
            _ => Some(TaskChange::Release),
        };
        match mark {
            Mark::InHand => self.editor()?.bring(id, |task, is_card| towards_work(task, is_card, worker)).await,
            Mark::InReview => self.editor()?.bring(id, towards(Status::Review)).await,
            Mark::Failed => self.editor()?.bring(id, towards(Status::Failed)).await,
            Mark::Done { report } => self.editor()?.complete_task(id, report).await,
            Mark::Dropped { reason } => self.editor()?.drop_task(id, reason).await,
            Mark::Released => {
                let Some(is_held) =
                    self.editor()?.board().await?.get(id.as_str()).map(|task| task.asks().any(Ask::holds_its_task))
                else {
                    return Ok(());
                };
                self.editor()?.bring(id, released).await?;
                // A tracker knows nothing of the decision, and would list the task as ready.
                let blocked = |task: &Task, is_card: bool| {
                    (is_held && !is_card && task.status == Status::Open)
                        .then_some(TaskChange::Move { to: Status::Blocked })
                };
                self.editor()?.bring(id, blocked).await
            }
        }
    }

    async fn prompt(&mut self, run: &Run, conflicts: &[String], forge: Option<&str>) -> Result<Prompt, Refusal> {
        let board = self.editor()?.board().await?;
        let (all, _) = self.journals.read();
        Ok(run::prompt(
            find(&board, &self.spec.task)?,
            run,
            &all,
            forge.unwrap_or(&machine::own_command(&self.runs.environment)),
            conflicts,
        ))
    }

    async fn task_for_a_reviewer(&mut self, run: &Run) -> Result<String, Refusal> {
        let board = self.editor()?.board().await?;
        Ok(run::task_for_a_reviewer(find(&board, &self.spec.task)?, run, &self.journals.read().0))
    }

    fn account_to_move_to(&mut self, run: &Run) -> Option<(Account, Variables)> {
        if self.spec.settings.spare_accounts.is_empty() {
            return None;
        }
        let account = run.account_to_move_to(&self.journals.read().0, Timestamp::now())?.clone();
        let variables = accounts::variables_for(Some(&account), &self.runs.environment.variables);
        Some((account, variables))
    }

    fn has_a_place(&mut self, run: &Run) -> bool {
        self.spec.parent.is_none() || run.may_begin_an_attempt(&self.journals.read().0)
    }

    async fn host(&mut self) -> Result<Option<Client>, Refusal> {
        self.host.reach().await
    }

    fn check_its_host(&self) -> Result<(), Refusal> {
        self.host.settings().map(drop)
    }

    async fn copy_the_hosts_ledger(&mut self) {
        self.host.copy_ledger().await;
    }

    async fn note_attempt(&mut self, attempts: u32, context_hash: &str) -> Result<(), Refusal> {
        if self.spec.writer != Writer::Cards {
            return Ok(());
        }
        let id = self.spec.task.clone();
        forge_tasks::cards::note_attempt(self.editor()?.location.root(), &id, attempts, context_hash).await
    }

    async fn raise(&mut self, decision: NewAsk) -> Result<TaskId, Refusal> {
        let id = self.spec.task.clone();
        Ok(self.editor()?.ask(&id, &decision).await?.0)
    }

    async fn withdraw(&mut self, decision: &TaskId, why: &str) -> Result<(), Refusal> {
        if self.editor()?.board().await?.set().asks.iter().any(|ask| ask.id == *decision && ask.is_open()) {
            self.editor()?.answer(decision, why).await?;
        }
        Ok(())
    }

    async fn answer_to(&mut self, decision: &TaskId) -> Result<Option<String>, Refusal> {
        Ok(self
            .editor()?
            .board()
            .await?
            .set()
            .asks
            .iter()
            .find(|ask| ask.id == *decision)
            .and_then(|ask| ask.answer.clone()))
    }

    async fn tell_the_author(&mut self, message: &str) -> Result<String, Refusal> {
        author::tell(&self.runs, &self.spec, message).await
    }

    async fn is_next_to_land(&mut self, run: &Run) -> Result<bool, Refusal> {
        let (all, _) = self.journals.read();
        let queue = landing_queue(&all, run.repository().unwrap_or_default());
        let Some(first) = queue.first() else { return Ok(false) };
        let journal = self.journals.journal(&first.spec.id);
        if let Err(cause) = self.runs.ensure_loop(&journal).await {
            journal.add(&RunEvent::trouble(cause))?;
        }
        Ok(first.spec.id == run.spec.id)
    }

    fn stopped_run_that_pushed(&mut self) -> Option<Run> {
        let (mut all, _) = self.journals.read();
        all.retain(|run| run.spec.id != self.spec.id && run.is_for(&self.spec.workspace_folder, &self.spec.task));
        let mut stopped = all.into_iter().rev().take_while(|run| run.state == RunState::Stopped);
        stopped.find(|run| run.inner.publication.pushed.is_some())
    }

    fn has_neighbours(&mut self) -> bool {
        let is_a_neighbour =
            |other: &Run| other.spec.id != self.spec.id && other.spec.workspace_folder == self.spec.workspace_folder;
        self.journals.read().0.iter().any(|other| !other.has_ended() && !other.is_a_parent() && is_a_neighbour(other))
    }

    fn commands(&self) -> Vec<String> {
        ["ask", "task", "check"]
            .map(|command| format!("{} {command}", machine::own_command(&self.runs.environment)))
            .into()
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        let RunSpec { id, task, worker, workspace_folder, .. } = &self.spec;
        let own = [
            (RUN_VARIABLE, id.to_string()),
            ("FORGE_HOME", self.runs.environment.forge_home.display().to_string()),
            ("FORGE_TASK", task.to_string()),
            ("FORGE_WORKSPACE", workspace_folder.clone()),
        ];
        let names = ["FORGE_WORKER_ID", "FORGE_ACTOR", "BEADS_ACTOR", "BD_ACTOR"].map(|name| (name, worker.clone()));
        // Or br would change the worktree's own copy of the beads.
        let with_beads = self.editor.as_ref().ok().filter(|_| self.spec.writer != Writer::Cards);
        let store = with_beads.map(|editor| ("BEADS_DIR", editor.location.beads().display().to_string()));
        own.into_iter().chain(names).chain(store).collect()
    }
}
