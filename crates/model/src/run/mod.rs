//! A run takes one task, or an epic's tasks, to completion. All that is known of one is the sum of its journal's events.

mod epic;
mod outcome;
mod prompt;
mod settings;
#[cfg(test)]
mod tests;
mod views;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use epic::{EpicStep, check_runnable, next_for_epic};
pub use outcome::{COMPLETION_SIGNAL, Cut, Facts, Outcome, has_signal};
pub use prompt::prompt;
pub use settings::{Driver, Limits, Permissions, RunRequest, Settings};
pub use views::{AttemptStep, Changes, Lane, Replay, RunChoices, RunDetail, RunsView};

use crate::action::Refusal;
use crate::ids::{RunId, TaskId};
use crate::spend::{Money, Totals};

/// What a run was started with. It never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Charter {
    pub id: RunId,
    pub task: TaskId,
    pub title: String,
    pub workspace_folder: String,
    pub writer: crate::workspace::Writer,
    /// Its name as a worker, as the task's assignee, and as a tmux session.
    pub worker: String,
    pub tmux_socket: Option<String>,
    /// The run of the epic that started it.
    pub parent: Option<RunId>,
    pub by: String,
    /// The branch that its work is merged into.
    pub base: String,
    /// `None` for an epic, whose tasks each have their own.
    pub workplace: Option<Workplace>,
    pub settings: Settings,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Workplace {
    pub branch: String,
    pub worktree: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RunEvent {
    LoopStarted {
        pid: u32,
    },
    AttemptStarted {
        context_hash: String,
    },
    /// By the latest attempt so far.
    Spent {
        totals: Totals,
    },
    CheckStarted,
    AttemptEnded {
        outcome: Outcome,
        exit_status: Option<i32>,
        report: String,
    },
    /// It has used its attempts, and waits for this decision.
    Escalated {
        decision: TaskId,
    },
    /// A person has given it a new set of attempts.
    Renewed {
        note: Option<String>,
        model: Option<String>,
    },
    MergeRefused {
        reason: String,
        is_conflict: bool,
    },
    Merged {
        commit: String,
    },
    /// `is_trouble` unless a person asked for it.
    Paused {
        reason: String,
        is_trouble: bool,
    },
    Resumed {
        budget_usd: Option<Money>,
    },
    StopAsked {
        reason: String,
    },
    Ended {
        is_merged: bool,
        reason: String,
    },
}

/// What a person can tell a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunOrder {
    /// `commit` is the one whose changes the person saw.
    Approve {
        commit: Option<String>,
    },
    NeedsWork {
        note: String,
    },
    Pause,
    Resume {
        budget_usd: Option<Money>,
    },
    Stop,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunState {
    Starting,
    Working,
    Checking,
    Retrying,
    Limited,
    /// It waits for a decision that its agent raised.
    Blocked,
    Review,
    Failed,
    Paused,
    Stopping,
    Merged,
    Stopped,
}

/// These fields are the public JSON, as are those of [`Run`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    /// From 1.
    pub number: usize,
    pub model: Option<String>,
    pub context_hash: String,
    #[schemars(with = "crate::Time")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<crate::Time>")]
    pub checked_at: Option<Timestamp>,
    #[schemars(with = "Option<crate::Time>")]
    pub ended_at: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    pub exit_status: Option<i32>,
    /// The agent's last words.
    pub report: String,
    pub totals: Totals,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    #[serde(flatten)]
    pub charter: Charter,
    pub state: RunState,
    /// Why it is paused, has ended, or was not merged.
    pub reason: Option<String>,
    #[schemars(with = "crate::Time")]
    pub started_at: Timestamp,
    /// When it entered its state.
    #[schemars(with = "crate::Time")]
    pub since: Timestamp,
    pub attempts: Vec<Attempt>,
    /// Since it was last given a new set of attempts.
    pub failures: u32,
    /// What people have told it, oldest first.
    pub notes: Vec<String>,
    /// The settings' own, until a person changes them.
    pub model: Option<String>,
    pub budget_usd: Option<Money>,
    /// The decision that a failed run waits for.
    pub decision: Option<TaskId>,
    /// It was paused by something other than a person.
    pub is_in_trouble: bool,
    pub has_conflict: bool,
    pub merge_commit: Option<String>,
    /// Of its latest loop.
    pub pid: Option<u32>,
    /// Its state but for a pause or a stop.
    pub stage: RunState,
}

impl Run {
    pub fn new(charter: Charter, at: Timestamp) -> Self {
        let (model, budget_usd) = (charter.settings.model.clone(), charter.settings.budget_usd);
        let state = if charter.workplace.is_some() { RunState::Starting } else { RunState::Working };
        let (reason, attempts, failures, notes, decision, is_in_trouble, has_conflict, pid) = Default::default();
        Self {
            charter,
            state,
            reason,
            started_at: at,
            since: at,
            attempts,
            failures,
            notes,
            model,
            budget_usd,
            decision,
            is_in_trouble,
            has_conflict,
            merge_commit: None,
            pid,
            stage: state,
        }
    }

    /// Several processes write a journal, so an event that has come too late changes nothing.
    pub fn apply(&mut self, event: RunEvent, at: Timestamp) {
        if self.has_ended() {
            return;
        }
        let mut held = Some(self.state).filter(|state| matches!(state, RunState::Paused | RunState::Stopping));
        match (event, self.attempts.last_mut()) {
            (RunEvent::LoopStarted { pid }, _) => self.pid = Some(pid),
            (RunEvent::AttemptStarted { context_hash }, _) => {
                let (checked_at, ended_at, outcome, exit_status, report, totals) = Default::default();
                let (number, model) = (self.attempts.len() + 1, self.model.clone());
                self.attempts.push(Attempt {
                    number,
                    model,
                    context_hash,
                    started_at: at,
                    checked_at,
                    ended_at,
                    outcome,
                    exit_status,
                    report,
                    totals,
                });
                self.stage = RunState::Working;
            }
            (RunEvent::Spent { totals }, Some(attempt)) => attempt.totals = totals,
            (RunEvent::CheckStarted, Some(attempt)) => {
                (attempt.checked_at, self.stage) = (Some(at), RunState::Checking)
            }
            (RunEvent::AttemptEnded { outcome, exit_status, report }, Some(attempt)) => {
                self.stage = match outcome {
                    Outcome::Succeeded => RunState::Review,
                    Outcome::Failed { .. } => RunState::Retrying,
                    Outcome::Asked => RunState::Blocked,
                    Outcome::Limited { .. } => RunState::Limited,
                    Outcome::Interrupted => RunState::Starting,
                };
                self.failures += u32::from(self.stage == RunState::Retrying);
                self.has_conflict &= self.stage != RunState::Review;
                (attempt.ended_at, attempt.outcome) = (Some(at), Some(outcome));
                (attempt.exit_status, attempt.report) = (exit_status, report);
            }
            (RunEvent::Escalated { decision }, _) => (self.decision, self.stage) = (Some(decision), RunState::Failed),
            (RunEvent::Renewed { note, model }, _) => {
                self.notes.extend(note);
                self.model = model.or(self.model.take());
                self.reason = self.reason.take().filter(|_| held.is_some());
                (self.failures, self.decision, self.stage) = (0, None, RunState::Starting);
            }
            (RunEvent::MergeRefused { reason, is_conflict }, _) => {
                (self.reason, self.has_conflict) = (Some(reason), is_conflict)
            }
            (RunEvent::Merged { commit }, _) => self.merge_commit = Some(commit),
            (RunEvent::Paused { reason, is_trouble }, _) if held.is_none() || is_trouble => {
                (held, self.reason, self.is_in_trouble) = (Some(RunState::Paused), Some(reason), is_trouble);
            }
            (RunEvent::Resumed { budget_usd }, _) if held == Some(RunState::Paused) => {
                (held, self.reason, self.is_in_trouble) = (None, None, false);
                self.budget_usd = budget_usd.or(self.budget_usd);
            }
            (RunEvent::StopAsked { reason }, _) => (held, self.reason) = (Some(RunState::Stopping), Some(reason)),
            (RunEvent::Ended { is_merged, reason }, _) => {
                (held, self.reason, self.is_in_trouble) = (None, Some(reason), false);
                self.stage = if is_merged { RunState::Merged } else { RunState::Stopped };
            }
            _ => {}
        }
        if std::mem::replace(&mut self.state, held.unwrap_or(self.stage)) != self.state {
            self.since = at;
        }
    }

    pub fn is_epic(&self) -> bool {
        self.charter.workplace.is_none()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, RunState::Merged | RunState::Stopped)
    }

    /// A pause does not keep finished work from being judged.
    pub fn check_in_review(&self) -> Result<(), Refusal> {
        match (self.stage, self.state) {
            (RunState::Review, RunState::Review | RunState::Paused) => Ok(()),
            (_, state) => {
                Err(Refusal::conflict(format_args!("The run of {} is not in review, but {state}", self.charter.task)))
            }
        }
    }

    /// The attempt that has begun and not ended.
    pub fn open_attempt(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|attempt| attempt.outcome.is_none())
    }

    /// A paused run has none, once its attempt has been cut short.
    pub fn needs_a_loop(&self) -> bool {
        !self.has_ended() && (self.state != RunState::Paused || self.open_attempt().is_some())
    }

    pub fn is_for(&self, workspace_folder: &str, task: &TaskId) -> bool {
        self.charter.workspace_folder == workspace_folder && self.charter.task == *task
    }

    pub fn children<'a>(&self, all: &'a [Self]) -> impl Iterator<Item = &'a Self> {
        all.iter().filter(|run| run.charter.parent.as_ref() == Some(&self.charter.id))
    }

    /// For an epic, those of its tasks' runs among `all`.
    pub fn totals(&self, all: &[Self]) -> Totals {
        self.children(all).chain([self]).flat_map(|run| &run.attempts).map(|attempt| attempt.totals).sum()
    }

    /// Says so if its budget is used up.
    pub fn overspent(&self, all: &[Self]) -> Option<String> {
        let (spent, budget) = (self.totals(all).cost_usd, self.budget_usd?);
        (spent >= budget).then(|| format!("It has spent {spent} of its {budget} budget"))
    }

    /// When its next attempt is due, if it is waiting out a failure or a usage limit.
    pub fn resumes_at(&self) -> Option<Timestamp> {
        let last = self.attempts.last()?;
        match (self.stage, last.outcome.as_ref()?) {
            (RunState::Limited, Outcome::Limited { until }) => Some(*until),
            (RunState::Retrying, _) => Some(last.ended_at? + self.charter.settings.limits.back_off(self.failures)),
            _ => None,
        }
    }

    /// One line on where it stands.
    pub fn status(&self) -> String {
        let attempt = format!("Attempt {} of {}", self.failures + 1, self.charter.settings.max_attempts);
        let last = self.attempts.last().and_then(|attempt| attempt.outcome.as_ref()).map(Outcome::summary);
        match (&self.reason, self.state) {
            (Some(reason), _) => reason.clone(),
            (_, RunState::Working) if self.is_epic() => "It starts each task when that is ready".into(),
            (_, RunState::Starting | RunState::Working) => attempt,
            (_, RunState::Checking) => format!("{attempt} is being checked"),
            (_, RunState::Review) if self.charter.settings.check.is_some() => "The check has passed".into(),
            (_, RunState::Review) => "Finished, with no check".into(),
            _ => last.unwrap_or_default(),
        }
    }
}
