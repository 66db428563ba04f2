//! Starts some workers.

use std::path::{Path, PathBuf};

use forge_agents::launch::Opening;
use forge_model::action::{self, Order, Plan, Refusal, Spawn, Step, TaskChange, Via, check_words};
use forge_model::format::{counted, grouped, list, non_empty};
use forge_model::ids::TaskKey;
use forge_model::peer::Recorded;
use forge_model::task::BoardTask;
use forge_model::worker::PaneId;
use forge_model::{Timestamp, refuse};
use forge_settings::Launcher;
use forge_workers::launch::Launch;
use forge_workers::{Addressee, Steering};
use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::change_tasks::{self, ChangeTasksWork};
use super::dispatch::check_a_card_can_start;
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::actions::starting::{self, Starter, cautions_about, check_room};
use crate::actions::typing::expect_the_end_of;
use crate::actions::worktrees::{Ground, NewTree};
use crate::machine;

/// In bytes. With a task's own it must fit one tmux command.
const PROMPT_LIMIT: usize = 6_000;

#[derive(Debug, Serialize, Deserialize)]
pub struct SpawnWork {
    launches: Vec<(Launch, Option<NewTree>)>,
    /// The sessions that the person has agreed to lose, each with its panes as they were.
    replaced: Vec<(Addressee, Vec<PaneId>)>,
    /// The task is assigned first, so that nobody else takes it while the agent starts.
    assign: Option<(TaskKey, ChangeTasksWork)>,
}

pub async fn plan(planner: &Planner<'_>, spawn: Spawn) -> Result<(Plan, SpawnWork), Refusal> {
    check(&spawn)?;
    let (given, workspace) = planner.folder(&spawn.workspace)?;
    let folder = subfolder_of(given, spawn.subfolder.as_deref())?;
    let starter = Starter::choose(planner, &spawn)?;
    let task = spawn.bead.as_ref().filter(|_| spawn.brief.is_none()).map(|bead| {
        let task = workspace.and_then(|(board, _)| board.get(bead.as_str()));
        task.ok_or_else(|| Refusal::new(format_args!("There is no task {bead} in {}", folder.display())))
    });
    let task = task.transpose()?;
    let own_words = own_words(&spawn, &starter.launcher)?;
    let names = starter.session_names(planner, &spawn);
    check_room(planner.snapshot, &names)?;

    let mut plan = planner.titled(String::new(), Vec::new());
    let replaced = names.iter().filter_map(|name| replacement(planner, name, &mut plan)).collect();
    let assign =
        task.map(|task| assignment(planner, task, &names[0], &starter.launcher, &mut plan)).transpose()?.flatten();
    let ground = Ground::survey(planner, &spawn, &folder, workspace, &starter.launcher, &mut plan).await?;
    let mut launches = Vec::new();
    for session in &names {
        let tree = ground.tree_for(session, &mut plan).await?;
        let site = ground.site(tree.as_ref());
        let brief = task.map(|task| starting::brief(planner, task, Some(site.folder)));
        let brief = brief.or(spawn.brief.clone().filter(|_| starter.launcher.agent.is_some()));
        let prompt = brief.into_iter().chain(own_words.clone()).reduce(|first, second| first + "\n\n" + &second);
        let opening = Opening { prompt: prompt.as_deref(), ..Opening::default() };
        let launch = starter.launch(planner, session, site, opening, spawn.bead.as_ref())?;
        plan.steps.push(Step::Run(launch.command_line()));
        launches.push((launch, tree));
    }
    plan.cautions.extend(starter.caution());
    let who = if let [only] = &names[..] {
        only.clone()
    } else {
        format!("{} ({})", counted(names.len(), "worker"), list(&names, "and"))
    };
    let on = task.map(|task| format!(" on {}", task.id())).unwrap_or_default();
    plan.title = format!("Start {who}{on} in {}", folder.display());
    Ok((plan.about(task), SpawnWork { launches, replaced, assign }))
}

fn check(Spawn { count, bead, setup, .. }: &Spawn) -> Result<(), Refusal> {
    if !(1..=action::MOST_TASKS).contains(count) {
        refuse!("Start from 1 to {} workers", action::MOST_TASKS);
    }
    if bead.is_some() && *count > 1 {
        refuse!("A bead is for one worker");
    }
    setup.as_deref().map(str::trim).and_then(non_empty).map_or(Ok(()), |line| check_words("set-up", line))
}

fn subfolder_of(folder: PathBuf, subfolder: Option<&str>) -> Result<PathBuf, Refusal> {
    let Some(subfolder) = subfolder else { return Ok(folder) };
    let is_inside = |inner: &PathBuf| inner.is_dir() && inner.starts_with(&folder);
    match folder.join(Path::new(subfolder)).canonicalize().ok().filter(is_inside) {
        Some(inner) => Ok(inner),
        None => refuse!("There is no folder {subfolder} in {}", folder.display()),
    }
}

fn own_words(spawn: &Spawn, launcher: &Launcher) -> Result<Option<String>, Refusal> {
    let Some(words) = &spawn.prompt else { return Ok(None) };
    if launcher.agent.is_none() {
        refuse!("{} is a custom launcher, which takes no prompt", launcher.name);
    }
    if words.len() > PROMPT_LIMIT {
        refuse!("The prompt is longer than the limit of {} bytes; send it as a message", grouped(PROMPT_LIMIT as u64));
    }
    Order::plain_text(words).map(Some)
}

fn replacement(planner: &Planner<'_>, name: &str, plan: &mut Plan) -> Option<(Addressee, Vec<PaneId>)> {
    let panes: Vec<_> = planner.snapshot.fleet.panes.iter().filter(|pane| pane.session == name).collect();
    let first = Addressee::new(name.into(), panes.first()?);
    plan.steps.push(Step::Write(format!("Kill the tmux session {name}")));
    plan.cautions.push(format!(
        "There is a session {name} already, and all that runs in its {} will be killed",
        counted(panes.len(), "pane")
    ));
    plan.is_destructive = true;
    Some((first, panes.iter().map(|pane| pane.id).collect()))
}

fn assignment(
    planner: &Planner<'_>,
    task: BoardTask<'_>,
    session: &str,
    launcher: &Launcher,
    plan: &mut Plan,
) -> Result<Option<(TaskKey, ChangeTasksWork)>, Refusal> {
    check_a_card_can_start(planner, task)?;
    plan.cautions.extend(cautions_about(planner, task, None));
    let change = TaskChange::Assign { worker: session.into() };
    if launcher.agent.is_some() && task.board().workspace.writer.can_write() {
        let (assigning, work) = change_tasks::plan(planner, vec![task.key()], change, None)?;
        plan.steps.extend(assigning.steps);
        plan.cautions.extend(assigning.cautions);
        return Ok(Some((task.key(), work)));
    }
    action::check_start(task)?;
    let why = if launcher.agent.is_some() { "its workspace is read-only" } else { "that is the launcher's job" };
    plan.cautions.push(format!("FORGE does not assign {}, because {why}", task.id()));
    Ok(None)
}

impl Work for SpawnWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { launches, replaced, assign } = self;
        let (_turn, fresh) = starting::take_turn(execution).await?;
        check_room(&fresh, &launches.iter().map(|(launch, _)| launch.session.clone()).collect::<Vec<_>>())?;
        for (old, panes) in &replaced {
            if fresh.fleet.panes.iter().any(|pane| (pane.session == old.name) != panes.contains(&pane.id)) {
                refuse!("The session {} has changed since this was planned, so nothing was started", old.name);
            }
        }
        let task = assign.as_ref().map(|(key, _)| key.clone());
        if let Some((key, work)) = assign {
            execution.run(work).await;
            if !execution.result.settled.contains(&key) {
                refuse!("So nothing was started");
            }
        }

        let tmux = machine::tmux(&execution.environment);
        let variables = &execution.environment.variables;
        let start = async |(launch, tree): &(Launch, Option<NewTree>)| {
            if let Some(tree) = tree {
                tree.make(variables).await.or_else(|cause| refuse!("{} was not started. {cause}", launch.session))?;
            }
            if let Some((to, panes)) = replaced.iter().find(|(old, _)| old.name == launch.session) {
                for pane in panes {
                    expect_the_end_of(execution, &pane.worker()).await?;
                }
                Steering { tmux: &tmux, signs: &fresh.config.screen_signs, to }.kill_session().await?;
            }
            let started = starting::start(execution, launch).await;
            if let (Err(_), Some(tree)) = (&started, tree) {
                tree.discard_if_untouched(variables).await;
            }
            started
        };
        let outcomes = join_all(launches.iter().map(start).collect::<Vec<_>>()).await;
        for outcome in outcomes {
            execution.result.cautions.extend(outcome.as_ref().ok().and_then(|launched| launched.caution.clone()));
            if let (Err(_), Some(task)) = (&outcome, &task) {
                release(execution, task).await;
            }
            execution.settle(outcome.map(|launched| format!("Started {}", launched.session)), None, task.clone());
        }
        starting::take_stock(execution).await;
        Ok(())
    }
}

/// The task was assigned to a worker that then did not start.
async fn release(execution: &mut Execution<'_>, task: &TaskKey) {
    let assigned_in = &execution.result.affected.workspaces;
    execution.node.readers.tasks.read_again(|root| assigned_in.iter().any(|folder| folder == root)).await;
    let planner = Planner {
        snapshot: &execution.node.snapshot(),
        recorded: &Recorded::default(),
        environment: &execution.environment,
        via: Via::CommandLine,
        now: Timestamp::now(),
        zone: execution.zone.clone(),
        id: "release".into(),
    };
    match change_tasks::plan(&planner, vec![task.clone()], TaskChange::Release, None) {
        Ok((_, mut work)) => {
            // They say that its worker is not told, and there is none.
            work.cautions.clear();
            execution.run(work).await;
        }
        Err(cause) => execution.result.cautions.push(format!("{} is still assigned. {cause}", task.id)),
    }
}
