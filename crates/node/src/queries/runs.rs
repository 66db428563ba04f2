//! Answers about a run's work, which is in git, and its attempts, which are in its folder.

use forge_model::action::Refusal;
use forge_model::ids::{RunId, WorkspaceName};
use forge_model::peer::RunWork;
use forge_model::refuse;
use forge_model::run::{FileDiff, Outline, Replay, Run, RunChoices, RunState, WorkSpan};
use forge_runs::review::Review;
use forge_runs::usual_setup;

use crate::launchers::agents_for_runs;
use crate::machine;
use crate::resources::Resources;
use crate::runs::usual_check;
use crate::snapshot::Snapshot;
use crate::workspace_settings::{check_for, land_for, setup_for};

async fn review<'a>(node: &Resources, snapshot: &'a Snapshot, id: &RunId) -> Result<Review<'a>, Refusal> {
    Review::of(snapshot.choose_run(id.as_str())?, &snapshot.runs.all, &node.settings.environment.variables).await
}

/// What its work would add, or has added.
pub async fn outline(node: &Resources, id: &RunId, span: WorkSpan) -> Result<Outline, Refusal> {
    review(node, &node.snapshot(), id).await?.over(span).await?.outline().await
}

pub async fn work(node: &Resources, id: &RunId) -> Result<RunWork, Refusal> {
    let snapshot = node.snapshot();
    let review = review(node, &snapshot, id).await?;
    let is_in_review = snapshot.choose_run(id.as_str())?.state == RunState::Review;
    Ok(RunWork { changes: review.changes().await.ok(), is_outdated: is_in_review && review.is_outdated().await })
}

pub async fn file(node: &Resources, id: &RunId, span: WorkSpan, path: &str) -> Result<FileDiff, Refusal> {
    review(node, &node.snapshot(), id).await?.over(span).await?.file(path).await
}

pub async fn replay(node: &Resources, id: &RunId, attempt: usize) -> Result<Replay, Refusal> {
    let snapshot = node.snapshot();
    let run = snapshot.choose_run(id.as_str())?;
    if !(1..=run.attempts.len()).contains(&attempt) {
        refuse!("The run of {} has no attempt {attempt}", run.spec.task);
    }
    let folder = machine::journals(&node.settings.environment).journal(&run.spec.id).attempt(attempt);
    forge_host::blocking(move || folder.replay()).await
}

pub fn with_no_loop(node: &Resources) -> Vec<RunId> {
    let journals = machine::journals(&node.settings.environment);
    let snapshot = node.snapshot();
    let wanting = snapshot.runs.all.iter().filter(|run| run.needs_a_loop()).map(|run| &run.spec.id);
    wanting.filter(|id| !journals.journal(id).has_a_loop()).cloned().collect()
}

pub fn choices(node: &Resources, workspace: &WorkspaceName) -> RunChoices {
    let snapshot = node.snapshot();
    let usual = &snapshot.config.running;
    let place = snapshot.workspace(workspace).map(|(_, place)| place);
    let is_here =
        |run: &&Run| place.is_some_and(|place| place.root().as_os_str() == run.spec.workspace_folder.as_str());
    let last = snapshot.runs.all.iter().rfind(is_here);
    let check = |place: &forge_tasks::Location| {
        let of_the_last = || last?.check.clone();
        check_for(&snapshot.config, Some(place)).or_else(of_the_last).or(usual_check(place.root()).map(Into::into))
    };
    let setup = |place: &forge_tasks::Location| {
        let of_the_last = || last?.setup.clone();
        setup_for(&snapshot.config, Some(place)).or_else(of_the_last).or(usual_setup(place.root()).map(Into::into))
    };
    RunChoices {
        sites: Vec::new(),
        agents: agents_for_runs(&node.settings.environment, &snapshot.config),
        accounts: snapshot.config.accounts.choices(),
        reviewer: usual.reviewer,
        permissions: usual.permissions,
        check: place.and_then(check),
        setup: place.and_then(setup),
        land: land_for(&snapshot.config, place),
        budget_usd: usual.budget_usd,
        task_budget_usd: usual.task_budget_usd,
    }
}
