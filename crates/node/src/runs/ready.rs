//! The loop of a run of a workspace's ready tasks.

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::run::{ReadyRules, ReadyStep, Run, RunEvent, next_for_ready};
use forge_runs::Journal;

use super::context::Runs;
use super::fleet_look::StartNode;
use super::held_tasks::held_tasks;
use super::parent::{self, ParentLoop};

pub async fn drive(runs: &Runs, journal: &Journal, rules: &ReadyRules, start_node: StartNode) -> Result<(), Refusal> {
    parent::drive(runs, journal, start_node, async |parent, run, all| step(parent, rules, run, all).await).await
}

async fn step(parent: &mut ParentLoop<'_>, rules: &ReadyRules, run: &Run, all: &[Run]) -> Result<(), Refusal> {
    if let Some(pause) = run.pause_for_failures(all) {
        return parent.runs.pass_down(run, &pause).await;
    }
    if !run.inner.is_finishing && rules.until.is_some_and(|until| until <= Timestamp::now()) {
        return parent.journal.add(&RunEvent::FinishAsked);
    }
    let board = parent.editor.board().await?;
    let mut next = next_for_ready(&board, run, all, parent.fleet.held_lately());
    if matches!(next, ReadyStep::Start(_)) {
        let held = parent.fleet.held_now(parent.runs, &parent.editor.location, held_tasks).await?;
        next = next_for_ready(&board, run, all, held);
    }
    if parent.pause_if_it_must(run, all, matches!(next, ReadyStep::Start(_))).await? {
        return Ok(());
    }
    let is_idle = matches!(next, ReadyStep::Idle);
    if is_idle && (rules.ends_when_idle || run.inner.is_finishing) {
        return parent.runs.end_ready_run(run);
    }
    parent.note_idleness(run, is_idle)?;
    match next {
        ReadyStep::Wait | ReadyStep::Idle => Ok(()),
        ReadyStep::Start(task) => parent.start(task, run, all).await,
        ReadyStep::Close(epic) => {
            parent.close(epic).await?;
            parent.journal.add(&RunEvent::EpicClosed { epic: epic.id().clone() })
        }
    }
}
