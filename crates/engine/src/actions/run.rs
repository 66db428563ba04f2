//! Plans and carries out the start of a run.

use std::path::{Path, PathBuf};

use forge_agents::launch::{LAUNCHABLE, agent_for, strongest_model};
use forge_model::action::{Plan, Refusal, Step, Via, check_words};
use forge_model::format::{counted, duration, some_of};
use forge_model::ids::TaskKey;
use forge_model::refuse;
use forge_model::run::{Charter, Driver, RunRequest, Settings, Workplace, check_runnable, missing_work, obstacles_in};
use forge_model::spend::{Money, Scope};
use forge_model::task::{BoardTask, Kind};
use forge_model::worker::Agent;
use forge_runs::{Git, usual_setup};
use forge_tasks::Location;

use super::Work;
use super::execute::Execution;
use super::plan::Planner;
use crate::runs::{charter_for, usual_check};

impl Planner<'_> {
    pub(super) async fn run(&self, key: TaskKey, request: RunRequest) -> Result<(Plan, Work), Refusal> {
        let Some((task, (board, location))) = self.snapshot.task(&key).zip(self.snapshot.workspace(&key.workspace))
        else {
            refuse!("There is no task {} in {}", key.id, key.workspace);
        };
        forge_model::action::check_writable(board)?;
        check_runnable(task, &self.snapshot.runs.all)?;
        let checkout = self.linked_checkout(location.root()).await;
        let base =
            Git::at(&self.environment.variables, checkout.as_deref().unwrap_or(location.root())).branch().await?;
        let settings = self.settings(request.clone(), location, task.record().kind == Kind::Epic)?;
        let charter = Charter {
            base,
            checkout: checkout.map(|folder| folder.display().to_string()),
            ..charter_for(task, settings, request.max_attempts, self.environment).await?
        };
        let mut plan = self.titled(format!("Run {}", key.id), steps(&charter)).about([task]);
        plan.cautions.extend(self.earlier_work(&charter).await?);
        plan.cautions.extend(proposals(&charter.settings, &request, location.root()));
        plan.cautions.extend(self.foreseen_stops(task));
        Ok((Plan { is_destructive: true, ..plan }, Work::Run { charter: Box::new(charter), task: key }))
    }

    /// The other worktree of the workspace's repository that the person is in, or that is the only one of it being served.
    async fn linked_checkout(&self, workspace: &Path) -> Option<PathBuf> {
        let here = [self.environment.current_folder.clone()];
        let folders = if self.via == Via::CommandLine { &here } else { self.snapshot.searched.as_deref()? };
        let git = |folder: &Path| Git::at(&self.environment.variables, folder);
        let (repository, own) = (git(workspace).repository().await.ok()?, git(workspace).top().await.ok()?.folder);
        let mut linked = None;
        for folder in folders.iter().filter_map(|folder| folder.canonicalize().ok()) {
            let top = git(&folder).top().await.ok().map(|top| top.folder);
            if own.starts_with(&folder) || top.as_ref() == Some(&own) {
                return None;
            }
            let is_a_runs = folder.starts_with(self.environment.real_forge_home());
            if !is_a_runs && git(&folder).repository().await.is_ok_and(|other| other == repository) {
                linked = linked.or(top);
            }
        }
        linked
    }

    fn foreseen_stops(&self, task: BoardTask<'_>) -> Vec<String> {
        let mut cautions = Vec::new();
        let obstacles =
            if task.record().kind == Kind::Epic { obstacles_in(task, &self.snapshot.runs.all) } else { Vec::new() };
        if !obstacles.is_empty() {
            cautions
                .push(format!("It cannot finish the epic by itself, and will call you back: {}", some_of(&obstacles)));
        }
        if let Some(on) = missing_work(task, &self.snapshot.runs.all).filter(|_| task.record().kind != Kind::Epic) {
            cautions.push(format!("It waits for {}, which was closed with its work unmerged", on.id()));
        }
        for budget in self.snapshot.limits().budgets.iter().filter(|budget| budget.percent >= 100) {
            if !matches!(&budget.scope, Scope::Bead(other) if *other != task.key()) {
                cautions.push(format!("{} has cost {}, so the run will pause at once", budget.name, budget.detail()));
            }
        }
        cautions
    }

    /// A branch that was kept has all of the branch that it began from.
    async fn earlier_work(
        &self,
        Charter { task, base, workspace_folder, workplace, .. }: &Charter,
    ) -> Result<Option<String>, Refusal> {
        let Some(Workplace { branch, worktree }) = workplace else { return Ok(None) };
        let git = Git::at(&self.environment.variables, workspace_folder);
        if !git.has_branch(branch).await {
            return Ok(None);
        }
        match self.snapshot.runs.all.iter().rfind(|run| run.is_for(workspace_folder, task)).map(|run| &run.charter.base)
        {
            Some(first) if first != base && git.has_branch(first).await => refuse!(
                "{branch} has work that began from {first}; check that out, or remove {worktree} and the branch"
            ),
            _ => Ok(Some(format!("It goes on from the work that is on {branch}"))),
        }
    }

    fn settings(&self, request: RunRequest, location: &Location, is_epic: bool) -> Result<Settings, Refusal> {
        let (config, given) =
            (&self.snapshot.config, |text: Option<String>| text.filter(|text| !text.trim().is_empty()));
        let (usual, installed, model) =
            (&config.running, config.agents_for_runs(self.environment), given(request.model));
        let wanted = model.as_deref().map(agent_for).filter(|agent| installed.contains(agent));
        let Some(driver) = request.driver.or(wanted.or(usual.agent).or(installed.first().copied()).map(Driver::Agent))
        else {
            refuse!("None of claude, codex, opencode and gemini is on PATH; install one, or give a command");
        };
        let agent = match &driver {
            Driver::Agent(agent) if !LAUNCHABLE.contains(agent) => {
                refuse!("FORGE cannot run {} by itself; give a command", agent.title())
            }
            Driver::Agent(agent) if !installed.contains(agent) => {
                refuse!("{} is not installed, or not on PATH", agent.title())
            }
            Driver::Agent(agent) => Some(*agent),
            Driver::Command(line) => check_words("command", line).map(|()| None)?,
        };
        let check = given(request.check.or_else(|| config.check_for(location)));
        let setup = given(request.setup.or_else(|| config.setup_for(location)));
        [("check", &check), ("set-up", &setup), ("model", &model)]
            .into_iter()
            .try_for_each(|(what, text)| text.iter().try_for_each(|text| check_words(what, text)))?;
        let most_workers = config.launching.max_workers as u32;
        let workers = request.workers.unwrap_or(Settings::USUAL_WORKERS.min(most_workers));
        if !(1..=most_workers).contains(&workers) {
            refuse!("Choose from 1 to {most_workers} workers; `max_workers` in config.yaml sets that limit");
        }
        if request.max_attempts.is_some_and(|most| !(1..=100).contains(&most))
            || request.budget_usd == Some(Money::default())
        {
            refuse!("Choose from 1 to 100 attempts, and a budget of more than nothing");
        }
        // The settings' models are for the settings' agent.
        let is_usual = agent.is_none_or(|agent| Some(agent) == usual.agent.or(installed.first().copied()));
        let stronger = usual.stronger_model.clone().filter(|_| is_usual);
        let budget_usd = request.budget_usd.or(usual.budget_usd);
        let of_a_task = usual.task_budget_usd.filter(|_| budget_usd.is_none());
        Ok(Settings {
            driver,
            model: model.or(usual.model.clone().filter(|_| is_usual)),
            stronger_model: stronger.unwrap_or_else(|| strongest_model(agent.unwrap_or(Agent::ClaudeCode)).into()),
            permissions: request.permissions.unwrap_or(usual.permissions),
            check,
            setup,
            approves: request.approves,
            max_attempts: request.max_attempts.unwrap_or(usual.max_attempts),
            workers,
            budget_usd: budget_usd.or(of_a_task.filter(|_| !is_epic)),
            task_budget_usd: of_a_task.filter(|_| is_epic),
            limits: usual.limits,
        })
    }
}

/// What a project like this usually has, where the person has neither given nor declined it.
fn proposals(settings: &Settings, request: &RunRequest, folder: &Path) -> Vec<String> {
    let mut cautions = Vec::new();
    if settings.check.is_none() && request.check.is_none() {
        let proposal = usual_check(folder).map(|check| format!("; --check '{check}' may suit it")).unwrap_or_default();
        cautions.push(format!("There is no check, so the agent's word decides that it is done{proposal}"));
    }
    if let Some(setup) = usual_setup(folder).filter(|_| settings.setup.is_none() && request.setup.is_none()) {
        cautions.push(format!("There is no set-up, so its trees have no dependencies; --setup '{setup}' may suit it"));
    }
    cautions
}

fn budget_in_words(settings: &Settings) -> String {
    let method = "A model with no price counts at its maker's dearest rate";
    match (settings.budget_usd, settings.task_budget_usd) {
        (Some(most), _) => format!("{most} in all. {method}"),
        (None, Some(most)) => format!("{most} for each task. {method}"),
        (None, None) => "none".into(),
    }
}

fn steps(Charter { task, base, worker, workplace, settings, .. }: &Charter) -> Vec<Step> {
    let Settings { driver, model, check, limits, .. } = settings;
    let model = model.as_ref().map(|model| format!(", with {model}")).unwrap_or_default();
    let cap = limits.attempt_usd.map(|cap| format!(" and {cap}")).unwrap_or_default();
    let lines = [
        match workplace {
            Some(place) => {
                format!("Claim {task} as {worker}, and work in tmux on the branch {} from {base}", place.branch)
            }
            None => format!(
                "Run each task of {task} when it is ready, {} at a time, each on its own branch from {base}",
                settings.workers
            ),
        },
        format!("{}: {driver}{model}", if matches!(driver, Driver::Agent(_)) { "Agent" } else { "Command" }),
        format!("Permissions: {}", settings.permissions_in_words()),
        format!("Set-up: {}", settings.setup.as_deref().unwrap_or("none")),
        format!("Check: {}", check.as_deref().unwrap_or("none")),
        format!(
            "Up to {}, of at most {}{cap} each",
            counted(settings.max_attempts as usize, "attempt"),
            duration(limits.deadline_seconds.into())
        ),
        format!("Budget: {}", budget_in_words(settings)),
        if settings.approves {
            format!("Merge what passes into {base}, with no review")
        } else {
            "Wait for your review before merging".into()
        },
    ];
    lines.map(Step::Write).into()
}

impl Execution<'_> {
    pub(super) async fn start_run(&mut self, charter: Charter, task: TaskKey) -> Result<(), Refusal> {
        self.touched.push(charter.workspace_folder.clone().into());
        self.moves_workers = true;
        let id = self.engine.runs().start(charter).await?;
        self.settle(Ok(format!("Started the run {id} of {}", task.id)), None, Some(task));
        self.report.run = Some(id);
        Ok(())
    }
}
