//! The demo's tasks, as beads.

use anyhow::Result;
use forge_model::task::{EdgeKind, Kind, Status};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::cast::Project;

/// A task in hand.
pub struct Claim {
    pub id: String,
    pub title: String,
}

/// New work turns up to keep this many tasks open.
pub const OPEN_TASKS: usize = 16;

#[derive(Deserialize)]
pub struct Backlog {
    pub prefix: String,
    pub tasks: Vec<Planned>,
    pub follow_ups: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Planned {
    pub id: String,
    pub title: String,
    pub description: String,
    pub acceptance_criteria: String,
    pub status: Option<Status>,
    pub kind: Option<Kind>,
    pub priority: u8,
    pub hours_old: i64,
    pub assignee: Option<String>,
    pub labels: Vec<String>,
    pub parent: Option<String>,
    pub after: Vec<String>,
    pub defer_hours: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bead {
    pub id: String,
    pub title: String,
    pub description: String,
    pub acceptance_criteria: String,
    pub status: Status,
    pub priority: u8,
    pub issue_type: Kind,
    pub assignee: Option<String>,
    pub labels: Vec<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    pub close_reason: Option<String>,
    pub defer_until: Option<Timestamp>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dependency {
    pub issue_id: String,
    pub depends_on_id: String,
    #[serde(rename = "type")]
    pub kind: EdgeKind,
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
            acceptance_criteria: planned.acceptance_criteria,
            started_at: None,
            closed_at: (planned.status == Some(Status::Closed)).then_some(now - age / 4),
            close_reason: None,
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

impl Backlog {
    pub fn of(project: Project) -> Result<Self> {
        Ok(serde_json::from_str(project.backlog())?)
    }

    pub fn into_beads(self) -> Vec<Bead> {
        self.tasks.into_iter().map(Bead::from).collect()
    }

    /// The title of a follow-up that is not open already.
    pub fn next_title(&self, is_open: impl Fn(&str) -> bool) -> String {
        let titles: Vec<&String> = self.follow_ups.iter().filter(|title| !is_open(title)).collect();
        fastrand::choice(titles).map_or("Update the dependencies", String::as_str).into()
    }
}

pub fn json_lines(beads: &[Bead]) -> Result<String> {
    beads.iter().map(|bead| Ok(serde_json::to_string(bead)? + "\n")).collect()
}
