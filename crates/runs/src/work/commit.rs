//! Makes the work one commit on the base. The agent's own commits are folded in, so nothing held back stays in the history.

use std::path::PathBuf;

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::ids::CommitId;
use forge_model::run::{Driver, Exclusion, LeftOut, Submission};

use super::survey::{Survey, describe, is_in_a_store};
use super::{Style, scanner_for};
use crate::checking::{Judged, fault};
use crate::executor::{Executor, Step, trouble};
use crate::git::{Git, all_it_said};
use crate::job::{Job, Observer};
use crate::trees::{Purpose, Tree};

/// What a journal's line lists at most. What is held back comes first.
const MOST_LEFT_OUT: usize = 500;

impl<J: Job, O: Observer> Executor<J, O> {
    pub(crate) async fn commit_work(&mut self) -> Judged<Submission> {
        let tree = self.enter_worktree().await?;
        // Its hooks may need that.
        self.set_up_worktree(&tree).await?;
        let git = &tree.git;
        self.return_to_own_branch(git).await?;
        let merging = git.commit_of("MERGE_HEAD").await;
        let start = self.start_of_work(&tree).await?;
        let mut survey = self.survey_work(&tree, &start).await?;
        self.screen(git, &mut survey).await?;
        stage(git, &survey, &start).await?;

        if self.run.has_conflict || merging.is_some() {
            let complaints = files::decode(git.try_to(&["diff", "--cached", "--check", start.as_str()]).await?.stdout);
            let markers: Vec<&str> = complaints.lines().filter(|line| line.ends_with("conflict marker")).collect();
            if !markers.is_empty() {
                return fault("Its work still has conflict markers", markers.join("\n"));
            }
        }
        let commit = match self.commit_index(&tree, &start, &survey).await? {
            Ok(commit) => commit,
            Err(rejection) => return Ok(Err(rejection)),
        };
        let mut left_out = self.other_branches(git).await?;
        left_out.extend(survey.apart.into_iter().map(|(path, why)| describe(&git.folder, &path, why)));
        left_out.sort_by_key(|item| (!item.why.is_held_back(), item.why.is_disposable()));
        left_out.truncate(MOST_LEFT_OUT);
        Ok(Ok(Submission { tree: git.tree_of(&commit).await?, commit, start, left_out }))
    }

    /// The latest commit of the base that the worktree has, or is in the middle of merging.
    pub(crate) async fn start_of_work(&self, tree: &Tree) -> Result<CommitId, Refusal> {
        let base = format!("refs/heads/{}", self.run.charter.base);
        let merging = tree.git.commit_of("MERGE_HEAD").await;
        let words = ["merge-base", &base, "HEAD"].into_iter().chain(merging.as_ref().map(CommitId::as_str));
        Ok(tree.git.ask(&words.collect::<Vec<_>>()).await?.into())
    }

    /// An agent may make a branch of its own. The run's branch is brought to where that is, and the other is left alone.
    async fn return_to_own_branch(&self, git: &Git) -> Result<(), Refusal> {
        let branch = &self.workplace()?.branch;
        if git.branch().await.ok().as_ref() == Some(branch) {
            return Ok(());
        }
        let (git, own) = (git.without_hooks(), format!("refs/heads/{branch}"));
        let base = format!("refs/heads/{}", self.run.charter.base);
        if let Some(tip) = git.tip_of(branch).await
            && !git.ask(&["rev-list", "--max-count=1", tip.as_str(), "--not", "HEAD", &base]).await?.is_empty()
        {
            git.ask(&["branch", "--force", &format!("{branch}-earlier-{tip:.8}"), tip.as_str()]).await?;
        }
        git.ask(&["update-ref", "--create-reflog", "-m", "Take up the agent's own branch", &own, "HEAD"]).await?;
        git.ask(&["symbolic-ref", "HEAD", &own]).await.map(drop)
    }

    /// Branches and stashes with work from this worktree that the run's branch has never had.
    async fn other_branches(&self, git: &Git) -> Result<Vec<LeftOut>, Refusal> {
        let branch = &self.workplace()?.branch;
        let log_of = async |name: &str| {
            git.lines(&["reflog", "show", "--no-show-signature", "--format=%H %gs", name, "--"])
                .await
                .unwrap_or_default()
        };
        let (of_the_tree, of_the_branch) = (log_of("HEAD").await, log_of(&format!("refs/heads/{branch}")).await);
        let base = format!("refs/heads/{}", self.run.charter.base);
        let taken_up: Vec<&str> = of_the_branch.iter().filter_map(|line| line.split(' ').next()).collect();
        let mut names = Vec::new();
        for line in git.lines(&["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads"]).await? {
            let (tip, name) = line.split_once(' ').unwrap_or_default();
            let was_made_here = of_the_tree.iter().any(|entry| entry.starts_with(&format!("{tip} commit")));
            let untaken = [&["rev-list", "--max-count=1", tip, "--not", "HEAD", &base], &taken_up[..]].concat();
            if name.starts_with(&format!("{branch}-earlier-"))
                || (was_made_here && !git.ask(&untaken).await?.is_empty())
            {
                names.push(name.to_owned());
            }
        }
        let stashes = git.lines(&["stash", "list", "--format=%gd %gs"]).await?;
        let own_stashes = stashes.iter().filter(|line| line.contains(&format!("n {branch}: ")));
        names.extend(own_stashes.filter_map(|line| Some(line.split_once(' ')?.0.to_owned())));
        Ok(names.into_iter().map(|path| LeftOut { path, size: None, why: Exclusion::Branch, version: 0 }).collect())
    }

    /// Gives the commit that has the index's files on top of `start`, which is `start` itself if there is no change.
    async fn commit_index(&self, tree: &Tree, start: &CommitId, survey: &Survey) -> Judged<CommitId> {
        let git = &tree.git;
        let files = git.ask(&["write-tree"]).await?;
        let head = CommitId::from(git.ask(&["rev-parse", "HEAD"]).await?);
        let is_as_submitted = self
            .run
            .submission
            .as_ref()
            .is_some_and(|work| (&work.commit, &work.start, work.tree.as_str()) == (&head, start, files.as_str()));
        if is_as_submitted {
            return Ok(Ok(head));
        }
        let messages = self.messages(git, start).await?;
        let had_start = git.is_ancestor(start, &head).await?;
        let move_to = async |commit: &CommitId| git.without_hooks().ask(&["update-ref", "HEAD", commit.as_str()]).await;
        move_to(start).await?;
        git.ask(&["merge", "--quit"]).await?;
        if files == git.tree_of(start).await?.as_str() {
            return Ok(Ok(start.clone()));
        }
        let committed = self.commit_with_hooks(git, &messages, start, survey).await;
        if !matches!(committed, Ok(Ok(()))) {
            if had_start {
                move_to(&head).await?;
            }
            return Ok(committed?.map(|()| head));
        }
        self.undo_hooks_additions(git, start, survey).await?;
        Ok(Ok(git.ask(&["rev-parse", "HEAD"]).await?.into()))
    }

    async fn messages(&self, git: &Git, start: &CommitId) -> Result<Vec<String>, Refusal> {
        let range = format!("{start}..HEAD");
        let own = git.lines(&["log", "--no-show-signature", "--no-merges", "--reverse", "--format=%s", &range]).await?;
        let messages = Style::of(git, start.as_str()).await?.for_work(&self.run.charter, &self.public_report(), &own);
        let scanner = scanner_for(&self.machine.variables, &self.run.charter);
        Ok(messages.iter().map(|message| scanner.mask(message)).collect())
    }

    /// The agent's last words, for git and for its task. A plain command's are raw output, which stays in its run.
    pub(crate) fn public_report(&self) -> String {
        match (&self.run.charter.settings.driver, self.run.attempts.last()) {
            (Driver::Agent(_), Some(attempt)) => {
                shorten(&scanner_for(&self.machine.variables, &self.run.charter).mask(&attempt.report), 2_000)
            }
            _ => String::new(),
        }
    }

    /// Only an objection to the files themselves is the agent's to mend.
    async fn commit_with_hooks(&self, git: &Git, messages: &[String], start: &CommitId, survey: &Survey) -> Judged {
        let committer = git.as_someone().await;
        let try_with = async |message: &str| {
            let output = committer.try_to(&["commit", "--quiet", "--cleanup=whitespace", "--message", message]).await?;
            Ok::<_, Refusal>((!output.status.success()).then(|| all_it_said(output)))
        };
        let Some(refusal) = try_with(&messages[0]).await? else { return Ok(Ok(())) };
        // Some hooks mend the files, and fail to say that they have.
        stage(git, survey, start).await?;
        if let Some(objection) = git.objection_of("pre-commit", None).await? {
            self.pause_if_the_hook_is_broken(start).await?;
            return fault("The project's pre-commit hook refused its work", objection);
        }
        for message in messages {
            if try_with(message).await?.is_none() {
                return Ok(Ok(()));
            }
        }
        let remedy = format!("mend that, or commit it yourself in {}, and resume", git.folder.display());
        trouble(format_args!("Its work is finished, but a hook or the signing refuses each commit; {remedy}"), refusal)
    }

    async fn pause_if_the_hook_is_broken(&self, start: &CommitId) -> Step {
        let checks = self.take_check_tree(Purpose::Attempt).await?;
        checks.switch_to(start).await?;
        // On the base itself, a failure of the set-up is trouble.
        drop(self.set_up_for(&checks, start).await?);
        let Some(objection) = checks.tree.git.objection_of("pre-commit", None).await? else { return Ok(()) };
        let advice = if self.run.setup.is_none() { "; if it needs dependencies, resume with a set-up" } else { "" };
        trouble(format_args!("The project's pre-commit hook fails without the work too{advice}"), objection)
    }

    /// A tracker's hook adds its export to each commit, and a formatter's may add whatever is in the worktree.
    async fn undo_hooks_additions(&self, git: &Git, start: &CommitId, survey: &Survey) -> Result<(), Refusal> {
        let mut added = git.differing(&[start.as_str(), "HEAD"]).await?;
        let is_apart = |path: &PathBuf| {
            path.ancestors()
                .any(|above| survey.apart.contains_key(above) || survey.provided.iter().any(|own| own == above))
        };
        added.retain(|path| {
            is_in_a_store(path) || (is_apart(path) && !survey.changed.contains(path) && !survey.deleted.contains(path))
        });
        if added.is_empty() {
            return Ok(());
        }
        git.for_each(&["reset", "--quiet", start.as_str()], &added).await?;
        let committer = git.without_hooks().as_someone().await;
        committer.ask(&["commit", "--quiet", "--amend", "--no-edit", "--allow-empty"]).await.map(drop)
    }

    /// Merges the base into the worktree, and leaves any conflicts for the agent.
    pub(crate) async fn catch_up(&self, tree: &Tree) -> Result<(), Refusal> {
        let git = tree.git.without_hooks().as_someone().await;
        if git.commit_of("MERGE_HEAD").await.is_some() {
            return Ok(());
        }
        let base = format!("refs/heads/{}", self.run.charter.base);
        self.clear_the_way(tree, &git.differing(&[&format!("HEAD...{base}")]).await?).await?;
        // This commit is folded into the work's, so it needs neither hooks nor a signature.
        let plain = ["--no-ff", "--no-squash", "--commit", "--no-edit", "--no-gpg-sign", "--no-verify-signatures"];
        let output = git.try_to(&[&["merge", "--quiet", "--no-autostash"], &plain[..], &[&base]].concat()).await?;
        if !output.status.success() && git.conflicts().await?.is_empty() {
            forge_model::refuse!("git merge failed in its worktree: {}", shorten(&all_it_said(output), 600));
        }
        Ok(())
    }
}

/// Makes the index `start` with exactly the surveyed changes.
async fn stage(git: &Git, survey: &Survey, start: &CommitId) -> Result<(), Refusal> {
    let mut staged = git.differing(&["--cached", start.as_str()]).await?;
    let wanted: std::collections::HashSet<&PathBuf> = survey.changed.iter().chain(&survey.deleted).collect();
    staged.retain(|path| !wanted.contains(path));
    git.for_each(&["reset", "--quiet", start.as_str()], &staged).await?;
    git.for_each(&["update-index", "--force-remove"], &survey.deleted).await?;
    git.for_each(&["update-index", "--add", "--replace"], &survey.changed).await?;
    // A conflict that was resolved to what the base has is in neither list.
    let unmerged = git.differing(&["--diff-filter=U"]).await?;
    git.for_each(&["reset", "--quiet", start.as_str()], &unmerged).await
}
