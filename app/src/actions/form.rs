//! The forms, and the action that each stands for once it is filled in.

use forge_model::action::{Action, Fields, NewTask, Order, Prose, Refusal, TaskChange, labels_in};
use forge_model::conversation::BeadStretch;
use forge_model::format::counted;
use forge_model::ids::{CauseId, ConversationId, RunId, TaskId, TaskKey, WorkerId, WorkspaceName};
use forge_model::only;
use forge_model::own_views::Listing;
use forge_model::run::RunOrder;
use forge_model::run::line_comments::note_with;
use forge_model::spend::Money;
use forge_model::task::Kind;
use forge_model::worker::{Candidate, Prompt, Worker};
use forge_model::workspace::Workspace;
use strum::VariantArray;

use super::inputs::{Values, given, local_time};
use super::planning_forms::PlanningForm;
use super::{run_forms, view_form, worker_forms};
use crate::line_comments;

/// A form that can be open in the dialog, with what it is about.
#[derive(Debug, Clone, PartialEq)]
pub enum Form {
    Create {
        workspaces: Vec<Workspace>,
        parent: Option<TaskId>,
    },
    Edit {
        task: TaskKey,
        from: Fields,
        is_card: bool,
    },
    Assign(Vec<TaskKey>),
    /// A card that something holds can only be dropped.
    Close {
        tasks: Vec<TaskKey>,
        drop: bool,
    },
    Reopen(Vec<TaskKey>),
    Defer(Vec<TaskKey>),
    Label(Vec<TaskKey>),
    Prioritise(Vec<TaskKey>),
    Depend(TaskKey),
    Message(Vec<WorkerId>),
    Reply(WorkerId, Prompt),
    Spawn(Option<TaskKey>),
    /// With the worker's name.
    HandOver(WorkerId, String),
    Rename(WorkerId, String),
    /// `workspace` is a name or a worker's folder.
    Land {
        workspace: String,
        branch: String,
    },
    Reassociate {
        id: WorkerId,
        worker: Option<Box<Worker>>,
        candidates: Vec<Candidate>,
        is_corrected: bool,
    },
    CorrectStretch {
        conversation: ConversationId,
        workspace: Option<WorkspaceName>,
        /// With none, it is about all of the conversation.
        stretch: Option<Box<BeadStretch>>,
        is_corrected: bool,
    },
    Planning(Box<PlanningForm>),
    Snooze(CauseId),
    /// With the list's filters, as a query.
    SaveView(Listing, String),
    Answer(TaskKey, String),
    Run {
        task: TaskKey,
        is_epic: bool,
    },
    RunReady(WorkspaceName),
    NeedsWork(RunId),
    Resume {
        run: RunId,
        budget: Option<Money>,
        setup: Option<String>,
        check: Option<String>,
    },
}

impl Form {
    /// Its title, and the word on its button.
    pub(super) fn wording(&self) -> (String, &'static str) {
        let subject =
            |tasks: &[TaskKey]| if let [only] = tasks { only.id.to_string() } else { counted(tasks.len(), "task") };
        let one_step = |tasks: &[TaskKey], verb| if tasks.len() == 1 { verb } else { "Review" };
        match self {
            Self::Create { parent: None, workspaces } => match &workspaces[..] {
                [only] => (format!("New task in {}", only.name), "Create"),
                _ => ("New task".into(), "Create"),
            },
            Self::Create { parent: Some(parent), .. } => (format!("New task under {parent}"), "Create"),
            Self::Edit { task, .. } => (format!("Edit {}", task.id), "Save"),
            Self::Assign(tasks) => (format!("Assign {}", subject(tasks)), "Review"),
            Self::Close { tasks, drop: false } => (format!("Close {}", subject(tasks)), one_step(tasks, "Close")),
            Self::Close { tasks, drop: true } => (format!("Drop {}", subject(tasks)), one_step(tasks, "Drop")),
            Self::Reopen(tasks) => (format!("Reopen {}", subject(tasks)), one_step(tasks, "Reopen")),
            Self::Defer(tasks) => (format!("Defer {}", subject(tasks)), one_step(tasks, "Defer")),
            Self::Label(tasks) => (format!("Label {}", subject(tasks)), one_step(tasks, "Apply")),
            Self::Prioritise(tasks) => (format!("Set the priority of {}", subject(tasks)), one_step(tasks, "Set")),
            Self::Message(workers) if workers.len() == 1 => ("Send a message".into(), "Send"),
            Self::Message(workers) => (format!("Send a message to {}", counted(workers.len(), "worker")), "Review"),
            Self::Run { task, .. } => (format!("Run {}", task.id), "Review"),
            Self::RunReady(workspace) => (format!("Work the ready queue of {workspace}"), "Review"),
            Self::NeedsWork(_) => ("Send it back".into(), "Send back"),
            Self::Resume { .. } => ("Resume the run".into(), "Resume"),
            Self::Reply(..) | Self::Answer(..) => ("Answer in your own words".into(), "Send"),
            Self::Spawn(None) => ("Start workers".into(), "Review"),
            Self::Spawn(Some(task)) => (format!("Start a worker on {}", task.id), "Review"),
            Self::Reassociate { worker, .. } => {
                (format!("Correct the association of {}", worker.as_ref().map_or("", |one| &one.name)), "Save")
            }
            Self::CorrectStretch { stretch: Some(_), .. } => ("Correct this stretch".into(), "Save"),
            Self::CorrectStretch { .. } => ("Set the task of the whole conversation".into(), "Save"),
            Self::HandOver(_, name) => (format!("Hand {name}'s work over"), "Review"),
            Self::Rename(_, name) => (format!("Rename {name}"), "Rename"),
            Self::Land { branch, .. } => (format!("Land {branch}"), "Review"),
            Self::Planning(form) => form.wording(),
            Self::SaveView(..) => ("Save as view".into(), "Save"),
            Self::Snooze(_) => ("Snooze".into(), "Snooze"),
            Self::Depend(task) => (format!("Make {} wait on another task", task.id), "Add"),
        }
    }

    /// The one task that it is about, unless its own fields have the title.
    pub(super) fn task(&self) -> Option<TaskKey> {
        match self {
            Self::Create { workspaces, parent } => {
                Some(TaskKey { workspace: workspaces.first()?.name.clone(), id: parent.clone()? })
            }
            Self::Assign(tasks)
            | Self::Close { tasks, .. }
            | Self::Reopen(tasks)
            | Self::Defer(tasks)
            | Self::Label(tasks)
            | Self::Prioritise(tasks) => only(tasks).cloned(),
            Self::Depend(task) | Self::Spawn(Some(task)) | Self::Run { task, .. } => Some(task.clone()),
            _ => None,
        }
    }

    pub(super) fn action(&self, value: Values<'_>) -> Result<Action, Refusal> {
        let word = |name: &str| value(name).trim().to_owned();
        let (tasks, change) = match self {
            Self::Create { parent, .. } => {
                let labels = labels_in(&value("labels"));
                let task = NewTask { fields: fields(value), labels, parent: parent.clone(), ..NewTask::default() };
                return Ok(Action::CreateTask { workspace: value("workspace").into(), task: Box::new(task) });
            }
            Self::Message(workers) => {
                return Ok(Action::Steer {
                    workers: workers.clone(),
                    order: Order::Message { text: value("text") }.checked()?,
                });
            }
            Self::Reply(worker, prompt) => {
                let order = Order::Reply { prompt: prompt.clone(), text: value("text") }.checked()?;
                return Ok(Action::Steer { workers: vec![worker.clone()], order });
            }
            Self::Answer(ask, _) => return Ok(Action::Answer { ask: ask.clone(), text: value("text") }),
            Self::Run { task, .. } => return run_forms::run(task.clone(), value),
            Self::RunReady(workspace) => return run_forms::run_ready(workspace.clone(), value),
            Self::NeedsWork(run) => {
                let note = note_with(&value("text"), line_comments::unsent(run));
                return Ok(Action::Direct { run: run.clone(), order: RunOrder::NeedsWork { note } });
            }
            Self::Resume { run, setup, check, .. } => {
                let changed =
                    |name, was: &Option<String>| (word(name) != was.clone().unwrap_or_default()).then(|| word(name));
                let budget_usd = run_forms::budget(value)?;
                let order =
                    RunOrder::Resume { budget_usd, setup: changed("setup", setup), check: changed("check", check) };
                return Ok(Action::Direct { run: run.clone(), order });
            }
            Self::Spawn(_) => return worker_forms::spawn(value),
            Self::HandOver(worker, _) => return Ok(worker_forms::hand_over(worker.clone(), value)),
            Self::Rename(worker, _) => {
                return Ok(Action::Rename { worker: worker.clone(), name: given(value, "name") });
            }
            Self::Land { workspace, branch } => return Ok(run_forms::land(workspace.clone(), branch.clone(), value)),
            Self::Reassociate { id, .. } => return worker_forms::reassociate(id.clone(), value),
            Self::CorrectStretch { conversation, workspace, stretch, .. } => {
                let to = worker_forms::stretch_correction(stretch.as_deref(), workspace.clone(), value)?;
                return Ok(Action::CorrectStretch { conversation: conversation.clone(), to });
            }
            Self::Planning(form) => return Ok(form.action(value)),
            Self::SaveView(listing, query) => return Ok(view_form::action(*listing, query, value)),
            Self::Snooze(item) => {
                return Ok(Action::Snooze {
                    item: item.clone(),
                    minutes: value("minutes").parse().map_err(Refusal::new)?,
                });
            }
            Self::Assign(tasks) if let ([task], false) = (&tasks[..], value("prompt").is_empty()) => {
                return Ok(Action::Dispatch {
                    task: task.clone(),
                    worker: word("worker"),
                    worker_id: None,
                    is_at_once: false,
                });
            }
            Self::Edit { task, from, .. } => {
                let to = fields(value).unlike(from);
                (std::slice::from_ref(task), TaskChange::Edit { from: Box::new(from.among(&to)), to: Box::new(to) })
            }
            Self::Assign(tasks) => (&tasks[..], TaskChange::Assign { worker: word("worker") }),
            Self::Close { tasks, drop } => (&tasks[..], TaskChange::Close { reason: word("reason"), drop: *drop }),
            Self::Reopen(tasks) => (&tasks[..], TaskChange::Reopen { reason: word("reason") }),
            Self::Defer(tasks) => (&tasks[..], TaskChange::Defer { until: local_time(&word("until"))? }),
            Self::Label(tasks) if value("removes").is_empty() => {
                (&tasks[..], TaskChange::AddLabels { labels: labels_in(&value("labels")) })
            }
            Self::Label(tasks) => (&tasks[..], TaskChange::RemoveLabels { labels: labels_in(&value("labels")) }),
            Self::Prioritise(tasks) => {
                (&tasks[..], TaskChange::set(Fields { priority: value("priority").parse().ok(), ..Fields::default() }))
            }
            Self::Depend(task) => (std::slice::from_ref(task), TaskChange::AddDependency { on: word("on").into() }),
        };
        // Here too, since a text of megabytes would not get as far as the server's own check.
        change.check_limits()?;
        Ok(Action::ChangeTasks { tasks: tasks.into(), change, seen: None })
    }
}

fn fields(value: Values<'_>) -> Fields {
    Fields {
        title: Some(value("title")),
        priority: value("priority").parse().ok(),
        kind: Some(Kind::from(value("type"))),
        prose: Prose::VARIANTS.iter().map(|&prose| (prose, value(&prose.noun()))).collect(),
    }
}
