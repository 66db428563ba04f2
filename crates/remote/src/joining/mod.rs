//! Joins the hosts' pictures to what this machine has observed. There is no I/O here, and the time is passed in.

mod boards;
mod claims;
mod listing;
mod parts;
mod runs;
mod workers;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::health::{Freshness, Warning};
use forge_model::host::Host;
use forge_model::ids::WorkspaceName;
use forge_model::peer::{Observed, Recorded, Running, Update};
use forge_model::task::Scoring;
use forge_model::worker::{Fleet, Holding, Lost, Restorable, Worker};
use forge_model::workspace::FolderMap;

use crate::layout::Layout;
use crate::wire::picture::Outline;
pub use boards::Boards;
pub use listing::of_a_group;
pub use parts::Part;
use parts::Sum;

pub struct Inputs<'a> {
    pub local: &'a Update,
    pub parts: &'a [Part],
    /// The rows of the groups of pods that cannot be listed or have none.
    pub groups: Vec<Host>,
    pub warnings: &'a [Warning],
    pub scoring: &'a Scoring,
    pub now: Timestamp,
}

pub fn join(inputs: Inputs<'_>, boards: &mut Boards) -> Update {
    let Inputs { local, parts, now, .. } = inputs;
    let own = &local.observed;
    let mut sum = Sum {
        boards: own.boards.iter().cloned().chain(boards.of(parts, inputs.scoring, now)).collect(),
        workers: own.workers.to_vec(),
        fleet: Fleet::clone(&own.fleet),
        runs: Running::clone(&own.runs),
        recorded: Recorded::clone(&local.recorded),
        holdings: own.holdings.as_deref().unwrap_or_default().into(),
    };
    let mut folders: Vec<_> = own.folders.iter().cloned().collect();
    let mut notes = HashMap::clone(&own.notes);
    let mut branches = own.branches.to_vec();
    for part in parts {
        let Some(picture) = &part.status.picture else { continue };
        let layout = &part.layout;
        workers::add(part, picture, &mut sum);
        runs::add(part, picture, &mut sum.runs);
        folders.extend(folders_of(&picture.outline.folders, layout));
        notes.extend(picture.outline.notes.iter().map(|(id, note)| (layout.id(id), note.clone())));
        if part.status.is_live() {
            branches.extend(runs::branches(&picture.outline, layout));
        }
        // Nobody is called lost or gone on the word of a host that no longer answers.
        if part.status.is_live() && picture.outline.workers_freshness == Freshness::Live {
            add_losses(&picture.outline, layout, &mut sum);
        }
    }
    workers::link_to_homes(&mut sum.workers, &sum.boards);
    sum.holdings.extend(claims::left_behind(parts, &sum.boards, &sum.workers, &sum.recorded.restorable, now));
    sum.workers.sort_by(Worker::list_order);
    sum.runs.all.sort_by_key(|run| run.started_at);
    sum.runs.plannings.sort_by_key(|planning| planning.started_at);

    let mut hosts = inputs.groups;
    hosts.extend(parts.iter().map(|part| listing::of_a_host(part, &sum.boards, &sum.workers)));
    hosts.sort_by(|one, other| one.name.cmp(&other.name));
    let mut warnings = [&own.warnings, inputs.warnings].concat();
    warnings.extend(parts.iter().flat_map(listing::warnings));
    warnings.extend(parts.iter().flat_map(|part| claims::unseen_changes(part, &sum.boards)));
    let observed = Observed {
        boards: sum.boards,
        task_changes: own.task_changes + boards.changes,
        folders: Arc::new(folders.into_iter().collect()),
        workers: sum.workers.into(),
        fleet: Arc::new(sum.fleet),
        notes: Arc::new(notes),
        holdings: own.holdings.as_ref().map(|_| sum.holdings.into()),
        runs: Arc::new(sum.runs),
        branches: branches.into(),
        warnings: warnings.into(),
        hosts: hosts.into(),
        ..Observed::clone(own)
    };
    Update { observed: Arc::new(observed), recorded: Arc::new(sum.recorded) }
}

fn folders_of(own: &FolderMap, layout: &Layout) -> Vec<(PathBuf, WorkspaceName)> {
    let placed = |(folder, name): &(PathBuf, _)| Some((layout.host.place(folder.to_str()?).into(), layout.name(name)?));
    own.iter().filter_map(placed).collect()
}

fn add_losses(outline: &Outline, layout: &Layout, sum: &mut Sum) {
    let host = &layout.host;
    let holding = |own: &Holding| {
        let place = layout.at(&own.workspace_folder)?;
        let worker_id = layout.id(&own.worker_id);
        let held = Holding { worker_id, workspace_folder: place.path.clone(), ..own.clone() };
        // A clone's word counts only once the home has the same claim.
        (place.is_home || own.assignee.is_some()).then_some(held)
    };
    let lost =
        |own: &Lost| Lost { worker_id: layout.id(&own.worker_id), worker: host.qualify(&own.worker), ..own.clone() };
    let restorable = |own: &Restorable| Restorable {
        worker_id: layout.id(&own.worker_id),
        name: host.qualify(&own.name),
        folder: host.place(&own.folder.to_string_lossy()).into(),
        task: own.task.as_ref().map(|(folder, id)| (layout.workspace_path(folder), id.clone())),
        lost_at: own.lost_at,
    };
    sum.holdings.extend(outline.holdings.iter().filter_map(holding));
    sum.recorded.lost.extend(outline.lost.iter().map(lost));
    sum.recorded.restorable.extend(outline.restorable.iter().map(restorable));
}
