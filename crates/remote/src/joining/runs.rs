//! A host's runs, plans and branches, under its name.

use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::peer::Running;
use forge_model::planning::Planning;
use forge_model::run::{PauseCause, Run, TaskBranch};

use super::parts::Part;
use crate::layout::Layout;
use crate::wire::picture::{Outline, Picture, RunRow};

pub fn add(part: &Part, picture: &Picture, all: &mut Running) {
    let layout = &part.layout;
    // Its open runs would seem to be at work for ever.
    let is_shown = |row: &RunRow| has_sane_times(&row.run) && (row.run.has_ended() || !part.is_gone());
    for row in picture.runs.values().filter(|row| is_shown(row)) {
        let run = under_its_host(row, layout);
        all.latest_steps.extend(row.latest_step.clone().map(|step| (run.spec.id.clone(), step)));
        all.all.push(run);
    }
    if part.status.is_live() {
        let planning = |own: &Arc<Planning>| Planning {
            id: layout.id(&own.id),
            workspace_folder: layout.workspace_path(&own.workspace_folder),
            ..Planning::clone(own)
        };
        all.plannings.extend(picture.outline.plannings.iter().map(planning).map(Arc::new));
    }
}

/// The rules add spans to these, which must not overflow.
fn has_sane_times(run: &Run) -> bool {
    let is_sane = |at: Timestamp| (0..10_000_000_000).contains(&at.as_second());
    let of_attempts = run.attempts.iter().flat_map(|attempt| [Some(attempt.started_at), attempt.ended_at]).flatten();
    let is_a_pause = run.spec.settings.limits.backoff_seconds < 1_000_000;
    is_a_pause && of_attempts.chain([run.started_at, run.since]).all(is_sane)
}

fn under_its_host(row: &RunRow, layout: &Layout) -> Run {
    let mut run = Run { inner: row.internals.clone(), ..row.run.clone() };
    let spec = &mut run.spec;
    spec.id = layout.id(&spec.id);
    spec.parent = spec.parent.as_ref().map(|id| layout.id(id));
    spec.host = layout.host.clone();
    spec.workspace_folder = layout.workspace_path(&spec.workspace_folder);
    if let Some(approval) = &mut run.inner.approval {
        approval.repository = layout.host.place(&approval.repository);
    }
    if let Some(PauseCause::Failures(runs)) = &mut run.inner.pause {
        *runs = runs.iter().map(|id| layout.id(id)).collect();
    }
    // A page makes a link of it.
    if let Some(own) =
        run.pull_request.as_mut().filter(|own| !["http://", "https://"].iter().any(|start| own.url.starts_with(start)))
    {
        own.url.clear();
    }
    run
}

/// Only a home's branches can be landed.
pub fn branches(outline: &Outline, layout: &Layout) -> Vec<TaskBranch> {
    let in_its_home = |own: &TaskBranch| {
        let place = layout.at(&own.workspace_folder).filter(|place| place.is_home)?;
        Some(TaskBranch { workspace_folder: place.path.clone(), ..own.clone() })
    };
    outline.branches.iter().filter_map(in_its_home).collect()
}
