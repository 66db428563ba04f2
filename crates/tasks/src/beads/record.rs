//! One line of an issue file, in any tracker's dialect.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use forge_model::task::{Comment, Edge, EdgeKind, Flags, Gate, Kind, Priority, Status, Task};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Record<'a> {
    #[serde(rename = "_type")]
    record_kind: Scalar,
    #[serde(rename = "_schema")]
    schema: Scalar,
    /// bead-rs wraps each issue in a record.
    record_type: Scalar,
    #[serde(borrow)]
    issue: Option<Box<Record<'a>>>,

    id: Scalar,
    title: Scalar,
    status: Scalar,
    base_status: Scalar,
    priority: Scalar,
    issue_type: Scalar,
    assignee: Scalar,
    description: Scalar,
    design: Scalar,
    acceptance_criteria: Scalar,
    notes: Scalar,
    created_by: Scalar,
    close_reason: Scalar,
    created_at: Scalar,
    updated_at: Scalar,
    started_at: Scalar,
    closed_at: Scalar,
    defer_until: Scalar,
    pinned: Scalar,
    is_template: Scalar,
    ephemeral: Scalar,
    wisp: Scalar,
    manual_blocked: Scalar,
    dependencies: Option<Vec<Dependency>>,
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
    #[serde(borrow)]
    comments: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dependency {
    #[serde(alias = "blocker")]
    depends_on_id: Scalar,
    #[serde(rename = "type", alias = "kind")]
    kind: Scalar,
    /// An object, or one written inside a string.
    metadata: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawComment {
    author: Scalar,
    #[serde(alias = "body")]
    text: Scalar,
    created_at: Scalar,
}

impl Record<'_> {
    /// The task in this record, if it holds one. `problem` is told of each field that had to be left out.
    pub fn into_task(self, problem: &mut impl FnMut(String)) -> Option<Task> {
        let is_not_an_issue = |kind: Scalar| kind.into_text().is_some_and(|kind| !kind.eq_ignore_ascii_case("issue"));
        if self.schema != Scalar::Absent || is_not_an_issue(self.record_kind) || is_not_an_issue(self.record_type) {
            return None;
        }
        if let Some(issue) = self.issue {
            return issue.into_task(problem);
        }
        let Some(id) = self.id.into_text() else {
            problem("This line has no id, so it is skipped".into());
            return None;
        };
        let mut ignored =
            |field: &str, cause: &dyn std::fmt::Display| problem(format!("{id}: {field} is ignored: {cause}"));
        // Trackers read a missing priority as 0, although new issues get 2.
        let priority = self.priority.into_text().map_or(Ok(Priority::HIGHEST), |text| text.parse());
        let priority = priority.inspect_err(|cause| ignored("priority", cause)).unwrap_or_default();
        let labels = self.labels.map_or(Some(Vec::new()), labels);
        let comments = self.comments.map_or(Some(Vec::new()), comments);
        for (field, unreadable) in [("labels", labels.is_none()), ("comments", comments.is_none())] {
            if unreadable {
                ignored(field, &"it is not a list");
            }
        }
        let mut time = |field: &str, value: Scalar| -> Option<Timestamp> {
            value.into_instant().inspect_err(|cause| ignored(field, cause)).ok().flatten()
        };
        Some(Task {
            title: self.title.into_text().unwrap_or_default(),
            status: self.status.into_text().or(self.base_status.into_text()).map_or(Status::Open, Status::from),
            priority,
            kind: self.issue_type.into_text().map_or(Kind::Task, Kind::from),
            assignee: self.assignee.into_text(),
            labels: labels.unwrap_or_default(),
            edges: self.dependencies.into_iter().flatten().filter_map(Dependency::into_edge).collect(),
            flags: Flags {
                pinned: self.pinned.is_true(),
                template: self.is_template.is_true(),
                ephemeral: self.ephemeral.is_true(),
                wisp: self.wisp.is_true(),
                manually_blocked: self.manual_blocked.is_true(),
            },
            description: self.description.into_prose(),
            design: self.design.into_prose(),
            acceptance_criteria: self.acceptance_criteria.into_prose(),
            notes: self.notes.into_prose(),
            comments: comments.unwrap_or_default(),
            created_by: self.created_by.into_text(),
            close_reason: self.close_reason.into_text(),
            created_at: time("created_at", self.created_at),
            updated_at: time("updated_at", self.updated_at),
            started_at: time("started_at", self.started_at),
            closed_at: time("closed_at", self.closed_at),
            defer_until: time("defer_until", self.defer_until),
            id: id.as_str().into(),
        })
    }
}

/// A list of labels, or one text with commas as the trackers' command lines take it.
fn labels(raw: &RawValue) -> Option<Vec<String>> {
    let listed = serde_json::from_str::<Vec<Scalar>>(raw.get()).ok().or_else(|| {
        Some(
            serde_json::from_str::<String>(raw.get())
                .ok()?
                .split(',')
                .map(|label| Scalar::Text(label.into()))
                .collect(),
        )
    });
    Some(listed?.into_iter().filter_map(Scalar::into_text).collect())
}

fn comments(raw: &RawValue) -> Option<Vec<Comment>> {
    let comment = |raw: RawComment| Comment {
        author: raw.author.into_text(),
        text: raw.text.into_prose(),
        created_at: raw.created_at.into_instant().ok().flatten(),
    };
    Some(serde_json::from_str::<Vec<RawComment>>(raw.get()).ok()?.into_iter().map(comment).collect())
}

impl Dependency {
    fn into_edge(self) -> Option<Edge> {
        let kind = self.kind.into_text().map_or(EdgeKind::Blocks, EdgeKind::from);
        let waits_for_all = self.metadata.is_some_and(|metadata| metadata.get().contains("all-children"));
        let gate = if waits_for_all { Gate::AllChildren } else { Gate::AnyChild };
        Some(Edge { target: self.depends_on_id.into_text()?.into(), kind, gate })
    }
}
