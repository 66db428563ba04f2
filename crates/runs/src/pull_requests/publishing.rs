//! Pushes the work and opens its pull request. Each part looks first at what the server has, so it can be done again.

use std::path::Path;
use std::time::Duration;

use forge_host::files::MIB;
use forge_host::process::{self, Limits};
use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::ids::CommitId;
use forge_model::run::{
    Feedback, Publication, PullRequest, PullRequestEvent, PullRequestState, Pushed, Rejection, Run, RunState,
    Submission,
};
use tokio::time::sleep;

use crate::executor::Executor;
use crate::git::all_it_said;
use crate::hosting::Server;
use crate::job::{Job, Observer};
use crate::step::Step;

/// Such a hook often runs the tests.
const HOOK_LIMITS: Limits = Limits { deadline: Duration::from_mins(30), output_bytes: 64 * MIB };

impl<J: Job, O: Observer> Executor<J, O> {
    /// Brings the work and the remote's branch together. It can end with the work to be checked again.
    pub(super) async fn push_work(&mut self, work: &Submission) -> Step {
        if self.run.inner.publication.pushed.is_none() {
            self.take_over_pull_request().await?;
        }
        if let Some(number) = self.run.open_pull_request().map(|own| own.number) {
            // A push to one that has ended would go unseen, and bring its deleted branch back.
            self.read_afresh(number).await?;
            if self.watch.news.as_ref().is_none_or(|seen| seen.state != PullRequestState::Open) {
                return Ok(());
            }
        }
        let base = self.fetch_base().await?;
        // It would publish commits that the remote's base has never had, or has had taken off.
        if !self.checkout().is_ancestor(&work.start, &base).await? {
            return self.bring_up_to_the_base().await;
        }
        let (branch, tip) = self.branch_on_the_remote(work).await?;
        let known = self.run.inner.publication.pushed.as_ref().map(|pushed| pushed.head.clone());
        if let Some(tip) = tip.clone().filter(|tip| Some(tip) != known.as_ref())
            && self.checkout().tree_of(&tip).await? != work.tree
        {
            return self.take_in_their_commits(branch, tip, known.as_ref()).await;
        }
        let head = self.commit_to_push(work, tip.as_ref()).await?;
        if Some(&head) != tip.as_ref() {
            if let Some(detail) = self.objection_to_the_push(&head, &branch, tip.as_ref()).await? {
                let reason = "The project's pre-push hook refused its work".into();
                return self.send_back(Feedback::of(Rejection { reason, detail })).await;
            }
            if !self.ask_server(async |server| server.push(&head, &branch).await).await? {
                // Someone has just pushed, and may not have finished.
                sleep(self.machine.pull_requests.poll).await;
                return Ok(());
            }
        }
        self.worktree().await?.note(|notes| notes.undone = None)?;
        self.watch.hurry();
        self.watch.has_pushed = true;
        let pushed = Pushed { branch, head, work: Some(work.commit.clone()) };
        Ok(self.note(PullRequestEvent::Pushed { pushed }).await?)
    }

    fn earlier_run(&mut self) -> Option<Run> {
        let is_to_the_same_place = |earlier: &Run| earlier.spec.settings.remote == self.run.spec.settings.remote;
        self.job.stopped_run_that_pushed().filter(is_to_the_same_place)
    }

    /// Nothing follows a stopped run's pull request. If that has been merged since, this run has only to close the task.
    pub(crate) async fn look_for_an_earlier_merge(&mut self) -> Step {
        let is_about_to_begin =
            self.run.state == RunState::Starting && self.run.attempts.is_empty() && self.run.pull_request.is_none();
        if !is_about_to_begin
            || !self.run.lands_by_pull_request()
            || !self.run.has_an_agent()
            || self.watch.has_looked_back
        {
            return Ok(());
        }
        let earlier = self.earlier_run().and_then(|run| run.pull_request.zip(run.inner.publication.pushed));
        if let Some((PullRequest { number, url, .. }, pushed)) = earlier {
            let seen = self.ask_server(async |server| server.sight(number, false).await).await?;
            if seen.state == PullRequestState::Merged {
                self.note(PullRequestEvent::TakenOver { number, url, pushed, handled: Vec::new() }).await?;
                self.note_merge(seen).await?;
            }
        }
        self.watch.has_looked_back = true;
        Ok(())
    }

    /// A task has one pull request, however many runs it takes.
    async fn take_over_pull_request(&mut self) -> Step {
        let Some(earlier) = self.earlier_run() else { return Ok(()) };
        let Publication { pushed: Some(pushed), mut handled, answered, given_up, .. } = earlier.inner.publication
        else {
            return Ok(());
        };
        // What that run was stopped before it had mended is news for this one's agent. A landing has passed it on.
        if earlier.spec.source.is_none() {
            handled.truncate(answered);
        }
        if earlier.pull_request.is_none() && given_up.is_some() {
            return Ok(());
        }
        // A landing works on a new copy of its branch, which has nothing that others have pushed.
        let head = earlier.spec.source.map_or(pushed.head, |source| source.commit);
        let pushed = Pushed { branch: pushed.branch, head, work: None };
        // It may have been stopped just as it opened one.
        let Some(PullRequest { number, url, .. }) = earlier.pull_request else {
            return Ok(self.note(PullRequestEvent::Pushed { pushed }).await?);
        };
        if self.ask_server(async |server| server.api.is_open(number).await).await? {
            self.note(PullRequestEvent::TakenOver { number, url, pushed, handled }).await?;
        }
        Ok(())
    }

    /// The name that the work has or gets on the remote, and that branch's tip if it is there.
    async fn branch_on_the_remote(&mut self, work: &Submission) -> Step<(String, Option<CommitId>)> {
        let known = self.run.inner.publication.pushed.as_ref().map(|pushed| pushed.branch.clone());
        let usual = match &self.run.spec.source {
            Some(source) => format!("forge/{}", source.branch),
            None => self.workplace()?.branch.clone(),
        };
        let other = format!("{}-{}", usual.replace('/', "-"), self.run.spec.id);
        let branch = known.clone().unwrap_or(usual);
        let tip = self.ask_server(async |server| server.fetch_branch(&branch).await).await?;
        let is_anothers = match &tip {
            Some(tip) if known.is_none() => {
                let git = self.checkout();
                !git.is_ancestor(&work.commit, tip).await? && git.tree_of(tip).await? != work.tree
            }
            _ => false,
        };
        if !is_anothers {
            return Ok((branch, tip));
        }
        let tip = self.ask_server(async |server| server.fetch_branch(&other).await).await?;
        Ok((other, tip))
    }

    pub(super) async fn bring_up_to_the_base(&mut self) -> Step {
        let tree = self.enter_worktree().await?;
        self.catch_up(&tree).await?;
        let base = self.remote()?.base.clone();
        self.send_back_any_conflicts(&base, tree.git.conflicts().await?).await
    }

    /// A merge with none has moved the run's branch, which the next step then checks again.
    pub(super) async fn send_back_any_conflicts(&mut self, what: &str, conflicts: Vec<String>) -> Step {
        if conflicts.is_empty() {
            return Ok(());
        }
        let reason = format!("It conflicts with {what} in {}", some_of(&conflicts));
        let detail =
            "That has been merged into the worktree. Resolve the conflicts, and keep what the others have done".into();
        self.send_back(Feedback { is_conflict: true, ..Feedback::of(Rejection { reason, detail }) }).await
    }

    pub(super) async fn send_back(&mut self, mut feedback: Feedback) -> Step {
        feedback.rejection.reason = self.masked(&feedback.rejection.reason);
        feedback.rejection.detail = self.masked(&feedback.rejection.detail);
        Ok(self.note(PullRequestEvent::SentBack { feedback }).await?)
    }

    /// Runs the hook as git would, but apart from the push, which has the token in its environment.
    async fn objection_to_the_push(
        &self,
        head: &CommitId,
        branch: &str,
        tip: Option<&CommitId>,
    ) -> Step<Option<String>> {
        let git = self.enter_worktree().await?.git;
        let script = git.own_file("hooks").await?.join("pre-push");
        if !process::is_executable(&script) {
            return Ok(None);
        }
        let remote = self.remote()?;
        let url = format!("{}/{}.git", remote.server, remote.repository);
        let tip = tip.map_or_else(|| "0".repeat(head.as_str().len()), ToString::to_string);
        let update = format!("{head} {head} refs/heads/{branch} {tip}");
        let mut shell = git.variables.command_at(Path::new("/bin/sh"));
        shell.args(["-c", r#"printf '%s\n' "$3" | "$0" "$1" "$2""#]).arg(script).args([&remote.name, &url, &update]);
        let output = process::run(shell.current_dir(&git.folder), HOOK_LIMITS).await.map_err(Refusal::new)?;
        Ok((!output.status.success()).then(|| all_it_said(output)))
    }

    /// It looks first for one that a killed loop has opened, which may have been merged or closed since.
    pub(super) async fn open_pull_request(&mut self, work: &Submission, pushed: &Pushed) -> Step {
        let (title, body) = self.title_and_body(work).await?;
        let given_up = self.run.inner.publication.given_up;
        let is_taking_over = !self.watch.has_pushed;
        let finding_or_opening = async |server: &Server| {
            let mut found = server.api.open_for(&pushed.branch).await?;
            if found.is_none() && is_taking_over {
                found = server.api.latest_for(&pushed.head).await?.filter(|&number| Some(number) > given_up);
            }
            match found {
                Some(number) => Ok(number),
                None => server.api.open(&pushed.branch, &title, &body).await,
            }
        };
        let number = self.ask_server(finding_or_opening).await?;
        let url = self.remote()?.url_of(number);
        Ok(self.note(PullRequestEvent::Opened { number, url }).await?)
    }
}
