//! One line of a task file, as any tracker or FORGE itself writes it.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use forge_model::task::{Comment, Edge, EdgeKind, Flags, Gate, Kind, Priority, Status, Task};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Whose field names and words a record uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    Beads,
    Cards,
    /// Cards that are epics unless they say otherwise.
    EpicCards,
}

/// A line's fields as they are written, before they are made into a task.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Record<'a> {
    #[serde(rename = "_type")]
    record_kind: Scalar,
    #[serde(rename = "_schema")]
    schema: Scalar,
    /// bead-rs wraps each issue in a record.
    record_type: Scalar,
    #[serde(borrow)]
    issue: Option<&'a RawValue>,

    id: Scalar,
    title: Scalar,
    status: Scalar,
    base_status: Scalar,
    priority: Scalar,
    issue_type: Scalar,
    assignee: Scalar,
    description: Scalar,
    design: Scalar,
    #[serde(borrow)]
    acceptance_criteria: Option<&'a RawValue>,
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
    #[serde(borrow)]
    dependencies: Option<&'a RawValue>,
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
    #[serde(borrow)]
    comments: Option<&'a RawValue>,

    #[serde(rename = "type")]
    card_type: Scalar,
    worker: Scalar,
    parent: Scalar,
    context: Scalar,
    deferred: Scalar,
    /// What an imported card's bead said that a card has no field for.
    #[serde(borrow)]
    beads: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dependency {
    #[serde(alias = "blocker")]
    depends_on_id: Scalar,
    #[serde(rename = "type", alias = "kind")]
    kind: Scalar,
    /// `show` lists whole issues instead of edges, with these two.
    id: Scalar,
    dependency_type: Scalar,
    /// An object, or one written inside a string.
    metadata: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EdgeMetadata {
    gate: Scalar,
    also_blocks: Scalar,
}

impl EdgeMetadata {
    fn read(raw: &RawValue) -> Option<Self> {
        let inside_a_string = serde_json::from_str::<String>(raw.get()).ok();
        serde_json::from_str(inside_a_string.as_deref().unwrap_or(raw.get())).ok()
    }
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
    pub fn into_task(self, dialect: Dialect, problem: &mut impl FnMut(String)) -> Option<Task> {
        let is_not_an_issue = |kind: Scalar| kind.into_text().is_some_and(|kind| !kind.eq_ignore_ascii_case("issue"));
        let wrapped = if self.record_type == Scalar::Absent { None } else { self.issue };
        if self.schema != Scalar::Absent || is_not_an_issue(self.record_kind) || is_not_an_issue(self.record_type) {
            return None;
        }
        if let Some(wrapped) = wrapped {
            // One that cannot be read is reported as having no id.
            let issue: Record<'_> = serde_json::from_str(wrapped.get()).unwrap_or_default();
            return Record { issue: None, ..issue }.into_task(dialect, problem);
        }
        let Some(id) = self.id.into_text() else {
            problem("This line has no id, so it is skipped".into());
            return None;
        };
        let mut ignored =
            |field: &str, cause: &dyn std::fmt::Display| problem(format!("{id}: {field} is ignored: {cause}"));
        // Trackers read a missing priority as 0, although new issues get 2.
        let unstated = if dialect == Dialect::Beads { Priority::HIGHEST } else { Priority::default() };
        let priority = self.priority.into_text().map_or(Ok(unstated), |text| text.parse());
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
        let status = self.status.into_text().or(self.base_status.into_text());
        let mut task = Task {
            title: self.title.into_text().unwrap_or_default(),
            status: status.as_deref().map_or(Status::Open, Status::from),
            priority,
            kind: self.issue_type.into_text().map_or(Kind::Task, Kind::from),
            assignee: self.assignee.into_text(),
            labels: labels.unwrap_or_default(),
            edges: self.dependencies.into_iter().flat_map(items).filter_map(edge).collect(),
            flags: Flags {
                pinned: self.pinned.is_true(),
                template: self.is_template.is_true(),
                ephemeral: self.ephemeral.is_true(),
                wisp: self.wisp.is_true(),
                manually_blocked: self.manual_blocked.is_true(),
                deferred: false,
            },
            description: self.description.into_prose(),
            design: self.design.into_prose(),
            acceptance_criteria: self.acceptance_criteria.map(criteria).unwrap_or_default(),
            notes: self.notes.into_prose(),
            context: String::new(),
            comments: comments.unwrap_or_default(),
            created_by: self.created_by.into_text(),
            close_reason: self.close_reason.into_text(),
            created_at: time("created_at", self.created_at),
            updated_at: time("updated_at", self.updated_at),
            started_at: time("started_at", self.started_at),
            closed_at: time("closed_at", self.closed_at),
            defer_until: time("defer_until", self.defer_until),
            id: id.as_str().into(),
        };
        if dialect != Dialect::Beads {
            let usual = if dialect == Dialect::EpicCards { Kind::Epic } else { task.kind };
            task.kind = self.card_type.into_text().map_or(usual, Kind::from);
            task.status = status.as_deref().map_or(Status::Open, Status::from_either_word);
            task.assignee = self.worker.into_text().or(task.assignee);
            task.edges.splice(..0, self.parent.into_text().map_or_else(Vec::new, |first| parents(first, self.beads)));
            task.context = self.context.into_prose();
            task.flags = Flags { deferred: self.deferred.is_true(), manually_blocked: false, ..task.flags };
        }
        Some(task)
    }
}

/// A card's parent, and the others that its bead had, unless it has been given another since.
fn parents(first: String, bead: Option<&RawValue>) -> Vec<Edge> {
    #[derive(Deserialize)]
    struct Imported<'a> {
        #[serde(borrow)]
        dependencies: Vec<&'a RawValue>,
    }
    let first = Edge::new(EdgeKind::ParentChild, first.into());
    let imported = bead.and_then(|bead| serde_json::from_str::<Imported<'_>>(bead.get()).ok());
    let edges = imported.into_iter().flat_map(|imported| imported.dependencies).filter_map(edge);
    let all: Vec<Edge> = edges.filter(|edge| edge.kind == EdgeKind::ParentChild).collect();
    if all.first().is_some_and(|edge| edge.target == first.target) { all } else { vec![first] }
}

/// A list's items, or a value that stands alone where a list belongs.
pub fn items(raw: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(raw.get()).unwrap_or_else(|_| vec![raw])
}

/// A text, or a list of criteria, which becomes a Markdown list.
pub fn criteria(raw: &RawValue) -> String {
    match serde_json::from_str::<Vec<Scalar>>(raw.get()) {
        Ok(items) => join_criteria(&items.into_iter().filter_map(Scalar::into_text).collect::<Vec<_>>()),
        Err(_) => serde_json::from_str::<Scalar>(raw.get()).unwrap_or_default().into_prose(),
    }
}

pub fn join_criteria(items: &[impl AsRef<str>]) -> String {
    match items {
        [only] => only.as_ref().into(),
        _ => items.iter().map(|item| format!("- {}", item.as_ref())).collect::<Vec<_>>().join("\n"),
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
    // A person writes a comment as a bare text.
    let read = |item: &RawValue| match item.get().starts_with('{') {
        true => serde_json::from_str(item.get()).ok(),
        false => Some(RawComment { text: serde_json::from_str(item.get()).ok()?, ..RawComment::default() }),
    };
    items(raw).into_iter().map(|item| read(item).map(comment)).collect()
}

/// An edge, or the bare id of a blocker.
pub fn edge(raw: &RawValue) -> Option<Edge> {
    let dependency: Dependency = if raw.get().starts_with('{') {
        serde_json::from_str(raw.get()).ok()?
    } else {
        Dependency { depends_on_id: serde_json::from_str(raw.get()).ok()?, ..Dependency::default() }
    };
    let kind = dependency.kind.into_text().or(dependency.dependency_type.into_text());
    let metadata = dependency.metadata.as_deref().and_then(EdgeMetadata::read).unwrap_or_default();
    let gate = |word: String| if word == "any-children" { Gate::AnyChild } else { Gate::AllChildren };
    Some(Edge {
        target: dependency.depends_on_id.into_text().or(dependency.id.into_text())?.into(),
        kind: kind.map_or(EdgeKind::Blocks, EdgeKind::from),
        gate: metadata.gate.into_text().map(gate),
        also_blocks: metadata.also_blocks.is_true(),
    })
}
