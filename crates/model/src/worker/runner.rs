//! The worker that a run is. Its journal says exactly what a screen only hints at.

use super::Certainty::Exact;
use super::{BeadSource, Surroundings, Tier, Worker, WorkerState};
use crate::run::{Driver, Run, RunState};

/// `seen` is what its pane alone says.
pub(super) fn describe(seen: Worker, run: &Run, around: Surroundings<'_>) -> Worker {
    let spec = &run.spec;
    let workspace =
        around.boards.iter().map(|board| &board.workspace).find(|known| known.path == spec.workspace_folder);
    let workspace = workspace.map(|known| known.name.clone());
    let has_a_task = spec.ready.is_none();
    Worker {
        name: spec.worker.clone(),
        host: spec.host.clone(),
        run: Some(spec.id.clone()),
        agent: if let Driver::Agent(agent) = spec.settings.driver { Some(agent) } else { None },
        account: run.account().map(|account| account.name.clone()),
        tier: run.model.as_deref().and_then(Tier::of_model),
        model: run.model.clone(),
        state: match run.state {
            RunState::Starting => WorkerState::Starting,
            RunState::Queued if run.waits_for_a_person() => WorkerState::Waiting,
            RunState::Working | RunState::Checking | RunState::Retrying => WorkerState::Working,
            RunState::Queued | RunState::Landing => WorkerState::Working,
            RunState::Proposed if run.pull_request_needs_a_person() => WorkerState::Waiting,
            RunState::Proposed => WorkerState::Working,
            RunState::Limited => WorkerState::Limited,
            RunState::Blocked | RunState::Review | RunState::Failed => WorkerState::Waiting,
            RunState::Paused | RunState::Stopping => WorkerState::Paused,
            RunState::Merged | RunState::Unchanged | RunState::Finished | RunState::Stopped => WorkerState::Paused,
        },
        state_evidence: Exact.because(run.status()),
        state_since: Some(run.since),
        limit_ends_at: if run.state == RunState::Limited { run.resumes_at() } else { None },
        bead: has_a_task.then(|| spec.task.clone()),
        bead_title: has_a_task.then(|| spec.title.clone()),
        bead_workspace: workspace.clone().filter(|_| has_a_task),
        bead_evidence: has_a_task.then(|| Exact.because("It is a run of this bead")),
        bead_source: has_a_task.then_some(BeadSource::Launch),
        bead_since: has_a_task.then_some(run.started_at),
        workspace,
        folder: spec.workplace.as_ref().map(|place| place.worktree.clone()),
        today: Some(run.totals(&[])).filter(|totals| totals.calls > 0),
        ..seen
    }
}
