//! The demo's stand-in for br: it rewrites a scratch project's `issues.jsonl` as br would.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use forge_host::files::{self, Lock};
use forge_model::task::{EdgeKind, Kind, Status};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::cast::Project;

/// New work turns up to keep this many tasks open, and old follow-ups are dropped to keep the file small.
const OPEN_TASKS: usize = 16;
const MOST_TASKS: usize = 120;

#[derive(Deserialize)]
struct Backlog {
    prefix: String,
    tasks: Vec<Planned>,
    follow_ups: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Planned {
    id: String,
    title: String,
    description: String,
    status: Option<Status>,
    kind: Option<Kind>,
    priority: u8,
    hours_old: i64,
    assignee: Option<String>,
    labels: Vec<String>,
    parent: Option<String>,
    after: Vec<String>,
    defer_hours: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bead {
    pub id: String,
    pub title: String,
    description: String,
    status: Status,
    priority: u8,
    issue_type: Kind,
    assignee: Option<String>,
    labels: Vec<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
    closed_at: Option<Timestamp>,
    defer_until: Option<Timestamp>,
    dependencies: Vec<Dependency>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Dependency {
    issue_id: String,
    depends_on_id: String,
    #[serde(rename = "type")]
    kind: EdgeKind,
}

impl From<Planned> for Bead {
    fn from(planned: Planned) -> Self {
        let now = Timestamp::now();
        let age = SignedDuration::from_hours(planned.hours_old);
        let edges = planned.parent.into_iter().map(|parent| (parent, EdgeKind::ParentChild));
        let edges = edges.chain(planned.after.into_iter().map(|blocker| (blocker, EdgeKind::Blocks)));
        Self {
            dependencies: edges
                .map(|(depends_on_id, kind)| Dependency { issue_id: planned.id.clone(), depends_on_id, kind })
                .collect(),
            id: planned.id,
            title: planned.title,
            description: planned.description,
            closed_at: (planned.status == Some(Status::Closed)).then_some(now - age / 4),
            status: planned.status.unwrap_or(Status::Open),
            priority: planned.priority,
            issue_type: planned.kind.unwrap_or(Kind::Task),
            assignee: planned.assignee,
            labels: planned.labels,
            created_at: now - age,
            updated_at: now - age / 4,
            defer_until: planned.defer_hours.map(|hours| now + SignedDuration::from_hours(hours)),
        }
    }
}

impl Bead {
    fn targets(&self, kind: EdgeKind) -> impl Iterator<Item = &str> {
        self.dependencies.iter().filter(move |edge| edge.kind == kind).map(|edge| edge.depends_on_id.as_str())
    }

    fn set_status(&mut self, status: Status) {
        self.updated_at = Timestamp::now();
        self.closed_at = (status == Status::Closed).then_some(self.updated_at);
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

    pub fn seed(&self) -> Result<()> {
        fs::create_dir_all(&self.store)?;
        self.save(&self.backlog()?.tasks.into_iter().map(Bead::from).collect::<Vec<_>>())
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
        let backlog = self.backlog()?;
        self.change(|beads| {
            beads.iter_mut().filter(|bead| bead.id == id).for_each(|bead| bead.set_status(Status::Closed));
            close_finished_epics(beads);
            if beads.iter().filter(|bead| bead.status == Status::Open).count() < OPEN_TASKS {
                beads.push(follow_up(&backlog, beads));
            }
            let oldest_follow_up = beads.iter().skip(backlog.tasks.len()).find(|bead| bead.status == Status::Closed);
            if let Some(dropped) = oldest_follow_up.map(|bead| bead.id.clone()).filter(|_| beads.len() > MOST_TASKS) {
                beads.retain(|bead| bead.id != dropped);
                beads.iter_mut().for_each(|bead| bead.dependencies.retain(|edge| edge.depends_on_id != dropped));
            }
        })
    }

    fn backlog(&self) -> Result<Backlog> {
        Ok(serde_json::from_str(self.project.backlog())?)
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
        let lines = beads.iter().map(|bead| Ok(serde_json::to_string(bead)? + "\n")).collect::<Result<String>>()?;
        Ok(files::replace(&self.store.join("issues.jsonl"), lines.as_bytes())?)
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
    let is_open = |title: &String| beads.iter().any(|bead| bead.title == *title && bead.status != Status::Closed);
    let titles: Vec<&String> = backlog.follow_ups.iter().filter(|title| !is_open(title)).collect();
    let blocker =
        beads.iter().skip(backlog.tasks.len()).rfind(|bead| bead.status == Status::Open).filter(|_| fastrand::bool());
    Bead::from(Planned {
        id: format!("{}-{}", backlog.prefix, (0..5).map(|_| fastrand::digit(36)).collect::<String>()),
        title: fastrand::choice(titles).map_or("Update the dependencies", String::as_str).into(),
        priority: fastrand::u8(1..=3),
        after: blocker.map(|bead| bead.id.clone()).into_iter().collect(),
        ..Planned::default()
    })
}
