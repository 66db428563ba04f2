//! The flags of `forge task create` and `forge task update`, and the changes that they stand for.

use forge_hub::parse_when;
use forge_model::action::{Fields, NewTask, Prose, TaskChange};
use forge_model::task::{Priority, Status, Task};
use forge_model::{BadValue, Timestamp};
use forge_tasks::join_criteria;

#[derive(Debug, clap::Args)]
struct FieldFlags {
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// In Markdown, like the other texts
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    design: Option<String>,
    /// An acceptance criterion; repeat it for a list
    #[arg(long, alias = "acceptance-criteria", value_name = "TEXT", allow_hyphen_values = true)]
    acceptance: Vec<String>,
    /// What all the tasks of an epic need to know (cards only)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    context: Option<String>,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    notes: Option<String>,
    /// task, bug, feature, epic, chore, or another that the store takes
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    kind: Option<String>,
    /// 0 to 4, or P0 to P4
    #[arg(long, short)]
    priority: Option<Priority>,
}

impl From<FieldFlags> for Fields {
    fn from(flags: FieldFlags) -> Self {
        let prose = [
            (Prose::Description, flags.description),
            (Prose::Design, flags.design),
            (Prose::AcceptanceCriteria, (!flags.acceptance.is_empty()).then(|| join_criteria(&flags.acceptance))),
            (Prose::Context, flags.context),
            (Prose::Notes, flags.notes),
        ];
        let prose = prose.into_iter().filter_map(|(prose, text)| Some((prose, text?))).collect();
        Self { title: flags.title, priority: flags.priority, kind: flags.kind.map(Into::into), prose }
    }
}

#[derive(Debug, clap::Args)]
pub struct Create {
    /// The title; use --title for one that starts with a dash
    #[arg(value_name = "TITLE", conflicts_with = "title", required_unless_present = "title")]
    bare_title: Option<String>,
    #[command(flatten)]
    fields: FieldFlags,
    /// A label, or several with commas
    #[arg(long, short, alias = "labels", value_delimiter = ',')]
    label: Vec<String>,
    /// The epic or task that it is part of, whose priority it takes unless it is given one
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// A task that it waits on, or several with commas; WORKSPACE:ID names one elsewhere
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub depends_on: Vec<String>,
    /// Leave a card as a draft; one with no description is a draft anyway
    #[arg(long)]
    draft: bool,
}

impl From<Create> for NewTask {
    fn from(flags: Create) -> Self {
        let fields = Fields::from(flags.fields);
        Self {
            fields: Fields { title: fields.title.or(flags.bare_title), ..fields },
            labels: flags.label.iter().map(|label| label.trim().into()).collect(),
            parent: flags.parent.map(Into::into),
            dependencies: flags.depends_on.iter().map(|id| id.trim().into()).collect(),
            draft: flags.draft,
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct Update {
    pub id: String,
    #[command(flatten)]
    fields: FieldFlags,
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    add_label: Vec<String>,
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    remove_label: Vec<String>,
    /// Make it wait on this task; WORKSPACE:ID names one elsewhere
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub add_dependency: Vec<String>,
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    remove_dependency: Vec<String>,
    /// Bring back a deferred task
    #[arg(long, conflicts_with = "defer")]
    undefer: bool,
    /// Assign it to this worker; an empty name releases it
    #[arg(long, alias = "worker", value_name = "NAME")]
    assignee: Option<String>,
    /// Move it: ready (or open), in_progress, blocked, done (or closed), and for cards review or failed
    #[arg(long, short)]
    status: Option<String>,
    /// Defer it until a day or time, for a while such as 3d, or with no value until it is brought back
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    defer: Option<Option<Timestamp>>,
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub comment: Option<String>,
}

/// A change, or a status whose change depends on where the task is by then.
pub enum Edit {
    Change(TaskChange),
    Status { to: Status, follows_assigning: bool },
}

impl Edit {
    pub fn change_for(self, task: &Task) -> Option<TaskChange> {
        match self {
            Self::Change(change) => Some(change),
            Self::Status { to, follows_assigning: true } if to == task.status => None,
            Self::Status { to, .. } => Some(TaskChange::between(&task.status, to)),
        }
    }
}

impl Update {
    /// All texts are checked first, so that a bad one changes nothing.
    pub fn into_edits(self) -> anyhow::Result<Vec<Edit>> {
        let fields = Fields::from(self.fields);
        let edit = (fields != Fields::default()).then(|| TaskChange::set(fields));
        let follows_assigning = self.assignee.is_some();
        let assign =
            |worker: String| if worker.is_empty() { TaskChange::Release } else { TaskChange::Assign { worker } };
        let early = (edit.into_iter())
            .chain(self.add_label.iter().map(|label| TaskChange::AddLabels { labels: vec![label.trim().into()] }))
            .chain(self.remove_label.iter().map(|label| TaskChange::RemoveLabels { labels: vec![label.trim().into()] }))
            .chain(self.add_dependency.iter().map(|on| TaskChange::AddDependency { on: on.trim().into() }))
            .chain(self.remove_dependency.iter().map(|on| TaskChange::RemoveDependency { on: on.trim().into() }))
            .chain(self.undefer.then_some(TaskChange::Undefer))
            .chain(self.assignee.map(assign));
        let status = self.status.map(|word| Edit::Status { to: Status::from_either_word(&word), follows_assigning });
        let late = [
            self.defer.map(|until| TaskChange::Defer { until }),
            self.comment.map(|text| TaskChange::Comment { text }),
        ];
        let edits: Vec<Edit> =
            early.map(Edit::Change).chain(status).chain(late.into_iter().flatten().map(Edit::Change)).collect();
        if edits.is_empty() {
            return Err(BadValue::new(
                &format!("update {}", self.id),
                "a change",
                "a flag such as --status; --help lists them",
            )
            .into());
        }
        for edit in &edits {
            if let Edit::Change(change) = edit {
                change.check_limits()?;
            }
        }
        Ok(edits)
    }
}
