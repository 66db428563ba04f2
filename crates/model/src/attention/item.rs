//! One thing that needs a person.

use std::fmt::Display;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Need;
use crate::chat::Proposal;
use crate::format::{counted, printable, shorten};
use crate::ids::{CauseId, HostName, RunId, TaskId, TaskKey, WorkerId, WorkspaceName};
use crate::run::Run;
use crate::spend::Severity;
use crate::task::{Ask, BoardTask, Priority};
use crate::worker::{Prompt, Worker};

/// These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub id: CauseId,
    pub kind: Need,
    pub title: String,
    /// The machine that it is about, or that its worker is on.
    pub host: Option<HostName>,
    /// The worker's name.
    pub worker: Option<String>,
    pub worker_id: Option<WorkerId>,
    pub pane: Option<String>,
    pub bead: Option<TaskId>,
    pub bead_title: Option<String>,
    pub workspace: Option<WorkspaceName>,
    pub priority: Option<Priority>,
    /// How many tasks wait for `bead`.
    pub holds_up: usize,
    #[schemars(with = "Option<crate::Time>")]
    pub since: Option<Timestamp>,
    pub prompt: Option<Prompt>,
    /// For a `turn`, the end of the worker's last message.
    pub last_words: Option<String>,
    pub ask: Option<Ask>,
    pub run: Option<RunId>,
    /// The address of its run's pull request.
    pub pull_request: Option<String>,
    /// For `unmerged` work that no run did.
    pub branch: Option<String>,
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
    /// `subject` names the cause by all that makes it this one, and by nothing that changes while it lasts.
    /// Snoozes and alerts are stored under the id that is made from it, so its form must not change.
    pub(super) fn new(kind: Need, subject: impl Display, title: String) -> Self {
        Self {
            id: kind.cause(subject),
            kind,
            title,
            host: None,
            worker: None,
            worker_id: None,
            pane: None,
            bead: None,
            bead_title: None,
            workspace: None,
            priority: None,
            holds_up: 0,
            since: None,
            prompt: None,
            last_words: None,
            ask: None,
            run: None,
            pull_request: None,
            branch: None,
            paused_runs: Vec::new(),
            plan: None,
            worker_ids: Vec::new(),
            ends_at: None,
            snoozed_until: None,
            is_dismissable: false,
        }
    }

    /// Each worse level is a new cause, so it alerts again and ends a snooze. Past the thresholds, the levels are
    /// 100% and each doubling of that.
    pub(super) fn at_level(kind: Need, subject: &str, level: Severity, percent: u32, title: String) -> Self {
        let overrun = (percent / 100).checked_ilog2().map(|doublings| format!(":{}x", 1_u32 << doublings));
        Self::new(kind, format!("{subject}:{level}{}", overrun.unwrap_or_default()), title)
    }

    /// The task is the cause, whichever workers are on it.
    pub(super) fn of_task(kind: Need, task: BoardTask<'_>, title: String) -> Self {
        Self::new(kind, format!("{}:{}", task.board().workspace.name, task.id()), title)
    }

    /// Each state that the run enters is a new cause.
    pub(super) fn of_run(kind: Need, run: &Run, title: String) -> Self {
        let item = Self::new(kind, format!("{}:{}", run.spec.id, run.since.as_second()), title);
        let pull_request = run.pull_request.as_ref().map(|own| own.url.clone());
        Self { run: Some(run.spec.id.clone()), pull_request, since: Some(run.since), ..item }
    }

    pub(super) fn of_ask(kind: Need, ask: Ask, task: BoardTask<'_>, title: String) -> Self {
        let item = Self::new(kind, format!("{}:{}", task.board().workspace.name, ask.id), title);
        Self { worker: ask.asked_by.clone(), since: ask.asked_at, ask: Some(ask), ..item }
    }

    pub(super) fn with_worker(self, worker: &Worker) -> Self {
        Self {
            host: Some(worker.host.clone()),
            worker_ids: vec![worker.id.clone()],
            worker: Some(worker.name.clone()),
            worker_id: Some(worker.id.clone()),
            since: worker.state_since,
            pane: worker.pane.clone(),
            ..self
        }
    }

    pub(super) fn with_task(self, task: Option<BoardTask<'_>>) -> Self {
        let Some(task) = task else { return self };
        let TaskKey { workspace, id } = task.key();
        Self {
            bead: Some(id),
            bead_title: Some(printable(&task.record().title)),
            workspace: Some(workspace),
            priority: Some(task.record().priority),
            holds_up: task.downstream().waiting,
            ..self
        }
    }

    /// Like [`Self::with_task`], and its title also says what the wait costs.
    pub(super) fn holding(self, task: Option<BoardTask<'_>>) -> Self {
        let mut item = self.with_task(task.filter(|task| !task.is_finished()));
        if let Some(priority) = item.priority {
            item.title += &format!("; it holds a {priority}");
        }
        if item.holds_up > 0 {
            item.title += &format!(" and {} behind it", counted(item.holds_up, "task"));
        }
        item
    }

    /// For where there is no link to its task, since an id alone tells a person little.
    pub fn title_with_task(&self) -> String {
        const LONGEST_TASK: usize = 200;
        match &self.bead_title {
            Some(task) => format!("{}. Task: {}", self.title.trim_end_matches('.'), shorten(task, LONGEST_TASK)),
            None => self.title.clone(),
        }
    }

    /// Without what an agent printed or asked.
    pub fn for_an_alert(&self) -> Self {
        Self { title: self.kind.rule().alert_title(self), prompt: None, last_words: None, ask: None, ..self.clone() }
    }

    /// Its id for someone who may not see screens.
    pub fn redacted_id(&self) -> CauseId {
        self.kind.rule().redacted_id(self)
    }

    pub fn task(&self) -> Option<TaskKey> {
        Some(TaskKey { workspace: self.workspace.clone()?, id: self.bead.clone()? })
    }
}
