//! The action pipeline: plan, confirm, execute, audit. The page and the command line both come through here.

mod ask;
mod changes;
mod confirm;
mod execute;
mod holds;
mod notes;
mod plan;
mod run;
mod run_orders;
mod run_tasks;
mod share;
mod spawn;
mod steer;

use std::path::PathBuf;
use std::time::Duration;

use forge_model::access::{NewShare, Right};
use forge_model::action::{Action, InterimReply, NewTask, Order, Plan, Refusal, Report, Risk, TaskChange, Via};
use forge_model::ids::{PlanId, TaskId, TaskKey};
use forge_model::live::Topic;
use forge_model::run::Charter;
use forge_model::task::NewAsk;
use forge_model::workspace::{Tracker, Writer};
use forge_model::{Timestamp, refuse};
use forge_tasks::Target;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::{Engine, Snapshot};

const PATIENCE_WITH_FIRST_READ: Duration = Duration::from_secs(10);

/// What a plan will do, with all that it rests on.
#[derive(Debug, Serialize, Deserialize)]
enum Work {
    Create {
        place: Place,
        task: Box<NewTask>,
    },
    Change {
        batches: Vec<(Place, Vec<Target>)>,
        change: TaskChange,
        unchanged: Vec<TaskKey>,
        cautions: Vec<String>,
    },
    Steer {
        recipients: Vec<steer::Recipient>,
        order: Order,
        left_out: Vec<String>,
    },
    Dispatch {
        assign: Box<Work>,
        tell: Box<Work>,
    },
    UnlessHeld {
        holds: Vec<(Place, Vec<holds::Holds>)>,
        work: Box<Work>,
    },
    Spawn(spawn::Spawning),
    Note {
        noting: notes::Noting,
        done: String,
    },
    Ask {
        place: Place,
        task: TaskKey,
        ask: Box<NewAsk>,
    },
    Answer {
        place: Place,
        task: TaskKey,
        ask: TaskId,
        text: String,
        tell: Option<Box<Work>>,
    },
    /// For an answer that is to drop a task, and comes once that is done.
    Drop {
        place: Place,
        task: TaskId,
        answer: Box<Work>,
    },
    Run {
        charter: Box<Charter>,
        task: TaskKey,
    },
    Direct(Box<run_orders::Directing>),
    /// One part's refusal does not stop the others.
    Each(Vec<Work>),
    Share(NewShare),
    Revoke {
        name: String,
    },
    Init {
        folder: PathBuf,
        prefix: Option<String>,
    },
    Import {
        folder: PathBuf,
        file: PathBuf,
    },
    ImportCosts {
        file: PathBuf,
    },
    Choose {
        folder: String,
        tracker: Tracker,
    },
}

/// A workspace by its folder, since its name can change when another is found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Place {
    folder: String,
    writer: Writer,
}

impl Engine {
    /// For a click: a small action is done at once, and any other comes back as a plan to confirm.
    pub async fn submit(&self, action: Action) -> InterimReply {
        let risk = action.risk();
        match self.plan(Via::Page, action).await {
            Ok(plan) if risk == Risk::Small && !plan.is_destructive => self.confirm_from_page(plan.id).await,
            Ok(plan) => InterimReply::Planned(plan),
            Err(refusal) => InterimReply::Finished(refusal.into()),
        }
    }

    /// For a typed command, which is its own confirmation.
    pub async fn act(&self, action: Action) -> Report {
        match self.plan(Via::CommandLine, action).await {
            Ok(plan) => self.confirm(&plan.id).await,
            Err(refusal) => refusal.into(),
        }
    }

    /// Says exactly what an action would do, and keeps that under a one-time id.
    pub async fn plan(&self, via: Via, action: Action) -> Result<Plan, Refusal> {
        self.who.check(action.right())?;
        let snapshot = self.settled(Topic::Tasks, PATIENCE_WITH_FIRST_READ).await;
        let (environment, now) = (&self.options.environment, Timestamp::now());
        let gives_out_work = holds::gives_out_work(&action);
        let (plan, work) = self.planner(via, &snapshot)?.plan(action).await?;
        let work = if gives_out_work { holds::guarded(work, &plan, &snapshot) } else { work };
        let work = serde_json::to_string(&work).map_err(Refusal::new)?;
        let kept = self.store.add_plan(&plan, &work, &environment.actor(), via, now..now + plan_life(via)).await;
        kept.or_else(|cause| refuse!("Nothing was changed, because it could not be put in the audit log: {cause}"))?;
        Ok(plan)
    }

    fn planner<'a>(&'a self, via: Via, snapshot: &'a Snapshot) -> Result<plan::Planner<'a>, Refusal> {
        Ok(plan::Planner {
            snapshot,
            environment: &self.options.environment,
            via,
            now: Timestamp::now(),
            zone: self.zone(),
            id: random_hex::<16>()?.into(),
        })
    }

    pub async fn cancel(&self, id: &PlanId) {
        // A plan that stays behind expires by itself.
        if self.who.may(Right::Act)
            && let Ok(true) = self.store.remove_plan(id).await
            && let Err(cause) = self.settle_proposal(id, None).await
        {
            tracing::warn!("a plan is cancelled, and that is not on record: {cause}");
        }
    }
}

/// Nobody is looking when an agent makes a plan.
pub fn plan_life(via: Via) -> SignedDuration {
    SignedDuration::from_mins(if via == Via::Mcp { 60 } else { 10 })
}

pub fn random_hex<const BYTES: usize>() -> Result<String, Refusal> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(Refusal::new)?;
    Ok(hex::encode(bytes))
}
