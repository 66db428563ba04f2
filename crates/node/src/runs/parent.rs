//! What the loops of an epic's run and of a run of the ready tasks share. Each starts a run for a task, and holds them all to one budget.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use forge_model::action::{Refusal, TaskChange};
use forge_model::run::{PauseCause, Placement, Run, RunEvent, RunSettings, RunSpec, RunState, SpentBudget};
use forge_model::task::BoardTask;
use forge_model::worker::Tier;
use forge_runs::{Journal, Journals, check_room};
use tokio::time::sleep;

use super::context::Runs;
use super::fleet_look::{FleetLook, StartNode};
use super::placing::{agent_of, move_to};
use super::spending::SpendCounter;
use super::start::spec_for;
use crate::editor::WorkspaceEditor;

const REST: Duration = Duration::from_millis(500);
/// Between looks at hosts that are all full.
const FULL_PAUSE: Duration = Duration::from_secs(3);
/// A tracker can be busy for a moment.
const MOST_ERRORS: u32 = 4;

/// The loop of a run that starts others.
pub struct ParentLoop<'a> {
    pub runs: &'a Runs,
    pub journal: &'a Journal,
    pub editor: WorkspaceEditor,
    pub journals: Journals,
    pub fleet: FleetLook,
    counter: SpendCounter,
}

/// `step` gets the run and all runs, whenever the run is free to go on.
pub async fn drive<'a>(
    runs: &'a Runs,
    journal: &'a Journal,
    start_node: StartNode,
    mut step: impl AsyncFnMut(&mut ParentLoop<'a>, &Run, &[Run]) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let RunSpec { workspace_folder, writer, worker, .. } = journal.read()?.spec;
    let mut editor = WorkspaceEditor::open(&runs.environment, &workspace_folder, &writer, worker)?;
    editor.scoring = runs.config.scoring.clone();
    let counter = SpendCounter::new(&runs.environment, runs.store.clone());
    let mut parent = ParentLoop {
        runs,
        journal,
        editor,
        journals: runs.journals.clone(),
        fleet: FleetLook::new(start_node),
        counter,
    };
    let mut errors = 0;
    loop {
        let run = journal.read()?;
        if !run.needs_a_loop() {
            return Ok(());
        }
        let (all, _) = parent.journals.read();
        let stepped = match parent.obey(&run, &all).await {
            Ok(()) if matches!(run.state, RunState::Working | RunState::Blocked) => step(&mut parent, &run, &all).await,
            obeyed => obeyed,
        };
        match stepped {
            Ok(()) => errors = 0,
            Err(cause) if errors == MOST_ERRORS => return Err(cause),
            Err(_) => errors += 1,
        }
        sleep(REST * (1 + errors * errors)).await;
    }
}

impl ParentLoop<'_> {
    /// Passes on a stop or a resume, and ends a run whose stop is complete.
    async fn obey(&self, run: &Run, all: &[Run]) -> Result<(), Refusal> {
        if run.state == RunState::Paused {
            return Ok(());
        }
        for child in run.children(all).filter(|child| !child.has_ended()) {
            self.keep_going(run, child).await?;
        }
        if run.state == RunState::Stopping && run.children(all).all(Run::has_ended) {
            return self.end(false, run.status());
        }
        Ok(())
    }

    pub fn end(&self, is_complete: bool, reason: String) -> Result<(), Refusal> {
        self.journal.add(&RunEvent::Ended { is_merged: is_complete, reason })
    }

    /// Makes up for a loop that was killed, with no server running too, and for an order that was not passed on.
    async fn keep_going(&self, run: &Run, child: &Run) -> Result<(), Refusal> {
        let journal = self.journals.journal(&child.spec.id);
        if run.state == RunState::Stopping && child.state != RunState::Stopping {
            journal.add(&RunEvent::StopAsked { reason: run.status() })?;
        } else if child.inner.pause == Some(PauseCause::Epic) {
            let _turn = self.journals.turn().await?;
            if self.journal.read()?.state != RunState::Paused && journal.read()?.inner.pause == Some(PauseCause::Epic) {
                journal.add(&RunEvent::RESUMED)?;
            }
        }
        self.runs.ensure_loop(&journal).await
    }

    /// Pauses it and its tasks if it may spend no more, or has no room for the task that it `would_start`. It says whether it has.
    pub async fn pause_if_it_must(&mut self, run: &Run, all: &[Run], would_start: bool) -> Result<bool, Refusal> {
        let is_spending =
            |child: &Run| child.is_under_way() && !child.is_past_spending() && child.state != RunState::Limited;
        let overspent = run.overspent(all).filter(|_| would_start || run.children(all).any(is_spending));
        let pause = match overspent {
            Some(reason) => RunEvent::trouble(reason),
            // Each of its tasks' runs looks at the rest by itself.
            None if !would_start => return Ok(false),
            None if let Err(cause) = self.check_the_disks(run) => RunEvent::trouble(cause),
            None => match self.counter.spent_budgets(run).await? {
                spent if spent.is_empty() => return Ok(false),
                spent => RunEvent::paused(PauseCause::Budgets(spent.clone()), SpentBudget::sentence(&spent)),
            },
        };
        self.runs.pass_down(run, &pause).await.map(|()| true)
    }

    /// A worktree is on one, and its commits go on the other.
    fn check_the_disks(&self, run: &Run) -> Result<(), Refusal> {
        check_room(&self.runs.environment.forge_home)?;
        check_room(Path::new(&run.spec.workspace_folder))
    }

    /// Notes that its work has come to rest or has gone on, which is how its report falls due.
    pub fn note_idleness(&self, run: &Run, is_idle: bool) -> Result<(), Refusal> {
        if run.inner.is_idle == is_idle {
            return Ok(());
        }
        self.journal.add(if is_idle { &RunEvent::Idled } else { &RunEvent::Cleared })
    }

    pub async fn close(&mut self, epic: BoardTask<'_>) -> Result<(), Refusal> {
        self.editor.change(epic, TaskChange::Close { reason: "All its tasks are done".into(), drop: false }).await
    }

    /// If runs are spread over hosts, it goes by the last look at those, and waits a while if none has a free place.
    pub async fn start(&self, task: BoardTask<'_>, run: &Run, all: &[Run]) -> Result<(), Refusal> {
        let settings = &run.spec.settings;
        let at_work: Vec<_> =
            run.children(all).filter(|child| child.takes_a_place()).map(|child| &child.spec.host).collect();
        let site = settings.hosts.choose(&self.fleet.sites, agent_of(settings), &at_work);
        if settings.hosts != Placement::Home {
            match (site, &run.reason) {
                (None, None) => self.journal.add(&RunEvent::PlaceAwaited)?,
                (Some(_), Some(_)) => self.journal.add(&RunEvent::Cleared)?,
                _ => {}
            }
            if site.is_none() {
                sleep(FULL_PAUSE).await;
                return Ok(());
            }
        }
        let turn = self.journals.turn().await?;
        let now = self.journal.read()?;
        if now.state != RunState::Working || now.inner.is_finishing {
            return Ok(());
        }
        let RunSpec { id, by, base, checkout, .. } = run.spec.clone();
        let mut own = spec_for(task, settings_for(task, run, all), None, &self.runs.environment).await?;
        if let Some(site) = site {
            move_to(site, &mut own);
        }
        let started = self.runs.start_in_turn(RunSpec { parent: Some(id), by, base, checkout, ..own }, &turn).await?;
        // A pane that has closed is no error.
        let _ = writeln!(std::io::stdout(), "Started {started} on {}", task.id().as_str().escape_debug());
        Ok(())
    }
}

fn settings_for(task: BoardTask<'_>, run: &Run, all: &[Run]) -> RunSettings {
    let mut settings = run.spec.settings.clone();
    settings.budget_usd = settings.task_budget_usd.take();
    // A set-up that a person has mended for one task is the one for the next too.
    let mended = run.children(all).chain([run]).filter(|one| one.setup != one.spec.settings.setup).last();
    settings.setup = mended.unwrap_or(run).setup.clone();
    settings.check = run.check.clone();
    if let Some(models) = settings.tier_models.take() {
        let tier = Tier::for_priority(task.record().priority);
        settings.model = models.of(tier).cloned();
        settings.stronger_models = models.above(tier);
    }
    settings.choose_by_record(task.record());
    settings
}
