//! The demo's stand-in for br: it rewrites a scratch project's `issues.jsonl` as br would.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use forge_host::files::{self, Lock};
use forge_model::task::{EdgeKind, Kind, Status};
use jiff::Timestamp;

use super::backlog::{Backlog, Bead, OPEN_TASKS, Planned, json_lines};
use super::cast::Project;

/// Old follow-ups are dropped to keep the file this small.
const MOST_TASKS: usize = 120;

impl Bead {
    fn targets(&self, kind: EdgeKind) -> impl Iterator<Item = &str> {
        self.dependencies.iter().filter(move |edge| edge.kind == kind).map(|edge| edge.depends_on_id.as_str())
    }

    fn set_status(&mut self, status: Status) {
        self.updated_at = Timestamp::now();
        self.closed_at = (status == Status::Closed).then_some(self.updated_at);
        self.close_reason = self.closed_at.map(|_| "The checks pass".into());
        self.status = status;
    }
}

pub struct Tracker {
    project: Project,
    store: PathBuf,
}

impl Tracker {
    pub fn of(root: &Path, project: Project) -> Self {
        Self { project, store: project.folder(root).join(".beads") }
    }

    pub fn seed(&self, beads: &[Bead]) -> Result<()> {
        fs::create_dir_all(&self.store)?;
        self.save(beads)
    }

    /// The task that `worker` has already, or else the most urgent one that it can start.
    pub fn claim(&self, worker: &str) -> Result<Option<Bead>> {
        self.change(|beads| {
            let is_done = |id: &str| beads.iter().all(|bead| bead.id != id || bead.status == Status::Closed);
            let is_own = |bead: &Bead| bead.status == Status::InProgress && bead.assignee.as_deref() == Some(worker);
            let is_free = |bead: &Bead| {
                bead.status == Status::Open
                    && bead.issue_type != Kind::Epic
                    && bead.defer_until.is_none()
                    && bead.targets(EdgeKind::Blocks).all(is_done)
            };
            let free =
                (0..beads.len()).filter(|&index| is_free(&beads[index])).min_by_key(|&index| beads[index].priority);
            let bead = beads.iter().position(is_own).or(free).map(|index| &mut beads[index])?;
            bead.assignee = Some(worker.into());
            bead.set_status(Status::InProgress);
            Some(bead.clone())
        })
    }

    pub fn close(&self, id: &str) -> Result<()> {
        let backlog = Backlog::of(self.project)?;
        self.change(|beads| {
            beads.iter_mut().filter(|bead| bead.id == id).for_each(|bead| bead.set_status(Status::Closed));
            close_finished_epics(beads);
            if beads.iter().filter(|bead| bead.status == Status::Open).count() < OPEN_TASKS {
                beads.push(follow_up(&backlog, beads));
            }
            let oldest_follow_up = beads.iter().skip(backlog.tasks.len()).find(|bead| bead.status == Status::Closed);
            if beads.len() > MOST_TASKS
                && let Some(dropped) = oldest_follow_up.map(|bead| bead.id.clone())
            {
                beads.retain(|bead| bead.id != dropped);
                beads.iter_mut().for_each(|bead| bead.dependencies.retain(|edge| edge.depends_on_id != dropped));
            }
        })
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Vec<Bead>) -> T) -> Result<T> {
        let _turn = Lock::wait_for(&self.store.join("demo.lock"))?;
        let text = fs::read_to_string(self.store.join("issues.jsonl"))?;
        let mut beads = text.lines().map(serde_json::from_str).collect::<Result<Vec<Bead>, _>>()?;
        let outcome = edit(&mut beads);
        self.save(&beads)?;
        Ok(outcome)
    }

    fn save(&self, beads: &[Bead]) -> Result<()> {
        Ok(files::replace(&self.store.join("issues.jsonl"), json_lines(beads)?.as_bytes())?)
    }
}

fn close_finished_epics(beads: &mut [Bead]) {
    let unfinished = beads.iter().filter(|bead| bead.status != Status::Closed);
    let in_use: Vec<String> =
        unfinished.flat_map(|bead| bead.targets(EdgeKind::ParentChild)).map(String::from).collect();
    let is_finished =
        |bead: &&mut Bead| bead.issue_type == Kind::Epic && bead.status == Status::Open && !in_use.contains(&bead.id);
    beads.iter_mut().filter(is_finished).for_each(|epic| epic.set_status(Status::Closed));
}

fn follow_up(backlog: &Backlog, beads: &[Bead]) -> Bead {
    let is_open = |title: &str| beads.iter().any(|bead| bead.title == title && bead.status != Status::Closed);
    let blocker =
        beads.iter().skip(backlog.tasks.len()).rfind(|bead| bead.status == Status::Open).filter(|_| fastrand::bool());
    Bead::from(Planned {
        id: format!("{}-{}", backlog.prefix, (0..5).map(|_| fastrand::digit(36)).collect::<String>()),
        title: backlog.next_title(is_open),
        priority: fastrand::u8(1..=3),
        after: blocker.map(|bead| bead.id.clone()).into_iter().collect(),
        ..Planned::default()
    })
}
