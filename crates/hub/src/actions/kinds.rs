//! The list of the hub's own kinds of action. Every other is a node's.

use forge_model::access::SharedLink;
use forge_model::action::{Action, Plan, Refusal, Via};
use forge_model::ids::{PlanId, ViewName};
use forge_model::own_views::NewView;
use forge_model::peer::{Executed, Planned};
use forge_model::refuse;
use forge_model::run::RUN_VARIABLE;
use forge_model::settings::SettingsChange;
use serde::{Deserialize, Serialize};

use super::{configure, own_views, share, snooze};
use crate::session::Session;

/// What a plan will do. It waits in `forge.db` for a person to confirm it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Work {
    OnTheNode(String),
    Share(share::ShareWork),
    Revoke { name: String },
    Snooze(snooze::SnoozeWork),
    Configure(SettingsChange),
    SaveView(NewView),
    RemoveView(ViewName),
}

pub async fn plan(session: &Session, via: Via, id: PlanId, action: Action) -> Result<(Plan, Work), Refusal> {
    let planned = match action {
        Action::Share(new) => share::plan(session, id, new).map(|(plan, work)| (plan, Work::Share(work))),
        Action::Revoke { name } => Ok((share::plan_to_revoke(id, &name), Work::Revoke { name })),
        Action::Snooze { item, minutes } => {
            snooze::plan(session, id, item, minutes).map(|(plan, work)| (plan, Work::Snooze(work)))
        }
        Action::Configure(change) => {
            configure::plan(session, id, &change).await.map(|plan| (plan, Work::Configure(change)))
        }
        Action::SaveView(new) => own_views::plan_to_save(session, id, &new).map(|plan| (plan, Work::SaveView(new))),
        Action::RemoveView(name) => {
            own_views::plan_to_remove(session, id, &name).map(|plan| (plan, Work::RemoveView(name)))
        }
        action => {
            let Planned { plan, work } = session.hub.node.plan(session.asker(), via, id, action).await?;
            return Ok((plan, Work::OnTheNode(work)));
        }
    };
    let own_run = session.environment().variables.get(RUN_VARIABLE);
    if via == Via::CommandLine
        && session.snapshot().runs.all.iter().any(|run| own_run.is_some_and(|own| own == run.spec.id.as_str()))
    {
        refuse!("Only a person does that, and this is a run's agent");
    }
    planned
}

/// With the link that it made, if it made one. That is in none of the result's lines, and so in no log.
pub async fn carry_out(session: &Session, work: Work) -> (Executed, Option<SharedLink>) {
    let executed = match work {
        Work::OnTheNode(work) => session.hub.node.confirm(session.asker(), work).await,
        Work::Share(work) => match share::make(session, work).await {
            Ok((executed, link)) => return (executed, Some(link)),
            Err(refusal) => Err(refusal).into(),
        },
        Work::Revoke { name } => share::revoke(session, &name).await.into(),
        Work::Snooze(work) => snooze::carry_out(session, work).await.into(),
        Work::Configure(change) => configure::carry_out(session, change).await.into(),
        Work::SaveView(new) => own_views::save(session, new).await.into(),
        Work::RemoveView(name) => own_views::remove(session, &name).await.into(),
    };
    (executed, None)
}
