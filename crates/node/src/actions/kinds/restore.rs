//! Starts workers again that were lost with their tmux server.

use forge_agents::launch::Opening;
use forge_agents::restraints::host_of;
use forge_model::action::{Plan, Refusal, Step};
use forge_model::format::counted;
use forge_model::ids::{TaskId, WorkerId};
use forge_model::worker::{Remembered, plain_name};
use forge_model::{Timestamp, refuse};
use forge_store::Store;
use forge_workers::ended;
use forge_workers::launch::{Launch, Launched, Way};
use futures::future::join_all;
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::actions::starting::{self, Site, built_in, is_free};
use crate::machine;

#[derive(Debug, Serialize, Deserialize)]
pub struct RestoreWork {
    launches: Vec<(Remembered, Launch)>,
    left_out: Vec<String>,
    cautions: Vec<String>,
}

pub async fn plan(
    planner: &Planner<'_>,
    store: &Store,
    workers: Vec<WorkerId>,
) -> Result<(Plan, RestoreWork), Refusal> {
    let mut lost = store.roster(&machine::tmux_server_name(planner.environment)).await?;
    lost.retain(|one| one.is_lost() && workers.contains(&one.pane.worker()));
    let mut work = RestoreWork { launches: Vec::new(), left_out: Vec::new(), cautions: Vec::new() };
    for one in lost {
        let is_unused = |name: &String| {
            is_free(planner.snapshot, name) && work.launches.iter().all(|(_, other)| other.session != *name)
        };
        let stem = Some(plain_name(&one.name)).filter(|stem| !stem.is_empty()).unwrap_or("worker".into());
        let numbered = (2..).map(|number: u32| format!("{stem}-{number}"));
        let session = [stem.clone()].into_iter().chain(numbered).find(is_unused).unwrap_or_default();
        match launch_of(planner, &one, session) {
            Ok(launch) => {
                work.cautions.extend(other_host(planner, &one));
                work.launches.push((one, launch));
            }
            Err(cause) => work.left_out.push(format!("{} cannot be restored: {cause}", one.name)),
        }
    }
    let subject = match &work.launches[..] {
        [] if work.left_out.is_empty() => refuse!("There is no lost worker to restore"),
        [] => refuse!("{}", work.left_out.join(". ")),
        [(only, _)] => only.name.clone(),
        several => counted(several.len(), "worker"),
    };
    let steps = work.launches.iter().map(|(_, launch)| Step::Run(launch.command_line())).collect();
    let mut plan = planner.titled(format!("Restore {subject}"), steps);
    plan.cautions = [&work.left_out[..], &work.cautions].concat();
    Ok((plan, work))
}

fn launch_of(planner: &Planner<'_>, one: &Remembered, session: String) -> Result<Launch, Refusal> {
    if let Some(obstacle) = &one.restraints.obstacle {
        refuse!("{obstacle}; resume it by hand");
    }
    if !one.folder.is_dir() {
        refuse!("its folder {} has gone", one.folder.display());
    }
    let Some((_, program)) = planner.environment.installed_agents().into_iter().find(|(agent, _)| *agent == one.agent)
    else {
        refuse!("{} is not on FORGE's PATH", one.agent.title());
    };
    let account = one.account.clone().map(|folder| planner.environment.account_at(one.agent, folder));
    let opening = Opening {
        model: one.model.as_deref(),
        prompt: None,
        conversation: one.conversation.as_ref().map_or("", |id| id.as_str()),
        is_resumed: one.conversation.is_some(),
        restraints: Some(&one.restraints.arguments),
    };
    let site =
        Site { folder: &one.folder, project: &one.folder, unmade: None, variables: one.restraints.variables.clone() };
    let agent = built_in(planner, one.agent, &program, account.as_ref(), site, opening)?;
    let bead = unfinished_task(planner, one);
    Ok(Launch { session, folder: one.folder.clone(), model: one.model.clone(), bead, way: Way::BuiltIn(agent) })
}

/// One in a workspace that is not being read may still be.
fn unfinished_task(planner: &Planner<'_>, one: &Remembered) -> Option<TaskId> {
    let (folder, id) = one.task.as_ref()?;
    let task = planner.snapshot.task_in_folder(Some(folder), id.as_str());
    task.is_none_or(|task| !task.is_finished()).then(|| id.clone())
}

fn other_host(planner: &Planner<'_>, one: &Remembered) -> Option<String> {
    let (variable, host) = one.restraints.gateway.as_ref()?;
    let own = planner.environment.variables.get(variable).and_then(|address| address.to_str());
    let is_at_hand = own.map(host_of) == Some(host) || ["127.0.0.1", "localhost"].contains(&host.as_str());
    (!is_at_hand).then(|| {
        format!(
            "{} had {variable} set to {host}, whose key FORGE does not keep; see that it has both before you prompt it",
            one.name
        )
    })
}

impl Work for RestoreWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let (_turn, _) = starting::take_turn(execution).await?;
        let store = &execution.node.store;
        let still_lost = store.roster(&machine::tmux_server_name(&execution.environment)).await?;
        let outcomes = join_all(
            self.launches.iter().map(|(one, launch)| restore(execution, one, launch, &still_lost)).collect::<Vec<_>>(),
        )
        .await;

        execution.node.readers.refresh_workers().await;
        let fresh = execution.node.snapshot();
        for ((one, launch), outcome) in self.launches.iter().zip(outcomes) {
            let id = starting::worker_in(&fresh, &launch.session).filter(|_| outcome.is_ok());
            if let Some(id) = &id {
                store.move_note(&one.pane.worker(), id).await?;
                store.set_name(id, Some(one.name.as_str()).filter(|&name| name != launch.session)).await?;
            }
            execution.result.cautions.extend(outcome.as_ref().ok().and_then(|launched| launched.caution.clone()));
            let how = if one.conversation.is_some() { "" } else { ", in a new conversation" };
            execution.settle(outcome.map(|_| format!("Restored {}{how}", one.name)), id.as_ref(), None);
        }
        self.left_out.into_iter().for_each(|reason| execution.result.add(Err(Refusal::new(reason))));
        execution.result.cautions.extend(self.cautions);
        starting::take_stock(execution).await;
        Ok(())
    }
}

async fn restore(
    execution: &Execution<'_>,
    one: &Remembered,
    launch: &Launch,
    still_lost: &[Remembered],
) -> Result<Launched, Refusal> {
    if !still_lost.contains(one) {
        refuse!("{} has been restored or dismissed already", one.name);
    }
    let store = &execution.node.store;
    if let Some(conversation) = one.conversation.clone() {
        let agent = one.agent;
        let homes = execution.environment.homes_of(&execution.node.snapshot().config.accounts);
        if let Some(pid) = forge_host::blocking(move || ended::process_in(agent, &conversation, &homes)).await {
            store.settle_loss(&one.pane.worker(), Timestamp::now()).await?;
            refuse!("{}'s conversation is open already, in process {pid}, so it was not started twice", one.name);
        }
    }
    let launched =
        starting::start(execution, launch).await.or_else(|cause| refuse!("{} was not restored: {cause}", one.name))?;
    store.settle_loss(&one.pane.worker(), Timestamp::now()).await?;
    Ok(launched)
}
