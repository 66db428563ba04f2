//! What a person can tell a run, and when.

use serde::{Deserialize, Serialize};

use super::{Attempt, LeftOut, Run, RunState};
use crate::ids::CommitId;
use crate::refusal::Refusal;
use crate::refuse;
use crate::spend::Money;

/// What a person can tell a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunOrder {
    /// `commit` is the one whose changes the person saw.
    Approve {
        commit: Option<CommitId>,
    },
    /// Approves the work in an open pull request, which is then merged once the server's checks pass.
    Merge {
        commit: CommitId,
    },
    /// Sends finished work back, or interrupts an attempt. The next one has the note.
    NeedsWork {
        note: String,
    },
    /// Puts files that were left out into the work, which is then checked again.
    Include {
        paths: Vec<String>,
    },
    Pause,
    Resume {
        budget_usd: Option<Money>,
        /// Another set-up command. An empty one asks for none.
        setup: Option<String>,
        /// Another check, likewise.
        check: Option<String>,
    },
    Stop,
    /// Has a run of the ready tasks start no more, and end once none is under way.
    Finish,
    /// Takes the news that an ended run's work was not merged out of the inbox.
    Dismiss,
}

impl RunOrder {
    pub const RESUME: Self = Self::Resume { budget_usd: None, setup: None, check: None };
}

impl Run {
    /// A pause does not keep finished work from being judged.
    pub fn check_passed(&self) -> Result<(), Refusal> {
        if self.has_passed() { Ok(()) } else { Err(self.not_in_review()) }
    }

    /// Work can also be sent back when trouble has kept it from being committed or checked.
    pub fn check_can_be_sent_back(&self) -> Result<(), Refusal> {
        if self.state == RunState::Paused && self.stage == RunState::Checking { Ok(()) } else { self.check_passed() }
    }

    /// Whether a note would reach an agent: at once, or with its next attempt.
    pub fn check_can_be_told(&self) -> Result<(), Refusal> {
        let task = self.spec.subject();
        match self.stage {
            _ if self.is_a_parent() => {
                refuse!("The run of {task} has no agent of its own; tell one of its tasks' runs")
            }
            _ if self.has_ended() || self.state == RunState::Stopping || self.inner.has_landed => {
                refuse!("The run of {task} is over")
            }
            RunState::Failed => refuse!("The run of {task} has used its attempts; answer its decision"),
            _ if self.spec.source.is_some() => self.check_can_be_sent_back(),
            _ => Ok(()),
        }
    }

    /// The check may have failed for want of the very file.
    pub fn check_can_include(&self) -> Result<(), Refusal> {
        let has_failed = self.state == RunState::Failed && self.attempts.last().is_some_and(Attempt::was_checked);
        if has_failed { Ok(()) } else { self.check_can_be_sent_back() }
    }

    /// Those of the things that it left out that have these paths.
    pub fn left_out_at(&self, paths: &[String]) -> Result<Vec<LeftOut>, Refusal> {
        let find = |path: &String| {
            let mut all = self.submission.iter().flat_map(|work| &work.left_out);
            match all.find(|item| item.path.trim_end_matches('/') == path.trim_end_matches('/')) {
                Some(item) if item.why.can_be_included() => Ok(item.clone()),
                Some(item) => refuse!("{path} cannot be included, because {}", item.why),
                None => refuse!("The run of {} has not left out {path}", self.spec.task),
            }
        };
        if paths.is_empty() {
            refuse!("Name a file to include");
        }
        paths.iter().map(find).collect()
    }

    fn not_in_review(&self) -> Refusal {
        Refusal::conflict(format_args!("The run of {} is not in review, but {}", self.spec.subject(), self.state))
    }
}
