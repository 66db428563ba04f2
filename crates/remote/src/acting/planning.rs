//! Has each machine plan its part, and makes one plan of them.

use forge_model::action::{Action, Plan, Refusal, Step, TaskChange, Via};
use forge_model::format::{counted, some_of};
use forge_model::ids::{HostName, PlanId};
use forge_model::peer::{Asker, Peer, Planned};
use forge_model::refuse;
use futures::future::join_all;

use super::parts::{Split, Work};
use super::routing::Router;
use crate::network::Network;

/// `keeper` is the host that has the conversation which the action is about.
pub async fn plan(
    network: &Network,
    asker: Asker,
    via: Via,
    id: PlanId,
    action: Action,
    keeper: Option<HostName>,
) -> Result<Planned, Refusal> {
    let Split { parts, release, title, forgotten } = split(network, action, keeper)?;
    let planning =
        parts.iter().map(|(host, action)| plan_on(network, host, asker.clone(), via, id.clone(), action.clone()));
    let outcomes = join_all(planning.collect::<Vec<_>>()).await;

    let mut plan = Plan::new(id.clone(), String::new(), Vec::new());
    let mut work = Work { plan: id, parts: Vec::new(), release, forgotten, left_out: Vec::new() };
    let mut titles = Vec::new();
    let mut refusals = Vec::new();
    for ((host, _), outcome) in parts.into_iter().zip(outcomes) {
        match outcome {
            Ok(Planned { plan: part, work: own }) => {
                titles.push(if host.is_local() { part.title.clone() } else { format!("{} on {host}", part.title) });
                append(&mut plan, part);
                work.parts.push((host, own));
            }
            Err(refusal) => refusals.push(refusal),
        }
    }
    if !work.forgotten.is_empty() {
        titles.push(format!("Forget {}", some_of(&work.forgotten)));
        plan.steps.push(Step::Write(format!(
            "Forget the workers of {}; their spend stays",
            counted(work.forgotten.len(), "pod")
        )));
    }
    // One machine's trouble keeps no other from its part, unless the parts need each other.
    if !refusals.is_empty() && (titles.is_empty() || work.release.is_some()) {
        return Err(refusals.swap_remove(0));
    }
    plan.cautions.extend(refusals.iter().map(|refusal| format!("Left out: {refusal}")));
    plan.title = title.unwrap_or_else(|| titles.join("; "));
    let work = serde_json::to_string(&Work { left_out: refusals, ..work }).map_err(Refusal::new)?;
    Ok(Planned { plan, work })
}

fn split(network: &Network, mut action: Action, keeper: Option<HostName>) -> Result<Split, Refusal> {
    let observed = network.observed();
    let router = Router { network, observed: &observed };
    if let Action::ChangeTasks { tasks, change: TaskChange::Assign { worker }, .. } = &mut action
        && let Some(task) = tasks.first()
    {
        *worker = router.assignee(worker, task);
    }
    match (action, keeper) {
        (action, Some(host)) => Ok(Split::on(host, action)),
        (Action::Spawn(spawn), _) => router.spawn(spawn),
        (Action::Dispatch { task, worker, worker_id, is_at_once }, _) if !observed.hosts.is_empty() => {
            router.dispatch(task, worker, worker_id, is_at_once)
        }
        (action, _) => router.split(action),
    }
}

/// Its tasks have the hub's names, and its steps say where they are taken.
pub async fn plan_on(
    network: &Network,
    host: &HostName,
    asker: Asker,
    via: Via,
    id: PlanId,
    action: Action,
) -> Result<Planned, Refusal> {
    if host.is_local() {
        return network.local.plan(asker, via, id, action).await;
    }
    let Some(remote) = network.hosts.get(host) else { refuse!("There is no host {host} any more") };
    if !remote.is_answering() {
        return Err(remote.silence().so("nothing was sent to it"));
    }
    let Planned { mut plan, work } = remote.plan(asker, via, id, action).await.map_err(|refusal| refusal.on(host))?;
    let layout = network.layout(host);
    plan.tasks.retain_mut(|task| layout.name(&task.workspace).map(|name| task.workspace = name).is_some());
    for step in &mut plan.steps {
        let (Step::Run(text) | Step::Write(text)) = step;
        *text = format!("{host}: {text}");
    }
    Ok(Planned { plan, work })
}

fn append(plan: &mut Plan, part: Plan) {
    let new_tasks: Vec<_> = part.tasks.into_iter().filter(|task| !plan.tasks.contains(task)).collect();
    plan.tasks.extend(new_tasks);
    plan.steps.extend(part.steps);
    plan.cautions.extend(part.cautions);
    plan.usual_arguments = plan.usual_arguments.take().or(part.usual_arguments);
    plan.is_destructive |= part.is_destructive;
}
