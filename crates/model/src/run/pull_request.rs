//! A run's pull request, as its journal tells it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Land, Outcome, Rejection, Run, RunState};
use crate::format::some_of;
use crate::ids::{CommitId, TaskId, TreeId};

/// These fields are the public JSON, as are those of [`Wait`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub state: PullRequestState,
    /// `None` once it is closed or merged, or its run has ended.
    pub waits_for: Option<Wait>,
    /// Those who have commented and are not trusted, so that no agent has their words.
    pub untrusted: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PullRequestState {
    Open,
    Closed,
    Merged,
}

/// What an open pull request waits for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schemars(rename = "PullRequestWait")]
pub enum Wait {
    /// The run has more to push.
    Work,
    Checks {
        names: Vec<String>,
    },
    /// They should have appeared by now, or were cancelled.
    MissingChecks {
        names: Vec<String>,
    },
    /// Its agent has had these, and changed nothing.
    FailedChecks {
        names: Vec<String>,
    },
    /// Their request for changes stands.
    SecondReview {
        from: Vec<String>,
    },
    /// `from` are those who have been asked, if any have.
    Review {
        from: Vec<String>,
    },
    /// The server will not merge it.
    Refused {
        reason: String,
    },
    Merge,
}

impl Wait {
    pub fn is_for_a_person(&self) -> bool {
        !matches!(self, Self::Work | Self::Checks { .. } | Self::Merge)
    }

    /// It follows "Pull request #3".
    fn predicate(&self) -> String {
        match self {
            Self::Work => "is being updated".into(),
            Self::Checks { names } if names.is_empty() => "waits for its checks".into(),
            Self::Checks { names } => format!("waits for its checks: {}", some_of(names)),
            Self::MissingChecks { names } if names.is_empty() => "has had no check".into(),
            Self::MissingChecks { names } => format!("has had no result from {}", some_of(names)),
            Self::FailedChecks { names } => format!("fails {}, and its agent has changed nothing", some_of(names)),
            Self::SecondReview { from } => format!("waits for {} to review it again", some_of(from)),
            Self::Review { from } if from.is_empty() => "is ready for review".into(),
            Self::Review { from } => format!("is ready for review by {}", some_of(from)),
            Self::Refused { reason } => format!("cannot be merged: {reason}"),
            Self::Merge => "is being merged".into(),
        }
    }
}

impl PullRequest {
    /// It follows "Pull request #3".
    pub fn predicate(&self) -> String {
        match (&self.waits_for, self.state) {
            (Some(wait), _) => wait.predicate(),
            (None, PullRequestState::Closed) => "was closed, and not merged".into(),
            (None, state) => format!("is {state}"),
        }
    }

    pub fn untrusted_note(&self) -> Option<String> {
        let names = some_of(&self.untrusted);
        (!self.untrusted.is_empty()).then(|| format!("Not trusted, so their comments reach no agent: {names}"))
    }
}

/// The run's branch on the remote, as the run last saw it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pushed {
    pub branch: String,
    /// The worktree has all that this commit has.
    pub head: CommitId,
    /// The checked commit whose files `head` has. `None` until the two are known to agree.
    pub work: Option<CommitId>,
}

/// What the journal also says of a run's pull request, which no page or listing shows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    pub pushed: Option<Pushed>,
    pub pushed_at: Option<Timestamp>,
    /// How many attempts it had made by then.
    pub attempts_pushed: usize,
    /// The keys of the checks and comments that have been sent to an agent.
    pub handled: Vec<String>,
    /// How many of those, from the first, an agent has answered with a push.
    pub answered: usize,
    /// The names of the checks that have failed on any of its commits.
    pub failed_checks: Vec<String>,
    /// The files that a person has told it to merge, and who that was.
    pub leave: Option<(TreeId, String)>,
    /// The head that the server has agreed to merge.
    pub merging: Option<CommitId>,
    /// The number of the last one that was closed and given up.
    pub given_up: Option<u64>,
    /// The server has failed to answer, and has for a long time.
    pub is_out_of_reach: bool,
    pub is_cut_off: bool,
}

/// What has come back from a pull request, for one attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feedback {
    pub rejection: Rejection,
    pub keys: Vec<String>,
    pub failed_checks: Vec<String>,
    /// The base is to be merged in first.
    pub is_behind: bool,
    pub is_conflict: bool,
}

impl Feedback {
    /// For what the run finds by itself.
    pub fn of(rejection: Rejection) -> Self {
        Self { rejection, keys: Vec::new(), failed_checks: Vec::new(), is_behind: false, is_conflict: false }
    }
}

/// The journal's lines about a pull request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum PullRequestEvent {
    /// It carries on with the pull request that a stopped run has left open.
    TakenOver {
        number: u64,
        url: String,
        pushed: Pushed,
        handled: Vec<String>,
    },
    Pushed {
        pushed: Pushed,
    },
    Opened {
        number: u64,
        url: String,
    },
    Waiting {
        wait: Wait,
        untrusted: Vec<String>,
    },
    SentBack {
        feedback: Feedback,
    },
    /// A person wants these files merged, once the server's checks pass.
    MergeAllowed {
        tree: TreeId,
        by: String,
    },
    MergeAccepted {
        head: CommitId,
    },
    /// It was closed unmerged, and the run waits for this decision.
    Closed {
        decision: TaskId,
    },
    Reopened,
    /// The run is to open another.
    GivenUp,
    Unreachable {
        reason: String,
        is_lasting: bool,
    },
    Reached,
}

impl Run {
    pub fn lands_by_pull_request(&self) -> bool {
        self.spec.settings.land == Land::PullRequest
    }

    /// All of its work is in an open pull request, and it only follows that.
    pub fn waits_on_its_pull_request(&self) -> bool {
        self.stage == RunState::Proposed && self.wait().is_some_and(|wait| *wait != Wait::Work)
    }

    pub fn pull_request_needs_a_person(&self) -> bool {
        let is_cut_off = self.inner.publication.is_cut_off && self.reason.is_some();
        match self.state {
            RunState::Proposed => is_cut_off || self.wait().is_some_and(Wait::is_for_a_person),
            RunState::Starting | RunState::Retrying => is_cut_off,
            _ => false,
        }
    }

    pub fn open_pull_request(&self) -> Option<&PullRequest> {
        self.pull_request.as_ref().filter(|own| own.state == PullRequestState::Open)
    }

    fn wait(&self) -> Option<&Wait> {
        self.pull_request.as_ref()?.waits_for.as_ref()
    }

    /// Whether the remote has the files that last passed the check.
    pub fn has_pushed_its_work(&self) -> bool {
        let pushed = self.inner.publication.pushed.as_ref().and_then(|pushed| pushed.work.as_ref());
        let is_the_latest = pushed.is_some() && pushed == self.submission.as_ref().map(|work| &work.commit);
        is_the_latest && self.wait() != Some(&Wait::Work)
    }

    /// Who has told it to merge its present work.
    pub fn merge_allowed_by(&self) -> Option<&str> {
        let (tree, by) = self.inner.publication.leave.as_ref()?;
        (*tree == self.submission.as_ref()?.tree).then_some(by)
    }

    pub fn may_merge_its_pull_request(&self) -> bool {
        self.spec.settings.approves || self.merge_allowed_by().is_some()
    }

    /// Where approved work goes.
    pub(super) fn stage_once_approved(&self) -> RunState {
        if self.lands_by_pull_request() { RunState::Proposed } else { RunState::Queued }
    }

    pub(super) fn pull_request_status(&self) -> String {
        match (&self.pull_request, &self.spec.settings.remote) {
            (Some(own), _) => format!("Pull request #{} {}", own.number, own.predicate()),
            (None, Some(remote)) => format!("It is being pushed to {}", remote.name),
            (None, None) => "It is being pushed".into(),
        }
    }

    /// All that has come back since its last push, for a prompt. An attempt that fails must not lose it.
    pub(super) fn open_feedback(&self) -> String {
        let since = self.attempts.iter().skip(self.inner.publication.attempts_pushed.saturating_sub(1));
        let rejections = since.filter(|_| self.lands_by_pull_request()).filter_map(|one| one.rejection.as_ref());
        rejections.map(|Rejection { reason, detail }| format!("{reason}.\n\n{detail}\n\n")).collect()
    }

    pub(super) fn take_in_pull_request(&mut self, event: PullRequestEvent, at: Timestamp) {
        match event {
            PullRequestEvent::TakenOver { number, url, pushed, handled } => {
                self.inner.publication.pushed = Some(pushed);
                self.inner.publication.answered = handled.len();
                self.inner.publication.handled = handled;
                self.open(number, url, Wait::Work);
            }
            PullRequestEvent::Pushed { pushed } => self.note_push(pushed, at),
            PullRequestEvent::Opened { number, url } => {
                self.inner.publication.pushed_at = Some(at);
                self.open(number, url, Wait::Checks { names: Vec::new() });
            }
            PullRequestEvent::Waiting { wait, untrusted } if self.stage == RunState::Proposed => {
                // Each new need of a person is a new item in the inbox.
                if wait.is_for_a_person() && self.wait() != Some(&wait) {
                    self.since = at;
                }
                self.set_wait(wait);
                if let Some(own) = &mut self.pull_request {
                    own.untrusted = untrusted;
                }
            }
            PullRequestEvent::SentBack { feedback } if self.stage == RunState::Proposed => {
                self.inner.publication.handled.extend(feedback.keys);
                self.inner.publication.failed_checks.extend(feedback.failed_checks);
                self.reject(feedback.rejection, feedback.is_conflict);
                self.inner.is_behind = feedback.is_behind;
            }
            PullRequestEvent::MergeAllowed { tree, by } => {
                self.inner.publication.leave = Some((tree, by));
                self.inner.publication.merging = None;
                self.inner.orders += 1;
                self.lift_pause();
            }
            PullRequestEvent::MergeAccepted { head } => {
                self.inner.publication.merging = Some(head);
                self.set_wait(Wait::Merge);
            }
            PullRequestEvent::Closed { decision } => {
                self.set_pull_request_state(PullRequestState::Closed);
                self.decision = Some(decision);
                self.inner.approval = None;
                self.enter(RunState::Blocked, None);
            }
            PullRequestEvent::Reopened => {
                self.set_pull_request_state(PullRequestState::Open);
                self.go_on_after_the_decision();
            }
            PullRequestEvent::GivenUp => {
                self.inner.publication.given_up = self.pull_request.take().map(|own| own.number);
                self.go_on_after_the_decision();
            }
            PullRequestEvent::Unreachable { reason, is_lasting } => {
                self.inner.publication.is_out_of_reach = true;
                self.inner.publication.is_cut_off = is_lasting;
                self.enter(self.stage, Some(reason));
            }
            PullRequestEvent::Reached => {
                self.inner.publication.is_out_of_reach = false;
                self.inner.publication.is_cut_off = false;
                self.enter(self.stage, None);
            }
            PullRequestEvent::Waiting { .. } | PullRequestEvent::SentBack { .. } => {}
        }
    }

    fn open(&mut self, number: u64, url: String, wait: Wait) {
        let state = PullRequestState::Open;
        self.pull_request = Some(PullRequest { number, url, state, waits_for: Some(wait), untrusted: Vec::new() });
    }

    fn note_push(&mut self, pushed: Pushed, at: Timestamp) {
        let is_its_work = pushed.work.is_some();
        let publication = &mut self.inner.publication;
        let is_new = publication.pushed.as_ref().is_none_or(|earlier| earlier.head != pushed.head);
        if is_new || publication.pushed_at.is_none() {
            publication.pushed_at = Some(at);
        }
        if is_its_work && is_new && self.attempts.len() > publication.attempts_pushed {
            publication.answered = publication.handled.len();
        }
        if is_its_work {
            publication.attempts_pushed = self.attempts.len();
        }
        publication.pushed = Some(pushed);
        self.set_wait(if is_its_work { Wait::Checks { names: Vec::new() } } else { Wait::Work });
    }

    pub(super) fn set_wait(&mut self, wait: Wait) {
        if let Some(own) = self.pull_request.as_mut().filter(|own| own.state == PullRequestState::Open) {
            own.waits_for = Some(wait);
        }
    }

    pub(super) fn set_pull_request_state(&mut self, state: PullRequestState) {
        if let Some(own) = &mut self.pull_request {
            own.state = state;
            own.waits_for = None;
        }
    }

    /// Its branch may have been deleted meanwhile, so it is pushed again.
    fn go_on_after_the_decision(&mut self) {
        self.decision = None;
        if let Some(pushed) = &mut self.inner.publication.pushed {
            pushed.work = None;
        }
        let last = self.attempts.last();
        let has_passed = last.is_some_and(|one| one.outcome == Some(Outcome::Succeeded) && one.rejection.is_none());
        self.enter(if has_passed { RunState::Review } else { RunState::Starting }, None);
    }
}
