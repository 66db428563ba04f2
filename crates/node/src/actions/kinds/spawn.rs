//! Starts some workers.

use std::path::{Path, PathBuf};

use forge_agents::Files;
use forge_agents::launch::Context;
use forge_host::files::{self, Lock};
use forge_model::action::{self, Plan, Refusal, Spawn, Step, TaskChange, Via};
use forge_model::format::{counted, list};
use forge_model::health::Freshness;
use forge_model::ids::TaskKey;
use forge_model::task::{Board, BoardTask};
use forge_model::worker::{Account, PaneId, WorkerState};
use forge_model::{Timestamp, refuse};
use forge_settings::Launcher;
use forge_workers::launch::{BuiltIn, Launch, Means, Script, Way};
use forge_workers::{Addressee, Steering};
use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::change_tasks::{self, ChangeTasksWork};
use super::dispatch::check_a_card_can_start;
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::actions::typing::expect_the_end_of;
use crate::launchers::choose_launcher;
use crate::snapshot::Snapshot;
use crate::{accounts, machine};

const NAME_LENGTH: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
pub struct SpawnWork {
    launches: Vec<Launch>,
    /// The sessions that the person has agreed to lose, each with its panes as they were.
    replaced: Vec<(Addressee, Vec<PaneId>)>,
    /// The task is assigned first, so that nobody else takes it while the agent starts.
    assign: Option<(TaskKey, ChangeTasksWork)>,
}

pub fn plan(planner: &Planner<'_>, mut spawn: Spawn) -> Result<(Plan, SpawnWork), Refusal> {
    check(&spawn)?;
    let (folder, board) = place_to_work(planner, &spawn.workspace)?;
    let account = account_of(planner, &spawn)?;
    spawn.launcher = account.as_ref().map(|account| account.agent.to_string()).or(spawn.launcher);
    let (launcher, model) = choose_launcher(planner.environment, &planner.snapshot.config, &spawn)?;
    if account.is_some() && launcher.agent.is_none() {
        refuse!("{} is a custom launcher, which chooses its own account", launcher.name);
    }
    let task = spawn.bead.as_ref().map(|bead| {
        let task = board.and_then(|board| board.get(bead.as_str()));
        task.ok_or_else(|| Refusal::new(format_args!("There is no task {bead} in {}", folder.display())))
    });
    let task = task.transpose()?;
    let names = session_names(planner, &spawn, family(model.as_deref()).unwrap_or(&launcher.name));
    check_room(planner.snapshot, &names)?;

    let mut plan = planner.titled(String::new(), Vec::new());
    let replaced = names.iter().filter_map(|name| replacement(planner, name, &mut plan)).collect();
    let assign = task.map(|task| assignment(planner, task, &names[0], &launcher, &mut plan)).transpose()?.flatten();
    let prompt = task.map(|task| action::brief(task, &machine::own_command(planner.environment)));
    let variables = accounts::variables_for(account.as_ref(), &planner.environment.variables);
    let context = Context {
        folder: &folder,
        project: &folder,
        variable: &|name| Some(variables.get(name)?.to_string_lossy().into()),
        files: Files { read: &|file| files::read_text(file, files::MIB).ok(), list: &files::list },
    };
    let launch = |session: &String| {
        let built_in = |agent| BuiltIn::new(agent, &launcher.program, model.as_deref(), prompt.as_deref(), context);
        let way = match launcher.agent.and_then(built_in) {
            Some(agent) => Way::BuiltIn(agent.on_account(account.as_ref())),
            None => match Script::at(&launcher.program)? {
                script if script.is_positional && task.is_some() => refuse!("{} takes no bead", launcher.name),
                script => Way::Script(script),
            },
        };
        Ok(Launch {
            session: session.clone(),
            folder: folder.clone(),
            model: model.clone(),
            bead: spawn.bead.clone(),
            way,
        })
    };
    let launches: Vec<Launch> = names.iter().map(launch).collect::<Result<_, Refusal>>()?;
    plan.steps.extend(launches.iter().map(|launch| Step::Run(launch.command_line())));
    if let Some(agent) = launcher.agent.filter(|&agent| !forge_agents::programs::of(agent).has_permission_prompts()) {
        plan.cautions.push(format!("{} has no permission prompts, so it can run any command as you", agent.title()));
    }
    let who = if let [only] = &names[..] {
        only.clone()
    } else {
        format!("{} ({})", counted(names.len(), "worker"), list(&names, "and"))
    };
    let on = task.map(|task| format!(" on {}", task.id())).unwrap_or_default();
    plan.title = format!("Start {who}{on} in {}", folder.display());
    Ok((plan.about(task), SpawnWork { launches, replaced, assign }))
}

fn account_of(planner: &Planner<'_>, spawn: &Spawn) -> Result<Option<Account>, Refusal> {
    let Some(typed) = &spawn.account else { return Ok(None) };
    let agent = spawn.launcher.as_ref().map(|name| {
        name.parse().or_else(|_| refuse!("An account is for an agent that FORGE starts itself, and {name} is none"))
    });
    planner.environment.choose_account(&planner.snapshot.config.accounts, typed, agent.transpose()?).map(Some)
}

fn place_to_work<'a>(planner: &Planner<'a>, given: &str) -> Result<(PathBuf, Option<&'a Board>), Refusal> {
    if let Some((board, _)) = planner.snapshot.workspace(&given.into()) {
        return Ok((board.workspace.path.clone().into(), Some(board)));
    }
    let is_shown =
        planner.snapshot.searched.iter().flat_map(|folders| folders.iter()).any(|folder| folder == Path::new(given));
    let folder = planner.environment.resolve(Path::new(given)).canonicalize().ok().filter(|folder| folder.is_dir());
    let Some(folder) = folder.filter(|_| is_shown || planner.via == Via::CommandLine) else {
        refuse!("There is no workspace or folder {given}");
    };
    let board = planner.snapshot.folders.workspace_of(&folder).and_then(|name| planner.snapshot.workspace(name));
    Ok((folder, board.map(|(board, _)| board)))
}

/// Names that FORGE makes are free ones. A name that a person gives is used as it is.
fn session_names(planner: &Planner<'_>, spawn: &Spawn, after: &str) -> Vec<String> {
    let is_free = |name: &String| {
        planner.snapshot.fleet.panes.iter().all(|pane| pane.session != *name)
            && planner.snapshot.workers.iter().all(|worker| worker.name != *name)
    };
    let after = after.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let stem = spawn.name.clone().unwrap_or_else(|| format!("forge-{}", after.trim_matches('-')));
    match spawn.name {
        Some(_) if spawn.count == 1 => vec![stem],
        _ => (1..).map(|number| format!("{stem}-{number}")).filter(is_free).take(spawn.count).collect(),
    }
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

/// A short word for a session's name. The terminal app's names have the same.
fn family(model: Option<&str>) -> Option<&'static str> {
    ["opus", "sonnet", "haiku", "glm"].into_iter().find(|family| model.is_some_and(|model| model.contains(family)))
}

fn check(Spawn { model, count, bead, name, .. }: &Spawn) -> Result<(), Refusal> {
    let is_word = |text: &str, also: &str| {
        text.len() <= NAME_LENGTH
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
    };
    if !(1..=action::MOST_TASKS).contains(count) {
        refuse!("Start from 1 to {} workers", action::MOST_TASKS);
    }
    if bead.is_some() && *count > 1 {
        refuse!("A bead is for one worker");
    }
    if name.as_ref().is_some_and(|name| !is_word(name, "-_")) {
        refuse!("A session's name is up to {NAME_LENGTH} letters, digits, - and _, and starts with a letter or digit");
    }
    if let Some(model) = model.as_ref().filter(|model| !is_word(model, "-_./:@[]")) {
        refuse!("{:?} is not a model's name", forge_model::format::shorten(model, NAME_LENGTH));
    }
    Ok(())
}

fn check_room(snapshot: &Snapshot, names: &[String]) -> Result<(), Refusal> {
    if snapshot.workers_freshness != Freshness::Live {
        refuse!("tmux cannot be seen, so nothing was started");
    }
    let staying =
        snapshot.workers.iter().filter(|worker| worker.state != WorkerState::Dead && !names.contains(&worker.name));
    let running = staying.count();
    let most = snapshot.config.launching.max_workers;
    if running + names.len() > most {
        refuse!(
            "With {running} running, {} more would pass the limit of {most}; workers.max_workers in config.yaml sets it",
            names.len()
        );
    }
    Ok(())
}

impl Work for SpawnWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { launches, replaced, assign } = self;
        let environment = &execution.environment.clone();
        let lock = environment.forge_home.join("spawn.lock");
        let _turn = forge_host::blocking(move || Lock::wait_for(&lock))
            .await
            .map_err(|error| Refusal::new(files::describe(&error)))?;
        // Someone else may have started workers while the plan was being read.
        execution.node.readers.refresh_workers().await;
        let fresh = execution.node.snapshot();
        check_room(&fresh, &launches.iter().map(|launch| launch.session.clone()).collect::<Vec<_>>())?;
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

        let tmux = machine::tmux(environment);
        let signs = &fresh.config.screen_signs;
        let means =
            Means { tmux: &tmux, variables: &environment.variables, signs, deadline: fresh.config.launching.deadline };
        let start = async |launch: &Launch| {
            let is_there = |(old, _): &&(Addressee, _)| {
                old.name == launch.session && fresh.fleet.panes.iter().any(|pane| pane.session == old.name)
            };
            if let Some((to, panes)) = replaced.iter().find(is_there) {
                for pane in panes {
                    expect_the_end_of(execution, &pane.worker()).await?;
                }
                Steering { tmux: &tmux, signs, to }.kill_session().await?;
            }
            launch.run(means).await
        };
        let outcomes = join_all(launches.iter().map(start).collect::<Vec<_>>()).await;
        for outcome in outcomes {
            execution.result.cautions.extend(outcome.as_ref().ok().and_then(|launched| launched.caution.clone()));
            if let (Err(_), Some(task)) = (&outcome, &task) {
                release(execution, task).await;
            }
            execution.settle(outcome.map(|launched| format!("Started {}", launched.session)), None, task.clone());
        }
        execution.result.affected.workers = true;
        Ok(())
    }
}

/// The task was assigned to a worker that then did not start.
async fn release(execution: &mut Execution<'_>, task: &TaskKey) {
    let assigned_in = &execution.result.affected.workspaces;
    execution.node.readers.tasks.read_again(|root| assigned_in.iter().any(|folder| folder == root)).await;
    let planner = Planner {
        snapshot: &execution.node.snapshot(),
        lost: &[],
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
