//! The loop of an epic's run. It starts a run for each task, and holds them all to one budget.

use std::io::Write;
use std::time::Duration;

use forge_model::action::{Refusal, TaskChange};
use forge_model::format::counted;
use forge_model::run::{Charter, EpicStep, Run, RunEvent, RunState, Settings, next_for_epic};
use forge_runs::{Journal, Shelf};
use tokio::time::sleep;

use super::desk::{Desk, find};
use super::{Runs, charter_for};

const REST: Duration = Duration::from_millis(500);
/// A tracker can be busy for a moment.
const MOST_ERRORS: u32 = 4;

pub async fn drive(runs: &Runs, journal: &Journal) -> Result<(), Refusal> {
    let Charter { workspace_folder, writer, worker, .. } = journal.read()?.charter;
    let (mut desk, mut shelf) =
        (Desk::open(&runs.environment, &workspace_folder, &writer, worker)?, runs.shelf.clone());
    desk.scoring = runs.config.scoring.clone();
    let mut errors = 0;
    while journal.read()?.needs_a_loop() {
        match step(runs, journal, &mut desk, &mut shelf).await {
            Ok(()) => errors = 0,
            Err(cause) if errors == MOST_ERRORS => return Err(cause),
            Err(_) => errors += 1,
        }
        sleep(REST * (1 + errors * errors)).await;
    }
    Ok(())
}

async fn step(runs: &Runs, journal: &Journal, desk: &mut Desk, shelf: &mut Shelf) -> Result<(), Refusal> {
    let (run, (all, _)) = (journal.read()?, shelf.read());
    let end = |is_merged, reason| journal.add(&RunEvent::Ended { is_merged, reason });
    match run.state {
        RunState::Stopping if run.children(&all).all(Run::has_ended) => return end(false, run.status()),
        RunState::Working => {}
        _ => return Ok(()),
    }
    // A loop that was killed is started again, with no server running too.
    for child in run.children(&all) {
        runs.ensure_loop(&shelf.journal(&child.charter.id)).await?;
    }
    let board = desk.board().await?;
    let epic = find(&board, &run.charter.task)?;
    if epic.is_finished() {
        let open: Vec<&Run> = run.children(&all).filter(|child| !child.has_ended()).collect();
        for child in open.iter().filter(|child| child.state != RunState::Stopping) {
            shelf.journal(&child.charter.id).add(&RunEvent::StopAsked { reason: "Its epic was closed".into() })?;
        }
        if !open.is_empty() {
            return Ok(());
        }
        let merged = run.children(&all).filter(|child| child.state == RunState::Merged).count();
        let is_complete = epic.progress().is_some_and(|progress| progress.done == progress.total);
        return end(is_complete, format!("Its epic is closed, with {} merged", counted(merged, "task")));
    }
    let next = next_for_epic(epic, &run, &all);
    let is_spending = matches!(next, EpicStep::Start(_))
        || run
            .children(&all)
            .any(|child| matches!(child.state, RunState::Starting | RunState::Working | RunState::Retrying));
    if let Some(reason) = run.overspent(&all).filter(|_| is_spending) {
        return runs.pass_down(&run, &RunEvent::Paused { reason, is_trouble: true }).await;
    }
    match next {
        EpicStep::Wait => Ok(()),
        EpicStep::GiveUp(reason) => end(false, reason),
        EpicStep::Close(epic) => {
            desk.change(epic, TaskChange::Close { reason: "All its tasks are closed".into(), drop: false }).await
        }
        EpicStep::Start(task) => {
            let turn = shelf.turn().await?;
            if journal.read()?.state != RunState::Working {
                return Ok(());
            }
            let Charter { id, by, base, settings, .. } = run.charter;
            let own = charter_for(task, Settings { budget_usd: None, ..settings }, None, &runs.environment)?;
            let started = runs.start_in_turn(Charter { parent: Some(id), by, base, ..own }, &turn).await?;
            // A pane that has closed is no error.
            let _ = writeln!(std::io::stdout(), "Started {started} on {}", task.id().as_str().escape_debug());
            Ok(())
        }
    }
}
