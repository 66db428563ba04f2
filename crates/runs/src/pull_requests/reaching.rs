//! How a loop gets at its server, and what it does when that is down or refuses it.

use std::sync::Arc;
use std::time::Duration;

use forge_model::action::Refusal;
use forge_model::ids::CommitId;
use forge_model::run::{PullRequestEvent, PullRequestState, Remote, Run, RunEvent, RunState, Wait};
use tokio::time::{sleep, timeout};

use crate::executor::{Executor, REST};
use crate::git::Git;
use crate::hosting::{Fault, OWN_TOKEN_VARIABLE, Poller, Server};
use crate::job::{Job, Observer};
use crate::secrets::scanner_for;
use crate::step::{Step, StepError, trouble};

/// A server that is down must not keep a run from stopping.
const LAST_LOOK: Duration = Duration::from_secs(10);

impl<J: Job, O: Observer> Executor<J, O> {
    pub(super) fn remote(&self) -> Result<&Remote, Refusal> {
        self.run.spec.settings.remote.as_ref().ok_or_else(|| Refusal::new("The run has no remote to push to"))
    }

    pub(super) fn poller(&self) -> Result<Poller, Refusal> {
        Ok(Poller::of(&self.machine.pollers_folder, self.remote()?, self.machine.pull_requests.poll))
    }

    pub(super) async fn server(&mut self) -> Result<Arc<Server>, Refusal> {
        if let Some(server) = &self.watch.server {
            return Ok(server.clone());
        }
        let git = Git::at(&self.machine.variables, &self.run.spec.workspace_folder);
        let server = Arc::new(Server::of(&git, self.remote()?, &self.machine.pull_requests).await?);
        if let Some(secret) = server.secret() {
            self.machine.variables = self.machine.variables.with(OWN_TOKEN_VARIABLE, secret);
        }
        Ok(self.watch.server.insert(server).clone())
    }

    pub(super) fn masked(&self, text: &str) -> String {
        scanner_for(&self.machine.variables, &self.run.spec).mask(text)
    }

    pub(super) async fn note(&mut self, event: PullRequestEvent) -> Result<(), Refusal> {
        self.record(RunEvent::PullRequest(event)).await
    }

    /// Makes some requests in the poller's turn. If the server is down, the step ends and is taken again.
    pub(super) async fn ask_server<T>(&mut self, requests: impl AsyncFnOnce(&Server) -> Result<T, Fault>) -> Step<T> {
        let server = self.server().await?;
        let result = self.poller()?.ask(async |_| requests(&server).await).await;
        self.settle(result).await
    }

    async fn settle<T>(&mut self, result: Result<T, Fault>) -> Step<T> {
        let cause = match result {
            Ok(answer) if self.run.inner.publication.is_out_of_reach => {
                self.note(PullRequestEvent::Reached).await?;
                return Ok(answer);
            }
            Ok(answer) => return Ok(answer),
            Err(Fault::Final(cause)) => return trouble(format_args!("{cause}. Mend that, and resume the run"), ""),
            Err(Fault::Passing { cause, .. }) => cause,
        };
        let is_lasting = self.poller()?.is_cut_off();
        let known = &self.run.inner.publication;
        if !known.is_out_of_reach || self.run.reason.is_none() || known.is_cut_off != is_lasting {
            let reason = self.masked(&format!("{cause}. FORGE keeps trying"));
            self.note(PullRequestEvent::Unreachable { reason, is_lasting }).await?;
        }
        sleep(REST).await;
        Err(StepError::Interrupted)
    }

    /// The run has said so already, and it is not yet time to try again.
    pub(super) fn is_waiting_out_an_outage(&self) -> Result<bool, Refusal> {
        let has_said_so = self.run.inner.publication.is_out_of_reach && self.run.reason.is_some();
        Ok(has_said_so && self.poller()?.check_back_off().is_err())
    }

    /// Gives the tip of the remote's base.
    pub(crate) async fn fetch_base(&mut self) -> Step<CommitId> {
        self.ask_server(async |server| server.fetch_base().await).await
    }

    /// Reads the pull request if that is due. It comes before the journal's turn, since a server can be slow.
    pub(crate) async fn look_at_pull_request(&mut self) -> Step {
        let is_held = |run: &Run| matches!(run.state, RunState::Paused | RunState::Stopping);
        let Some(own) = self.run.pull_request.as_ref().filter(|_| !is_held(&self.run) && !self.run.inner.has_landed)
        else {
            return Ok(());
        };
        let number = own.number;
        let awaits_checks = matches!(own.waits_for, Some(Wait::Checks { .. } | Wait::Merge));
        if std::mem::replace(&mut self.watch.orders, self.run.inner.orders) != self.run.inner.orders {
            self.watch.hurry();
        }
        let poller = self.poller()?;
        let can_wait =
            self.run.stage != RunState::Proposed && (self.watch.is_refused || poller.check_back_off().is_err());
        if can_wait || self.is_waiting_out_an_outage()? || !self.watch.is_due(&poller, number, awaits_checks) {
            return Ok(());
        }
        let journal = self.journal.clone();
        let result = tokio::select! {
            result = self.read_pull_request(number, awaits_checks) => result,
            () = journal.wait_until(is_held) => return Ok(()),
        };
        // At any other stage it has work to do that needs no server.
        if self.run.stage != RunState::Proposed {
            self.watch.is_refused = matches!(result, Err(Fault::Final(_)));
            return Ok(());
        }
        match self.settle(result).await {
            Err(StepError::Interrupted) => Ok(()),
            settled => settled,
        }
    }

    async fn read_pull_request(&mut self, number: u64, awaits_checks: bool) -> Result<(), Fault> {
        let server = self.server().await?;
        let poller = self.poller()?;
        self.watch.look(&server, &poller, number, awaits_checks, self.run.may_merge_its_pull_request()).await
    }

    /// Reads it now, and leaves what it has seen as the watch's news.
    pub(super) async fn read_afresh(&mut self, number: u64) -> Step {
        self.watch.hurry();
        let result = self.read_pull_request(number, false).await;
        self.settle(result).await
    }

    /// For a run that is about to end unmerged. Someone may have merged its pull request and closed the task since the last poll.
    pub(crate) async fn has_just_been_merged(&mut self) -> Step<bool> {
        let Some(number) = self.run.pull_request.as_ref().map(|own| own.number) else { return Ok(false) };
        self.watch.hurry();
        let _ = timeout(LAST_LOOK, self.read_pull_request(number, false)).await;
        match self.watch.news.take().filter(|seen| seen.state == PullRequestState::Merged) {
            Some(seen) => self.note_merge(seen).await.map(|()| true),
            None => Ok(false),
        }
    }
}
