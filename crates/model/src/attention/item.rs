//! One thing that needs a person.

use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BadValue;
use crate::chat::Proposal;
use crate::format::counted;
use crate::ids::{CauseId, RunId, TaskId, TaskKey, WorkerId, WorkspaceName};
use crate::spend::Severity;
use crate::task::{Ask, BoardTask, Priority};
use crate::worker::{Prompt, Worker};

pub(super) const AT_A_LIMIT: &str = "at a usage limit";

/// In order of urgency, where two hold up as much.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Need {
    SourceUnhealthy,
    Runaway,
    Waiting,
    Decision,
    Limited,
    Stuck,
    RunPaused,
    Review,
    Unmerged,
    Proposal,
    AbandonedClaim,
    Dead,
    Question,
    Budget,
    Quota,
    DuplicateClaim,
    WorkingOnClosed,
    IdleWithReadyWork,
}

impl FromStr for Need {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        crate::parse_word(text, "a kind of need")
    }
}

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub id: CauseId,
    pub kind: Need,
    pub title: String,
    /// The worker's name.
    pub worker: Option<String>,
    pub worker_id: Option<WorkerId>,
    pub pane: Option<String>,
    pub bead: Option<TaskId>,
    pub workspace: Option<WorkspaceName>,
    pub priority: Option<Priority>,
    /// How many tasks wait for `bead`.
    pub holds_up: usize,
    #[schemars(with = "Option<crate::Time>")]
    pub since: Option<Timestamp>,
    pub prompt: Option<Prompt>,
    pub ask: Option<Ask>,
    pub run: Option<RunId>,
    /// All the runs that one spent budget has paused.
    pub paused_runs: Vec<RunId>,
    pub plan: Option<Proposal>,
    /// All the workers that it is about, which for a usage limit can be many.
    pub worker_ids: Vec<WorkerId>,
    /// When the last of their usage limits ends.
    #[schemars(with = "Option<crate::Time>")]
    pub ends_at: Option<Timestamp>,
    #[schemars(with = "Option<crate::Time>")]
    pub snoozed_until: Option<Timestamp>,
    /// It is only news, with nothing left to mend.
    pub is_dismissable: bool,
}

impl Item {
    pub(super) fn new(kind: Need, title: String) -> Self {
        let (worker, worker_id, pane, bead, workspace, priority, since, prompt) = Default::default();
        let (id, holds_up, worker_ids, ends_at, snoozed_until) = ("".into(), 0, Vec::new(), None, None);
        Self {
            id,
            kind,
            title,
            worker,
            worker_id,
            pane,
            bead,
            workspace,
            priority,
            holds_up,
            since,
            prompt,
            ask: None,
            run: None,
            paused_runs: Vec::new(),
            plan: None,
            worker_ids,
            ends_at,
            snoozed_until,
            is_dismissable: false,
        }
    }

    /// Names its cause by all that makes it this one, and by nothing that changes while it lasts.
    pub fn identified(self) -> Self {
        let subject = match self.kind {
            Need::Budget
            | Need::Quota
            | Need::Decision
            | Need::Question
            | Need::Review
            | Need::Unmerged
            | Need::RunPaused
            | Need::Proposal => self.id.to_string(),
            Need::Limited => String::new(),
            Need::SourceUnhealthy => self.workspace.as_ref().map_or("tmux".into(), ToString::to_string),
            Need::AbandonedClaim | Need::DuplicateClaim => {
                self.task().map(|task| format!("{}:{}", task.workspace, task.id)).unwrap_or_default()
            }
            _ => self.worker_id.as_ref().map(ToString::to_string).unwrap_or_default(),
        };
        // A resized pane wraps the same prompt anew.
        let unwrapped = |prompt: &Prompt| prompt.text.split_whitespace().collect::<String>();
        let asked = self.prompt.iter().filter(|_| self.kind == Need::Waiting);
        let asked: String =
            asked.map(|prompt| format!(":{:08x}", crc32fast::hash(unwrapped(prompt).as_bytes()))).collect();
        Self { id: format!("{}:{subject}{asked}", self.kind).into(), ..self }
    }

    /// Each worse level is a new cause, so it alerts again and ends a snooze. Past the thresholds, the levels are
    /// 100% and each doubling of that.
    pub(super) fn at_level(self, subject: &str, level: Severity, percent: u32) -> Self {
        let overrun = (percent / 100).checked_ilog2().map(|doublings| format!(":{}x", 1_u32 << doublings));
        Self { id: format!("{subject}:{level}{}", overrun.unwrap_or_default()).into(), ..self }
    }

    pub(super) fn of(self, worker: &Worker) -> Self {
        Self {
            worker_ids: vec![worker.id.clone()],
            worker: Some(worker.name.clone()),
            worker_id: Some(worker.id.clone()),
            since: worker.state_since,
            pane: worker.pane.clone(),
            ..self
        }
    }

    pub(super) fn about(self, task: Option<BoardTask<'_>>) -> Self {
        let Some(task) = task else { return self };
        let (TaskKey { workspace, id }, holds_up) = (task.key(), task.downstream().waiting);
        Self { bead: Some(id), workspace: Some(workspace), priority: Some(task.record().priority), holds_up, ..self }
    }

    /// Also says what the wait costs.
    pub(super) fn holding(self, task: Option<BoardTask<'_>>) -> Self {
        let item = self.about(task.filter(|task| !task.is_finished()));
        let Some(priority) = item.priority else { return item };
        let behind = if item.holds_up > 0 {
            format!(" and {} behind it", counted(item.holds_up, "task"))
        } else {
            String::new()
        };
        Self { title: format!("{}; it holds a {priority}{behind}", item.title), ..item }
    }

    /// Without what an agent printed or asked. A provider's words about a limit can name an account or a key.
    pub fn for_an_alert(&self) -> Self {
        let without_its_words =
            self.title.split_once(&format!("{AT_A_LIMIT}: ")).filter(|_| self.kind == Need::Limited);
        let title = without_its_words.map_or_else(|| self.title.clone(), |(who, _)| format!("{who}{AT_A_LIMIT}"));
        Self { title, prompt: None, ask: None, ..self.clone() }
    }

    pub fn task(&self) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.workspace.clone()?, id: self.bead.clone()? })
    }
}
