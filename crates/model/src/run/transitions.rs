//! What each line of a journal makes of its run.

use jiff::Timestamp;

use super::{Approval, Attempt, Outcome, PauseCause, PullRequestState, Rejection, Run, RunEvent, RunState, Wait};
use crate::ids::TaskId;
use crate::spend::{Money, Totals};

impl Run {
    /// Several processes write a journal, so an event that has come too late changes nothing.
    pub fn apply(&mut self, event: RunEvent, at: Timestamp) {
        if self.has_ended() {
            self.inner.is_dismissed |= event == RunEvent::Dismissed;
            self.inner.is_left_unmerged &= !self.inner.is_dismissed;
            return;
        }
        let before = self.state;
        self.take_in(event, at);
        if !self.is_held() {
            self.state = self.stage;
        }
        if self.state != before {
            self.since = at;
        }
    }

    pub(super) fn is_held(&self) -> bool {
        matches!(self.state, RunState::Paused | RunState::Stopping)
    }

    /// A pause or a stop keeps its own reason.
    pub(super) fn enter(&mut self, stage: RunState, reason: Option<String>) {
        if stage != self.stage {
            self.set_wait(Wait::Work);
        }
        self.stage = stage;
        self.inner.is_busy = matches!(stage, RunState::Working | RunState::Checking | RunState::Landing);
        self.inner.is_busy &= !self.is_a_parent();
        if !self.is_held() {
            self.reason = reason;
        }
    }

    fn take_in(&mut self, event: RunEvent, at: Timestamp) {
        match event {
            RunEvent::LoopStarted { pid, version } => {
                self.pid = Some(pid);
                self.inner.loop_version = version;
            }
            RunEvent::SetupStarted => {
                self.enter(RunState::Starting, Some("Its worktree is being set up".into()));
                self.inner.is_busy = true;
            }
            RunEvent::AttemptStarted { context_hash, heard } => self.start_attempt(context_hash, heard, at),
            RunEvent::Copied => {
                self.start_attempt(String::new(), None, at);
                self.take_in(RunEvent::Finished { report: String::new() }, at);
            }
            RunEvent::Told { note } => {
                self.notes.push(note);
                self.inner.is_told = true;
                self.inner.orders += 1;
            }
            RunEvent::AccountChanged { account } => {
                self.inner.spare_account = Some(account);
                self.inner.reviewer_resumes_at = None;
                if self.stage == RunState::Limited {
                    self.enter(RunState::Starting, None);
                }
            }
            RunEvent::ReviewerStarted if self.stage == RunState::Checking => {
                self.inner.reviews += 1;
                self.enter(RunState::Checking, Some("A second agent is reviewing its work".into()));
            }
            RunEvent::ReviewerLimited { until, account } if self.stage == RunState::Checking => {
                self.inner.reviewer_resumes_at = Some(until);
                self.inner.reviewers_limits.extend(account.map(|name| (name, until)));
                self.enter(
                    RunState::Checking,
                    Some("Its reviewer is at a usage limit, and waits for the reset".into()),
                );
            }
            RunEvent::PlaceAwaited => self.enter(self.stage, Some("It waits for one of the workers to be free".into())),
            RunEvent::HostAwaited { is_back } => {
                self.inner.awaits_its_host = !is_back;
                if !self.is_held() {
                    self.reason = (!is_back).then(|| format!("It waits for {} to answer", self.spec.host));
                }
            }
            RunEvent::ModelReset => self.model = self.spec.settings.model.clone(),
            RunEvent::Reviewed { opinion } if let Some(attempt) = self.attempts.last_mut() => {
                attempt.opinion = Some(opinion);
            }
            RunEvent::SentBack => self.note_judgement(),
            RunEvent::Idled => self.inner.is_idle = true,
            RunEvent::FinishAsked => self.inner.is_finishing = true,
            RunEvent::EpicClosed { epic } => self.inner.closed_epics.push(epic),
            RunEvent::Capped { budget_usd } => self.budget_usd = self.budget_usd.or(Some(budget_usd)),
            RunEvent::Heard { ask } => self.inner.heard.get_or_insert_default().push(ask),
            RunEvent::Briefed { brief } => self.inner.brief = Some(brief),
            RunEvent::Spent { totals, assumed_usd } if let Some(attempt) = self.attempts.last_mut() => {
                attempt.totals = totals;
                attempt.assumed_usd = assumed_usd;
            }
            RunEvent::Finished { report } if let Some(attempt) = self.attempts.last_mut() => {
                attempt.report = report;
                attempt.exit_status = Some(0);
                self.inner.has_finished_work = true;
                self.start_check(at);
            }
            RunEvent::CheckStarted => self.start_check(at),
            RunEvent::Committed { submission } => self.submission = Some(submission),
            RunEvent::CheckMade { paths } => self.inner.check_outputs.extend(paths),
            RunEvent::CheckLittered { paths } => self.inner.check_litter.extend(paths),
            RunEvent::AttemptEnded { outcome, exit_status, report } => {
                self.end_attempt(outcome, exit_status, report, at);
            }
            RunEvent::Escalated { decision } => {
                self.decision = Some(decision);
                self.enter(RunState::Failed, None);
            }
            RunEvent::Renewed { note, model } => self.renew(note, model, at),
            RunEvent::Included { files } => {
                self.inner.included.extend(files);
                self.inner.orders += 1;
                self.inner.has_finished_work = true;
                self.inner.approval = None;
                self.decision = None;
                self.lift_pause();
                self.start_check(at);
            }
            RunEvent::Approved { tree, repository, by } if self.has_passed() => {
                if by.is_some() {
                    self.note_judgement();
                }
                // A second approval does not lose it its place.
                self.inner.approval.get_or_insert(Approval { tree, repository, by, at });
                self.lift_pause();
                if self.stage != RunState::Landing {
                    self.enter(self.stage_once_approved(), None);
                }
            }
            RunEvent::LandingStarted if self.is_in_the_queue() => self.enter(RunState::Landing, None),
            RunEvent::LandingPassed { commit } if self.is_in_the_queue() => self.inner.candidate = Some(commit),
            RunEvent::Rejected { rejection, is_conflict } if self.is_in_the_queue() => {
                self.reject(rejection, is_conflict);
            }
            RunEvent::Obstructed { reason } if self.is_a_parent() => self.enter(RunState::Blocked, Some(reason)),
            RunEvent::Obstructed { reason } if self.is_in_the_queue() => self.enter(RunState::Queued, Some(reason)),
            RunEvent::Cleared if self.is_a_parent() => {
                self.inner.is_idle = false;
                self.enter(RunState::Working, None);
            }
            RunEvent::Cleared if self.is_in_the_queue() => self.enter(RunState::Queued, None),
            RunEvent::MergeRefused { reason, is_conflict } => {
                self.reason = Some(reason);
                self.has_conflict = is_conflict;
                self.inner.is_behind = is_conflict;
            }
            RunEvent::Merged { commit } => {
                self.merge_commit = Some(commit);
                self.set_pull_request_state(PullRequestState::Merged);
                self.inner.has_landed = true;
            }
            RunEvent::NothingToMerge => self.inner.has_landed = true,
            RunEvent::PullRequest(event) => self.take_in_pull_request(event, at),
            RunEvent::Kept { folder } => self.kept = Some(folder),
            RunEvent::Paused { reason, cause, detail } => self.pause(reason, cause, detail),
            RunEvent::Halted => {
                if self.stage == RunState::Landing {
                    self.stage = RunState::Queued;
                }
                self.inner.is_busy = false;
            }
            RunEvent::Resumed { budget_usd, setup, check } if self.state == RunState::Paused => {
                if let Some(command) = check {
                    self.check = (!command.trim().is_empty()).then_some(command);
                }
                self.inner.resumed_at = Some(at);
                self.resume(budget_usd, setup);
            }
            RunEvent::StopAsked { reason } => {
                self.lift_pause();
                self.state = RunState::Stopping;
                self.inner.stop_asked_at.get_or_insert(at);
                self.reason = Some(reason);
            }
            RunEvent::Ended { is_merged, reason } => self.end(is_merged, reason),
            _ => {}
        }
    }

    fn note_judgement(&mut self) {
        self.inner.judged_work = self.submission.clone();
        self.inner.judged_attempts = self.attempts.len();
    }

    fn start_attempt(&mut self, context_hash: String, heard: Option<Vec<TaskId>>, at: Timestamp) {
        self.attempts.push(Attempt {
            number: self.attempts.len() + 1,
            model: self.model.clone(),
            account: self.account().map(|account| account.name.clone()),
            context_hash,
            started_at: at,
            checked_at: None,
            ended_at: None,
            outcome: None,
            rejection: None,
            opinion: None,
            exit_status: None,
            report: String::new(),
            totals: Totals::default(),
            assumed_usd: Money::default(),
        });
        self.inner.heard = heard;
        self.inner.has_finished_work = false;
        self.inner.is_behind = false;
        self.inner.is_told = false;
        self.enter(RunState::Working, None);
    }

    fn start_check(&mut self, at: Timestamp) {
        let Some(attempt) = self.attempts.last_mut() else { return };
        attempt.checked_at = Some(at);
        attempt.ended_at = None;
        attempt.outcome = None;
        attempt.rejection = None;
        self.inner.candidate = None;
        self.enter(RunState::Checking, None);
    }

    fn end_attempt(&mut self, outcome: Outcome, exit_status: Option<i32>, report: String, at: Timestamp) {
        let once_approved = self.stage_once_approved();
        let Some(attempt) = self.attempts.last_mut().filter(|attempt| attempt.outcome.is_none()) else { return };
        // An approval is of a tree, so it outlasts a check of that same tree and nothing else.
        let tree = self.submission.as_ref().map(|work| &work.tree).filter(|_| outcome == Outcome::Succeeded);
        self.inner.approval.take_if(|approval| Some(&approval.tree) != tree);
        let stage = match outcome {
            Outcome::Succeeded if self.inner.approval.is_some() => once_approved,
            Outcome::Succeeded => RunState::Review,
            Outcome::Failed { .. } => RunState::Retrying,
            Outcome::Asked => RunState::Blocked,
            Outcome::Limited { .. } => RunState::Limited,
            Outcome::Interrupted => RunState::Starting,
        };
        if outcome == Outcome::Succeeded {
            self.has_conflict = false;
            self.inner.has_finished_work = true;
        }
        self.failures += u32::from(stage == RunState::Retrying);
        attempt.ended_at = Some(at);
        attempt.outcome = Some(outcome);
        attempt.exit_status = exit_status;
        attempt.report = report;
        if stage == RunState::Retrying && !self.has_used_its_attempts() {
            self.move_up_a_model();
        }
        self.enter(stage, None);
    }

    fn renew(&mut self, note: Option<String>, model: Option<String>, at: Timestamp) {
        if let Some(attempt) = self.open_attempt().cloned() {
            self.end_attempt(Outcome::Interrupted, attempt.exit_status, attempt.report, at);
        }
        self.notes.extend(note);
        self.model = model.or(self.model.take());
        self.failures = 0;
        self.decision = None;
        self.inner.rejections = 0;
        self.inner.orders += 1;
        self.leave_the_queue();
        self.enter(RunState::Starting, None);
    }

    pub(super) fn reject(&mut self, rejection: Rejection, is_conflict: bool) {
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.rejection = Some(rejection);
        }
        self.has_conflict = is_conflict;
        self.inner.is_behind = true;
        self.inner.rejections += 1;
        self.leave_the_queue();
        self.enter(RunState::Retrying, None);
    }

    fn leave_the_queue(&mut self) {
        self.inner.approval = None;
        self.inner.candidate = None;
    }

    /// Only an epic's pause gives way to another, so that resuming the epic leaves that other in place.
    fn pause(&mut self, reason: String, cause: PauseCause, detail: String) {
        let is_open_to_it = match &self.inner.pause {
            None => self.state != RunState::Stopping,
            Some(earlier) => *earlier == PauseCause::Epic,
        };
        if is_open_to_it {
            self.state = RunState::Paused;
            self.reason = Some(reason);
            self.detail = detail;
            self.is_in_trouble =
                matches!(cause, PauseCause::Trouble | PauseCause::Budgets(_) | PauseCause::Failures(_));
            self.inner.pause = Some(cause);
        }
    }

    pub(super) fn lift_pause(&mut self) {
        if self.inner.pause.take().is_some() {
            self.state = self.stage;
            self.reason = None;
            self.detail.clear();
            self.is_in_trouble = false;
        }
    }

    fn resume(&mut self, budget_usd: Option<Money>, setup: Option<String>) {
        if let Some(PauseCause::Budgets(spent)) = &self.inner.pause {
            self.inner.waived.extend(spent.iter().cloned());
        }
        self.budget_usd = budget_usd.or(self.budget_usd);
        if let Some(command) = setup {
            self.setup = (!command.trim().is_empty()).then_some(command);
            self.inner.declines_a_setup = self.setup.is_none();
        }
        self.lift_pause();
        // An epic looks again at what it can start.
        self.enter(if self.is_a_parent() { RunState::Working } else { self.stage }, None);
    }

    fn end(&mut self, is_merged: bool, reason: String) {
        let has_work = self.submission.as_ref().is_some_and(|work| !work.is_empty());
        self.inner.is_left_unmerged = !is_merged && self.has_passed() && has_work;
        self.lift_pause();
        self.state = match is_merged {
            true if self.spec.ready.is_some() => RunState::Finished,
            true if self.is_a_parent() || self.merge_commit.is_some() => RunState::Merged,
            true => RunState::Unchanged,
            false => RunState::Stopped,
        };
        self.enter(self.state, Some(reason));
        if let Some(own) = &mut self.pull_request {
            own.waits_for = None;
        }
    }
}
