//! `forge run`

use std::io;
use std::time::Duration;

use anyhow::bail;
use forge_hub::listings::ActionResult;
use forge_hub::{Session, actions, parse_when};
use forge_model::action::{Action, Refusal, Report, Step, Via};
use forge_model::ids::RunId;
use forge_model::live::Topic;
use forge_model::run::{Driver, Land, Permissions, ReadyRules, ReviewerChoice, Run, RunRequest, RunState};
use forge_model::spend::Money;
use forge_model::worker::Agent;
use forge_settings::{Config, Environment};
use jiff::Timestamp;
use serde::Serialize;

use crate::look_here;
use crate::output::{self, Format};

const GLANCE: Duration = Duration::from_millis(200);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A ready task, or an epic
    #[arg(required_unless_present = "ready", conflicts_with = "ready")]
    task: Option<String>,
    /// Keep workers on the workspace's best ready tasks, and take others as they become ready
    #[arg(long)]
    ready: bool,
    /// With --ready, take only the tasks that have this label
    #[arg(long, conflicts_with = "task")]
    label: Option<String>,
    /// With --ready, start no task after this, such as 07:00 or 8h
    #[arg(long, value_name = "TIME", value_parser = parse_when, conflicts_with = "task")]
    until: Option<Timestamp>,
    /// An agent, such as claude or codex [default: the settings', or the first that is installed]
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    agent: Option<Agent>,
    /// A shell command to use as the agent; it gets the prompt on its input
    #[arg(long, value_name = "CMD")]
    command: Option<String>,
    /// One of an agent's accounts, by its name or its folder; repeat it for those to move to at a usage limit
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    account: Vec<String>,
    /// [default: the agent's own, or with --ready one for each task's priority]
    #[arg(long)]
    model: Option<String>,
    /// edits, or all for any command [default: edits]
    #[arg(long, value_name = "MODE")]
    permissions: Option<Permissions>,
    /// A shell command that must pass, such as the tests; empty for none [default: the settings']
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// A shell command that installs dependencies in a fresh tree; empty for none [default: the settings']
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// A second agent that reviews work which has passed the check [default: the settings']
    #[arg(long, value_name = "NAME", group = "reviewing")]
    reviewer: Option<Agent>,
    /// A shell command to use as the reviewer; it gets the task and the diff on its input
    #[arg(long, value_name = "CMD", group = "reviewing")]
    reviewer_command: Option<String>,
    /// Do without the settings' reviewer
    #[arg(long, group = "reviewing")]
    no_reviewer: bool,
    /// Merge work that passes, with no review by you. A run whose --agent has changed nothing still waits
    #[arg(long)]
    approve: bool,
    /// merge, or pull-request to push the work and open one [default: the settings', or merge]
    #[arg(long, value_name = "WAY")]
    land: Option<Land>,
    /// Failed attempts after which a person is asked [default: 5]
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,
    /// For an epic or with --ready, how many tasks to run at once [default: 2]
    #[arg(long, value_name = "N")]
    workers: Option<u32>,
    /// The machine that its agent works on; repeat it for several [default: here, or for an epic or with --ready any with a free place]
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    /// Pause once this many dollars are spent [default: 20 for each task, or with --ready 20 in all]
    #[arg(long, value_name = "USD")]
    budget: Option<Money>,
    /// Wait until it is merged, in review or in a pull request, or with --ready end when nothing more can start; exit with 1 if it fails, pauses or stops
    #[arg(long)]
    wait: bool,
    /// Start without asking
    #[arg(long, short)]
    yes: bool,
    /// [default: the one that holds the current folder]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Arguments {
    fn request(&self) -> RunRequest {
        let driver = |agent: Option<Agent>, command: &Option<String>| {
            agent.map(Driver::Agent).or(command.clone().map(Driver::Command))
        };
        let reviewer = match driver(self.reviewer, &self.reviewer_command) {
            Some(driver) => ReviewerChoice::Given(driver),
            None if self.no_reviewer => ReviewerChoice::Nobody,
            None => ReviewerChoice::AsInTheSettings,
        };
        RunRequest {
            driver: driver(self.agent, &self.command),
            account: self.account.first().cloned(),
            spare_accounts: self.account.iter().skip(1).cloned().collect(),
            reviewer,
            model: self.model.clone(),
            permissions: self.permissions,
            check: self.check.clone(),
            setup: self.setup.clone(),
            approves: self.approve,
            land: self.land,
            max_attempts: self.max_attempts,
            workers: self.workers,
            budget_usd: self.budget,
            hosts: self.host.iter().map(|name| name.as_str().into()).collect(),
            sites: None,
            advantages: Vec::new(),
        }
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let workspace = arguments.workspace.as_deref();
    // The plan goes by the budgets and by what tasks have cost. A first reading of the agents' logs takes a while.
    let environment = Environment::of_this_process()?;
    let needs_costs = Config::load(&environment)?.has_budgets() || environment.database_file().exists();
    let mut topics = vec![Topic::Tasks, Topic::Workers];
    topics.extend(needs_costs.then_some(Topic::Costs));
    let session = look_here(workspace, &topics).await?;
    let request = Box::new(arguments.request());
    let action = match &arguments.task {
        Some(task) => Action::Run { task: session.snapshot().choose_task(task, workspace)?.key(), request },
        None => Action::RunReady {
            workspace: session.snapshot().choose_workspace(workspace)?,
            rules: ReadyRules { label: arguments.label, until: arguments.until, ends_when_idle: arguments.wait },
            request,
        },
    };
    if arguments.wait {
        confirm_and_wait(&session, action, arguments.yes, arguments.format).await
    } else {
        confirm(&session, action, arguments.yes, arguments.format).await.map(drop)
    }
}

/// Starts a run, and follows it until it comes to rest.
pub async fn confirm_and_wait(
    session: &Session,
    action: Action,
    is_agreed: bool,
    format: Format,
) -> anyhow::Result<()> {
    let report = carry_out(session, action, is_agreed, format).await?;
    let Some(id) = report.run.clone().filter(|_| report.refused.is_empty()) else {
        return format.conclude(report).map(drop);
    };
    format.remark(&report.done)?;
    let mut report = output::accept(report)?;
    let (state, trouble) = wait(session, &id, format).await?;
    report.refused.extend(trouble.clone());
    if format.json {
        output::print_json(&Waited { result: ActionResult::from(&report), state })?;
    }
    Ok(trouble.map_or(Ok(()), Err)?)
}

/// These fields are the public JSON.
#[derive(Serialize)]
struct Waited {
    #[serde(flatten)]
    result: ActionResult,
    state: RunState,
}

/// Does an action, after showing its plan and asking if it is one that asks, and prints what came of it.
pub async fn confirm(session: &Session, action: Action, is_agreed: bool, format: Format) -> anyhow::Result<Report> {
    format.conclude(carry_out(session, action, is_agreed, format).await?)
}

async fn carry_out(session: &Session, action: Action, is_agreed: bool, format: Format) -> io::Result<Report> {
    let plan = match actions::plan(session, Via::CommandLine, action).await {
        Ok(plan) => plan,
        Err(refusal) => return Ok(refusal.into()),
    };
    plan.cautions.iter().for_each(|caution| output::tell("warning", caution));
    if plan.is_destructive && !is_agreed {
        format.remark(&plan.task_lines())?;
        format.remark(&plan.steps.iter().map(Step::text).collect::<Vec<_>>())?;
        if !output::is_confirmed(&plan.title)? {
            actions::cancel(session, &plan.id).await;
            return Ok(Refusal::new("Nothing was done; --yes confirms it").into());
        }
    }
    let report = actions::confirm(session, &plan.id).await;
    session.close().await;
    Ok(report)
}

/// Says each change of state. A decision that an agent raises is waited for, since its answer is part of the work.
/// It gives the state that the run has come to rest in, and why that is not done, if it is not.
async fn wait(session: &Session, id: &RunId, format: Format) -> anyhow::Result<(RunState, Option<Refusal>)> {
    let environment = Environment::of_this_process()?;
    let mut journals = forge_node::machine::journals(&environment);
    let is_here = journals.journal(id).stamp().is_some();
    let mut said = Vec::new();
    loop {
        let all = if is_here { journals.read().0 } else { runs_on_the_hosts(session).await? };
        let Some(run) = all.iter().find(|run| run.spec.id == *id) else { bail!("The run {id} has gone") };
        for one in run.children(&all).chain([run]) {
            let url = one.open_pull_request().map(|own| format!(". {}", own.url)).unwrap_or_default();
            let news = (one.spec.id.clone(), one.since, url.clone());
            if !said.contains(&news) && one.state != RunState::Starting {
                format.remark(&[format!("{}: {}. {}{url}", one.spec.task, one.state, one.status())])?;
                said.push(news);
            }
        }
        // Work that is only in review is where it was asked to get to.
        let is_stuck = |one: &&Run| match one.state {
            RunState::Review => one.spec.settings.approves && one.waits_for_a_person(),
            RunState::Proposed => one.spec.settings.approves && one.pull_request_needs_a_person(),
            RunState::Blocked => one.is_a_parent(),
            state => one.waits_for_a_person() || state == RunState::Stopped,
        };
        let is_at_rest = |one: &Run| {
            let is_in_review = one.state == RunState::Review && one.waits_for_a_person();
            let is_left_to_a_person = one.waits_on_its_pull_request() && !one.spec.settings.approves;
            one.has_ended() || is_stuck(&one) || is_in_review || is_left_to_a_person
        };
        let open: Vec<&Run> = run.children(&all).filter(|child| !child.has_ended()).collect();
        // An epic takes a moment to start its next task.
        let has_rested = run.children(&all).all(|child| child.since.duration_until(Timestamp::now()).as_secs() >= 5);
        // A run of the ready tasks ends by itself.
        let waits_for_its_tasks =
            run.spec.ready.is_none() && !open.is_empty() && open.iter().all(|child| is_at_rest(child)) && has_rested;
        if is_at_rest(run) || waits_for_its_tasks {
            let stuck = [run].into_iter().chain(open).filter(is_stuck);
            let troubles: Vec<String> =
                stuck.map(|one| format!("{} is not done: {}", one.spec.task, one.status())).collect();
            return Ok((run.state, (!troubles.is_empty()).then(|| Refusal::new(troubles.join(". ")))));
        }
        if is_here {
            forge_node::runs::revive(&environment, session.snapshot().config.clone(), id).await?;
        }
        tokio::time::sleep(if is_here { GLANCE } else { 5 * GLANCE }).await;
    }
}

/// For a run in a project whose home is another machine.
async fn runs_on_the_hosts(session: &Session) -> anyhow::Result<Vec<Run>> {
    session.refresh(&[Topic::Workers]).await?;
    Ok(session.snapshot().runs.all.clone())
}
