//! What a kind of action needs to carry out its plan, and to say what came of it.

use forge_model::action::Refusal;
use forge_model::ids::{TaskId, TaskKey, WorkerId};
use forge_model::peer::{Executed, StepResult, TaskChanged};
use forge_model::task::Board;
use forge_model::{TimeZone, Timestamp, refuse};
use forge_settings::Environment;
use forge_tasks::StoreWriter;

use super::planner::{PlannedWorkspace, writer_for};
use crate::editor::WorkspaceEditor;
use crate::resources::Resources;
use crate::runs::Runs;
use crate::snapshot::Snapshot;

/// What a plan will do, with all that it rests on. It checks that its target is still what was planned.
pub trait Work {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal>;
}

/// One plan being carried out.
pub struct Execution<'a> {
    pub node: &'a Resources,
    /// In the asker's name.
    pub environment: Environment,
    /// The asker's.
    pub zone: TimeZone,
    pub result: Executed,
}

impl Execution<'_> {
    /// Its refusal goes in the result, and does not stop what follows.
    pub async fn run(&mut self, work: impl Work) {
        if let Err(refusal) = work.carry_out(self).await {
            self.result.add(Err(refusal));
        }
    }

    pub fn done(&mut self, line: String) {
        self.result.add(Ok(line));
    }

    /// Adds what came of one part of the work, with what that was about.
    pub fn settle(&mut self, outcome: Result<String, Refusal>, worker: Option<&WorkerId>, task: Option<TaskKey>) {
        self.result.steps.push(StepResult { outcome, worker: worker.cloned(), task });
    }

    pub fn enter<'s>(
        &mut self,
        snapshot: &'s Snapshot,
        place: &PlannedWorkspace,
    ) -> Result<(&'s Board, StoreWriter), Refusal> {
        let is_as_planned =
            |board: &Board| board.workspace.path == place.folder && board.workspace.writer == place.writer;
        let Some((board, location)) = snapshot.workspaces().find(|(board, _)| is_as_planned(board)) else {
            refuse!("The workspace in {} has gone or changed its tracker since this was planned", place.folder);
        };
        self.result.affected.workspaces.push(location.root().into());
        Ok((board, writer_for(board, location, &self.environment)?))
    }

    pub fn record(&mut self, place: &PlannedWorkspace, task: TaskId, at: Timestamp, summary: String) {
        self.result.changes.push(TaskChanged { workspace_folder: place.folder.clone(), task, at, summary });
    }

    pub fn editor(&mut self, place: &PlannedWorkspace) -> Result<WorkspaceEditor, Refusal> {
        let environment = &self.environment;
        self.result.affected.workspaces.push(place.folder.clone().into());
        WorkspaceEditor::open(environment, &place.folder, &place.writer, environment.actor())
    }

    pub fn runs(&self) -> Runs {
        Runs::new(&self.environment, self.node.settings.config(), self.node.store.clone())
    }
}
