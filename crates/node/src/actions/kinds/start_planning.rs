//! Sets a planner to work on a goal, or on a task that is to be filled in.

use forge_host::files;
use forge_model::action::{Plan, Refusal, Step, check_words, check_writable};
use forge_model::format::duration;
use forge_model::planning::{PlannerSettings, Planning, PlanningRequest, PlanningState, Subject, USUAL_BUDGET, Wish};
use forge_model::run::{Driver, ReviewerChoice, RunRequest};
use forge_model::spend::Totals;
use forge_model::{Timestamp, refuse};
use serde::{Deserialize, Serialize};

use super::start_run::linked_checkout;
use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::planning::{Plannings, start_loop, task_to_fill_in, texts_of};
use crate::runs::settings_for;

const MOST_AT_ONCE: usize = 5;

#[derive(Debug, Serialize, Deserialize)]
pub struct StartPlanningWork {
    planning: Planning,
}

pub async fn plan(planner: &Planner<'_>, request: PlanningRequest) -> Result<(Plan, StartPlanningWork), Refusal> {
    let PlanningRequest { id, wish, driver, account, model, budget_usd } = request;
    if !id.is_well_formed() {
        refuse!("A plan's id is p- and eight hexadecimal digits");
    }
    let (board, location) = planner.workspace(wish.workspace())?;
    check_writable(board)?;
    let (subject, task) = match &wish {
        Wish::Goal { goal, .. } => {
            check_words("goal", goal)?;
            (Subject::Goal(goal.trim().replace("\r\n", "\n")), None)
        }
        Wish::Enrich(key) => (Subject::Task(key.id.clone()), Some(task_to_fill_in(board, &key.id)?)),
    };
    let as_a_run =
        RunRequest { driver, account, model, budget_usd, reviewer: ReviewerChoice::Nobody, ..RunRequest::default() };
    let usual = settings_for(planner.environment, &planner.snapshot.config, as_a_run, None, false)?;
    let settings = PlannerSettings {
        driver: usual.driver,
        account: usual.account,
        model: usual.model,
        budget_usd: budget_usd.unwrap_or(USUAL_BUDGET),
        limits: usual.limits,
    };
    let checkout = linked_checkout(planner, location.root()).await;
    let planning = Planning {
        id,
        workspace_folder: board.workspace.path.clone(),
        checkout: checkout.map(|folder| folder.display().to_string()),
        writer: board.workspace.writer.clone(),
        subject,
        before: task.map(|task| texts_of(task.record())),
        settings,
        by: planner.environment.actor(),
        started_at: planner.now,
        state: PlanningState::Working,
        since: planner.now,
        proposal: None,
        revision: 0,
        notes: Vec::new(),
        problem: None,
        was_stopped: false,
        rounds: 0,
        steps: Vec::new(),
        totals: Totals::default(),
        store_attempt: None,
    };
    let title = format!("Start the plan {} in {}", planning.id, board.workspace.name);
    Ok((planner.titled(title, steps(&planning)).about(task), StartPlanningWork { planning }))
}

fn steps(planning: &Planning) -> Vec<Step> {
    let settings = &planning.settings;
    let who = match &settings.driver {
        Driver::Agent(agent) => agent.title().into(),
        Driver::Command(line) => format!("The command `{line}`"),
    };
    let what = match &planning.subject {
        Subject::Goal(goal) => format!("plans this goal:\n{goal}"),
        Subject::Task(id) => format!("proposes texts for {id}"),
    };
    let deadline = duration(settings.limits.deadline_seconds.into());
    vec![
        Step::Write(format!(
            "{who} reads a copy of {}, and {what}",
            planning.checkout.as_ref().unwrap_or(&planning.workspace_folder)
        )),
        Step::Write(format!("End it at {} or after {deadline}", settings.budget_usd)),
    ]
}

impl Work for StartPlanningWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { planning } = self;
        let id = planning.id.clone();
        let environment = execution.environment.clone();
        let mut plannings = Plannings::of(&environment);
        let _starting = plannings.turn_to_start().await?;
        let all = plannings.all();
        let is_the_same =
            |other: &Planning| other.subject == planning.subject && other.workspace_folder == planning.workspace_folder;
        execution.result.affected.workers = true;
        match all.iter().find(|other| other.id == id) {
            Some(other) if is_the_same(other) => {
                execution.done(format!("The plan {id} has been started already"));
                return Ok(());
            }
            Some(_) => refuse!("Another plan has the id {id}; ask again"),
            None => {}
        }
        let at_work: Vec<_> = all.iter().filter(|other| other.state.has_a_planner()).collect();
        if let Some(other) = at_work.iter().find(|other| is_the_same(other)) {
            refuse!("A planner is at work on that already, as {}", other.id);
        }
        if at_work.len() >= MOST_AT_ONCE {
            refuse!("{MOST_AT_ONCE} planners are at work already; wait for one, or stop it");
        }
        plannings.sweep(&all, Timestamp::now());

        let bead = if let Subject::Task(task) = &planning.subject { Some(task) } else { None };
        let copy = plannings.copy_of(&id).display().to_string();
        execution.node.store.attribute_planning(&copy, &planning.workspace_folder, bead, planning.started_at).await?;
        if let Some(account) = &planning.settings.account {
            environment.remember_account(account).map_err(|error| Refusal::new(files::describe(&error)))?;
        }
        start_loop(&environment, &mut plannings.first_turn(planning).await?).await?;
        execution.done(format!("Started the plan {id}"));
        Ok(())
    }
}
