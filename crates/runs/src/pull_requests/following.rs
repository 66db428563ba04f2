//! One step for work that is in a pull request, or on its way there.

use std::path::Path;

use forge_model::Timestamp;
use forge_model::ids::CommitId;
use forge_model::run::{
    Check, Circumstances, PullRequestEvent, PullRequestState, Pushed, ReviewComment, RunEvent, Sighting, Submission,
    Verdict, Wait, feedback_from, verdict_on,
};
use tokio::time::sleep;

use crate::executor::{Executor, REST};
use crate::job::{Job, Observer};
use crate::step::Step;

/// A project that has one of these gets checks on its pull requests, however late.
const SIGNS_OF_CI: [&str; 11] = [
    ".github/workflows",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".woodpecker",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".drone.yml",
    ".circleci",
    ".buildkite",
    "azure-pipelines.yml",
    "Jenkinsfile",
];
/// One fault can fail every job of a large matrix.
const MOST_LOGS: usize = 4;

impl<J: Job, O: Observer> Executor<J, O> {
    pub(crate) async fn follow_pull_request(&mut self) -> Step {
        let Some(work) = self.run.submission.clone() else { return Ok(()) };
        let pushed = self.run.inner.publication.pushed.clone().filter(|_| self.run.has_pushed_its_work());
        let number = self.run.pull_request.as_ref().map(|own| own.number);
        if work.is_empty() && number.is_none() {
            return Ok(self.record(RunEvent::NothingToMerge).await?);
        }
        let has_work = match &self.watch.news {
            // One that has ended is seen to before the next step.
            Some(seen) => seen.state == PullRequestState::Open,
            None => pushed.is_none() || number.is_none(),
        };
        if !has_work || self.is_waiting_out_an_outage()? {
            sleep(REST).await;
            return Ok(());
        }
        match (pushed, number, self.watch.news.take()) {
            (None, ..) => self.unless_told_otherwise(async |executor| executor.push_work(&work).await).await,
            (Some(pushed), None, _) => {
                self.unless_told_otherwise(async |executor| executor.open_pull_request(&work, &pushed).await).await
            }
            (Some(pushed), Some(number), Some(seen)) => self.act_on(seen, number, &work, &pushed).await,
            (Some(_), Some(_), None) => Ok(()),
        }
    }

    pub(super) async fn unless_told_otherwise(&mut self, work: impl AsyncFnOnce(&mut Self) -> Step) -> Step {
        self.interruptible(work).await.map(drop)
    }

    async fn act_on(&mut self, seen: Sighting, number: u64, work: &Submission, pushed: &Pushed) -> Step {
        if seen.head != pushed.head {
            // Someone has pushed, unless the API is only slower than git.
            let tip = self.ask_server(async |server| server.fetch_branch(&pushed.branch).await).await?;
            if tip.is_some_and(|tip| tip != pushed.head) {
                return self.unless_told_otherwise(async |executor| executor.push_work(work).await).await;
            }
            return Ok(());
        }
        let verdict = self.verdict_on(&seen, work).await?;
        if let Verdict::SendBack { checks, comments } = &verdict {
            return self.pass_on(number, &seen.head, checks, comments).await;
        }
        if seen.may_conflict && self.has_met_a_conflict(work, &seen.head).await? {
            return Ok(());
        }
        match verdict {
            Verdict::Wait(wait) => self.wait_for(wait, &seen).await,
            _ => self.merge_pull_request(number, work, &seen).await,
        }
    }

    pub(super) async fn verdict_on<'a>(&self, seen: &'a Sighting, work: &Submission) -> Step<Verdict<'a>> {
        let publication = &self.run.inner.publication;
        let signs = SIGNS_OF_CI.map(|sign| Path::new(sign).to_owned());
        let has_ci = seen.checks.is_empty()
            && !self.checkout().bytes(&["ls-tree", "--full-tree", work.tree.as_str()], &signs).await?.is_empty();
        let due_at = publication.pushed_at.map(|at| at + self.machine.pull_requests.checks_wait);
        let known = Circumstances {
            publication,
            have_checks_settled: self.watch.have_checks_settled(&self.poller()?),
            are_checks_overdue: due_at.is_some_and(|at| at <= Timestamp::now()),
            has_ci,
            may_merge: self.run.may_merge_its_pull_request(),
            is_told_to_merge: self.run.merge_allowed_by().is_some(),
        };
        Ok(verdict_on(seen, known))
    }

    async fn pass_on(&mut self, number: u64, head: &CommitId, checks: &[&Check], comments: &[&ReviewComment]) -> Step {
        let mut with_logs = Vec::new();
        for (index, &check) in checks.iter().enumerate() {
            let log = match index < MOST_LOGS {
                true => self.ask_server(async |server| Ok(server.log_of(check, head).await)).await?,
                false => String::new(),
            };
            // Before it is cut, which could leave a part of a secret that no rule knows.
            with_logs.push((check, self.masked(&log)));
        }
        self.send_back(feedback_from(number, head, &with_logs, comments)).await
    }

    pub(super) async fn wait_for(&mut self, wait: Wait, seen: &Sighting) -> Step {
        let is_known = self
            .run
            .pull_request
            .as_ref()
            .is_some_and(|own| own.waits_for.as_ref() == Some(&wait) && own.untrusted == seen.untrusted);
        if !is_known {
            self.note(PullRequestEvent::Waiting { wait, untrusted: seen.untrusted.clone() }).await?;
        }
        Ok(())
    }
}
