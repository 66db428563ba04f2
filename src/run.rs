//! `forge run`

use std::io;
use std::time::Duration;

use anyhow::bail;
use forge_hub::listings::ActionResult;
use forge_hub::{Session, actions};
use forge_model::action::{Action, Refusal, Report, Step, Via};
use forge_model::ids::RunId;
use forge_model::live::Topic;
use forge_model::run::{Driver, Permissions, Run, RunRequest, RunState};
use forge_model::spend::Money;
use forge_model::worker::Agent;
use forge_settings::{Config, Environment};
use serde::Serialize;

use crate::look_here;
use crate::output::{self, Format};

const GLANCE: Duration = Duration::from_millis(200);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A ready task, or an epic
    task: String,
    /// An agent, such as claude or codex [default: the settings', or the first that is installed]
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    agent: Option<Agent>,
    /// A shell command to use as the agent; it gets the prompt on its input
    #[arg(long, value_name = "CMD")]
    command: Option<String>,
    /// One of an agent's accounts, by its name or its folder
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    account: Option<String>,
    /// [default: the agent's own]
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
    /// Merge work that passes, with no review
    #[arg(long)]
    approve: bool,
    /// Failed attempts after which a person is asked [default: 5]
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,
    /// For an epic, how many tasks to run at once [default: 2]
    #[arg(long, value_name = "N")]
    workers: Option<u32>,
    /// Pause once this many dollars are spent [default: 20 for each task]
    #[arg(long, value_name = "USD")]
    budget: Option<Money>,
    /// Wait until it is merged or in review; exit with 1 if it fails, pauses or stops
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

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { account, model, permissions, check, setup, max_attempts, workers, workspace, .. } = arguments;
    // The plan says if a budget is spent already. Reading the agents' logs for that takes a while.
    let mut topics = vec![Topic::Tasks, Topic::Workers];
    topics.extend(Config::load(&Environment::of_this_process()?)?.has_budgets().then_some(Topic::Costs));
    let session = look_here(workspace.as_deref(), &topics).await?;
    let task = session.snapshot().choose_task(&arguments.task, workspace.as_deref())?.key();
    let driver = arguments.agent.map(Driver::Agent).or(arguments.command.map(Driver::Command));
    let approves = arguments.approve;
    let budget_usd = arguments.budget;
    let request =
        RunRequest { driver, account, model, permissions, check, setup, approves, max_attempts, workers, budget_usd };
    let action = Action::Run { task, request: Box::new(request) };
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
    let mut said = Vec::new();
    loop {
        let (all, _) = journals.read();
        let Some(run) = all.iter().find(|run| run.spec.id == *id) else { bail!("The run {id} has gone") };
        for one in run.children(&all).chain([run]) {
            let news = (one.spec.id.clone(), one.since);
            if !said.contains(&news) && one.state != RunState::Starting {
                format.remark(&[format!("{}: {}. {}", one.spec.task, one.state, one.status())])?;
                said.push(news);
            }
        }
        // Work that is only in review is where it was asked to get to.
        let is_stuck = |one: &&Run| match one.state {
            RunState::Review => one.spec.settings.approves && one.waits_for_a_person(),
            RunState::Blocked => one.is_epic(),
            state => one.waits_for_a_person() || state == RunState::Stopped,
        };
        let is_at_rest = |one: &Run| {
            one.has_ended() || is_stuck(&one) || (one.state == RunState::Review && one.waits_for_a_person())
        };
        let open: Vec<&Run> = run.children(&all).filter(|child| !child.has_ended()).collect();
        // An epic takes a moment to start its next task.
        let has_rested =
            run.children(&all).all(|child| child.since.duration_until(jiff::Timestamp::now()).as_secs() >= 5);
        if is_at_rest(run) || (!open.is_empty() && open.iter().all(|child| is_at_rest(child)) && has_rested) {
            let stuck = [run].into_iter().chain(open).find(is_stuck);
            let trouble =
                stuck.map(|stuck| Refusal::new(format_args!("{} is not done: {}", stuck.spec.task, stuck.status())));
            return Ok((run.state, trouble));
        }
        forge_node::runs::revive(&environment, session.snapshot().config.clone(), id).await?;
        tokio::time::sleep(GLANCE).await;
    }
}
