//! Plans and carries out the start of a run, and orders to one.

use forge_agents::launch::{LAUNCHABLE, agent_for, strongest_model};
use forge_model::action::{Plan, Refusal, Step, Wording, check_words};
use forge_model::format::{counted, duration};
use forge_model::ids::{RunId, TaskKey};
use forge_model::refuse;
use forge_model::run::{Charter, Driver, Run, RunOrder, RunRequest, Settings, Workplace, check_runnable};
use forge_model::spend::Money;
use forge_model::worker::Agent;
use forge_runs::git::Git;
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
        let base = Git::at(&self.environment.variables, location.root()).branch().await?;
        let (most_attempts, declines_a_check) = (request.max_attempts, request.check.is_some());
        let charter =
            Charter { base, ..charter_for(task, self.settings(request, location)?, most_attempts, self.environment)? };
        let mut plan = self.titled(format!("Run {}", key.id), steps(&charter));
        plan.cautions.extend(self.earlier_work(&charter).await?);
        if charter.settings.check.is_none() && !declines_a_check {
            let proposal = usual_check(location.root())
                .map(|check| format!("; --check '{check}' may suit it"))
                .unwrap_or_default();
            plan.cautions.push(format!("There is no check, so the agent's word decides that it is done{proposal}"));
        }
        Ok((Plan { is_destructive: true, ..plan }, Work::Run { charter: Box::new(charter), task: key }))
    }

    /// A branch that was kept has all of the branch that it began from.
    async fn earlier_work(
        &self,
        Charter { task, base, workspace_folder, workplace, .. }: &Charter,
    ) -> Result<Option<String>, Refusal> {
        let Some(Workplace { branch, worktree }) = workplace else { return Ok(None) };
        if !Git::at(&self.environment.variables, workspace_folder).has_branch(branch).await {
            return Ok(None);
        }
        match self.snapshot.runs.all.iter().rfind(|run| run.is_for(workspace_folder, task)).map(|run| &run.charter.base)
        {
            Some(first) if first != base => refuse!(
                "{branch} has work that began from {first}; check that out, or remove {worktree} and the branch"
            ),
            _ => Ok(Some(format!("It goes on from the work that is on {branch}"))),
        }
    }

    fn settings(&self, request: RunRequest, location: &Location) -> Result<Settings, Refusal> {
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
        [("check", &check), ("model", &model)]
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
        Ok(Settings {
            driver,
            model: model.or(usual.model.clone().filter(|_| is_usual)),
            stronger_model: stronger.unwrap_or_else(|| strongest_model(agent.unwrap_or(Agent::ClaudeCode)).into()),
            permissions: request.permissions.unwrap_or(usual.permissions),
            check,
            approves: request.approves,
            max_attempts: request.max_attempts.unwrap_or(usual.max_attempts),
            workers,
            budget_usd: request.budget_usd.or(usual.budget_usd),
            limits: usual.limits,
        })
    }

    pub(super) async fn direct(&self, id: RunId, mut order: RunOrder) -> Result<(Plan, Work), Refusal> {
        let run = self.snapshot.choose_run(id.as_str())?;
        let Charter { task, base, workspace_folder, workplace, .. } = &run.charter;
        if matches!(order, RunOrder::Approve { .. } | RunOrder::NeedsWork { .. }) {
            run.check_in_review()?;
        }
        if let (RunOrder::Approve { commit: commit @ None }, Some(place)) = (&mut order, workplace) {
            *commit = Git::at(&self.environment.variables, workspace_folder).tip_of(&place.branch).await;
        }
        let step = match (&order, workplace) {
            (RunOrder::Approve { commit }, place) => {
                let commit = commit.as_deref().unwrap_or_default();
                let branch = place.as_ref().map_or("", |place| &place.branch);
                format!(
                    "Merge {branch} at {commit:.10} into {base} in {workspace_folder}, close {task}, and remove its worktree"
                )
            }
            (RunOrder::NeedsWork { note }, _) => {
                check_words("note", note).map(|()| format!("Start a new attempt, which is told:\n{note}"))?
            }
            (RunOrder::Pause, _) => "Stop any attempt that is going on, keep its work, and start no other".into(),
            (RunOrder::Resume { budget_usd }, _) => {
                format!("Go on{}", budget_usd.map(|most| format!(", up to {most} in all")).unwrap_or_default())
            }
            (RunOrder::Stop, Some(place)) => {
                format!("Stop its agent and release {task}. Its work stays in {}", place.worktree)
            }
            (RunOrder::Stop, None) => {
                "Stop the runs of its tasks and release those. Their work stays in their worktrees".into()
            }
        };
        let Wording { to_do, done } = wording(&order, run);
        let plan = Plan {
            is_destructive: matches!(order, RunOrder::Approve { .. } | RunOrder::Stop),
            ..self.titled(to_do, vec![Step::Write(step)])
        };
        let task = self.snapshot.task_of(run).map(|task| task.key());
        Ok((plan, Work::Direct { run: run.charter.id.clone(), order, folder: workspace_folder.clone(), task, done }))
    }
}

fn wording(order: &RunOrder, run: &Run) -> Wording {
    let task = &run.charter.task;
    let (to_do, done, rest) = match order {
        RunOrder::Approve { .. } => ("Merge and close", "Merged and closed", task.to_string()),
        RunOrder::NeedsWork { .. } => ("Send", "Sent", format!("{task} back for more work")),
        RunOrder::Pause => ("Pause", "Paused", format!("the run of {task}")),
        RunOrder::Resume { .. } => ("Resume", "Resumed", format!("the run of {task}")),
        RunOrder::Stop => ("Stop", "Stopped", format!("the run of {task}")),
    };
    Wording { to_do: format!("{to_do} {rest}"), done: format!("{done} {rest}") }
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
        format!("Check: {}", check.as_deref().unwrap_or("none")),
        format!(
            "Up to {}, of at most {}{cap} each",
            counted(settings.max_attempts as usize, "attempt"),
            duration(limits.deadline_seconds.into())
        ),
        format!("Budget: {}", settings.budget_usd.map_or("none".into(), |most| format!("{most} in all"))),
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

    pub(super) async fn direct(
        &mut self,
        run: &RunId,
        order: RunOrder,
        folder: String,
        task: Option<TaskKey>,
        done: String,
    ) -> Result<(), Refusal> {
        self.touched.push(folder.into());
        self.moves_workers = true;
        let cautions = self.engine.runs().direct(run, order).await?;
        self.report.cautions.extend(cautions);
        self.settle(Ok(done), None, task);
        Ok(())
    }
}
