//! What a kind of action needs to make its plan.

use forge_model::action::{Plan, Refusal, Step, Via};
use forge_model::ids::{PlanId, WorkspaceName};
use forge_model::task::Board;
use forge_model::worker::Lost;
use forge_model::workspace::Writer;
use forge_model::{TimeZone, Timestamp};
use forge_settings::Environment;
use forge_tasks::{Location, StoreWriter};
use serde::{Deserialize, Serialize};

use crate::snapshot::Snapshot;

/// One plan being made, from one snapshot.
pub struct Planner<'a> {
    pub snapshot: &'a Snapshot,
    pub lost: &'a [Lost],
    pub environment: &'a Environment,
    pub via: Via,
    pub now: Timestamp,
    /// The asker's.
    pub zone: TimeZone,
    pub id: PlanId,
}

/// A workspace by its folder, since its name can change when another is found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedWorkspace {
    pub folder: String,
    pub writer: Writer,
}

pub fn writer_for(board: &Board, location: &Location, environment: &Environment) -> Result<StoreWriter, Refusal> {
    StoreWriter::new(location.clone(), board.workspace.clone(), environment.variables.clone(), environment.actor())
        .ok_or_else(|| Refusal::new(format_args!("{} is read-only", board.workspace.name)))
}

pub fn place_of(board: &Board) -> PlannedWorkspace {
    PlannedWorkspace { folder: board.workspace.path.clone(), writer: board.workspace.writer.clone() }
}

impl<'a> Planner<'a> {
    pub fn titled(&self, title: String, steps: Vec<Step>) -> Plan {
        Plan::new(self.id.clone(), title, steps)
    }

    pub fn workspace(&self, name: &WorkspaceName) -> Result<(&'a Board, &'a Location), Refusal> {
        self.snapshot.workspace(name).ok_or_else(|| Refusal::new(format_args!("There is no workspace {name}")))
    }
}
