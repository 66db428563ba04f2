//! What a kind of action needs to make its plan.

use std::path::{Path, PathBuf};

use forge_model::action::{Plan, Refusal, Step, Via};
use forge_model::ids::{PlanId, WorkspaceName};
use forge_model::peer::Recorded;
use forge_model::task::Board;
use forge_model::workspace::Writer;
use forge_model::{TimeZone, Timestamp, refuse};
use forge_settings::Environment;
use forge_tasks::{Location, StoreWriter};
use serde::{Deserialize, Serialize};

use crate::snapshot::Snapshot;

/// One plan being made, from one snapshot.
pub struct Planner<'a> {
    pub snapshot: &'a Snapshot,
    pub recorded: &'a Recorded,
    pub environment: &'a Environment,
    pub via: Via,
    pub now: Timestamp,
    /// The asker's.
    pub zone: TimeZone,
    pub id: PlanId,
}

/// A workspace's tasks, and where they are kept.
pub type BoardAt<'a> = (&'a Board, &'a Location);

/// A workspace by its folder, since its name can change when another is found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedWorkspace {
    pub folder: String,
    pub writer: Writer,
}

pub fn writer_for(board: &Board, location: &Location, environment: &Environment) -> Result<StoreWriter, Refusal> {
    StoreWriter::new(location.clone(), board.workspace.clone(), environment.variables.clone(), environment.actor())
        .map(|writer| writer.knowing(board))
        .ok_or_else(|| Refusal::new(format_args!("{} is read-only", board.workspace.name)))
}

pub fn place_of(board: &Board) -> PlannedWorkspace {
    PlannedWorkspace { folder: board.workspace.path.clone(), writer: board.workspace.writer.clone() }
}

impl<'a> Planner<'a> {
    pub fn titled(&self, title: String, steps: Vec<Step>) -> Plan {
        Plan::new(self.id.clone(), title, steps)
    }

    /// The folder that a person means by a workspace's name or by a path, with the workspace that it is in.
    pub fn folder(&self, given: &str) -> Result<(PathBuf, Option<BoardAt<'a>>), Refusal> {
        if let Some(workspace @ (board, _)) = self.snapshot.workspace(&given.into()) {
            return Ok((board.workspace.path.clone().into(), Some(workspace)));
        }
        let mut searched = self.snapshot.searched.iter().flat_map(|folders| folders.iter());
        let is_shown = searched.any(|folder| folder == Path::new(given))
            || self.snapshot.workers.iter().any(|worker| worker.folder.as_deref() == Some(given));
        let folder = self.environment.resolve(Path::new(given)).canonicalize().ok().filter(|folder| folder.is_dir());
        let Some(folder) = folder.filter(|_| is_shown || self.via == Via::CommandLine) else {
            refuse!("There is no workspace or folder {given}");
        };
        let workspace = self.snapshot.folders.workspace_of(&folder).and_then(|name| self.snapshot.workspace(name));
        Ok((folder, workspace))
    }

    pub fn workspace(&self, name: &WorkspaceName) -> Result<BoardAt<'a>, Refusal> {
        self.snapshot.workspace(name).ok_or_else(|| Refusal::new(format_args!("There is no workspace {name}")))
    }
}
