//! Plans and carries out the start of some workers.

use std::path::{Path, PathBuf};

use forge_agents::launch::{Context, agent_for};
use forge_host::files::{self, Lock};
use forge_model::action::{self, Plan, Refusal, Spawn, Step, TaskChange, Via};
use forge_model::format::{counted, list};
use forge_model::health::Freshness;
use forge_model::ids::TaskKey;
use forge_model::live::Topic;
use forge_model::refuse;
use forge_model::task::{Board, BoardTask};
use forge_model::worker::{Agent, PaneId, WorkerState};
use forge_workers::launch::{BuiltIn, Launch, Means, Script, Way};
use forge_workers::{Addressee, Steering};
use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::Work;
use super::execute::Execution;
use super::plan::Planner;
use crate::launchers::{Launcher, launchers};
use crate::{Engine, Snapshot};

const NAME_LENGTH: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Spawning {
    launches: Vec<Launch>,
    /// The sessions that the person has agreed to lose, each with its panes as they were.
    replaced: Vec<(Addressee, Vec<PaneId>)>,
    /// The task is assigned first, so that nobody else takes it while the agent starts.
    assign: Option<(TaskKey, Box<Work>)>,
}

impl<'a> Planner<'a> {
    pub(super) fn spawn(&self, spawn: Spawn) -> Result<(Plan, Work), Refusal> {
        check(&spawn)?;
        let (folder, board) = self.place_to_work(&spawn.workspace)?;
        let (launcher, model) = self.launcher(&spawn)?;
        let task = spawn.bead.as_ref().map(|bead| {
            let task = board.and_then(|board| board.get(bead.as_str()));
            task.ok_or_else(|| Refusal::new(format_args!("There is no task {bead} in {}", folder.display())))
        });
        let task = task.transpose()?;
        let names = self.session_names(&spawn, family(model.as_deref()).unwrap_or(&launcher.name));
        check_room(self.snapshot, &names)?;

        let mut plan = self.titled(String::new(), Vec::new());
        let replaced = names.iter().filter_map(|name| self.replacement(name, &mut plan)).collect();
        let assign = task.map(|task| self.assignment(task, &names[0], &launcher, &mut plan)).transpose()?.flatten();
        let prompt = task.map(|task| action::brief(task, &self.environment.own_command()));
        let context = Context {
            folder: &folder,
            project: &folder,
            variable: &|name| Some(self.environment.variables.get(name)?.to_string_lossy().into()),
            read: &|file| files::read_text(file, files::MIB).ok(),
            list: &files::list,
        };
        let launch = |session: &String| {
            let built_in = |agent| BuiltIn::new(agent, &launcher.program, model.as_deref(), prompt.as_deref(), context);
            let way = match launcher.agent.and_then(built_in) {
                Some(agent) => Way::BuiltIn(agent),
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
        let who = if let [only] = &names[..] {
            only.clone()
        } else {
            format!("{} ({})", counted(names.len(), "worker"), list(&names, "and"))
        };
        let on = task.map(|task| format!(" on {}", task.id())).unwrap_or_default();
        plan.title = format!("Start {who}{on} in {}", folder.display());
        Ok((plan.about(task), Work::Spawn(Spawning { launches, replaced, assign })))
    }

    fn place_to_work(&self, given: &str) -> Result<(PathBuf, Option<&'a Board>), Refusal> {
        if let Some((board, _)) = self.snapshot.workspace(&given.into()) {
            return Ok((board.workspace.path.clone().into(), Some(board)));
        }
        let is_shown =
            self.snapshot.searched.iter().flat_map(|folders| folders.iter()).any(|folder| folder == Path::new(given));
        let folder = self.environment.resolve(Path::new(given)).canonicalize().ok().filter(|folder| folder.is_dir());
        let Some(folder) = folder.filter(|_| is_shown || self.via == Via::CommandLine) else {
            refuse!("There is no workspace or folder {given}");
        };
        let board = self.snapshot.folders.workspace_of(&folder).and_then(|name| self.snapshot.workspace(name));
        Ok((folder, board.map(|(board, _)| board)))
    }

    fn launcher(&self, spawn: &Spawn) -> Result<(Launcher, Option<String>), Refusal> {
        let (all, usual) =
            (launchers(self.environment, &self.snapshot.config), &self.snapshot.config.launching.default_model);
        let wanted =
            spawn.launcher.clone().unwrap_or_else(|| agent_for(spawn.model.as_ref().unwrap_or(usual)).to_string());
        let agent = wanted.parse::<Agent>().ok();
        let found = all
            .iter()
            .find(|one| one.name == wanted)
            .or_else(|| all.iter().find(|one| agent.is_some() && one.agent == agent))
            .or_else(|| {
                all.iter().find(|one| {
                    spawn.launcher.is_none() && spawn.model.as_ref().is_some_and(|model| one.models.contains(model))
                })
            });
        let is_free_choice = spawn.launcher.is_none() && spawn.model.is_none();
        let Some(launcher) = found.or(all.first().filter(|first| is_free_choice && first.agent.is_some())).cloned()
        else {
            let names: Vec<String> = all.into_iter().map(|one| one.name).collect();
            let others = if names.is_empty() {
                "`forge doctor` says where FORGE looked".into()
            } else {
                format!("use {}", list(&names, "or"))
            };
            refuse!("{wanted} is not an installed agent or a launcher; {others}");
        };
        // An agent that cannot run the usual model runs its own.
        let usual = Some(usual).filter(|usual| launcher.agent.is_none_or(|agent| agent == agent_for(usual)));
        let offered = launcher
            .models
            .first()
            .filter(|_| launcher.agent.is_none() && !usual.is_some_and(|usual| launcher.models.contains(usual)));
        let model = spawn.model.as_ref().or(offered).or(usual).cloned();
        Ok((launcher, model))
    }

    /// Names that FORGE makes are free ones. A name that a person gives is used as it is.
    fn session_names(&self, spawn: &Spawn, after: &str) -> Vec<String> {
        let is_free = |name: &String| {
            self.snapshot.fleet.panes.iter().all(|pane| pane.session != *name)
                && self.snapshot.workers.iter().all(|worker| worker.name != *name)
        };
        let after = after.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let stem = spawn.name.clone().unwrap_or_else(|| format!("forge-{}", after.trim_matches('-')));
        match spawn.name {
            Some(_) if spawn.count == 1 => vec![stem],
            _ => (1..).map(|number| format!("{stem}-{number}")).filter(is_free).take(spawn.count).collect(),
        }
    }

    fn replacement(&self, name: &str, plan: &mut Plan) -> Option<(Addressee, Vec<PaneId>)> {
        let panes: Vec<_> = self.snapshot.fleet.panes.iter().filter(|pane| pane.session == name).collect();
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
        &self,
        task: BoardTask<'_>,
        session: &str,
        launcher: &Launcher,
        plan: &mut Plan,
    ) -> Result<Option<(TaskKey, Box<Work>)>, Refusal> {
        self.check_a_card_can_start(task)?;
        let change = TaskChange::Assign { worker: session.into() };
        if launcher.agent.is_some() && task.board().workspace.writer.can_write() {
            let (assigning, work) = self.change(vec![task.key()], change, None)?;
            plan.steps.extend(assigning.steps);
            plan.cautions.extend(assigning.cautions);
            return Ok(Some((task.key(), Box::new(work))));
        }
        action::check_start(task)?;
        let why = if launcher.agent.is_some() { "its workspace is read-only" } else { "that is the launcher's job" };
        plan.cautions.push(format!("FORGE does not assign {}, because {why}", task.id()));
        Ok(None)
    }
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
    let (running, most) = (staying.count(), snapshot.config.launching.max_workers);
    if running + names.len() > most {
        refuse!(
            "With {running} running, {} more would pass the limit of {most}; workers.max_workers in config.yaml sets it",
            names.len()
        );
    }
    Ok(())
}

impl Execution<'_> {
    pub(super) async fn spawn(&mut self, Spawning { launches, replaced, assign }: Spawning) -> Result<(), Refusal> {
        let environment = &self.engine.options.environment;
        let lock = environment.forge_home.join("spawn.lock");
        let _turn = forge_host::blocking(move || Lock::wait_for(&lock))
            .await
            .map_err(|error| Refusal::new(files::describe(&error)))?;
        // Someone else may have started workers while the plan was being read.
        let fresh =
            Engine::look((*self.engine.options).clone(), &[Topic::Workers]).await.map_err(Refusal::new)?.snapshot();
        check_room(&fresh, &launches.iter().map(|launch| launch.session.clone()).collect::<Vec<_>>())?;
        for (old, panes) in &replaced {
            if fresh.fleet.panes.iter().any(|pane| (pane.session == old.name) != panes.contains(&pane.id)) {
                refuse!("The session {} has changed since this was planned, so nothing was started", old.name);
            }
        }
        let task = assign.as_ref().map(|(key, _)| key.clone());
        if let Some((key, work)) = assign {
            Box::pin(self.run(*work)).await;
            if !self.report.settled.contains(&key) {
                refuse!("So nothing was started");
            }
        }

        let (tmux, signs) = (environment.tmux(), &fresh.config.screen_signs);
        let means =
            Means { tmux: &tmux, variables: &environment.variables, signs, deadline: fresh.config.launching.deadline };
        let engine = self.engine;
        let start = async |launch: &Launch| {
            let is_there = |(old, _): &&(Addressee, _)| {
                old.name == launch.session && fresh.fleet.panes.iter().any(|pane| pane.session == old.name)
            };
            if let Some((to, panes)) = replaced.iter().find(is_there) {
                for pane in panes {
                    engine.expect_the_end_of(&pane.worker()).await?;
                }
                Steering { tmux: &tmux, signs, to }.kill_session().await?;
            }
            launch.run(means).await
        };
        for outcome in join_all(launches.iter().map(start).collect::<Vec<_>>()).await {
            self.report.cautions.extend(outcome.as_ref().ok().and_then(|launched| launched.caution.clone()));
            if let (Err(_), Some(task)) = (&outcome, &task) {
                self.release(task).await;
            }
            self.settle(outcome.map(|launched| format!("Started {}", launched.session)), None, task.clone());
        }
        self.moves_workers = true;
        Ok(())
    }

    /// The task was assigned to a worker that then did not start.
    async fn release(&mut self, task: &TaskKey) {
        let release = async {
            let engine = Engine::look((*self.engine.options).clone(), &[Topic::Tasks]).await.map_err(Refusal::new)?;
            engine
                .planner(Via::CommandLine, &engine.snapshot())?
                .change(vec![task.clone()], TaskChange::Release, None)
                .map(|(_, work)| work)
        };
        match release.await {
            Ok(Work::Change { batches, change, unchanged, .. }) => {
                // Without its caution that the worker is not told, since there is none.
                Box::pin(self.run(Work::Change { batches, change, unchanged, cautions: Vec::new() })).await;
            }
            Ok(_) => {}
            Err(cause) => self.report.cautions.push(format!("{} is still assigned. {cause}", task.id)),
        }
    }
}
