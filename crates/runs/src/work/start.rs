//! Which commit of the base the work is built on, and bringing the worktree up to the base.

use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::ids::CommitId;
use forge_model::refuse;
use forge_model::run::Remote;

use crate::executor::Executor;
use crate::git::all_it_said;
use crate::job::{Job, Observer};
use crate::trees::Tree;

impl<J: Job, O: Observer> Executor<J, O> {
    /// For a pull request it is the remote's, so that nothing unpushed on the user's own is built on.
    pub(crate) fn base_reference(&self) -> String {
        let spec = &self.run.spec;
        spec.settings.remote.as_ref().map_or_else(|| format!("refs/heads/{}", spec.base), Remote::base_reference)
    }

    /// The latest commit of the base that the worktree has, or is in the middle of merging.
    pub(crate) async fn start_of_work(&self, tree: &Tree) -> Result<CommitId, Refusal> {
        if let Some(start) = self.withdrawn_start(tree).await? {
            return Ok(start);
        }
        let base = self.base_reference();
        let merging = tree.git.commit_of("MERGE_HEAD").await;
        let words = ["merge-base", &base, "HEAD"].into_iter().chain(merging.as_ref().map(CommitId::as_str));
        Ok(tree.git.ask(&words.collect::<Vec<_>>()).await?.into())
    }

    /// The commit that the work is built on, if a reset, an amend or a rebase has taken that off the base.
    /// What a person has removed in that way is no part of the work, and must not come back with it.
    async fn withdrawn_start(&self, tree: &Tree) -> Result<Option<CommitId>, Refusal> {
        if let Some(start) = self.unpushed_start(tree).await? {
            return Ok(Some(start));
        }
        let submitted = self.run.submission.as_ref().map(|work| work.start.clone());
        let Some(start) = tree.notes().start.or(submitted) else { return Ok(None) };
        let merging = tree.git.commit_of("MERGE_HEAD").await;
        let heads: Vec<&str> = ["HEAD"].into_iter().chain(merging.as_ref().map(CommitId::as_str)).collect();
        let is_here = tree.git.commit_of(start.as_str()).await.is_some()
            && !tree.git.has_more_than(&[start.as_str()], &heads).await?;
        let is_withdrawn = is_here && tree.git.has_more_than(&[start.as_str()], &[&self.base_reference()]).await?;
        Ok(is_withdrawn.then_some(start))
    }

    /// The latest commit that the worktree has of the user's own base, if the remote's lacks it. That is no part of the work either.
    async fn unpushed_start(&self, tree: &Tree) -> Result<Option<CommitId>, Refusal> {
        if !self.run.lands_by_pull_request() {
            return Ok(None);
        }
        let local = format!("refs/heads/{}", self.run.spec.base);
        let Ok(start) = tree.git.ask(&["merge-base", &local, "HEAD"]).await.map(CommitId::from) else {
            return Ok(None);
        };
        let is_unpushed = tree.git.has_more_than(&[start.as_str()], &[&self.base_reference()]).await?;
        Ok((is_unpushed && tree.notes().undone.as_ref() != Some(&start)).then_some(start))
    }

    /// Merges the base into the worktree, and leaves any conflicts for the agent.
    pub(crate) async fn catch_up(&self, tree: &Tree) -> Result<(), Refusal> {
        let git = tree.git.without_hooks().as_someone().await;
        if git.commit_of("MERGE_HEAD").await.is_some() {
            return Ok(());
        }
        let base = self.base_reference();
        let tip = git.commit_of(&base).await;
        // A commit with the base's files that descends from the withdrawn one makes the merge undo what that did.
        let withdrawn = self.withdrawn_start(tree).await?;
        let incoming = match &withdrawn {
            Some(start) => {
                let files = format!("{base}^{{tree}}");
                let parents = ["-p", &base, "-p", start.as_str()];
                git.ask(&[&["commit-tree", "--no-gpg-sign", "-m", "The base"], &parents[..], &[&files]].concat())
                    .await?
            }
            None => base,
        };
        self.merge_into(tree, &incoming).await?;
        tree.note(|notes| {
            notes.start = tip;
            notes.undone = withdrawn.or(notes.undone.take());
        })
    }

    /// Leaves any conflicts for the agent.
    pub(crate) async fn merge_into(&self, tree: &Tree, incoming: &str) -> Result<(), Refusal> {
        let git = tree.git.without_hooks().as_someone().await;
        self.clear_the_way(tree, &git.differing(&[&format!("HEAD...{incoming}")]).await?).await?;
        // This commit is folded into the work's, so it needs neither hooks nor a signature.
        let plain = ["--no-ff", "--no-squash", "--commit", "--no-edit", "--no-gpg-sign", "--no-verify-signatures"];
        let output = git.try_to(&[&["merge", "--quiet", "--no-autostash"], &plain[..], &[incoming]].concat()).await?;
        if !output.status.success() && git.conflicts().await?.is_empty() {
            refuse!("git merge failed in its worktree: {}", shorten(&all_it_said(output), 600));
        }
        Ok(())
    }
}
