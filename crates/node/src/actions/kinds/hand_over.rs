//! Gives a worker's task, folder and last words to a new one, and stops it.

use std::path::Path;

use forge_agents::launch::Opening;
use forge_model::action::{HandOver, Order, Plan, Refusal, Spawn, Step, TaskChange};
use forge_model::format::shorten;
use forge_model::ids::{TaskId, TaskKey, WorkerId};
use forge_model::task::Task;
use forge_model::worker::{AgentProcess, Restraints, Worker};
use forge_model::{Timestamp, refuse};
use forge_workers::launch::Launch;
use forge_workers::{Addressee, Steering};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::{PlannedWorkspace, Planner, place_of};
use crate::actions::starting::{self, ACTOR_VARIABLES, Site, Starter, is_free};
use crate::actions::typing::{self, expect_the_end_of};
use crate::machine;

#[derive(Debug, Serialize, Deserialize)]
pub struct HandOverWork {
    worker: WorkerId,
    pane: Addressee,
    launch: Launch,
    task: Option<(PlannedWorkspace, TaskKey)>,
}

pub fn plan(planner: &Planner<'_>, asked: HandOver) -> Result<(Plan, HandOverWork), Refusal> {
    let Some(worker) = planner.snapshot.worker(&asked.worker) else { refuse!("That worker has gone") };
    let name = &worker.name;
    let pane = worker.pane_among(&planner.snapshot.fleet.panes).filter(|_| worker.run.is_none());
    let Some((pane, folder)) = pane.and_then(|pane| Some((pane, pane.folder.as_deref()?))) else {
        refuse!("{name} is no live agent in a pane, so it cannot be handed over");
    };
    let is_left_open = asked.launcher.is_none() && asked.account.is_none() && asked.model.is_none();
    let like_it = |text: Option<String>| text.filter(|_| is_left_open);
    let spawn = Spawn {
        launcher: asked.launcher.or(like_it(worker.agent.map(|agent| agent.to_string()))),
        account: asked.account.or(like_it(worker.account.as_ref().map(ToString::to_string))),
        model: asked.model.or(like_it(pane.agent().and_then(|process| process.model.clone()))),
        name: asked.name,
        count: 1,
        ..Spawn::default()
    };
    let starter = Starter::choose(planner, &spawn)?;
    if starter.launcher.agent.is_none() {
        refuse!("{} is a custom launcher, which cannot be told what {name} has done", starter.launcher.name);
    }
    let session = starter.session_names(planner, &spawn).remove(0);
    if !is_free(planner.snapshot, &session) {
        refuse!("There is a session or a worker {session} already; choose another name");
    }

    let task = worker.task_in_hand(&planner.snapshot.boards);
    let brief = task.map(|task| starting::brief(planner, task, Some(folder)));
    let prompt = Order::plain_text(&(brief.unwrap_or_default() + "\n\n" + &story(worker, pane.agent())))?;
    let Restraints { arguments, mut variables, obstacle, .. } =
        pane.agent().map(|process| process.restraints.clone()).unwrap_or_default();
    let is_the_same_agent = starter.launcher.agent == worker.agent;
    if let Some(obstacle) = obstacle.as_ref().filter(|_| is_the_same_agent) {
        refuse!("{name} is not handed over, since the new worker would not be held back as it is: {obstacle}");
    }
    variables.retain(|(name, _)| !ACTOR_VARIABLES.contains(&name.as_str()));
    let restraints = Some(&arguments[..]).filter(|words| is_the_same_agent && !words.is_empty());
    let opening = Opening { prompt: Some(&prompt), restraints, ..Opening::default() };
    let of_its_worktree =
        variables.iter().find(|(name, _)| name == "FORGE_WORKSPACE").map(|(_, folder)| folder.clone());
    let site = Site { folder, project: of_its_worktree.as_ref().map_or(folder, Path::new), unmade: None, variables };
    let launch = starter.launch(planner, &session, site, opening, task.map(|task| task.id()))?;

    let steps = vec![Step::Write(format!("Interrupt {name} if it is working")), Step::Run(launch.command_line())];
    let mut plan = planner.titled(format!("Hand {name}'s work over to {session}"), steps).about(task);
    plan.steps.push(Step::Write(format!("Once that has started, kill the pane of {name}")));
    let task = task.filter(|task| task.board().workspace.writer.can_write());
    plan.steps.extend(task.map(|task| Step::Write(format!("Assign {} to {session}", task.id()))));
    let task = task.map(|task| (place_of(task.board()), task.key()));
    plan.cautions.extend(starter.caution());
    let flags = (!arguments.is_empty()).then(|| format!("it has `{}`", shorten(&arguments.join(" "), 200)));
    if let Some(how) = obstacle.or(flags).filter(|_| !is_the_same_agent) {
        plan.cautions.push(format!("{session} is another agent, and will not be held back as {name} is: {how}"));
    }
    plan.is_destructive = true;
    Ok((plan, HandOverWork { worker: asked.worker, pane: Addressee::new(name.clone(), pane), launch, task }))
}

fn story(worker: &Worker, process: Option<&AgentProcess>) -> String {
    let mut story = format!(
        "You take over from another agent, {}. Its changes are in this folder, committed or not, so look at them before you go on.",
        worker.name
    );
    if let Some(prompt) = &worker.last_prompt {
        story += &format!("\n\nIt was last told: {prompt}");
    }
    if let Some(words) = process.and_then(|process| process.conversation.as_ref()?.latest_answer.as_ref()) {
        story += &format!("\n\nIts last words were:\n\n{words}");
    }
    story
}

impl Work for HandOverWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { worker, pane, launch, task } = self;
        let (_turn, fresh) = starting::take_turn(execution).await?;
        if fresh.worker(&worker).is_none() {
            refuse!("{} has gone since this was planned, so nothing was started", pane.name);
        }
        let tmux = machine::tmux(&execution.environment);
        let old = Steering { tmux: &tmux, signs: &fresh.config.screen_signs, to: &pane };
        let keys = typing::take_turn(execution).await?;
        // One that cannot be interrupted is about to be killed.
        let _ = old.interrupt_if_working().await;
        drop(keys);
        let launched =
            starting::start(execution, &launch).await.map_err(|cause| cause.so("nothing was handed over"))?;
        execution.result.cautions.extend(launched.caution);
        execution.done(format!("Started {}", launch.session));

        execution.node.readers.refresh_workers().await;
        if let Some(new) = starting::worker_in(&execution.node.snapshot(), &launch.session) {
            execution.node.store.move_next_up(&worker, &new).await?;
        }
        expect_the_end_of(execution, &worker).await?;
        let stopped = old.kill().await.map(|()| format!("Stopped {}", pane.name));
        execution.settle(stopped, Some(&worker), None);
        if let Some((place, key)) = task {
            let assigned = reassign(execution, &place, &key.id, &launch.session).await;
            execution.settle(assigned, None, Some(key));
        }
        starting::take_stock(execution).await;
        Ok(())
    }
}

async fn reassign(
    execution: &mut Execution<'_>,
    place: &PlannedWorkspace,
    id: &TaskId,
    to: &str,
) -> Result<String, Refusal> {
    let next_step = |task: &Task, is_card: bool| match task.assignee.as_deref() {
        _ if task.is_finished() => None,
        Some(holder) if holder == to => None,
        // Only a ready card can be assigned.
        Some(_) if is_card => Some(TaskChange::Release),
        _ => Some(TaskChange::Assign { worker: to.into() }),
    };
    execution.editor(place)?.bring(id, next_step).await?;
    execution.record(place, id.clone(), Timestamp::now(), format!("Handed over to {to}"));
    Ok(format!("Assigned {id} to {to}"))
}
