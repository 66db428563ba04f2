//! Starts a run of a workspace's ready tasks.

use forge_model::action::{Plan, Refusal, Step, check_words, check_writable};
use forge_model::format::{counted, non_empty, some_of, time_in};
use forge_model::ids::WorkspaceName;
use forge_model::refuse;
use forge_model::run::{ReadyRules, Run, RunRequest, RunSpec, check_no_ready_run_in, was_begun, was_stopped_alone};
use forge_model::task::BoardTask;
use forge_runs::Git;
use serde::{Deserialize, Serialize};

use super::start_run::{add_publishing, how_it_works, linked_checkout, proposals};
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::runs::{choose_remote, held_tasks, new_id, place_run, placement_in_words, settings_for_ready};

/// So many of the tasks that it would take are named in the plan.
const MOST_NAMED: usize = 5;

#[derive(Debug, Serialize, Deserialize)]
pub struct RunReadyWork {
    spec: RunSpec,
    workspace: WorkspaceName,
}

pub async fn plan(
    planner: &Planner<'_>,
    workspace: WorkspaceName,
    mut rules: ReadyRules,
    request: RunRequest,
) -> Result<(Plan, RunReadyWork), Refusal> {
    let (board, location) = planner.workspace(&workspace)?;
    let runs = &planner.snapshot.runs.all;
    check_writable(board)?;
    check_no_ready_run_in(&board.workspace.path, runs)?;
    rules.label = rules.label.as_deref().map(str::trim).and_then(non_empty).map(Into::into);
    rules.label.iter().try_for_each(|label| check_words("label", label))?;
    if let Some(until) = rules.until.filter(|&until| until <= planner.now) {
        refuse!("{} has passed, so it would start nothing", time_in(&planner.zone, until));
    }
    let checkout = linked_checkout(planner, location.root()).await;
    let base = Git::at(&planner.environment.variables, checkout.as_deref().unwrap_or(location.root())).branch().await?;
    let mut spec = RunSpec {
        id: new_id()?,
        task: ReadyRules::NAME.into(),
        title: format!("The ready tasks of {workspace}{}", labelled(&rules)),
        kind: None,
        subtasks: None,
        workspace_folder: board.workspace.path.clone(),
        checkout: checkout.map(|folder| folder.display().to_string()),
        writer: board.workspace.writer.clone(),
        worker: format!("{}{}", RunSpec::WORKER_PREFIX, ReadyRules::NAME),
        tmux_socket: planner.environment.tmux_socket().map(|socket| socket.display().to_string()),
        parent: None,
        by: planner.environment.actor(),
        base,
        workplace: None,
        source: None,
        ready: Some(rules.clone()),
        host: Default::default(),
        clone: None,
        settings: settings_for_ready(planner.environment, &planner.snapshot.config, request.clone(), location)?,
    };
    let sites = place_run(planner.environment, planner.snapshot, &request, &mut spec)?;
    let publishing = choose_remote(planner.environment, &planner.snapshot.config, &mut spec).await?;

    let held = held_tasks(planner.snapshot, board);
    let candidates = rules.candidates(board);
    let free = candidates.iter().copied().filter(|&task| rules.may_take(task, runs, &held));
    let first: Vec<_> = free.take(MOST_NAMED).collect();
    let mut steps =
        vec![Step::Write(what_it_takes(&spec, &rules, candidates.len())), Step::Write(its_end(planner, &rules))];
    steps.extend(placement_in_words(&spec, &sites).map(Step::Write));
    steps.extend(how_it_works(&spec));
    let mut plan = planner.titled(format!("Run the ready tasks of {workspace}"), steps);
    add_publishing(&mut plan, publishing);
    plan.cautions.extend(proposals(&spec.settings, &request, location.root()));
    let mut name = |words: &str, is_one: &dyn Fn(BoardTask<'_>) -> bool| {
        let ids: Vec<_> = candidates.iter().filter(|&&task| is_one(task)).map(|task| task.id()).collect();
        plan.cautions.extend((!ids.is_empty()).then(|| format!("{words}: {}", some_of(&ids))));
    };
    name("It leaves alone what others have, or what waits for their work", &|task| {
        task.record().assignee.is_some() || held.contains(task.id())
    });
    name("It leaves alone what you have stopped, until you run that yourself", &|task| was_stopped_alone(task, runs));
    name("It goes on from the work of a stopped run", &|task| was_begun(task, runs) && !was_stopped_alone(task, runs));
    let is_here = |run: &&Run| run.spec.ready.is_some() && run.spec.workspace_folder == board.workspace.path;
    if runs.iter().filter(is_here).any(|run| !run.has_ended()) {
        plan.cautions.push("An earlier one is still finishing its tasks, with its own workers and budget".into());
    }
    if first.is_empty() {
        plan.cautions.push(format!("No task{} can start now", labelled(&rules)));
    }
    Ok((Plan { is_destructive: true, ..plan.about(first) }, RunReadyWork { spec, workspace }))
}

fn labelled(rules: &ReadyRules) -> String {
    rules.label.as_ref().map(|label| format!(" with the label {label}")).unwrap_or_default()
}

fn what_it_takes(spec: &RunSpec, rules: &ReadyRules, ready: usize) -> String {
    format!(
        "Keep {} on the best ready tasks{}, each on its own branch from {}. Ready now: {ready}",
        counted(spec.settings.workers as usize, "worker"),
        labelled(rules),
        spec.base
    )
}

fn its_end(planner: &Planner<'_>, rules: &ReadyRules) -> String {
    let until = rules.until.map(|until| time_in(&planner.zone, until));
    let end = match (until, rules.ends_when_idle) {
        (Some(until), true) => format!("{until}, or until none can start"),
        (Some(until), false) => until,
        (None, true) => "none can start".into(),
        (None, false) => "you switch it off".into(),
    };
    format!("Take others as they become ready, until {end}")
}

impl Work for RunReadyWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        execution.result.affected.workers = true;
        let id = execution.runs().start_with_no_task(self.spec).await?;
        execution.done(format!("Started the run {id} of the ready tasks of {}", self.workspace));
        execution.result.run = Some(id);
        Ok(())
    }
}
