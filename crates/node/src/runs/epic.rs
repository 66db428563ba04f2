//! The loop of an epic's run. It starts a run for each task, and holds them all to one budget.

use std::io::Write;
use std::time::Duration;

use forge_model::action::{Refusal, TaskChange};
use forge_model::format::counted;
use forge_model::run::{
    EpicStep, PauseCause, Run, RunEvent, RunSettings, RunSpec, RunState, SpentBudget, next_for_epic,
};
use forge_model::task::BoardTask;
use forge_runs::{Journal, Journals};
use tokio::time::sleep;

use super::context::Runs;
use super::spending::SpendCounter;
use super::start::spec_for;
use crate::editor::{WorkspaceEditor, find};

const REST: Duration = Duration::from_millis(500);
/// A tracker can be busy for a moment.
const MOST_ERRORS: u32 = 4;

struct EpicLoop<'a> {
    runs: &'a Runs,
    journal: &'a Journal,
    editor: WorkspaceEditor,
    journals: Journals,
    counter: SpendCounter,
}

pub async fn drive(runs: &Runs, journal: &Journal) -> Result<(), Refusal> {
    let RunSpec { workspace_folder, writer, worker, .. } = journal.read()?.spec;
    let mut editor = WorkspaceEditor::open(&runs.environment, &workspace_folder, &writer, worker)?;
    editor.scoring = runs.config.scoring.clone();
    let counter = SpendCounter::new(&runs.environment, runs.store.clone());
    let mut epic = EpicLoop { runs, journal, editor, journals: runs.journals.clone(), counter };
    let mut errors = 0;
    while journal.read()?.needs_a_loop() {
        match epic.step().await {
            Ok(()) => errors = 0,
            Err(cause) if errors == MOST_ERRORS => return Err(cause),
            Err(_) => errors += 1,
        }
        sleep(REST * (1 + errors * errors)).await;
    }
    Ok(())
}

impl EpicLoop<'_> {
    async fn step(&mut self) -> Result<(), Refusal> {
        let run = self.journal.read()?;
        let (all, _) = self.journals.read();
        if run.state == RunState::Paused {
            return Ok(());
        }
        for child in run.children(&all).filter(|child| !child.has_ended()) {
            self.keep_going(&run, child).await?;
        }
        if run.state == RunState::Stopping {
            let have_ended = run.children(&all).all(Run::has_ended);
            return if have_ended { self.end(false, run.status()) } else { Ok(()) };
        }
        let board = self.editor.board().await?;
        let epic = find(&board, &run.spec.task)?;
        if epic.is_finished() {
            return self.wind_up(epic, &run, &all);
        }
        let next = next_for_epic(epic, &run, &all);
        if let Some(pause) = self.pause_for_spend(&run, &all, &next).await? {
            return self.runs.pass_down(&run, &pause).await;
        }
        match next {
            EpicStep::CallBack(reason) if run.reason.as_ref() == Some(&reason) => Ok(()),
            EpicStep::CallBack(_) => self.call_back(&run).await,
            EpicStep::AskLeave(reason) => self.journal.add(&RunEvent::trouble(reason)),
            _ if run.state == RunState::Blocked => self.journal.add(&RunEvent::Cleared),
            EpicStep::Wait => Ok(()),
            EpicStep::Close(epic) => {
                self.editor
                    .change(epic, TaskChange::Close { reason: "All its tasks are done".into(), drop: false })
                    .await
            }
            EpicStep::Start(task) => self.start(task, &run, &all).await,
        }
    }

    /// It looks again first, since a bead whose decision is being answered is blocked for a moment by nothing.
    async fn call_back(&mut self, run: &Run) -> Result<(), Refusal> {
        let _turn = self.editor.turn_to_ask().await?;
        let board = self.editor.board().await?;
        match next_for_epic(find(&board, &run.spec.task)?, run, &self.journals.read().0) {
            EpicStep::CallBack(reason) => self.journal.add(&RunEvent::Obstructed { reason }),
            _ => Ok(()),
        }
    }

    fn end(&self, is_merged: bool, reason: String) -> Result<(), Refusal> {
        self.journal.add(&RunEvent::Ended { is_merged, reason })
    }

    /// Makes up for a loop that was killed, with no server running too, and for an order that was not passed on.
    async fn keep_going(&self, run: &Run, child: &Run) -> Result<(), Refusal> {
        let journal = self.journals.journal(&child.spec.id);
        if run.state == RunState::Stopping && child.state != RunState::Stopping {
            journal.add(&RunEvent::StopAsked { reason: run.status() })?;
        } else if child.inner.pause == Some(PauseCause::Epic) {
            let _turn = self.journals.turn().await?;
            if self.journal.read()?.state != RunState::Paused && journal.read()?.inner.pause == Some(PauseCause::Epic) {
                journal.add(&RunEvent::Resumed { budget_usd: None, setup: None })?;
            }
        }
        self.runs.ensure_loop(&journal).await
    }

    fn wind_up(&self, epic: BoardTask<'_>, run: &Run, all: &[Run]) -> Result<(), Refusal> {
        let open: Vec<&Run> = run.children(all).filter(|child| !child.has_ended()).collect();
        for child in open.iter().filter(|child| child.state != RunState::Stopping) {
            self.journals.journal(&child.spec.id).add(&RunEvent::StopAsked { reason: "Its epic was closed".into() })?;
        }
        if !open.is_empty() {
            return Ok(());
        }
        let merged = run.children(all).filter(|child| child.state == RunState::Merged).count();
        let progress = epic.progress().unwrap_or_default();
        let is_complete = progress.done == progress.total;
        let rest = if is_complete { String::new() } else { format!(" and {progress}") };
        self.end(is_complete, format!("Its epic is closed, with {} merged{rest}", counted(merged, "task")))
    }

    /// Each of its tasks' runs looks at the shared budgets by itself, so the epic does only before it starts another.
    async fn pause_for_spend(
        &mut self,
        run: &Run,
        all: &[Run],
        next: &EpicStep<'_>,
    ) -> Result<Option<RunEvent>, Refusal> {
        let would_start = matches!(next, EpicStep::Start(_));
        let is_spending =
            |child: &Run| matches!(child.state, RunState::Starting | RunState::Working | RunState::Retrying);
        if (would_start || run.children(all).any(is_spending))
            && let Some(reason) = run.overspent(all)
        {
            return Ok(Some(RunEvent::trouble(reason)));
        }
        let spent = if would_start { self.counter.spent_budgets(run).await? } else { Vec::new() };
        Ok((!spent.is_empty())
            .then(|| RunEvent::paused(PauseCause::Budgets(spent.clone()), SpentBudget::sentence(&spent))))
    }

    async fn start(&self, task: BoardTask<'_>, run: &Run, all: &[Run]) -> Result<(), Refusal> {
        let turn = self.journals.turn().await?;
        if self.journal.read()?.state != RunState::Working {
            return Ok(());
        }
        let RunSpec { id, by, base, checkout, settings, .. } = run.spec.clone();
        // A set-up that a person has mended for one task is the one for the next too.
        let mended = run.children(all).chain([run]).filter(|one| one.setup != one.spec.settings.setup).last();
        let setup = mended.unwrap_or(run).setup.clone();
        let settings = RunSettings { budget_usd: settings.task_budget_usd, task_budget_usd: None, setup, ..settings };
        let own = spec_for(task, settings, None, &self.runs.environment).await?;
        let started = self.runs.start_in_turn(RunSpec { parent: Some(id), by, base, checkout, ..own }, &turn).await?;
        // A pane that has closed is no error.
        let _ = writeln!(std::io::stdout(), "Started {started} on {}", task.id().as_str().escape_debug());
        Ok(())
    }
}
