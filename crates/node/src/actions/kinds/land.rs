//! Starts a run that checks, shows and merges a branch which no run made.

use std::path::Path;

use forge_model::action::{Landing, Plan, Refusal, Step};
use forge_model::format::{counted, some_of};
use forge_model::ids::{CommitId, TaskId};
use forge_model::refuse;
use forge_model::run::branch::{check_not_being_landed, landings};
use forge_model::run::{Driver, ReviewerChoice, RunRequest, RunSettings, RunSpec, Source, Workplace};
use forge_model::task::{Board, BoardTask};
use forge_model::worker::plain_name;
use forge_model::workspace::Writer;
use forge_runs::{Branches, Git, Head};
use serde::{Deserialize, Serialize};

use super::start_run::{add_publishing, proposals};
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::runs::{choose_remote, new_id, settings_for};

/// It stands where a run has its agent, and is never started.
const NO_AGENT: &str = "true";

#[derive(Debug, Serialize, Deserialize)]
pub struct LandWork {
    spec: RunSpec,
}

pub async fn plan(planner: &Planner<'_>, landing: Landing) -> Result<(Plan, LandWork), Refusal> {
    let Landing { workspace, branch, check, setup, approves, land } = landing;
    let (given, workspace) = planner.folder(&workspace)?;
    let variables = &planner.environment.variables;
    let project = match workspace {
        Some((_, location)) => location.root().to_owned(),
        None => Git::at(variables, &given)
            .main_checkout()
            .await
            .or_else(|_| refuse!("{} is in no git repository", given.display()))?,
    };
    let branches = Branches::of(variables, &project).await?;
    let Some(head) = branches.head(&branch) else {
        refuse!("There is no worker or branch {branch} in {}", project.display())
    };
    let base = base_for(planner, &branches, head, &project).await?;
    let board = workspace.map(|(board, _)| board);
    let tasks = board.map(|board| tasks_on(planner, board, &branch)).unwrap_or_default();

    let request = RunRequest {
        driver: Some(Driver::Command(NO_AGENT.into())),
        check,
        setup,
        approves,
        reviewer: ReviewerChoice::Nobody,
        land,
        ..RunRequest::default()
    };
    let settings = settings_for(
        planner.environment,
        &planner.snapshot.config,
        request.clone(),
        workspace.map(|(_, at)| at),
        false,
    )?;
    let id = new_id()?;
    let name = format!("land-{}", plain_name(&branch));
    let mut spec = RunSpec {
        host: Default::default(),
        clone: None,
        task: branch.as_str().into(),
        title: title_of(&tasks, &branches, head).await?,
        kind: tasks.first().map(|task| task.record().kind.clone()),
        subtasks: None,
        workspace_folder: project.display().to_string(),
        checkout: None,
        writer: board.map_or(Writer::Undecided, |board| board.workspace.writer.clone()),
        tmux_socket: planner.environment.tmux_socket().map(|socket| socket.display().to_string()),
        parent: None,
        by: planner.environment.actor(),
        workplace: Some(Workplace {
            branch: format!("forge-{name}-{id}"),
            worktree: planner
                .environment
                .real_forge_home()
                .join(format!("worktrees/{name}-{id}"))
                .display()
                .to_string(),
        }),
        ready: None,
        source: Some(Source {
            landed: landed_part(planner, &branches, head, &project).await,
            commit: head.tip.clone(),
            checkout: head.worktree.as_ref().map(|folder| folder.display().to_string()),
            tasks: tasks.iter().map(|task| task.id().clone()).collect::<Vec<TaskId>>(),
            branch: branch.clone(),
        }),
        settings: RunSettings { budget_usd: None, model: None, ..settings },
        worker: name,
        id,
        base,
    };
    let publishing = choose_remote(planner.environment, &planner.snapshot.config, &mut spec).await?;
    let mut plan = planner.titled(format!("Land {branch} on {}", spec.base), steps(&spec, head)).about(tasks);
    add_publishing(&mut plan, publishing);
    let uncommitted = uncommitted(&branches, head).await?;
    if !uncommitted.is_empty() {
        plan.cautions.push(format!("Not committed, and so not landed: {}", some_of(&uncommitted)));
    }
    plan.cautions.extend(proposals(&spec.settings, &request, &project));
    Ok((Plan { is_destructive: true, ..plan }, LandWork { spec }))
}

/// It is refused if there is nothing to land.
async fn base_for(planner: &Planner<'_>, branches: &Branches, head: &Head, project: &Path) -> Result<String, Refusal> {
    let branch = &head.name;
    let runs = &planner.snapshot.runs.all;
    let folder = project.to_string_lossy();
    check_not_being_landed(runs, &folder, branch)?;
    let mut open = runs.iter().filter(|run| !run.has_ended() && run.spec.workspace_folder == folder);
    if let Some(run) = open.find(|run| run.spec.workplace.as_ref().is_some_and(|place| place.branch == *branch)) {
        refuse!("{branch} belongs to the run {}, which lands it once that is approved", run.spec.id);
    }
    let Some(base) = branches.base_of(branch).filter(|_| !Branches::is_a_usual_base(branch)) else {
        refuse!("{branch} is where work lands, so there is nothing to land it on");
    };
    if branches.is_merged(branch, &head.tip, runs).await? {
        let uncommitted = uncommitted(branches, head).await?;
        let rest =
            if uncommitted.is_empty() { String::new() } else { format!("; commit {} first", some_of(&uncommitted)) };
        refuse!("{base} has all that is committed on {branch}{rest}");
    }
    Ok(base.into())
}

fn tasks_on<'a>(planner: &Planner<'_>, board: &'a Board, branch: &str) -> Vec<BoardTask<'a>> {
    let here = planner.snapshot.branches.iter().filter(|one| one.workspace_folder == board.workspace.path);
    here.filter(|one| one.branch == branch && one.is_unmerged())
        .filter_map(|one| board.get(one.task.as_str()))
        .collect()
}

async fn title_of(tasks: &[BoardTask<'_>], branches: &Branches, head: &Head) -> Result<String, Refusal> {
    let title = match tasks {
        [] => branches.commits_on(head).await?.pop().map_or(head.name.clone(), |(last, _)| last.subject),
        [only] => only.record().title.clone(),
        [first, others @ ..] => format!("{}, and {}", first.record().title, counted(others.len(), "other task")),
    };
    Ok(title.replace(char::is_control, " "))
}

async fn landed_part(
    planner: &Planner<'_>,
    branches: &Branches,
    head: &Head,
    project: &Path,
) -> Option<(CommitId, CommitId)> {
    let earlier = landings(&planner.snapshot.runs.all, &project.to_string_lossy(), &head.name);
    let last = earlier.into_iter().rfind(|run| run.merge_commit.is_some())?;
    let own = last.spec.source.as_ref()?.commit.clone();
    let on_the_base = last.submission.as_ref()?.commit.clone();
    let base = branches.head(branches.base_of(&head.name)?)?;
    let still_holds = branches.has(&head.tip, &own).await && branches.has(&base.tip, &on_the_base).await;
    still_holds.then_some((own, on_the_base))
}

async fn uncommitted(branches: &Branches, head: &Head) -> Result<Vec<String>, Refusal> {
    Ok(branches.uncommitted(head).await?.iter().map(|path| path.display().to_string()).collect())
}

fn steps(RunSpec { task: branch, base, settings, .. }: &RunSpec, head: &Head) -> Vec<Step> {
    let lines = [
        format!(
            "Make one commit of {branch} as it is at {:.10}. That branch and its worktree stay as they are",
            head.tip
        ),
        format!("Set-up: {}", settings.setup.as_deref().unwrap_or("none")),
        format!("Check: {}", settings.check.as_deref().unwrap_or("none")),
        "If it fails or conflicts, tell the agent that works on the branch".into(),
        match settings.approves {
            true => format!("Merge it into {base} if it passes, with no review"),
            false => format!("Wait for your review before merging it into {base}"),
        },
    ];
    lines.map(Step::Write).into()
}

impl Work for LandWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let branch = self.spec.task.clone();
        let id = execution.runs().start_with_no_task(self.spec).await?;
        execution.result.affected.workers = true;
        execution.done(format!("Started the run {id}, which lands {branch}"));
        execution.result.run = Some(id);
        Ok(())
    }
}
