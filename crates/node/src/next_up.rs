//! Gives each worker the task that is next up for it, once it has closed its last.

use std::sync::Arc;
use std::time::Duration;

use forge_model::Timestamp;
use forge_model::action::{Action, AuditEntry, Refusal, Step, Via};
use forge_model::activity::{Entry, Level};
use forge_model::peer::{Asker, Observed};
use forge_model::task::TaskState;
use forge_model::worker::{Input, NextUp, TurnOutcome, Worker, WorkerState};

use crate::actions;
use crate::resources::Resources;

const PAUSE: Duration = Duration::from_secs(1);

/// For a server.
pub async fn deliver(node: Arc<Resources>) {
    let mut snapshots = node.publisher.snapshots.subscribe();
    while snapshots.wait_for(|snapshot| due(snapshot).is_some()).await.is_ok() {
        let snapshot = node.snapshot();
        if let Some((worker, next)) = due(&snapshot)
            && node.store.remove_next_up(&worker.id, &next.task).await.unwrap_or(false)
        {
            let entry = outcome_of(worker, next, give(&node, worker, next).await);
            node.publisher.entries.send_modify(|waiting| waiting.push(entry));
            node.readers.refresh_workers().await;
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// A task that is still blocked waits. One that someone else has taken or closed is due too, and is then refused.
fn due(observed: &Observed) -> Option<(&Worker, &NextUp)> {
    let is_due = |next: &&NextUp| observed.task(&next.task).is_some_and(|task| task.state() != TaskState::Blocked);
    let mut free = observed.workers.iter().filter(|worker| !worker.next_up.is_empty() && is_free(worker, observed));
    free.find_map(|worker| Some((worker, observed.notes.get(&worker.id)?.next_up.iter().find(is_due)?)))
}

fn is_free(worker: &Worker, observed: &Observed) -> bool {
    let screen = worker.pane_among(&observed.fleet.panes).and_then(|pane| pane.screen.as_ref());
    let waits_for_nothing = |outcome| matches!(outcome, TurnOutcome::Finished | TurnOutcome::Dismissed);
    observed.sees_all_workers()
        && worker.state == WorkerState::Idle
        && worker.task_in_hand(&observed.boards).is_none()
        && worker.ended_turn.as_ref().is_none_or(|turn| waits_for_nothing(turn.outcome))
        && screen.is_some_and(|seen| seen.screen.input == Some(Input::Empty))
}

/// In the name of whoever asked for it.
async fn give(node: &Resources, worker: &Worker, NextUp { task, by }: &NextUp) -> Result<(), Refusal> {
    if let Some(state) = node.snapshot().task(task).map(|task| task.state()).filter(|&state| state != TaskState::Ready)
    {
        forge_model::refuse!("it is {state} by now");
    }
    let asker = Asker { name: by.clone(), zone: None };
    let at = Timestamp::now();
    let id = format!("next-up-{}", at.as_nanosecond()).into();
    let planned = actions::plan(node, asker.clone(), Via::NextUp, id, Action::dispatch(task.clone(), worker)).await?;
    let executed = actions::confirm(node, asker, &planned.work).await;
    let report = executed.report();
    let entry = AuditEntry {
        id: planned.plan.id,
        at,
        by: by.clone(),
        via: Via::NextUp,
        title: planned.plan.title,
        steps: planned.plan.steps.iter().map(Step::text).map(Into::into).collect(),
        outcome: report.outcome(),
        result: report.lines(),
    };
    node.store.add_to_audit_log(&entry).await?;
    node.readers.catch_up(executed.affected).await;
    report.refused.into_iter().next().map_or(Ok(()), Err)
}

fn outcome_of(worker: &Worker, NextUp { task, .. }: &NextUp, outcome: Result<(), Refusal>) -> Entry {
    let now = Timestamp::now();
    let id = format!("worker:{}:next-up:{}", worker.id, now.as_millisecond());
    let entry = match outcome {
        Ok(()) => Entry::of_worker(id, now, Level::Info, &format!("Was given {}, which was next up", task.id), None),
        Err(cause) => {
            let headline = format!("Was not given {}, which was next up", task.id);
            Entry::of_worker(id, now, Level::Warning, &headline, Some(&cause.to_string()))
        }
    };
    entry.of(worker).about(task.clone())
}
