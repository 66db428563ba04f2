//! Has each machine carry out its part. An order is sent once, and if its answer is lost the host is asked what came of it.

use std::time::Duration;

use forge_host::files;
use forge_model::action::{Action, Refusal, Unanswered, Via};
use forge_model::ids::{HostName, PlanId, TaskKey};
use forge_model::peer::{Affected, Asker, Executed, StepResult, TaskChanged};
use futures::future::join_all;

use super::parts::Work;
use super::planning::plan_on;
use crate::layout::Layout;
use crate::network::Network;
use crate::remote::NoReply;
use crate::wire::messages::{Reply, Request};

/// Longer than any action takes, set-ups included.
const ORDER_TIMEOUT: Duration = Duration::from_mins(30);
const RECALL_TIMEOUT: Duration = Duration::from_secs(5);
/// Each line goes in the audit log and the feed.
const MOST_LINES: usize = 2_000;

pub async fn confirm(network: &Network, asker: Asker, work: &str) -> Executed {
    let Ok(Work { plan, parts, release, forgotten, left_out }) = serde_json::from_str(work) else {
        return Err(Refusal::new("Another version of FORGE made this plan; ask again")).into();
    };
    let order = |name: &dyn std::fmt::Display| PlanId::from(format!("{plan}-{name}"));
    let mut executed = Executed::default();
    match (&parts[..], release) {
        ([(home, assign), (host, rest)], Some(release)) => {
            executed = carry_out(network, home, order(&0), asker.clone(), assign.clone()).await;
            if executed.settled.is_empty() {
                return executed;
            }
            let rest = carry_out(network, host, order(&1), asker.clone(), rest.clone()).await;
            let has_failed = rest.unanswered.is_empty() && rest.steps.iter().all(|step| step.outcome.is_err());
            executed.append(rest);
            if has_failed {
                executed.append(undo(network, home, order(&"release"), asker, release).await);
            }
        }
        _ => {
            let each = parts
                .iter()
                .enumerate()
                .map(|(number, (host, own))| carry_out(network, host, order(&number), asker.clone(), own.clone()));
            join_all(each.collect::<Vec<_>>()).await.into_iter().for_each(|part| executed.append(part));
        }
    }
    for pod in forgotten {
        let forgetting = network.hosts.forget(&pod).map_err(|error| Refusal::new(files::describe(&error)));
        executed.add(forgetting.map(|()| format!("Forgot {pod}")));
    }
    left_out.into_iter().for_each(|refusal| executed.add(Err(refusal)));
    executed
}

/// Releases a task that was assigned to a worker which then did not get it.
async fn undo(network: &Network, home: &HostName, order: PlanId, asker: Asker, release: Action) -> Executed {
    let Action::ChangeTasks { tasks, .. } = &release else { return Executed::default() };
    if home.is_local() {
        let observed = network.observed();
        let boards = tasks.iter().filter_map(|task| observed.board(&task.workspace));
        let workspaces = boards.map(|board| board.workspace.path.clone().into()).collect();
        // If this fails, so does the plan below, which says so.
        let _ = network.local.catch_up(Affected { workspaces, ..Affected::default() }).await;
    }
    match plan_on(network, home, asker.clone(), Via::CommandLine, order.clone(), release).await {
        // They say that its worker is not told, and there is none.
        Ok(planned) => Executed { cautions: Vec::new(), ..carry_out(network, home, order, asker, planned.work).await },
        Err(cause) => Err(cause.so("the task is still assigned")).into(),
    }
}

async fn carry_out(network: &Network, host: &HostName, order: PlanId, asker: Asker, work: String) -> Executed {
    if host.is_local() {
        return network.local.confirm(asker, work).await;
    }
    let Some(remote) = network.hosts.get(host) else {
        return Err(Refusal::new(format_args!("There is no host {host} any more"))).into();
    };
    remote.reach().await;
    let request = Request::Confirm { order: order.clone(), asker, work };
    match tokio::time::timeout(ORDER_TIMEOUT, remote.request(request)).await {
        Ok(Ok(Ok(Reply::Executed(executed)))) => under_its_host(executed, &network.layout(host)),
        Ok(Err(NoReply::NotSent)) => Err(remote.silence().so("nothing was sent to it")).into(),
        _ => {
            let unanswered = Unanswered { host: host.clone(), order };
            Executed { unanswered: vec![unanswered.clone()], ..Err(unanswered.notice()).into() }
        }
    }
}

/// `None` while its host cannot say.
pub async fn recall(network: &Network, Unanswered { host, order }: &Unanswered) -> Option<Executed> {
    let remote = network.joined_remotes().into_iter().find(|remote| remote.name() == host)?;
    match tokio::time::timeout(RECALL_TIMEOUT, remote.request(Request::Recall(order.clone()))).await {
        Ok(Ok(Ok(Reply::Executed(executed)))) => Some(under_its_host(executed, &network.layout(host))),
        _ => None,
    }
}

/// A host speaks only for its own workers and runs, and for the projects that it is the home of.
fn under_its_host(own: Executed, layout: &Layout) -> Executed {
    let host = &layout.host;
    let in_its_home =
        |task: TaskKey| layout.named(&task.workspace).filter(|place| place.is_home).and_then(|_| layout.task(task));
    let step = |step: StepResult| StepResult {
        outcome: step.outcome.map(|line| format!("{line} on {host}")).map_err(|refusal| refusal.on(host)),
        worker: step.worker.map(|id| layout.id(&id)),
        task: step.task.and_then(|task| layout.task(task)),
    };
    let change = |change: TaskChanged| {
        let place = layout.at(&change.workspace_folder).filter(|place| place.is_home)?;
        Some(TaskChanged { workspace_folder: place.path.clone(), ..change })
    };
    Executed {
        steps: own.steps.into_iter().take(MOST_LINES).map(step).collect(),
        cautions: own.cautions.into_iter().take(MOST_LINES).collect(),
        created: own.created.and_then(in_its_home),
        run: own.run.map(|id| layout.id(&id)),
        settled: own.settled.into_iter().filter_map(in_its_home).collect(),
        changes: own.changes.into_iter().take(MOST_LINES).filter_map(change).collect(),
        // The host has read all that again before it answered.
        affected: Affected::default(),
        unanswered: Vec::new(),
    }
}
