//! Starts a run of a task or an epic.

use std::path::{Path, PathBuf};

use forge_agents::launch;
use forge_model::action::{Plan, Refusal, Step, Via};
use forge_model::format::{counted, duration, list, some_of};
use forge_model::ids::TaskKey;
use forge_model::refuse;
use forge_model::run::{
    Driver, Permissions, Reviewer, RunRequest, RunSettings, RunSpec, Site, Workplace, check_runnable, missing_work,
    obstacles_in,
};
use forge_model::task::{BoardTask, Kind};
use forge_model::worker::Tier;
use forge_runs::{Git, usual_setup};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::actions::starting::cautions_about;
use crate::runs::{Publishing, choose_remote, place_run, placement_in_words, settings_for, spec_for, usual_check};

#[derive(Debug, Serialize, Deserialize)]
pub struct StartRunWork {
    spec: RunSpec,
    task: TaskKey,
}

pub async fn plan(planner: &Planner<'_>, key: TaskKey, request: RunRequest) -> Result<(Plan, StartRunWork), Refusal> {
    let Some((task, (board, location))) = planner.snapshot.task(&key).zip(planner.snapshot.workspace(&key.workspace))
    else {
        refuse!("There is no task {} in {}", key.id, key.workspace);
    };
    forge_model::action::check_writable(board)?;
    check_runnable(task, &planner.snapshot.runs.all)?;
    let checkout = linked_checkout(planner, location.root()).await;
    let base = Git::at(&planner.environment.variables, checkout.as_deref().unwrap_or(location.root())).branch().await?;
    let mut settings = settings_for(
        planner.environment,
        &planner.snapshot.config,
        request.clone(),
        Some(location),
        task.record().kind == Kind::Epic,
    )?;
    if task.record().kind != Kind::Epic {
        settings.choose_by_record(task.record());
    }
    let mut spec = RunSpec {
        base,
        checkout: checkout.map(|folder| folder.display().to_string()),
        ..spec_for(task, settings, request.max_attempts, planner.environment).await?
    };
    let sites = place_run(planner.environment, planner.snapshot, &request, &mut spec)?;
    let publishing = choose_remote(planner.environment, &planner.snapshot.config, &mut spec).await?;
    let mut plan = planner.titled(format!("Run {}", key.id), steps(&spec, &sites)).about([task]);
    add_publishing(&mut plan, publishing);
    plan.cautions.extend(earlier_work(planner, &spec).await?);
    plan.cautions.extend(proposals(&spec.settings, &request, location.root()));
    plan.cautions.extend(foreseen_stops(planner, task));
    plan.cautions.extend(cautions_about(planner, task, None));
    Ok((Plan { is_destructive: true, ..plan }, StartRunWork { spec, task: key }))
}

/// For a plan whose last step is about review and merging.
pub fn add_publishing(plan: &mut Plan, publishing: Option<Publishing>) {
    let Some(Publishing { steps, cautions }) = publishing else { return };
    plan.steps.pop();
    plan.steps.extend(steps.into_iter().map(Step::Write));
    plan.cautions.extend(cautions);
}

/// The other worktree of the workspace's repository that the person is in, or that is the only one of it being served.
pub(super) async fn linked_checkout(planner: &Planner<'_>, workspace: &Path) -> Option<PathBuf> {
    let here = [planner.environment.current_folder.clone()];
    let folders = if planner.via == Via::CommandLine { &here } else { planner.snapshot.searched.as_deref()? };
    let git = |folder: &Path| Git::at(&planner.environment.variables, folder);
    let repository = git(workspace).repository().await.ok()?;
    let own = git(workspace).top().await.ok()?.folder;
    let mut linked = None;
    for folder in folders.iter().filter_map(|folder| folder.canonicalize().ok()) {
        let top = git(&folder).top().await.ok().map(|top| top.folder);
        if own.starts_with(&folder) || top.as_ref() == Some(&own) {
            return None;
        }
        let is_a_runs = folder.starts_with(planner.environment.real_forge_home());
        if !is_a_runs && git(&folder).repository().await.is_ok_and(|other| other == repository) {
            linked = linked.or(top);
        }
    }
    linked
}

fn foreseen_stops(planner: &Planner<'_>, task: BoardTask<'_>) -> Vec<String> {
    let mut cautions = Vec::new();
    let obstacles =
        if task.record().kind == Kind::Epic { obstacles_in(task, &planner.snapshot.runs.all) } else { Vec::new() };
    if !obstacles.is_empty() {
        cautions.push(format!("It cannot finish the epic by itself, and will call you back: {}", some_of(&obstacles)));
    }
    if task.record().kind != Kind::Epic
        && let Some(on) = missing_work(task, &planner.snapshot.runs.all)
    {
        cautions.push(format!("It waits for {}, which was closed with its work unmerged", on.id()));
    }
    cautions
}

/// A branch that was kept has all of the branch that it began from.
async fn earlier_work(
    planner: &Planner<'_>,
    RunSpec { task, base, workspace_folder, workplace, .. }: &RunSpec,
) -> Result<Option<String>, Refusal> {
    let Some(Workplace { branch, worktree }) = workplace else { return Ok(None) };
    let git = Git::at(&planner.environment.variables, workspace_folder);
    if !git.has_branch(branch).await {
        return Ok(None);
    }
    match planner.snapshot.runs.all.iter().rfind(|run| run.is_for(workspace_folder, task)).map(|run| &run.spec.base) {
        Some(first) if first != base && git.has_branch(first).await => {
            refuse!("{branch} has work that began from {first}; check that out, or remove {worktree} and the branch")
        }
        _ => Ok(Some(format!("It goes on from the work that is on {branch}"))),
    }
}

/// What a project like this usually has, where the person has neither given nor declined it.
pub fn proposals(settings: &RunSettings, request: &RunRequest, folder: &Path) -> Vec<String> {
    let mut cautions = Vec::new();
    if settings.check.is_none() && request.check.is_none() {
        let proposal = usual_check(folder).map(|check| format!("; --check '{check}' may suit it")).unwrap_or_default();
        cautions.push(format!("There is no check, so nothing tests the work{proposal}"));
    }
    if settings.setup.is_none()
        && request.setup.is_none()
        && let Some(setup) = usual_setup(folder)
    {
        cautions
            .push(format!("There is no set-up, so its worktrees have no dependencies; --setup '{setup}' may suit it"));
    }
    cautions
}

fn budget_in_words(settings: &RunSettings) -> String {
    let method = "A model with no price counts at its maker's dearest rate";
    match (settings.budget_usd, settings.task_budget_usd) {
        (Some(most), _) => format!("{most} in all. {method}"),
        (None, Some(most)) => format!("{most} for each task. {method}"),
        (None, None) => "none".into(),
    }
}

fn steps(spec: &RunSpec, sites: &[Site]) -> Vec<Step> {
    let RunSpec { task, base, worker, workplace, settings, .. } = spec;
    let what = match workplace {
        Some(place) => format!("Claim {task} as {worker}, and work in tmux on the branch {} from {base}", place.branch),
        None => format!(
            "Run each task of {task} when it is ready, {} at a time, each on its own branch from {base}",
            settings.workers
        ),
    };
    [what].into_iter().chain(placement_in_words(spec, sites)).map(Step::Write).chain(how_it_works(spec)).collect()
}

/// What only some runs have.
fn extras_in_words(settings: &RunSettings) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(models) = &settings.tier_models {
        let name = |tier| models.of(tier).map_or("the agent's own", String::as_str);
        lines.push(format!(
            "Models: {} for P0, {} for P1, {} for P2 and {} for the rest, and the next stronger after each failure",
            name(Tier::Premium),
            name(Tier::Standard),
            name(Tier::Budget),
            name(Tier::Free)
        ));
    }
    if !settings.advantages.is_empty() {
        let reasons: Vec<String> = settings.advantages.iter().map(|one| one.sentence()).collect();
        lines.push(format!(
            "Begin with the model that has the better record, and move to the other after a failure: {}",
            reasons.join("; ")
        ));
    }
    if !settings.spare_accounts.is_empty() {
        let names: Vec<String> = settings.spare_accounts.iter().map(|account| account.name.to_string()).collect();
        lines.push(format!("At a usage limit, move to the account {}", list(&names, "or")));
    }
    if let Some(Reviewer { driver, model }) = &settings.reviewer {
        let model = model.as_ref().map(|model| format!(", with {model}")).unwrap_or_default();
        lines.push(format!("Reviewer: {driver}{model}. It judges work that has passed the check"));
    }
    lines
}

pub fn how_it_works(RunSpec { base, settings, .. }: &RunSpec) -> Vec<Step> {
    let RunSettings { driver, model, check, limits, .. } = settings;
    let model = model.as_ref().map(|model| format!(", with {model}")).unwrap_or_default();
    let account =
        settings.account.as_ref().map(|account| format!(", on the account {}", account.name)).unwrap_or_default();
    let cap = limits.attempt_usd.map(|cap| format!(" and {cap}")).unwrap_or_default();
    let mut lines = vec![
        format!("{}: {driver}{model}{account}", if matches!(driver, Driver::Agent(_)) { "Agent" } else { "Command" }),
        format!("Permissions: {}", permissions_in_words(settings)),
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
    lines.splice(1..1, extras_in_words(settings));
    lines.into_iter().map(Step::Write).collect()
}

impl Work for StartRunWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { spec, task } = self;
        execution.result.affected.workspaces.push(spec.workspace_folder.clone().into());
        execution.result.affected.workers = true;
        let id = execution.runs().start(spec).await?;
        execution.settle(Ok(format!("Started the run {id} of {}", task.id)), None, Some(task));
        execution.result.run = Some(id);
        Ok(())
    }
}

fn permissions_in_words(settings: &RunSettings) -> &'static str {
    match (&settings.driver, settings.permissions) {
        (Driver::Command(_), _) => "all of yours, as any command has",
        (_, Permissions::All) => "all; it can run any command as you",
        (&Driver::Agent(agent), _) if launch::of(agent).is_ok_and(|launch| launch.has_a_sandbox()) => {
            "edits; it can run commands in its own sandbox, which has no network"
        }
        (&Driver::Agent(agent), _) if launch::of(agent).is_ok_and(|launch| !launch.can_be_granted_commands()) => {
            "edits; it can change files and do what its own settings allow, but cannot run the check or ask you"
        }
        _ => "edits; it can change files, run the check and what its own settings allow, and ask you",
    }
}
