//! Corrects which bead or conversation FORGE takes a worker to be on.

use forge_model::action::{Plan, Reassociation, Refusal, Step};
use forge_model::ids::{ConversationId, WorkerId};
use forge_model::refuse;
use forge_model::worker::{self, Correction};
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct ReassociateWork {
    worker: WorkerId,
    to: NewAssociation,
    done: String,
}

#[derive(Debug, Serialize, Deserialize)]
enum NewAssociation {
    Bead(Correction),
    Conversation(ConversationId),
    Automatic,
}

pub fn plan(planner: &Planner<'_>, id: WorkerId, to: Reassociation) -> Result<(Plan, ReassociateWork), Refusal> {
    let Some(worker) = planner.snapshot.worker(&id) else { refuse!("That worker has gone") };
    let name = &worker.name;
    let pane = worker.pane_among(&planner.snapshot.fleet.panes);
    let (what, to) = match to {
        Reassociation::Bead(bead) => {
            let find = |bead| match worker::locate(&planner.snapshot.boards, &bead, worker.workspace.as_ref()) {
                Some(task) if task.is_finished() => refuse!("{} is closed", task.id()),
                Some(task) => Ok(task.key()),
                None => refuse!("There is no task {bead} in {name}'s workspace, or in just one other"),
            };
            let task = bead.map(find).transpose()?;
            let what = task.as_ref().map_or("no bead".into(), |task| task.id.to_string());
            let in_file = || worker::status_file_of(&planner.snapshot.fleet, &id)?.bead.clone();
            let stated = pane.and_then(|pane| pane.bead_tag.clone()).or_else(in_file);
            let stated = stated.map(|bead| {
                worker::locate(&planner.snapshot.boards, &bead, worker.workspace.as_ref())
                    .map_or(bead, |task| task.id().clone())
            });
            let since = worker.bead_since.unwrap_or(planner.now);
            (what, NewAssociation::Bead(Correction { task, instead_of: stated, made_at: planner.now, since }))
        }
        Reassociation::Conversation(conversation) => {
            let candidates = pane.and_then(|pane| pane.agent()).map_or(&[][..], |process| &process.candidates);
            if candidates.iter().all(|one| one.id != conversation) {
                refuse!("{conversation} is not among the conversations that {name} could be in");
            }
            (format!("the conversation {conversation}"), NewAssociation::Conversation(conversation))
        }
        Reassociation::Automatic => ("what FORGE sees".into(), NewAssociation::Automatic),
    };
    let plan = planner.titled(format!("Link {name} to {what}"), vec![Step::in_the_database()]);
    Ok((plan, ReassociateWork { worker: id, to, done: format!("Linked {name} to {what}") }))
}

impl Work for ReassociateWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { worker, to, done } = self;
        let store = &execution.node.store;
        let mut task = None;
        match to {
            NewAssociation::Bead(correction) => {
                // The wrong association is replaced from its start, so that its spend moves too.
                let since = store.association_start(&worker).await?.unwrap_or(correction.since);
                task.clone_from(&correction.task);
                store.set_correction(&worker, Some(&Correction { since, ..correction })).await?;
            }
            NewAssociation::Conversation(conversation) => store.set_conversation(&worker, Some(&conversation)).await?,
            NewAssociation::Automatic => {
                store.set_correction(&worker, None).await?;
                store.set_conversation(&worker, None).await?;
            }
        }
        execution.result.affected.workers = true;
        execution.settle(Ok(done), Some(&worker), task);
        Ok(())
    }
}
