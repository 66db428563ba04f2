//! The loop of an epic's run.

use forge_model::action::Refusal;
use forge_model::format::counted;
use forge_model::run::{EpicStep, Placement, Run, RunEvent, RunState, next_for_epic};
use forge_model::task::BoardTask;
use forge_runs::Journal;

use super::context::Runs;
use super::fleet_look::StartNode;
use super::held_tasks::held_on_hosts;
use super::parent::{self, ParentLoop};
use crate::editor::find;

pub async fn drive(runs: &Runs, journal: &Journal, start_node: StartNode) -> Result<(), Refusal> {
    parent::drive(runs, journal, start_node, step).await
}

async fn step(parent: &mut ParentLoop<'_>, run: &Run, all: &[Run]) -> Result<(), Refusal> {
    let board = parent.editor.board().await?;
    let epic = find(&board, &run.spec.task)?;
    if epic.is_finished() {
        return wind_up(parent, epic, run, all);
    }
    let mut next = next_for_epic(epic, run, all, parent.fleet.held_lately());
    let has_hosts = run.spec.settings.hosts != Placement::Home || !parent.runs.config.hosts.is_empty();
    if has_hosts && matches!(next, EpicStep::Start(_)) {
        let held = parent.fleet.held_now(parent.runs, &parent.editor.location, held_on_hosts).await?;
        next = next_for_epic(epic, run, all, held);
    }
    if parent.pause_if_it_must(run, all, matches!(next, EpicStep::Start(_))).await? {
        return Ok(());
    }
    match next {
        EpicStep::CallBack(reason) if run.reason.as_ref() == Some(&reason) => Ok(()),
        EpicStep::CallBack(_) => call_back(parent, run).await,
        EpicStep::AskLeave(reason) => parent.journal.add(&RunEvent::trouble(reason)),
        _ if run.state == RunState::Blocked => parent.journal.add(&RunEvent::Cleared),
        EpicStep::Wait => parent.note_idleness(run, !run.children(all).any(Run::is_under_way)),
        _ if run.inner.is_idle => parent.note_idleness(run, false),
        EpicStep::Close(epic) => parent.close(epic).await,
        EpicStep::Start(task) => parent.start(task, run, all).await,
    }
}

/// It looks again first, since a bead whose decision is being answered is blocked for a moment by nothing.
async fn call_back(parent: &mut ParentLoop<'_>, run: &Run) -> Result<(), Refusal> {
    let _turn = parent.editor.turn_to_ask().await?;
    let board = parent.editor.board().await?;
    match next_for_epic(find(&board, &run.spec.task)?, run, &parent.journals.read().0, parent.fleet.held_lately()) {
        EpicStep::CallBack(reason) => parent.journal.add(&RunEvent::Obstructed { reason }),
        _ => Ok(()),
    }
}

fn wind_up(parent: &ParentLoop<'_>, epic: BoardTask<'_>, run: &Run, all: &[Run]) -> Result<(), Refusal> {
    let open: Vec<&Run> = run.children(all).filter(|child| !child.has_ended()).collect();
    for child in open.iter().filter(|child| child.state != RunState::Stopping) {
        parent.journals.journal(&child.spec.id).add(&RunEvent::StopAsked { reason: "Its epic was closed".into() })?;
    }
    if !open.is_empty() {
        return Ok(());
    }
    let merged = run.children(all).filter(|child| child.state == RunState::Merged).count();
    let progress = epic.progress().unwrap_or_default();
    let is_complete = progress.done == progress.total;
    let rest = if is_complete { String::new() } else { format!(" and {progress}") };
    parent.end(is_complete, format!("Its epic is closed, with {} merged{rest}", counted(merged, "task")))
}
