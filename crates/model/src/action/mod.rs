//! The one way to change anything: an [`Action`] is planned, confirmed, carried out and audited.

mod answers;
mod beads;
mod brief;
mod cards;
mod cautions;
mod change;
mod conversations;
mod elsewhere;
mod forecast;
mod limits;
mod moves;
mod offers;
mod order;
mod rules;
mod wording;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use answers::{PromptAnswer, answers_to};
pub use brief::{brief, brief_for_a_clone, check_start};
pub use cards::{Lack, Stamp, apply_to_card, check_can_start, draft_reason, new_card};
pub use cautions::{Caution, caution};
pub use change::{Fields, NewTask, Prose, TaskChange, labels_in};
pub use conversations::{IndexReset, StretchCorrection};
pub use elsewhere::NewDependency;
pub use forecast::Forecast;
pub use limits::{MOST_TASKS, TEXT_LIMIT, TITLE_LIMIT, check_words};
pub(crate) use limits::{check_line, check_text};
pub use moves::Move;
pub use offers::Offer;
pub use order::{HandOver, Landing, Order, Reassociation, Spawn};
pub use rules::{Seen, Verdict, check_change, check_new_task, check_writable};
pub use wording::Wording;

use crate::access::{NewShare, Right, SharedLink};
use crate::format::shorten;
use crate::ids::{
    CauseId, ConversationId, HostName, PlanId, PlanningId, RunId, TaskId, TaskKey, ViewName, WorkerId, WorkspaceName,
};
use crate::own_views::NewView;
use crate::planning::{PlanningOrder, PlanningRequest};
pub use crate::refusal::Refusal;
use crate::run::{ReadyRules, RunOrder, RunRequest};
use crate::settings::SettingsChange;
use crate::task::{BoardTask, NewAsk};
pub use crate::worker::Key;
use crate::worker::Worker;
use crate::workspace::Tracker;

/// Anything that a person or an agent can ask FORGE to change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    CreateTask {
        workspace: WorkspaceName,
        task: Box<NewTask>,
    },
    ChangeTasks {
        tasks: Vec<TaskKey>,
        change: TaskChange,
        /// For one task, how it stood when the person began.
        seen: Option<Seen>,
    },
    Steer {
        workers: Vec<WorkerId>,
        order: Order,
    },
    /// Assigns a task to the worker with this name, and then sends it the task as a message.
    Dispatch {
        task: TaskKey,
        worker: String,
        /// Which one, if it was chosen and not typed. A name can pass to another.
        worker_id: Option<WorkerId>,
        /// Without this, a worker that has a task gets the new one once that is closed.
        is_at_once: bool,
    },
    /// Takes a task off those that a worker is to be given.
    CancelNextUp {
        worker: WorkerId,
        task: TaskKey,
    },
    Spawn(Spawn),
    /// Starts workers again that were lost with their tmux server.
    Restore(Vec<WorkerId>),
    HandOver(HandOver),
    /// With no name, it goes by its session, window or folder again.
    Rename {
        worker: WorkerId,
        name: Option<String>,
    },
    Land(Landing),
    /// Accepts that a task's commits on this branch are not merged.
    DismissBranch {
        task: TaskKey,
        branch: String,
    },
    /// Puts `forge hook` in Claude Code's status line, or takes it out.
    StatusLine {
        is_wanted: bool,
    },
    Reassociate {
        worker: WorkerId,
        to: Reassociation,
    },
    CorrectStretch {
        conversation: ConversationId,
        to: StretchCorrection,
    },
    ResetIndex(IndexReset),
    /// Takes the news that these workers were lost out of the inbox.
    Dismiss(Vec<WorkerId>),
    /// Says that the turn which ended then needs no reply.
    DismissTurn {
        worker: WorkerId,
        ended_at: crate::Timestamp,
    },
    /// For no minutes, it brings the item back.
    Snooze {
        item: CauseId,
        minutes: u16,
    },
    Ask {
        task: TaskKey,
        ask: Box<NewAsk>,
    },
    /// `ask` is a decision's or a question's workspace and id.
    Answer {
        ask: TaskKey,
        text: String,
    },
    Run {
        task: TaskKey,
        request: Box<RunRequest>,
    },
    /// Keeps workers on a workspace's ready tasks.
    RunReady {
        workspace: WorkspaceName,
        rules: ReadyRules,
        request: Box<RunRequest>,
    },
    Direct {
        run: RunId,
        order: RunOrder,
    },
    /// Those that one spent budget has paused.
    ResumeRuns(Vec<RunId>),
    StartPlanning(Box<PlanningRequest>),
    DirectPlanning {
        planning: PlanningId,
        order: PlanningOrder,
    },
    Share(NewShare),
    Revoke {
        name: String,
    },
    Configure(SettingsChange),
    SaveView(NewView),
    RemoveView(ViewName),
    InitCards {
        folder: String,
        prefix: Option<String>,
    },
    ImportBeads {
        folder: String,
        file: String,
    },
    ImportRingmaster {
        folder: String,
        file: String,
        project: Option<String>,
    },
    /// From the terminal app's `costs.db`.
    ImportCosts {
        file: String,
    },
    ChooseTracker {
        workspace: WorkspaceName,
        tracker: Tracker,
    },
}

/// Whether an action shows its plan before it is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Risk {
    /// Small and reversible, so that a person's click both plans and confirms it.
    Small,
    /// The person sees the plan first.
    NeedsReview,
}

impl Action {
    pub fn change(task: TaskKey, change: TaskChange) -> Self {
        Self::ChangeTasks { tasks: vec![task], change, seen: None }
    }

    pub fn dispatch(task: TaskKey, worker: &Worker) -> Self {
        Self::Dispatch { task, worker: worker.full_name(), worker_id: Some(worker.id.clone()), is_at_once: false }
    }

    pub fn right(&self) -> Right {
        match self {
            Self::Share(_) | Self::Revoke { .. } | Self::ResetIndex(_) | Self::StatusLine { .. } => Right::Share,
            Self::Configure(_) | Self::RemoveView(_) => Right::Share,
            _ => Right::Act,
        }
    }

    pub fn risk(&self) -> Risk {
        match self {
            Self::ChangeTasks { change: TaskChange::Assign { .. }, .. } => Risk::NeedsReview,
            Self::ChangeTasks { tasks, .. } if tasks.len() > 1 => Risk::NeedsReview,
            Self::Steer { workers, order } if workers.len() == 1 && *order != Order::Kill => Risk::Small,
            Self::Steer { .. } | Self::InitCards { .. } | Self::ImportBeads { .. } => Risk::NeedsReview,
            Self::Dispatch { .. } | Self::Spawn(_) | Self::ImportCosts { .. } => Risk::NeedsReview,
            Self::RunReady { .. } | Self::ImportRingmaster { .. } => Risk::NeedsReview,
            Self::Run { .. } | Self::Direct { order: RunOrder::Approve { .. } | RunOrder::Stop, .. } => {
                Risk::NeedsReview
            }
            Self::Ask { .. } | Self::Answer { .. } | Self::Direct { .. } | Self::ResumeRuns(_) => Risk::Small,
            Self::ResetIndex(_) | Self::StatusLine { .. } | Self::HandOver(_) | Self::Land(_) => Risk::NeedsReview,
            // A restored agent does nothing until it is told to.
            Self::Restore(_) | Self::Rename { .. } => Risk::Small,
            // A planner changes nothing, and a proposal is itself the plan that the person has read.
            Self::StartPlanning(_) | Self::DirectPlanning { .. } => Risk::Small,
            Self::Configure(SettingsChange::Remove { .. }) | Self::RemoveView(_) => Risk::NeedsReview,
            Self::Configure(_) | Self::SaveView(_) => Risk::Small,
            Self::CancelNextUp { .. } | Self::DismissBranch { .. } => Risk::Small,
            Self::Share(_) | Self::Revoke { .. } | Self::CorrectStretch { .. } => Risk::Small,
            Self::Reassociate { .. } | Self::Dismiss(_) | Self::DismissTurn { .. } | Self::Snooze { .. } => Risk::Small,
            Self::ChangeTasks { .. } | Self::CreateTask { .. } | Self::ChooseTracker { .. } => Risk::Small,
        }
    }
}

/// Where an action was asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Via {
    Page,
    CommandLine,
    Chat,
    Mcp,
    Api,
    /// A run's own merge.
    Run,
    /// A task that was next up for a worker.
    NextUp,
    /// A button of an alert.
    Alert,
}

/// What a person is asked to confirm.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub id: PlanId,
    pub title: String,
    /// The tasks that its steps are about, in their order.
    #[serde(default)]
    pub tasks: Vec<PlannedTask>,
    pub steps: Vec<Step>,
    /// What else to know first, such as the tasks of a selection that are left out.
    pub cautions: Vec<String>,
    /// The arguments that each command also gets, and that say nothing about the change.
    pub usual_arguments: Option<String>,
    /// It kills, runs or merges something, or leaves other work stranded, so even a typed command asks first.
    pub is_destructive: bool,
}

impl Plan {
    pub fn new(id: PlanId, title: String, steps: Vec<Step>) -> Self {
        Self { id, title, tasks: Vec::new(), steps, cautions: Vec::new(), usual_arguments: None, is_destructive: false }
    }

    /// Adds these to the tasks that it is about.
    pub fn about<'a>(mut self, tasks: impl IntoIterator<Item = BoardTask<'a>>) -> Self {
        for task in tasks {
            let TaskKey { workspace, id } = task.key();
            let planned = PlannedTask { workspace, id, title: shorten(&task.record().title, TITLE_LIMIT) };
            if !self.tasks.contains(&planned) {
                self.tasks.push(planned);
            }
        }
        self
    }

    /// Each task's id and title. The id has its workspace before it if the plan is about several.
    pub fn named_tasks(&self) -> impl Iterator<Item = (String, &str)> {
        let is_mixed = self.tasks.windows(2).any(|pair| pair[0].workspace != pair[1].workspace);
        self.tasks.iter().map(move |PlannedTask { workspace, id, title }| {
            let name = if is_mixed { format!("{workspace} {id}") } else { id.to_string() };
            (name, title.as_str())
        })
    }

    /// [`Self::named_tasks`] as plain text.
    pub fn task_lines(&self) -> Vec<String> {
        self.named_tasks().map(|(name, title)| format!("{name}: {title}")).collect()
    }
}

/// An id alone is easily taken for another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedTask {
    pub workspace: WorkspaceName,
    pub id: TaskId,
    pub title: String,
}

/// One exact thing that a plan will do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// A command, quoted as a shell would need it. It runs without one.
    Run(String),
    /// A change that FORGE makes itself.
    Write(String),
}

impl Step {
    /// For an action that changes only what FORGE itself believes or shows.
    pub fn in_the_database() -> Self {
        Self::Write("Keep this in forge.db".into())
    }

    pub fn text(&self) -> &str {
        let (Self::Run(text) | Self::Write(text)) = self;
        text
    }
}

/// What came of a confirmed action.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub done: Vec<String>,
    pub refused: Vec<Refusal>,
    pub cautions: Vec<String>,
    /// A task, a decision or a question.
    pub created: Option<TaskKey>,
    pub run: Option<RunId>,
    /// It is in none of the lines, and so in no log.
    pub link: Option<Box<SharedLink>>,
    /// The tasks that are now as was asked.
    pub settled: Vec<TaskKey>,
    /// Each is among the `refused` too, until its host has said.
    #[serde(default)]
    pub unanswered: Vec<Unanswered>,
}

/// An order that was sent to a host, whose answer did not come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unanswered {
    pub host: HostName,
    /// The host remembers it by this.
    pub order: PlanId,
}

impl Unanswered {
    pub fn notice(&self) -> Refusal {
        Refusal::new(format_args!(
            "It is not known whether {} did this, because its answer was lost. It is not sent again, and the audit log will say once the host does",
            self.host
        ))
    }
}

impl Report {
    pub fn outcome(&self) -> Outcome {
        if !self.unanswered.is_empty() {
            return Outcome::Unknown;
        }
        match (self.done.is_empty(), self.refused.is_empty()) {
            (_, true) => Outcome::Done,
            (true, false) => Outcome::Refused,
            (false, false) => Outcome::PartlyDone,
        }
    }

    /// All of it, a sentence a line.
    pub fn lines(&self) -> Vec<String> {
        let refused = self.refused.iter().map(ToString::to_string);
        self.done.iter().cloned().chain(refused).chain(self.cautions.iter().cloned()).collect()
    }
}

impl From<Refusal> for Report {
    fn from(refusal: Refusal) -> Self {
        Self { refused: vec![refusal], ..Self::default() }
    }
}

/// What submitting an action gives: a plan to confirm, or what came of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    Planned(Plan),
    Finished(Report),
}

impl Reply {
    /// For a caller that cannot show a plan.
    pub fn into_report(self) -> Report {
        match self {
            Self::Finished(report) => report,
            Self::Planned(_) => Refusal::new("This needs to be confirmed").into(),
        }
    }
}

/// What one request from a page gets. An action can outlast any request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum InterimReply {
    Planned(Plan),
    Finished(Report),
    /// Confirming this plan again waits for more of it.
    Running(PlanId),
}

/// How much of an action was done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "ActionOutcome")]
pub enum Outcome {
    /// It is still running, or its process ended before it could say.
    Started,
    Done,
    PartlyDone,
    Refused,
    /// A host's answer was lost, and it has yet to say.
    Unknown,
}

/// One confirmed action in the audit log. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub id: PlanId,
    #[schemars(with = "crate::Time")]
    pub at: Timestamp,
    pub by: String,
    pub via: Via,
    pub title: String,
    pub steps: Vec<String>,
    pub outcome: Outcome,
    pub result: Vec<String>,
}
