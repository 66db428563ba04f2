//! Plans and carries out one change to some tasks. Both judge each task by what the earlier ones have left.

use std::slice::from_ref;

use forge_model::action::{self, Caution, Forecast, MOST_TASKS, Plan, Refusal, Seen, TaskChange, Verdict};
use forge_model::format::{counted, shorten, some_of};
use forge_model::health::Freshness;
use forge_model::ids::{TaskId, TaskKey};
use forge_model::task::{Board, BoardTask, sort_for_finishing};
use forge_model::workspace::Writer;
use forge_model::{Timestamp, refuse};
use forge_tasks::{Changed, Target};

use super::ask::held_by_dropping;
use super::execute::Execution;
use super::plan::{Planner, place_of, writer_for};
use super::run_tasks::Effect;
use super::{Place, Work};

/// A plan that is being put together, a workspace at a time.
struct Draft<'a> {
    plan: Plan,
    batches: Vec<(Place, Vec<Target>)>,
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

/// An id alone is easily taken for another.
fn with_title(task: BoardTask<'_>) -> String {
    format!("{} ({})", task.id(), shorten(&task.record().title, 80))
}

impl<'a> Planner<'a> {
    pub(super) fn change(
        &self,
        mut keys: Vec<TaskKey>,
        change: TaskChange,
        seen: Option<Seen>,
    ) -> Result<(Plan, Work), Refusal> {
        if !(1..=MOST_TASKS).contains(&keys.len()) {
            refuse!("Choose from 1 to {MOST_TASKS} tasks");
        }
        change.check_limits()?;
        keys.sort();
        keys.dedup();
        self.check_as_seen(&keys, &change, seen.as_ref())?;
        let mut draft = Draft {
            plan: self.titled(String::new(), Vec::new()),
            batches: Vec::new(),
            changed: Vec::new(),
            unchanged: Vec::new(),
            left_out: Vec::new(),
            left_unfinished: Vec::new(),
        };
        for together in keys.chunk_by(|one, other| one.workspace == other.workspace) {
            if let Err(refusal) = self.add_workspace(&mut draft, together, &change) {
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
            .extend(left_out.iter().map(|(refusal, keys)| format!("Left out {}: {refusal}", self.named(keys))));
        let cautions = plan.cautions.clone();
        plan.is_destructive |= !left_unfinished.is_empty();
        plan.cautions.extend(left_unfinished);
        plan.cautions.extend(unchanged.iter().map(|&task| format!("{} needs no change", with_title(task))));
        let unchanged = unchanged.iter().map(|task| task.key()).collect();
        let subject = if let [only] = &keys[..] { only.id.to_string() } else { counted(changed.len(), "task") };
        plan.title = change.wording(&subject, &self.zone).to_do;
        let other_ends = changed.iter().filter_map(|task| match &change {
            TaskChange::AddDependency { on } | TaskChange::RemoveDependency { on } => task.board().get(on.as_str()),
            _ => None,
        });
        let plan = plan.about(changed.iter().copied().chain(other_ends));
        Ok((plan, Work::Change { batches, change, unchanged, cautions }))
    }

    fn named(&self, keys: &[TaskKey]) -> String {
        let name = |key: &TaskKey| self.snapshot.task(key).map_or_else(|| key.id.to_string(), with_title);
        some_of(&keys.iter().map(name).collect::<Vec<_>>())
    }

    pub(super) fn check_as_seen(
        &self,
        keys: &[TaskKey],
        change: &TaskChange,
        seen: Option<&Seen>,
    ) -> Result<(), Refusal> {
        match (seen, keys) {
            (Some(seen), [only]) if let Some(task) = self.snapshot.task(only) => {
                seen.check(task.record(), change, task.board().workspace.tracker)
            }
            _ => Ok(()),
        }
    }

    /// `keys` are all of one workspace.
    fn add_workspace(&self, draft: &mut Draft<'a>, keys: &[TaskKey], change: &TaskChange) -> Result<(), Refusal> {
        let Some(first) = keys.first() else { return Ok(()) };
        let (board, location) = self.workspace(&first.workspace)?;
        let mut tasks = Vec::new();
        for key @ TaskKey { workspace, id } in keys {
            match board.get(id.as_str()) {
                Some(task) => tasks.push(task),
                None => {
                    draft.leave_out(from_ref(key), Refusal::new(format_args!("There is no task {id} in {workspace}")))
                }
            }
        }
        if tasks.is_empty() {
            return Ok(());
        }
        action::check_writable(board)?;
        let writer = writer_for(board, location, self.environment)?;
        if matches!(change, TaskChange::Close { .. }) {
            sort_for_finishing(&mut tasks);
        }

        let mut forecast = Forecast::new(board, change);
        let mut targets = Vec::new();
        for task in tasks {
            match self.judge(&mut forecast, task, change) {
                Ok(Some(cautions)) => {
                    let target = Target { id: task.id().clone(), seen: Seen::of(task.record()) };
                    draft.plan.steps.extend(writer.steps_to_change(&target, change, &self.zone));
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
    fn judge(
        &self,
        forecast: &mut Forecast<'_>,
        task: BoardTask<'a>,
        change: &TaskChange,
    ) -> Result<Option<Vec<Caution>>, Refusal> {
        let verdict = forecast.check(task.id(), self.now, &self.zone)?;
        // Only current data can say that there is nothing to do.
        if verdict == Verdict::AlreadySo && task.board().workspace.freshness == Freshness::Live {
            return Ok(None);
        }
        let of_its_run = match self.effect_on_run(task, change)? {
            Effect::None => None,
            Effect::Leaves(text) => Some(Caution { text, asks_first: true }),
            Effect::Order(..) => refuse!("{} has a run, so do this to it alone", task.id()),
        };
        Ok(Some(of_its_run.into_iter().chain(action::caution(task, change, &self.zone)).collect()))
    }
}

impl Execution<'_> {
    pub(super) async fn change(
        &mut self,
        place: &Place,
        targets: Vec<Target>,
        change: &TaskChange,
    ) -> Result<(), Refusal> {
        let snapshot = self.engine.snapshot();
        let zone = self.engine.zone();
        let (board, writer) = self.enter(&snapshot, place)?;
        if matches!(change, TaskChange::Close { drop: true, .. }) {
            let dropped = self.still_allowed(board, &targets, change);
            self.desk(place)?.hold_dependants(&dropped).await?;
        }
        let mut forecast = Forecast::new(board, change);
        if place.writer == Writer::Cards {
            // They are judged again under their lock, and saved together.
            for changed in writer.change(targets, change.clone(), zone).await {
                self.settle_change(place, board, changed, change, &mut forecast);
            }
        } else {
            for target in targets {
                // A blocker may have been added since, or an earlier step may have failed.
                let outcomes = match forecast.check(&target.id, Timestamp::now(), &zone) {
                    Ok(_) => writer.change(vec![target], change.clone(), zone.clone()).await,
                    Err(refusal) => vec![Changed { id: target.id, at: Timestamp::now(), outcome: Err(refusal) }],
                };
                for changed in outcomes {
                    self.settle_change(place, board, changed, change, &mut forecast);
                }
            }
        }
        self.report.cautions.extend(forecast.left_unfinished());
        Ok(())
    }

    /// The targets that will be changed if nothing fails.
    fn still_allowed(&self, board: &Board, targets: &[Target], change: &TaskChange) -> Vec<TaskId> {
        let zone = self.engine.zone();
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
        &mut self,
        place: &Place,
        board: &Board,
        Changed { id, at, outcome }: Changed,
        change: &TaskChange,
        forecast: &mut Forecast<'_>,
    ) {
        let key = TaskKey { workspace: board.workspace.name.clone(), id: id.clone() };
        if outcome.is_ok() {
            self.report.settled.push(key.clone());
            forecast.note_changed(&id);
        }
        match outcome {
            Ok(Verdict::Go) => {
                self.settle(Ok(change.wording(id.as_str(), &self.engine.zone()).done), None, Some(key));
                self.record(place, id, at, change.summary());
            }
            Ok(Verdict::AlreadySo) => self.report.done.push(format!("{id} needed no change")),
            Err(refusal) if self.report.refused.contains(&refusal) => {}
            Err(refusal) => self.settle(Err(refusal), None, Some(key)),
        }
    }
}
