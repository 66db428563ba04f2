//! A pull request's branch is shared with people. The run keeps its work as one commit, and the branch only ever gains commits.

use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::ids::{CommitId, TreeId};
use forge_model::run::{PullRequestEvent, Pushed, Submission};

use crate::executor::Executor;
use crate::git::Git;
use crate::job::{Job, Observer};
use crate::step::Step;
use crate::work::is_in_a_store;

impl<J: Job, O: Observer> Executor<J, O> {
    /// Merges what has changed on the branch since `known` into the worktree, however that was pushed.
    pub(super) async fn take_in_their_commits(
        &mut self,
        branch: String,
        tip: CommitId,
        known: Option<&CommitId>,
    ) -> Step {
        let tree = self.enter_worktree().await?;
        let git = tree.git.without_hooks().as_someone().await;
        let mut incoming = tip.to_string();
        // Neither side need descend from it: the work is folded, and the branch may have been rebased.
        if let Some(known) = known
            && git.commit_of(known.as_str()).await.is_some()
        {
            git.ask(&["update-ref", "HEAD", &with_parent(&git, "HEAD", known).await?]).await?;
            incoming = with_parent(&git, &incoming, known).await?;
        }
        self.merge_into(&tree, &incoming).await?;
        let pushed = Pushed { branch, head: tip, work: None };
        self.note(PullRequestEvent::Pushed { pushed }).await?;
        self.send_back_any_conflicts("what others have pushed to its branch", git.conflicts().await?).await
    }

    /// A commit with the work's files that follows `tip`, which is `tip` itself if that has them.
    pub(super) async fn commit_to_push(&self, work: &Submission, tip: Option<&CommitId>) -> Result<CommitId, Refusal> {
        let git = self.checkout().without_hooks().as_someone().await;
        let message = self.public_message(work).await?;
        let mut parents = Vec::from_iter(tip);
        let files = match tip {
            None if message == git.message_of(&work.commit).await? => return Ok(work.commit.clone()),
            None => work.tree.clone(),
            Some(tip) => self.with_their_files(work, tip).await?,
        };
        match tip {
            Some(tip) if git.is_ancestor(&work.start, tip).await? => {
                if git.tree_of(tip).await? == files {
                    return Ok(tip.clone());
                }
            }
            _ => parents.push(&work.start),
        }
        let is_signed = git.ask(&["config", "--type=bool", "commit.gpgSign"]).await.is_ok_and(|word| word == "true");
        let mut words = vec!["commit-tree", if is_signed { "--gpg-sign" } else { "--no-gpg-sign" }, "-m", &message];
        words.extend(parents.into_iter().flat_map(|parent| ["-p", parent.as_str()]));
        words.push(files.as_str());
        Ok(git.ask(&words).await?.into())
    }

    /// A run leaves some files out of its work, such as the tasks. A person's change to those stays on the branch.
    async fn with_their_files(&self, work: &Submission, tip: &CommitId) -> Result<TreeId, Refusal> {
        let git = self.checkout().top().await?.without_hooks();
        let is_left_out =
            |path: &PathBuf| is_in_a_store(path) || work.left_out.iter().any(|item| path.starts_with(&item.path));
        let mut theirs = git.differing(&[&format!("{}...{tip}", work.start)]).await?;
        theirs.retain(is_left_out);
        if theirs.is_empty() {
            return Ok(work.tree.clone());
        }
        let folder = tempfile::tempdir().map_err(Refusal::new)?;
        let git = with_index(git, &folder.path().join("index"));
        git.ask(&["read-tree", work.tree.as_str()]).await?;
        git.for_each(&["reset", "--quiet", tip.as_str()], &theirs).await?;
        Ok(git.ask(&["write-tree"]).await?.into())
    }
}

/// A commit with the same files and one more parent. It is folded away, and never pushed.
async fn with_parent(git: &Git, commit: &str, parent: &CommitId) -> Result<String, Refusal> {
    let files = format!("{commit}^{{tree}}");
    git.ask(&["commit-tree", "--no-gpg-sign", "-m", "The branch", "-p", commit, "-p", parent.as_str(), &files]).await
}

fn with_index(mut git: Git, file: &Path) -> Git {
    git.variables = git.variables.with("GIT_INDEX_FILE", &file.to_string_lossy());
    git.with("core.sparseCheckout=false").with("core.splitIndex=false")
}
