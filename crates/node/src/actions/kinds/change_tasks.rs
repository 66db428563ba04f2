//! Plans and carries out one change to some tasks. Both judge each task by what the earlier ones have left.

use std::slice::from_ref;

use forge_model::action::Verdict;
use forge_model::action::{self, Caution, Forecast, MOST_TASKS, Plan, Refusal, Seen, TaskChange};
use forge_model::format::{counted, shorten, some_of};
use forge_model::health::Freshness;
use forge_model::ids::{TaskId, TaskKey};
use forge_model::task::{Board, BoardTask, sort_for_finishing};
use forge_model::workspace::{Tracker, Writer};
use forge_model::{Timestamp, refuse};
use forge_tasks::{Changed, Target};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::{PlannedWorkspace, Planner, place_of, writer_for};
use crate::actions::run_effects::{Effect, effect_on_run};
use crate::editor::left_waiting;

#[derive(Debug, Serialize, Deserialize)]
pub struct ChangeTasksWork {
    batches: Vec<(PlannedWorkspace, Vec<Target>)>,
    change: TaskChange,
    unchanged: Vec<TaskKey>,
    /// They are said again if anything is done.
    pub cautions: Vec<String>,
}

/// A plan that is being put together, a workspace at a time.
struct Draft<'a> {
    plan: Plan,
    batches: Vec<(PlannedWorkspace, Vec<Target>)>,
    /// In the order of their changes.
    changed: Vec<BoardTask<'a>>,
    unchanged: Vec<BoardTask<'a>>,
    /// Each reason, with the tasks that it keeps out.
    left_out: Vec<(Refusal, Vec<TaskKey>)>,
    /// The cautions that are worked out again from what really happens.
    left_unfinished: Vec<String>,
}

impl Draft<'_> {
    fn leave_out(&mut self, keys: &[TaskKey], refusal: Refusal) {
        match self.left_out.iter_mut().find(|(known, _)| *known == refusal) {
            Some((_, earlier)) => earlier.extend_from_slice(keys),
            None => self.left_out.push((refusal, keys.into())),
        }
    }

    fn warn(&mut self, Caution { text, asks_first }: Caution) {
        self.plan.cautions.push(text);
        self.plan.is_destructive |= asks_first;
    }
}

pub fn plan(
    planner: &Planner<'_>,
    mut keys: Vec<TaskKey>,
    change: TaskChange,
    seen: Option<Seen>,
) -> Result<(Plan, ChangeTasksWork), Refusal> {
    if !(1..=MOST_TASKS).contains(&keys.len()) {
        refuse!("Choose from 1 to {MOST_TASKS} tasks");
    }
    change.check_limits()?;
    keys.sort();
    keys.dedup();
    check_as_seen(planner, &keys, &change, seen.as_ref())?;
    let mut draft = Draft {
        plan: planner.titled(String::new(), Vec::new()),
        batches: Vec::new(),
        changed: Vec::new(),
        unchanged: Vec::new(),
        left_out: Vec::new(),
        left_unfinished: Vec::new(),
    };
    for together in keys.chunk_by(|one, other| one.workspace == other.workspace) {
        if let Err(refusal) = add_workspace(planner, &mut draft, together, &change) {
            draft.leave_out(together, refusal);
        }
    }
    if draft.changed.is_empty() && draft.unchanged.is_empty() {
        refuse!("{}", draft.left_out.iter().map(|(refusal, _)| refusal.to_string()).collect::<Vec<_>>().join(". "));
    }
    if matches!(change, TaskChange::Close { drop: true, .. })
        && let Some(text) = held_by_dropping(&draft.changed)
    {
        draft.warn(Caution { text, asks_first: true });
    }

    let Draft { mut plan, batches, changed, unchanged, left_out, left_unfinished } = draft;
    plan.cautions
        .extend(left_out.iter().map(|(refusal, keys)| format!("Left out {}: {refusal}", named(planner, keys))));
    let cautions = plan.cautions.clone();
    plan.is_destructive |= !left_unfinished.is_empty();
    plan.cautions.extend(left_unfinished);
    plan.cautions.extend(unchanged.iter().map(|&task| format!("{} needs no change", with_title(task))));
    let unchanged = unchanged.iter().map(|task| task.key()).collect();
    let subject = if let [only] = &keys[..] { only.id.to_string() } else { counted(changed.len(), "task") };
    plan.title = change.wording(&subject, &planner.zone).to_do;
    let other_ends = changed.iter().filter_map(|task| match &change {
        TaskChange::AddDependency { on } | TaskChange::RemoveDependency { on } => task.board().get(on.as_str()),
        _ => None,
    });
    let plan = plan.about(changed.iter().copied().chain(other_ends));
    Ok((plan, ChangeTasksWork { batches, change, unchanged, cautions }))
}

fn named(planner: &Planner<'_>, keys: &[TaskKey]) -> String {
    let name = |key: &TaskKey| planner.snapshot.task(key).map_or_else(|| key.id.to_string(), with_title);
    some_of(&keys.iter().map(name).collect::<Vec<_>>())
}

/// An id alone is easily taken for another.
fn with_title(task: BoardTask<'_>) -> String {
    format!("{} ({})", task.id(), shorten(&task.record().title, 80))
}

pub fn check_as_seen(
    planner: &Planner<'_>,
    keys: &[TaskKey],
    change: &TaskChange,
    seen: Option<&Seen>,
) -> Result<(), Refusal> {
    match (seen, keys) {
        (Some(seen), [only]) if let Some(task) = planner.snapshot.task(only) => {
            seen.check(task.record(), change, task.board().workspace.tracker)
        }
        _ => Ok(()),
    }
}

/// `keys` are all of one workspace.
fn add_workspace<'a>(
    planner: &Planner<'a>,
    draft: &mut Draft<'a>,
    keys: &[TaskKey],
    change: &TaskChange,
) -> Result<(), Refusal> {
    let Some(first) = keys.first() else { return Ok(()) };
    let (board, location) = planner.workspace(&first.workspace)?;
    let mut tasks = Vec::new();
    for key @ TaskKey { workspace, id } in keys {
        match board.get(id.as_str()) {
            Some(task) => tasks.push(task),
            None => draft.leave_out(from_ref(key), Refusal::new(format_args!("There is no task {id} in {workspace}"))),
        }
    }
    if tasks.is_empty() {
        return Ok(());
    }
    action::check_writable(board)?;
    let writer = writer_for(board, location, planner.environment)?;
    if matches!(change, TaskChange::Close { .. }) {
        sort_for_finishing(&mut tasks);
    }

    let mut forecast = Forecast::new(board, change);
    let mut targets = Vec::new();
    for task in tasks {
        match judge(planner, &mut forecast, task, change) {
            Ok(Some(cautions)) => {
                let target = Target { id: task.id().clone(), seen: Seen::of(task.record()) };
                draft.plan.steps.extend(writer.steps_to_change(&target, change, &planner.zone));
                cautions.into_iter().for_each(|caution| draft.warn(caution));
                draft.changed.push(task);
                forecast.note_changed(task.id());
                targets.push(target);
            }
            Ok(None) => draft.unchanged.push(task),
            Err(refusal) => draft.leave_out(&[task.key()], refusal),
        }
    }
    if !targets.is_empty() {
        draft.left_unfinished.extend(forecast.left_unfinished());
        draft.plan.usual_arguments = draft.plan.usual_arguments.take().or(writer.usual_arguments());
        draft.batches.push((place_of(board), targets));
    }
    Ok(())
}

/// What to know before this task is changed, or `None` if it needs no change.
fn judge<'a>(
    planner: &Planner<'a>,
    forecast: &mut Forecast<'_>,
    task: BoardTask<'a>,
    change: &TaskChange,
) -> Result<Option<Vec<Caution>>, Refusal> {
    let verdict = forecast.check(task.id(), planner.now, &planner.zone)?;
    // Only current data can say that there is nothing to do.
    if verdict == Verdict::AlreadySo && task.board().workspace.freshness == Freshness::Live {
        return Ok(None);
    }
    let of_its_run = match effect_on_run(planner, task, change)? {
        Effect::None => None,
        Effect::Leaves(text) => Some(Caution { text, asks_first: true }),
        Effect::Order(..) => refuse!("{} has a run, so do this to it alone", task.id()),
    };
    Ok(Some(of_its_run.into_iter().chain(action::caution(task, change, &planner.zone)).collect()))
}

impl Work for ChangeTasksWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        for (place, targets) in self.batches {
            if let Err(refusal) = change_batch(execution, &place, targets, &self.change).await {
                execution.result.add(Err(refusal));
            }
        }
        for key in self.unchanged {
            execution.done(format!("{} needed no change", key.id));
            execution.result.settled.push(key);
        }
        if execution.result.steps.iter().any(|step| step.outcome.is_ok()) {
            execution.result.cautions.extend(self.cautions);
        }
        Ok(())
    }
}

async fn change_batch(
    execution: &mut Execution<'_>,
    place: &PlannedWorkspace,
    targets: Vec<Target>,
    change: &TaskChange,
) -> Result<(), Refusal> {
    let snapshot = execution.node.snapshot();
    let zone = execution.zone.clone();
    let (board, writer) = execution.enter(&snapshot, place)?;
    if matches!(change, TaskChange::Close { drop: true, .. }) {
        let dropped = still_allowed(execution, board, &targets, change);
        execution.editor(place)?.hold_dependants(&dropped).await?;
    }
    let mut forecast = Forecast::new(board, change);
    if place.writer == Writer::Cards {
        // They are judged again under their lock, and saved together.
        for changed in writer.change(targets, change.clone(), zone).await {
            settle_change(execution, place, board, changed, change, &mut forecast);
        }
    } else {
        for target in targets {
            // A blocker may have been added since, or an earlier step may have failed.
            let outcomes = match forecast.check(&target.id, Timestamp::now(), &zone) {
                Ok(_) => writer.change(vec![target], change.clone(), zone.clone()).await,
                Err(refusal) => vec![Changed { id: target.id, at: Timestamp::now(), outcome: Err(refusal) }],
            };
            for changed in outcomes {
                settle_change(execution, place, board, changed, change, &mut forecast);
            }
        }
    }
    execution.result.cautions.extend(forecast.left_unfinished());
    Ok(())
}

/// The targets that will be changed if nothing fails.
fn still_allowed(execution: &Execution<'_>, board: &Board, targets: &[Target], change: &TaskChange) -> Vec<TaskId> {
    let zone = execution.zone.clone();
    let mut forecast = Forecast::new(board, change);
    let mut allowed = Vec::new();
    for Target { id, seen } in targets {
        let is_as_seen = |task: BoardTask<'_>| seen.check(task.record(), change, board.workspace.tracker).is_ok();
        if board.get(id.as_str()).is_some_and(is_as_seen) && forecast.check(id, Timestamp::now(), &zone).is_ok() {
            forecast.note_changed(id);
            allowed.push(id.clone());
        }
    }
    allowed
}

fn settle_change(
    execution: &mut Execution<'_>,
    place: &PlannedWorkspace,
    board: &Board,
    Changed { id, at, outcome }: Changed,
    change: &TaskChange,
    forecast: &mut Forecast<'_>,
) {
    let key = TaskKey { workspace: board.workspace.name.clone(), id: id.clone() };
    if outcome.is_ok() {
        execution.result.settled.push(key.clone());
        forecast.note_changed(&id);
    }
    match outcome {
        Ok(Verdict::Go) => {
            execution.settle(Ok(change.wording(id.as_str(), &execution.zone).done), None, Some(key));
            execution.record(place, id, at, change.summary());
        }
        Ok(Verdict::AlreadySo) => execution.done(format!("{id} needed no change")),
        Err(refusal) if execution.result.steps.iter().any(|step| step.outcome.as_ref().err() == Some(&refusal)) => {}
        Err(refusal) => execution.settle(Err(refusal), None, Some(key)),
    }
}

/// Says which tasks will wait for a decision.
pub fn held_by_dropping(dropped: &[BoardTask<'_>]) -> Option<String> {
    let mut waiting: Vec<TaskId> = left_waiting(dropped).iter().map(|(waiting, _)| waiting.id().clone()).collect();
    for &task in dropped {
        let across = task.board().across();
        let is_a_card_elsewhere = |other: &BoardTask<'_>| {
            let workspace = &other.board().workspace;
            !other.is_finished() && workspace.tracker == Tracker::Cards && workspace.name != task.board().workspace.name
        };
        waiting.extend(across.dependants(task).filter(is_a_card_elsewhere).map(|card| across.name(card)));
    }
    waiting.sort();
    waiting.dedup();
    (!waiting.is_empty()).then(|| format!("What waits for it is held until you say otherwise: {}", some_of(&waiting)))
}
