//! Answers a question or a decision, and tells the worker that asked.

use forge_model::action::{Order, Plan, Refusal, Step, check_words};
use forge_model::activity::TEXT_LENGTH;
use forge_model::format::{list, shorten, some_of};
use forge_model::ids::{TaskId, TaskKey};
use forge_model::peer::Executed;
use forge_model::refuse;
use forge_model::task::{BoardTask, DROP, DROPPED_AFTER, FORGE_ITSELF, picks};
use forge_model::worker::{Worker, WorkerState};
use serde::{Deserialize, Serialize};

use super::change_tasks::held_by_dropping;
use super::steer::{self, SteerWork};
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::{PlannedWorkspace, Planner, place_of};
use crate::editor::GO_AHEAD;

#[derive(Debug, Serialize, Deserialize)]
pub struct AnswerWork {
    place: PlannedWorkspace,
    task: TaskKey,
    ask: TaskId,
    text: String,
    /// The answer is to drop the task.
    drops: bool,
    tell: Option<SteerWork>,
}

pub fn plan(planner: &Planner<'_>, key: TaskKey, text: String) -> Result<(Plan, AnswerWork), Refusal> {
    check_words("answer", &text)?;
    let board = planner.snapshot.workspace(&key.workspace).map(|(board, _)| board);
    let Some((board, ask)) =
        board.and_then(|board| Some((board, board.set().asks.iter().find(|ask| ask.id == key.id)?)))
    else {
        refuse!("There is no decision or question {} in {}", key.id, key.workspace);
    };
    let task = TaskKey { id: ask.task.clone(), ..key.clone() };
    let mut plan = planner.titled(
        format!("Answer {} with {:?}", key.id, shorten(text.trim(), 60)),
        vec![Step::Write(format!(
            "Keep the answer in .ringmaster/{}s.jsonl, and as a comment on {}",
            ask.asked.kind, task.id
        ))],
    );
    let is_of_a_failed_run = planner.snapshot.runs.all.iter().any(|run| {
        run.decision.as_ref() == Some(&ask.id) && run.is_for(&board.workspace.path, &ask.task) && !run.has_ended()
    });
    let is_forges_own = is_of_a_failed_run || ask.asked_by.as_deref() == Some(FORGE_ITSELF);
    if is_forges_own
        && ask.is_open()
        && picks(&text, DROP)
        && let Some(dropped) = board.get(task.id.as_str())
    {
        // A failed run drops its task itself, once it has read the answer.
        let work =
            AnswerWork { place: place_of(board), task, ask: key.id, text, drops: !is_of_a_failed_run, tell: None };
        return Ok((dropping(planner, dropped), work));
    }
    // Any answer frees the task, and "No, wait" must not.
    if ask.is_open()
        && ask.asked.options.iter().any(|option| option == GO_AHEAD)
        && is_forges_own
        && !picks(&text, GO_AHEAD)
    {
        refuse!("Answer {GO_AHEAD:?} or {DROP:?}. Until you do, {} stays held", task.id);
    }
    if ask.is_open() && board.get(task.id.as_str()).is_some_and(BoardTask::is_finished) {
        let assumed = ask.asked.default.as_ref().map(|default| format!(" Its work went by {default:?}."));
        let assumed = assumed.unwrap_or_default();
        plan.cautions
            .push(format!("{} is closed already.{assumed} Reopen it if this answer changes anything", task.id));
    }
    // A task that is blocked no longer associates its assignee with it.
    let holder = board.get(task.id.as_str()).and_then(|task| task.record().assignee.as_ref());
    let is_to_be_told = |worker: &&Worker| {
        let is_its = worker.task_key().map_or(holder == Some(&worker.name), |own| own == task)
            || Some(&worker.name) == ask.asked_by.as_ref();
        is_its
            && worker.run.is_none()
            && worker.pane.is_some()
            && worker.state != WorkerState::Dead
            && !waits_by_itself(worker)
    };
    let told: Vec<_> = planner.snapshot.workers.iter().filter(is_to_be_told).map(|worker| worker.id.clone()).collect();
    let message = Order::Message {
        text: format!("You asked, in {}: {}\nAnswer: {text}", key.id, shorten(&ask.asked.question, 500)),
    };
    let (telling, tell) = steer::plan(planner, told, message).ok().unzip();
    plan.steps.extend(telling.into_iter().flat_map(|plan| plan.steps));
    let plan = plan.about(board.get(task.id.as_str()));
    Ok((plan, AnswerWork { place: place_of(board), task, ask: key.id, text, drops: false, tell }))
}

fn dropping(planner: &Planner<'_>, task: BoardTask<'_>) -> Plan {
    let mut family = task.with_descendants();
    family.retain(|member| !member.is_finished());
    let ids: Vec<&TaskId> = family.iter().map(|member| member.id()).collect();
    let step = Step::Write(format!("Close {} as dropped, which is not done. No work is merged", some_of(&ids)));
    let plan = planner.titled(format!("Drop {}", task.id()), vec![step]).about(family.iter().copied());
    Plan { is_destructive: true, cautions: held_by_dropping(&family).into_iter().collect(), ..plan }
}

/// One that runs `forge ask --wait` gets its answer from that.
fn waits_by_itself(worker: &Worker) -> bool {
    let Some(call) = &worker.tool else { return false };
    // A long command is kept shortened, perhaps without its flags. Only one that waits is still running by now.
    let is_cut = call.argument.chars().count() > TEXT_LENGTH;
    call.argument.contains(" ask ") && (is_cut || call.argument.contains("--wait"))
}

impl Work for AnswerWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { place, task, ask, text, drops, tell } = self;
        // First, since the answer alone would free the task.
        if drops {
            let reason = format!("{DROPPED_AFTER}a task that it waited for was dropped");
            execution.editor(&place)?.drop_task(&task.id, &reason).await?;
            execution.done(format!("Dropped {}", task.id));
        }
        let (ready, problems) = execution.editor(&place)?.answer(&ask, &text).await?;
        execution.result.cautions.extend(
            problems.iter().map(|cause| format!("The answer is kept, but {} does not show it. {cause}", task.id)),
        );
        execution.settle(Ok(format!("Answered {ask} with {:?}", shorten(text.trim(), 60))), None, Some(task));
        let names: Vec<String> = ready.iter().map(ToString::to_string).collect();
        let verb = if names.len() == 1 { "is" } else { "are" };
        if !names.is_empty() {
            execution.done(format!("{} {verb} ready now", list(&names, "and")));
        }
        if let Some(tell) = tell {
            execution.run(tell).await;
            // The answer stands all the same.
            let Executed { steps, cautions, .. } = &mut execution.result;
            let untold = steps.extract_if(.., |step| step.outcome.is_err()).filter_map(|step| step.outcome.err());
            cautions.extend(untold.map(|cause| format!("Its worker was not told. {cause}")));
        }
        Ok(())
    }
}
