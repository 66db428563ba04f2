//! Each repository's landing queue. It is no file of its own: it follows from the approvals in the runs' journals.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Driver, Run, RunState};
use crate::ids::TreeId;

/// Leave to land one exact version of the work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// The files that were approved.
    pub tree: TreeId,
    /// The git folder that all of the repository's worktrees share.
    pub repository: String,
    /// `None` if the run lands with no review.
    pub by: Option<String>,
    pub at: Timestamp,
}

/// A conflict or a failed check in the queue. These fields are the public JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rejection {
    pub reason: String,
    /// The end of the output that shows why.
    pub detail: String,
}

/// The run that is landing, and then the others, oldest approval first. One that waits for a person holds up nobody.
pub fn landing_queue<'a>(runs: &'a [Run], repository: &str) -> Vec<&'a Run> {
    let is_due = |run: &&Run| {
        matches!(run.state, RunState::Queued | RunState::Landing)
            && !run.waits_for_a_person()
            && run.repository() == Some(repository)
    };
    let mut queue: Vec<&Run> = runs.iter().filter(is_due).collect();
    queue.sort_by_key(|run| {
        (run.state != RunState::Landing, run.inner.approval.as_ref().map(|approval| approval.at), &run.spec.id)
    });
    queue
}

impl Run {
    /// It is approved and has not landed. A pause or an obstacle may keep it from having a place.
    pub fn is_in_the_queue(&self) -> bool {
        matches!(self.stage, RunState::Queued | RunState::Landing)
    }

    /// The one whose queue it is in.
    pub fn repository(&self) -> Option<&str> {
        self.inner.approval.as_ref().map(|approval| approval.repository.as_str())
    }

    /// From 1.
    pub fn place_in_queue(&self, all: &[Self]) -> Option<usize> {
        let queue = landing_queue(all, self.repository()?);
        queue.iter().position(|run| run.spec.id == self.spec.id).map(|index| index + 1)
    }

    /// It was started to land with no review, and its work raises no doubt. A pull request is reviewed where it is opened.
    pub fn lands_unasked(&self) -> bool {
        let has_work = self.submission.as_ref().is_some_and(|work| !work.is_empty());
        let needs_no_review = match has_work {
            true => self.spec.settings.approves || self.lands_by_pull_request(),
            // An agent that was refused its commands may still say that it is done, and the check passes on untouched code.
            false => self.spec.settings.approves && !self.is_done_by_an_agent(),
        };
        needs_no_review && !self.is_doubted() && self.submission.as_ref().is_none_or(|work| !work.needs_a_person())
    }

    /// Unlike that of a command, or a branch that someone has asked to land.
    fn is_done_by_an_agent(&self) -> bool {
        matches!(self.spec.settings.driver, Driver::Agent(_)) && self.spec.source.is_none()
    }
}
