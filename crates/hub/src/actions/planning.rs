//! Makes a plan, and keeps it for a person to confirm.

use std::time::Duration;

use forge_model::action::{Action, Plan, Refusal, Via};
use forge_model::ids::TaskKey;
use forge_model::live::Topic;
use forge_model::planning::PLANNING_VARIABLE;
use forge_model::spend::{Budget, Scope};
use forge_model::{Timestamp, refuse};
use forge_store::actions::PlanMaker;
use jiff::SignedDuration;

use super::kinds;
use crate::access::random_hex;
use crate::session::Session;
use crate::snapshot::Snapshot;

const FIRST_READ_WAIT: Duration = Duration::from_secs(10);

/// Says exactly what an action would do, and keeps that under a one-time id.
pub async fn plan(session: &Session, via: Via, action: Action) -> Result<Plan, Refusal> {
    if session.environment().variables.get(PLANNING_VARIABLE).is_some() {
        refuse!("A planner changes nothing; put what you propose in your answer");
    }
    let snapshot = session.settled(Topic::Tasks, FIRST_READ_WAIT).await;
    let mut action = session.admit(action)?;
    add_advantages(&snapshot, &mut action);
    let of_costs = match &action {
        Action::Run { task, .. } => cautions_of_cost(session, &snapshot, task).await,
        _ => Vec::new(),
    };
    let id = random_hex::<16>().map_err(Refusal::new)?.into();
    let (mut plan, work) = kinds::plan(session, via, id, action).await?;
    plan.cautions.extend(of_costs);
    let work = serde_json::to_string(&work).map_err(Refusal::new)?;
    let now = Timestamp::now();
    let maker = PlanMaker { actor: &session.actor(), person: &session.who.person(), via };
    let kept = session.hub.store.add_plan(&plan, &work, maker, now..now + plan_life(via)).await;
    kept.or_else(|cause| refuse!("Nothing was changed, because it could not be put in the audit log: {cause}"))?;
    Ok(plan)
}

/// Nobody is looking when an agent makes a plan, perhaps until the next day.
pub fn plan_life(via: Via) -> SignedDuration {
    if via == Via::Mcp { SignedDuration::from_hours(24) } else { SignedDuration::from_mins(10) }
}

/// The node has no prices, so a run is told the records of its workspace.
fn add_advantages(snapshot: &Snapshot, action: &mut Action) {
    if let Action::Run { task: TaskKey { workspace, .. }, request } | Action::RunReady { workspace, request, .. } =
        action
    {
        request.advantages = snapshot.advantages().iter().filter(|one| one.workspace == *workspace).cloned().collect();
    }
}

async fn cautions_of_cost(session: &Session, snapshot: &Snapshot, key: &TaskKey) -> Vec<String> {
    let mut cautions = spent_budgets(snapshot, key);
    if let Some(task) = snapshot.task(key) {
        cautions.extend(session.reports(snapshot).expected_cost(task).await);
    }
    cautions
}

fn spent_budgets(snapshot: &Snapshot, task: &TaskKey) -> Vec<String> {
    let mut budgets = snapshot.limits().budgets;
    budgets.retain(|budget| budget.percent >= 100 && !matches!(&budget.scope, Scope::Bead(other) if other != task));
    let caution =
        |budget: Budget| format!("{} has cost {}, so the run will pause at once", budget.name, budget.detail());
    budgets.into_iter().map(caution).collect()
}
