//! Lands approved work, one run of a repository at a time: merge it aside, check that commit, then fast-forward the base.

mod base;

use std::time::Duration;

use forge_host::files::{self, Lock};
use forge_model::action::Refusal;
use forge_model::format::{shorten, some_of};
use forge_model::ids::CommitId;
use forge_model::refuse;
use forge_model::run::{Rejection, RunEvent, RunState, Submission};
use tokio::time::sleep;

use crate::checking::names;
use crate::executor::{Executor, REST};
use crate::git::{Git, all_it_said};
use crate::job::{Job, JobStatus, Mark, Observer};
use crate::journal::unusable;
use crate::secrets::scanner_for;
use crate::step::{GLANCE, Judged, Step, fault, trouble};
use crate::trees::Purpose;
use crate::work::Style;
use base::Base;

/// Between looks at what keeps work from landing.
const OBSTACLE_POLL: Duration = Duration::from_secs(1);

/// What came of merging the work with the base.
pub(crate) enum Merge {
    Passed(CommitId),
    Conflict(Rejection),
    Failed(Rejection),
}

impl<J: Job, O: Observer> Executor<J, O> {
    pub(crate) fn base(&self) -> Base {
        Base::new(self.checkout(), self.run.spec.base.clone())
    }

    /// `by` is `None` if it lands with no review.
    pub(crate) async fn enter_queue(&mut self, by: Option<String>) -> Result<(), Refusal> {
        let checkout = self.checkout();
        let branch = &self.workplace()?.branch;
        let checked = self.run.submission.as_ref().map(|work| work.commit.clone());
        let Some(commit) = checked.or(checkout.tip_of(branch).await) else { refuse!("The branch {branch} has gone") };
        let tree = checkout.tree_of(&commit).await?;
        let repository = checkout.repository().await?.display().to_string();
        self.record(RunEvent::Approved { tree, repository, by }).await
    }

    /// Whether the work is on the base. It notes a merge that a killed loop made and did not record.
    pub(crate) async fn has_landed(&mut self) -> Result<bool, Refusal> {
        if !self.run.inner.has_landed
            && let Some(candidate) = self.run.inner.candidate.clone()
        {
            // That loop's git may still be at work.
            let _moving = self.journal.right_to_move_the_base().await?;
            if self.base().has(&candidate).await? {
                self.record(RunEvent::Merged { commit: candidate }).await?;
            }
        }
        Ok(self.run.inner.has_landed)
    }

    /// One step for work that is approved.
    pub(crate) async fn queue_to_land(&mut self) -> Step {
        let Some(work) = self.run.submission.clone() else { return Ok(()) };
        let job_status = self.job.job_status(&self.run).await?;
        let obstacle = self.obstacle(&job_status, &work).await?;
        if obstacle != self.run.reason {
            let event = obstacle.map_or(RunEvent::Cleared, |reason| RunEvent::Obstructed { reason });
            return Ok(self.record(event).await?);
        }
        if obstacle.is_some() {
            sleep(OBSTACLE_POLL).await;
            return Ok(());
        }
        let Some(_front) = self.front_of_queue().await? else {
            sleep(REST / 2).await;
            return Ok(());
        };
        self.land(&work).await
    }

    /// The lock keeps two runs that have each seen themselves first from both going on.
    async fn front_of_queue(&mut self) -> Result<Option<Lock>, Refusal> {
        if !self.job.is_next_to_land(&self.run).await? {
            return Ok(None);
        }
        self.queue_lock()
    }

    pub(crate) fn queue_lock(&self) -> Result<Option<Lock>, Refusal> {
        let folder = &self.machine.checks_folder;
        let repository = crc32fast::hash(self.run.repository().unwrap_or_default().as_bytes());
        let lock = files::create_private_folder(folder)
            .and_then(|()| Lock::if_free(&folder.join(format!("queue-{repository:08x}.lock"))));
        lock.map_err(|error| unusable(folder, &error))
    }

    /// What only a person can clear, as a sentence.
    async fn obstacle(&self, job_status: &JobStatus, work: &Submission) -> Result<Option<String>, Refusal> {
        if job_status.has_open_decision {
            return Ok(Some("It lands when its decision is answered".into()));
        }
        if !job_status.waits_on.is_empty() {
            return Ok(Some(format!(
                "Its task now waits on {}, and it lands after that",
                some_of(&job_status.waits_on)
            )));
        }
        let base = self.base();
        match self.current_candidate(&base.tip().await?).await {
            _ if work.is_empty() => Ok(None),
            Some(candidate) => base.obstacle(&base.tip().await?, &candidate).await,
            None => base.obstacle(&work.start, &work.commit).await,
        }
    }

    /// The merge that has passed, if it was made on this commit of the base.
    async fn current_candidate(&self, tip: &CommitId) -> Option<CommitId> {
        let candidate = self.run.inner.candidate.clone()?;
        let parent = self.checkout().commit_of(&format!("{candidate}^1")).await?;
        (parent == *tip).then_some(candidate)
    }

    async fn land(&mut self, work: &Submission) -> Step {
        if self.run.state == RunState::Queued {
            self.record(RunEvent::LandingStarted).await?;
        }
        let base = self.base();
        let tip = base.tip().await?;
        let has_nothing_to_add = work.is_empty() || base.has(&work.commit).await?;
        let passed = self.current_candidate(&tip).await;
        let merging = async |executor: &mut Self| match passed {
            _ if has_nothing_to_add => Ok(None),
            Some(candidate) => Ok(Some(Merge::Passed(candidate))),
            None => executor.merge_and_check(work, &tip).await.map(Some),
        };
        let (merge, _turn) = self.interruptible(merging).await?;
        let candidate = match merge {
            None => None,
            Some(Merge::Passed(candidate)) => Some(candidate),
            Some(Merge::Conflict(rejection)) => return self.reject(rejection, true).await,
            Some(Merge::Failed(rejection)) => return self.reject(rejection, false).await,
        };
        if let Some(commit) = candidate.clone().filter(|commit| Some(commit) != self.run.inner.candidate.as_ref()) {
            self.record(RunEvent::LandingPassed { commit }).await?;
        }
        // The check may have taken an hour, so all is read again. The next step deals with whatever has changed.
        let job_status = self.job.job_status(&self.run).await?;
        if self.heed(&job_status).await? || self.obstacle(&job_status, work).await?.is_some() {
            return Ok(());
        }
        match candidate {
            _ if self.has_unchecked_commit().await? => Ok(()),
            Some(candidate) => self.move_base(&tip, candidate).await,
            None if work.is_empty() => Ok(self.record(RunEvent::NothingToMerge).await?),
            None => Ok(self.record(RunEvent::Merged { commit: work.commit.clone() }).await?),
        }
    }

    async fn reject(&mut self, rejection: Rejection, is_conflict: bool) -> Step {
        Ok(self.record(RunEvent::Rejected { rejection, is_conflict }).await?)
    }

    async fn move_base(&mut self, from: &CommitId, to: CommitId) -> Step {
        let base = self.base();
        if base.tip().await? != *from {
            return Ok(());
        }
        let lock = self.journal.right_to_move_the_base().await?;
        let moved = base.fast_forward(from, &to, &lock).await;
        // A hook that runs afterwards can fail or hang without undoing it.
        if base.has(&to).await? {
            self.record(RunEvent::Merged { commit: to }).await?;
            drop(lock);
            return self.complete().await;
        }
        sleep(GLANCE).await;
        let is_explained = base.tip().await? != *from || base.obstacle(from, &to).await?.is_some();
        Ok(if is_explained { Ok(()) } else { moved }?)
    }

    /// Makes the merge commit in the queue's own tree, and runs the check on it there.
    pub(crate) async fn merge_and_check(&mut self, work: &Submission, tip: &CommitId) -> Step<Merge> {
        let base = self.run.spec.base.clone();
        let checks = self.take_check_tree(Purpose::Landing).await?;
        checks.switch_to(tip).await?;
        let git = checks.tree.git.without_hooks().as_someone().await;
        let mut commit = work.commit.to_string();
        // Merging it as it is would bring back the commits that a person has taken off the base.
        if !git.is_ancestor(&work.start, tip).await? {
            if let Some(conflict) = self.conflict_in(&git, &["cherry-pick", "--no-commit", &commit]).await? {
                return Ok(Merge::Conflict(conflict));
            }
            git.ask(&["commit", "--quiet", "--allow-empty", "--reuse-message", &commit]).await?;
            commit = git.ask(&["rev-parse", "HEAD"]).await?;
            checks.switch_to(tip).await?;
        }
        let words =
            ["merge", "--no-ff", "--no-commit", "--no-squash", "--no-autostash", "--no-verify-signatures", &commit];
        if let Some(conflict) = self.conflict_in(&git, &words).await? {
            return Ok(Merge::Conflict(conflict));
        }
        checks.furnish().await?;
        let judged = async {
            if let Err(rejection) = self.set_up_for(&checks, tip).await? {
                return Ok(Err(rejection));
            }
            let candidate = match self.commit_merge(&checks.tree.git, work).await? {
                Ok(candidate) => candidate,
                Err(rejection) => return Ok(Err(rejection)),
            };
            match self.run_check(&checks.tree, "landing").await? {
                Some(failure) => fault(failure.reason, failure.detail),
                None => Ok(self.refuse_repairs(&checks.tree).await?.map(|()| candidate)),
            }
        };
        Ok(match judged.await? {
            Ok(candidate) => Merge::Passed(candidate),
            Err(Rejection { reason, detail }) => {
                Merge::Failed(Rejection { reason: format!("{reason}, once it was merged with {base}"), detail })
            }
        })
    }

    /// Runs a command that merges.
    pub(crate) async fn conflict_in(&self, git: &Git, words: &[&str]) -> Result<Option<Rejection>, Refusal> {
        let output = git.try_to(words).await?;
        if output.status.success() {
            return Ok(None);
        }
        let conflicts = git.conflicts().await?;
        let said = all_it_said(output);
        if conflicts.is_empty() {
            refuse!("git {} failed: {}", words[0], shorten(&said, 600));
        }
        let reason = format!("It conflicts with {} in {}", self.run.spec.base, some_of(&conflicts));
        Ok(Some(Rejection { reason, detail: said }))
    }

    /// It asks the hooks that judge a merge, and runs none of those that act on one: this one may never land.
    async fn commit_merge(&self, git: &Git, work: &Submission) -> Judged<CommitId> {
        let files = git.ask(&["write-tree"]).await?;
        if let Some(objection) = git.objection_of("pre-merge-commit", None).await? {
            return trouble("The project's pre-merge-commit hook refuses the merge", objection);
        }
        let of_the_work = git.message_of(&work.commit).await?;
        let style = Style::of(git, "HEAD").await?;
        let scanner = scanner_for(&self.machine.variables, &self.run.spec);
        let draft = git.own_file("MERGE_MSG").await?;
        let mut objection = None;
        for message in style.for_merge(&self.run.spec, &self.workplace()?.branch, &of_the_work) {
            files::replace(&draft, (scanner.mask(&message) + "\n").as_bytes())
                .map_err(|error| unusable(&draft, &error))?;
            objection = git.objection_of("commit-msg", Some(&draft)).await?;
            if objection.is_none() {
                break;
            }
        }
        if let Some(objection) = objection {
            return trouble("The project's commit-msg hook refuses each message for the merge", objection);
        }
        // A hook may have staged something, which nobody has reviewed.
        git.ask(&["read-tree", "--reset", "-u", &files]).await?;
        let committer = git.without_hooks().as_someone().await;
        let words = ["commit", "--quiet", "--cleanup=whitespace", "--file", &draft.to_string_lossy()];
        match committer.try_to(&words).await? {
            output if output.status.success() => Ok(Ok(git.ask(&["rev-parse", "HEAD"]).await?.into())),
            output => trouble("Git could not make or sign the merge commit", all_it_said(output)),
        }
    }

    /// For work that is on the base. Each part of it can be done again.
    pub(crate) async fn complete(&mut self) -> Step {
        if let Some((own, commit)) = self.run.pull_request.clone().zip(self.run.merge_commit.clone()) {
            return self.complete_pull_request(own, commit).await;
        }
        let mut reason = match self.run.merge_commit.clone() {
            Some(commit) => {
                self.observer.audit_merge(&self.run, &commit).await?;
                format!("Merged into {} as {commit:.10}", self.run.spec.base)
            }
            None => "It changed nothing".into(),
        };
        let closed =
            self.job.mark(Mark::Done { report: format!("{reason}. {}", self.public_report()).trim_end() }).await;
        closed.or_else(|cause| refuse!("{reason}, but its task is not closed. {cause}"))?;
        if let Some(merge) = &self.run.merge_commit {
            let behind = self.base().bring_submodules(merge, &self.worktree().await?.git).await?;
            if !behind.is_empty() {
                reason += &format!(". Run `git submodule update` for {}", some_of(&names(&behind)));
            }
        }
        if let Err(cause) = self.retire_worktree().await {
            reason += &format!(". {} is kept: {cause}", self.workplace()?.worktree);
        }
        self.end(true, reason).await
    }
}
