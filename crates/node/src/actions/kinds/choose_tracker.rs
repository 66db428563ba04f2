//! Says which of two installed trackers changes a workspace's beads.

use forge_model::action::{Plan, Refusal, Step};
use forge_model::ids::WorkspaceName;
use forge_model::refuse;
use forge_model::workspace::Tracker;
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;

#[derive(Debug, Serialize, Deserialize)]
pub struct ChooseTrackerWork {
    folder: String,
    tracker: Tracker,
}

pub fn plan(
    planner: &Planner<'_>,
    workspace: &WorkspaceName,
    tracker: Tracker,
) -> Result<(Plan, ChooseTrackerWork), Refusal> {
    let (board, _) = planner.workspace(workspace)?;
    if !matches!(tracker, Tracker::Br | Tracker::Bd) {
        refuse!("Choose br or bd");
    }
    let plan = planner
        .titled(format!("Use {tracker} for {workspace}"), vec![Step::Write("Keep this choice in forge.db".into())]);
    Ok((plan, ChooseTrackerWork { folder: board.workspace.path.clone(), tracker }))
}

impl Work for ChooseTrackerWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let Self { folder, tracker } = self;
        execution.node.store.choose_tracker(&folder, tracker).await?;
        execution.done(format!("FORGE now changes these beads with {tracker}"));
        execution.result.affected.new_workspace = Some(folder.into());
        Ok(())
    }
}
