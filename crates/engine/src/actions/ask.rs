//! Plans and carries out a question or a decision, and its answer.

use forge_model::action::{Order, Plan, Refusal, Step, check_words};
use forge_model::activity::TEXT_LENGTH;
use forge_model::format::{list, shorten, some_of};
use forge_model::ids::{TaskId, TaskKey};
use forge_model::refuse;
use forge_model::task::{AskKind, BoardTask, DROP, DROPPED_AFTER, FORGE_ITSELF, NewAsk, picks};
use forge_model::worker::{Worker, WorkerState};

use super::execute::Execution;
use super::plan::{Planner, place_of};
use super::{Place, Work};
use crate::runs::{Desk, GO_AHEAD, left_waiting};

/// One that runs `forge ask --wait` gets its answer from that.
fn waits_by_itself(worker: &Worker) -> bool {
    let Some(call) = &worker.tool else { return false };
    // A long command is kept shortened, perhaps without its flags. Only one that waits is still running by now.
    let is_cut = call.argument.chars().count() > TEXT_LENGTH;
    call.argument.contains(" ask ") && (is_cut || call.argument.contains("--wait"))
}

impl Planner<'_> {
    pub(super) fn ask(&self, key: TaskKey, ask: NewAsk) -> Result<(Plan, Work), Refusal> {
        ask.check_limits()?;
        let Some(task) = self.snapshot.task(&key) else { refuse!("There is no task {} in {}", key.id, key.workspace) };
        let blocks = if ask.kind == AskKind::Decision {
            format!(", and block {} until it is answered", key.id)
        } else {
            String::new()
        };
        let step = Step::Write(format!("Add this to .ringmaster/{}s.jsonl{blocks}:\n{}", ask.kind, ask.question));
        let plan = self.titled(format!("Raise a {} on {}", ask.kind, key.id), vec![step]);
        Ok((plan.about([task]), Work::Ask { place: place_of(task.board()), task: key, ask: Box::new(ask) }))
    }

    pub(super) fn answer(&self, key: TaskKey, text: String) -> Result<(Plan, Work), Refusal> {
        check_words("answer", &text)?;
        let board = self.snapshot.workspace(&key.workspace).map(|(board, _)| board);
        let Some((board, ask)) =
            board.and_then(|board| Some((board, board.set().asks.iter().find(|ask| ask.id == key.id)?)))
        else {
            refuse!("There is no decision or question {} in {}", key.id, key.workspace);
        };
        let task = TaskKey { id: ask.task.clone(), ..key.clone() };
        let mut plan = self.titled(
            format!("Answer {} with {:?}", key.id, shorten(text.trim(), 60)),
            vec![Step::Write(format!(
                "Keep the answer in .ringmaster/{}s.jsonl, and as a comment on {}",
                ask.asked.kind, task.id
            ))],
        );
        let is_of_a_failed_run = self.snapshot.runs.all.iter().any(|run| {
            run.decision.as_ref() == Some(&ask.id) && run.is_for(&board.workspace.path, &ask.task) && !run.has_ended()
        });
        let is_forges_own = is_of_a_failed_run || ask.asked_by.as_deref() == Some(FORGE_ITSELF);
        if let Some(dropped) =
            board.get(task.id.as_str()).filter(|_| is_forges_own && ask.is_open() && picks(&text, DROP))
        {
            let (place, id) = (place_of(board), task.id.clone());
            let answer = Work::Answer { place: place.clone(), task, ask: key.id, text, tell: None };
            // A failed run drops its task itself, once it has read the answer.
            let work =
                if is_of_a_failed_run { answer } else { Work::Drop { place, task: id, answer: Box::new(answer) } };
            return Ok((self.dropping(dropped), work));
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
        // A task that is blocked no longer links its assignee to it.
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
        let told: Vec<_> = self.snapshot.workers.iter().filter(is_to_be_told).map(|worker| worker.id.clone()).collect();
        let message = Order::Message {
            text: format!("You asked, in {}: {}\nAnswer: {text}", key.id, shorten(&ask.asked.question, 500)),
        };
        let (telling, tell) = self.steer(told, message).ok().unzip();
        plan.steps.extend(telling.into_iter().flat_map(|plan| plan.steps));
        let plan = plan.about(board.get(task.id.as_str()));
        Ok((plan, Work::Answer { place: place_of(board), task, ask: key.id, text, tell: tell.map(Box::new) }))
    }
}

impl Planner<'_> {
    fn dropping(&self, task: BoardTask<'_>) -> Plan {
        let mut family = task.with_descendants();
        family.retain(|member| !member.is_finished());
        let ids: Vec<&TaskId> = family.iter().map(|member| member.id()).collect();
        let step = Step::Write(format!("Close {} as dropped, which is not done. No work is merged", some_of(&ids)));
        let plan = self.titled(format!("Drop {}", task.id()), vec![step]).about(family.iter().copied());
        Plan { is_destructive: true, cautions: held_by_dropping(&family).into_iter().collect(), ..plan }
    }
}

/// Says which tasks will wait for a decision.
pub(super) fn held_by_dropping(dropped: &[BoardTask<'_>]) -> Option<String> {
    let mut waiting: Vec<&TaskId> = left_waiting(dropped).iter().map(|(waiting, _)| waiting.id()).collect();
    waiting.sort();
    waiting.dedup();
    (!waiting.is_empty()).then(|| format!("What waits for it is held until you say otherwise: {}", some_of(&waiting)))
}

impl Execution<'_> {
    /// In this order, since the answer alone would free the task.
    pub(super) async fn drop_and_answer(&mut self, place: &Place, task: &TaskId, answer: Work) -> Result<(), Refusal> {
        self.desk(place)?.drop_task(task, &format!("{DROPPED_AFTER}a task that it waited for was dropped")).await?;
        self.report.done.push(format!("Dropped {task}"));
        Box::pin(self.run(answer)).await;
        Ok(())
    }

    pub(super) fn desk(&mut self, place: &Place) -> Result<Desk, Refusal> {
        let environment = &self.engine.options.environment;
        self.touched.push(place.folder.clone().into());
        Desk::open(environment, &place.folder, &place.writer, environment.actor())
    }

    pub(super) async fn ask(&mut self, place: &Place, task: TaskKey, ask: &NewAsk) -> Result<(), Refusal> {
        let (id, problems) = self.desk(place)?.ask(&task.id, ask).await?;
        self.report.created = Some(TaskKey { id: id.clone(), ..task.clone() });
        self.report
            .cautions
            .extend(problems.iter().map(|cause| format!("{id} is kept, but {} does not show it. {cause}", task.id)));
        self.settle(Ok(format!("Raised {id}")), None, Some(task));
        Ok(())
    }

    pub(super) async fn answer(
        &mut self,
        place: &Place,
        task: TaskKey,
        ask: &TaskId,
        text: &str,
        tell: Option<Box<Work>>,
    ) -> Result<(), Refusal> {
        let (ready, problems) = self.desk(place)?.answer(ask, text).await?;
        self.report.cautions.extend(
            problems.iter().map(|cause| format!("The answer is kept, but {} does not show it. {cause}", task.id)),
        );
        self.settle(Ok(format!("Answered {ask} with {:?}", shorten(text.trim(), 60))), None, Some(task));
        let names: Vec<String> = ready.iter().map(ToString::to_string).collect();
        let verb = if names.len() == 1 { "is" } else { "are" };
        self.report.done.extend((!names.is_empty()).then(|| format!("{} {verb} ready now", list(&names, "and"))));
        if let Some(tell) = tell {
            Box::pin(self.run(*tell)).await;
            // The answer stands all the same.
            let untold = std::mem::take(&mut self.report.refused);
            self.report.cautions.extend(untold.iter().map(|cause| format!("Its worker was not told. {cause}")));
        }
        Ok(())
    }
}
