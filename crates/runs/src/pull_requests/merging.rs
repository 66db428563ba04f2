//! Tries a pull request against the base, has the server merge it, and tidies up once anyone has.

use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::refuse;
use forge_model::run::{
    Feedback, PullRequest, PullRequestEvent, PullRequestState, Rejection, RunEvent, Sighting, Submission, Verdict, Wait,
};
use tokio::time::sleep;

use crate::executor::{Executor, REST};
use crate::hosting::MergeAnswer;
use crate::job::{Job, Mark, Observer};
use crate::landing::Merge;
use crate::step::Step;
use crate::trees::Purpose;

impl<J: Job, O: Observer> Executor<J, O> {
    /// A server also says that it cannot merge while it has yet to find out, so git is asked. A conflict is sent back.
    pub(super) async fn has_met_a_conflict(&mut self, work: &Submission, head: &CommitId) -> Step<bool> {
        let pair = (head.clone(), self.fetch_base().await?);
        if self.watch.merges.as_ref() == Some(&pair) {
            return Ok(false);
        }
        let trying = async |executor: &mut Self| {
            let checks = executor.take_check_tree(Purpose::Attempt).await?;
            checks.switch_to(&pair.1).await?;
            let git = checks.tree.git.without_hooks().as_someone().await;
            let words = ["merge", "--no-ff", "--no-commit", "--no-verify-signatures", work.commit.as_str()];
            let conflict = executor.conflict_in(&git, &words).await?;
            git.try_to(&["merge", "--abort"]).await?;
            Ok(conflict)
        };
        let (conflict, _turn) = self.interruptible(trying).await?;
        self.watch.merges = conflict.is_none().then_some(pair);
        match conflict {
            Some(rejection) => self.send_back_with_the_base(rejection, true).await.map(|()| true),
            None => Ok(false),
        }
    }

    async fn send_back_with_the_base(&mut self, rejection: Rejection, is_conflict: bool) -> Step {
        self.send_back(Feedback { is_behind: true, is_conflict, ..Feedback::of(rejection) }).await
    }

    /// As in the local queue, one run of a repository does this at a time, and checks the merge with the base as it now is.
    pub(super) async fn merge_pull_request(&mut self, number: u64, work: &Submission, seen: &Sighting) -> Step {
        let Some(_front) = self.queue_lock()? else {
            self.watch.news = Some(seen.clone());
            sleep(REST).await;
            return Ok(());
        };
        let head = &seen.head;
        let base = self.fetch_base().await?;
        let has_the_base = work.start == base;
        if seen.is_behind && !has_the_base {
            return self.unless_told_otherwise(async |executor| executor.bring_up_to_the_base().await).await;
        }
        let pair = (head.clone(), base.clone());
        let has_passed = has_the_base || self.watch.passes.as_ref() == Some(&pair);
        let preparing = async |executor: &mut Self| {
            let merge = if has_passed { None } else { Some(executor.merge_and_check(work, &base).await?) };
            // The check may have taken an hour, so all is read again.
            executor.read_afresh(number).await.map(|()| merge)
        };
        let (merge, _turn) = self.interruptible(preparing).await?;
        match merge {
            Some(Merge::Conflict(rejection)) => return self.send_back_with_the_base(rejection, true).await,
            Some(Merge::Failed(rejection)) => return self.send_back_with_the_base(rejection, false).await,
            Some(Merge::Passed(_)) | None => self.watch.passes = Some(pair),
        }
        let is_the_same = |latest: &Sighting| latest.state == PullRequestState::Open && latest.head == *head;
        let Some(latest) = self.watch.news.take_if(|latest| is_the_same(latest)) else { return Ok(()) };
        if self.verdict_on(&latest, work).await? != Verdict::Merge {
            self.watch.news = Some(latest);
            return Ok(());
        }
        let job_status = self.job.job_status(&self.run).await?;
        if self.heed(&job_status).await? || self.has_unchecked_commit().await? {
            return Ok(());
        }
        if job_status.has_open_decision || !job_status.waits_on.is_empty() {
            let reason = "its task waits for a decision, or for another task".into();
            return self.wait_for(Wait::Refused { reason }, &latest).await;
        }
        match self.ask_server(async |server| server.merge(number, head).await).await? {
            MergeAnswer::Accepted => {
                self.note(PullRequestEvent::MergeAccepted { head: head.clone() }).await?;
                // The next in the queue then fetches a base that has it.
                self.read_afresh(number).await
            }
            MergeAnswer::NotYet => self.wait_for(Wait::Merge, &latest).await,
            MergeAnswer::Behind if has_the_base => self.wait_for(Wait::Merge, &latest).await,
            MergeAnswer::Behind => self.bring_up_to_the_base().await,
            MergeAnswer::Refused(reason) => {
                self.wait_for(Wait::Refused { reason: self.masked(&reason) }, &latest).await
            }
        }
    }

    pub(super) async fn note_merge(&mut self, seen: Sighting) -> Step {
        Ok(self.record(RunEvent::Merged { commit: seen.merge_commit.unwrap_or(seen.head) }).await?)
    }

    /// For a pull request that is merged. Each part of it can be done again.
    pub(crate) async fn complete_pull_request(&mut self, own: PullRequest, commit: CommitId) -> Step {
        if self.run.inner.publication.merging.is_some() {
            self.observer.audit_merge(&self.run, &commit).await?;
        }
        if let Some(decision) = self.run.decision.clone() {
            self.job.withdraw(&decision, "Its pull request was merged").await?;
        }
        let base = self.remote()?.base.clone();
        let mut reason = format!("Merged into {base} as {commit:.10}, by {}", own.url);
        let closed =
            self.job.mark(Mark::Done { report: format!("{reason}. {}", self.public_report()).trim_end() }).await;
        closed.or_else(|cause| refuse!("{reason}, but its task is not closed. {cause}"))?;
        if let Err(cause) = self.bring_the_local_base().await {
            reason += &format!(". Your own {} is not brought up to it: {cause}", self.run.spec.base);
        }
        let retired = match self.has_later_work().await {
            true => Err(Refusal::new("it has later work, which was not in the pull request")),
            false => self.retire_worktree().await,
        };
        if let Err(cause) = retired {
            reason += &format!(". {} is kept: {cause}", self.workplace()?.worktree);
        }
        self.end(true, self.masked(&reason)).await
    }

    async fn has_later_work(&self) -> bool {
        // An attempt's changes may not be committed yet.
        if self.run.inner.publication.attempts_pushed < self.run.attempts.len() && self.has_edits().await {
            return true;
        }
        let git = self.checkout();
        let latest = match (&self.run.submission, &self.run.spec.workplace) {
            (Some(work), _) => Some(work.commit.clone()),
            // The work is a stopped run's.
            (None, Some(place)) => git.tip_of(&place.branch).await,
            (None, None) => None,
        };
        let Some((pushed, latest)) = self.run.inner.publication.pushed.as_ref().zip(latest) else { return false };
        let published = git.tree_of(pushed.work.as_ref().unwrap_or(&pushed.head)).await.ok();
        published.is_none() || published != git.tree_of(&latest).await.ok()
    }

    async fn has_edits(&self) -> bool {
        let Ok(tree) = self.worktree().await else { return false };
        tree.git.ask(&["status", "--porcelain"]).await.is_ok_and(|changes| !changes.is_empty())
    }

    /// Fast-forwards the user's own branch, if nothing is in the way. No run depends on that.
    async fn bring_the_local_base(&mut self) -> Result<(), Refusal> {
        let server = self.server().await?;
        let fetched = self.poller()?.ask(async |_| server.fetch_base().await).await?;
        let local = self.base();
        let tip = local.tip().await?;
        if local.has(&fetched).await? {
            return Ok(());
        }
        if !self.checkout().is_ancestor(&tip, &fetched).await? {
            refuse!("it has commits that are not pushed");
        }
        if local.obstacle(&tip, &fetched).await?.is_some() {
            refuse!("its checkout has changes in the way");
        }
        local.fast_forward(&tip, &fetched, &self.journal.right_to_move_the_base().await?).await
    }
}
