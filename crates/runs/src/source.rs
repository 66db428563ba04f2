//! The start and the unhappy end of a run that only lands someone else's branch. It works on a copy, and leaves theirs alone.

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::run::{Outcome, RunEvent, Source};

use crate::branches::the_rest_on;
use crate::executor::Executor;
use crate::job::{Job, Observer};
use crate::journal::unusable;
use crate::secrets::scanner_for;
use crate::step::Step;

impl<J: Job, O: Observer> Executor<J, O> {
    pub(crate) async fn copy_source(&mut self, source: &Source) -> Step {
        if self.run.lands_by_pull_request() {
            self.fetch_base().await?;
        }
        let git = self.checkout().as_someone().await;
        let mut commit = source.commit.to_string();
        // The base has the earlier part as another commit, with which the rest would conflict.
        if let Some((_, on_the_base)) = &source.landed {
            let files = format!("{commit}^{{tree}}");
            let parents = ["-p", &commit, "-p", on_the_base.as_str()];
            commit = git
                .ask(&[&["commit-tree", "--no-gpg-sign", "-m", "The rest"], &parents[..], &[&files]].concat())
                .await?;
        } else if let Some(rest) = the_rest_on(&git, &self.base_reference(), &commit).await? {
            commit = rest;
        }
        git.ask(&["update-ref", &format!("refs/heads/{}", self.workplace()?.branch), &commit]).await?;
        let folder = self.journal.attempt(1);
        let words = format!("This run has no agent. It lands {} as it was at {}.\n", source.branch, source.commit);
        let written = files::create_private_folder(&folder.path)
            .and_then(|()| files::replace(&folder.prompt_file(), words.as_bytes()));
        written.map_err(|error| unusable(&folder.path, &error))?;
        Ok(self.record(RunEvent::Copied).await?)
    }

    /// In place of another attempt.
    pub(crate) async fn hand_back(&mut self, source: &Source) -> Step {
        let base = &self.run.spec.base;
        let last = self.run.attempts.last();
        let (reason, detail) = match (
            self.run.notes.last(),
            last.and_then(|one| one.rejection.as_ref()),
            last.and_then(|one| one.outcome.as_ref()),
        ) {
            (Some(note), ..) => ("A person has asked for more work", note.as_str()),
            (_, Some(rejection), _) => (rejection.reason.as_str(), rejection.detail.as_str()),
            (.., Some(Outcome::Failed { reason, detail })) => (reason.as_str(), detail.as_str()),
            _ => ("It was interrupted", ""),
        };
        let first =
            if self.run.inner.is_behind { format!("Merge {base} into your branch, mend") } else { "Mend".into() };
        let message = format!(
            "Your branch {} was not merged into {base}. {reason}.\n\n{detail}\n\n{first} that and commit. A person will then land it again.",
            source.branch
        );
        let scanner = scanner_for(&self.machine.variables, &self.run.spec);
        let reason = match self.job.tell_the_author(&scanner.mask(&message)).await {
            Ok(name) => format!("{reason}. {name} has been told"),
            Err(cause) => format!("{reason}. No agent was told: {cause}"),
        };
        self.stop(scanner.mask(&reason)).await
    }

    pub(crate) async fn discard_copy(&self) -> Result<(), Refusal> {
        let checkout = self.checkout();
        self.worktree().await?.remove(&checkout).await?;
        checkout.ask(&["update-ref", "-d", &format!("refs/heads/{}", self.workplace()?.branch)]).await.map(drop)
    }
}
