//! A node's part in an action: it makes the plan, and carries that out once a person has confirmed it.

mod execution;
mod holds;
mod kinds;
mod planner;
mod run_agent;
mod run_effects;
mod starting;
mod typing;
mod worktrees;

use std::collections::BTreeSet;

use forge_costs::parse_zone;
use forge_model::action::{Action, Refusal, Via};
use forge_model::ids::PlanId;
use forge_model::peer::{Asker, Executed, Planned};
use forge_model::{TimeZone, Timestamp};
use forge_settings::Environment;
use serde::{Deserialize, Serialize};

use crate::actions::kinds::AnyWork;
use crate::resources::Resources;
use execution::Execution;
use holds::Holds;
use planner::{PlannedWorkspace, Planner};

/// What the hub keeps between the plan and its confirmation.
#[derive(Serialize, Deserialize)]
struct Kept {
    holds: Vec<(PlannedWorkspace, Vec<Holds>)>,
    /// About dependencies on other workspaces. They are said again if anything is done.
    cautions: BTreeSet<String>,
    work: AnyWork,
}

fn zone_of(asker: &Asker) -> TimeZone {
    asker.zone.as_deref().and_then(|name| parse_zone(name).ok()).unwrap_or_else(TimeZone::system)
}

fn environment_of(node: &Resources, asker: Asker) -> Environment {
    Environment { actor: Some(asker.name), ..Environment::clone(&node.settings.environment) }
}

pub async fn plan(
    node: &Resources,
    asker: Asker,
    via: Via,
    id: PlanId,
    mut action: Action,
) -> Result<Planned, Refusal> {
    let snapshot = node.snapshot();
    let recorded = node.publisher.updates.borrow().recorded.clone();
    let zone = zone_of(&asker);
    let environment = environment_of(node, asker);
    let planner = Planner {
        snapshot: &snapshot,
        recorded: &recorded,
        environment: &environment,
        via,
        now: Timestamp::now(),
        zone,
        id,
    };
    run_agent::check(&planner, &action)?;
    run_agent::mask_words(&planner, &mut action);
    let gives_out_work = holds::gives_out_work(&action);
    let boards = [&snapshot.boards[..], &snapshot.neighbours].concat();
    let mut cautions = BTreeSet::new();
    for dependency in action.new_dependencies() {
        cautions.extend(dependency.check_across(&boards)?);
    }
    let (mut plan, work) = kinds::plan(&planner, &node.store, action).await?;
    plan.cautions.extend(cautions.iter().cloned());
    let holds = if gives_out_work { holds::of_plan(&plan, &snapshot) } else { Vec::new() };
    let work = serde_json::to_string(&Kept { holds, cautions, work }).map_err(Refusal::new)?;
    Ok(Planned { plan, work })
}

pub async fn confirm(node: &Resources, asker: Asker, work: &str) -> Executed {
    let Ok(Kept { holds, cautions, work }) = serde_json::from_str(work) else {
        return Err(Refusal::new("Another version of FORGE made this plan; ask again")).into();
    };
    let zone = zone_of(&asker);
    let mut execution = Execution { node, environment: environment_of(node, asker), zone, result: Executed::default() };
    match holds::check(&mut execution, &holds).await {
        Ok(()) => execution.run(work).await,
        Err(refusal) => execution.result.add(Err(refusal)),
    }
    if execution.result.steps.iter().any(|step| step.outcome.is_ok()) {
        execution.result.cautions.extend(cautions);
    }
    execution.result
}
