//! Makes the work one commit on the base. The agent's own commits are folded in, so nothing held back stays in the history.

use std::collections::BTreeMap;
use std::path::PathBuf;

use forge_host::files;
use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::ids::CommitId;
use forge_model::run::{Driver, Exclusion, LeftOut, Submission};

use super::message::Style;
use super::survey::{Survey, describe, is_in_a_store};
use crate::executor::Executor;
use crate::git::{Git, all_it_said};
use crate::job::{Job, Observer};
use crate::secrets::scanner_for;
use crate::step::{Judged, Step, fault, trouble};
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
        self.pause_if_it_moved_the_base(&tree).await?;
        let is_merging = git.commit_of("MERGE_HEAD").await.is_some();
        let start = self.start_of_work(&tree).await?;
        let mut survey = self.survey_work(&tree, &start).await?;
        let vendored = survey.apart.iter().filter(|(_, why)| **why == Exclusion::Vendored);
        tree.note(|notes| {
            notes.start = Some(start.clone());
            notes.vendored.extend(vendored.map(|(folder, _)| folder.display().to_string()));
        })?;
        self.screen(git, &mut survey).await?;
        let leads_in_here =
            |path: &&PathBuf| git.folder.join(path).read_link().is_ok_and(|to| to.starts_with(&git.folder));
        if let Some(link) = survey.changed.iter().find(leads_in_here) {
            return fault(
                format_args!("{} is a link to a full path in its worktree", link.display()),
                "Make it relative",
            );
        }
        stage(git, &survey, &start).await?;

        if self.run.has_conflict || is_merging {
            let marked = self.files_with_markers(git, &start).await?;
            if !marked.is_empty() {
                return fault("Its work still has conflict markers", marked.join("\n"));
            }
        }
        let commit = match self.commit_index(&tree, &start, &survey).await? {
            Ok(commit) => commit,
            Err(rejection) => return Ok(Err(rejection)),
        };
        let left_out = self.list_left_out(git, survey).await?;
        Ok(Ok(Submission { tree: git.tree_of(&commit).await?, commit, start, left_out }))
    }

    /// The same work, with what it leaves out sorted again.
    pub(crate) async fn with_fresh_list(&self, work: Submission) -> Result<Submission, Refusal> {
        let tree = self.worktree().await?;
        let mut survey = self.survey_work(&tree, &work.start).await?;
        self.screen(&tree.git, &mut survey).await?;
        Ok(Submission { left_out: self.list_left_out(&tree.git, survey).await?, ..work })
    }

    async fn list_left_out(&self, git: &Git, survey: Survey) -> Result<Vec<LeftOut>, Refusal> {
        let mut left_out = self.work_elsewhere(git).await?;
        left_out.extend(survey.apart.into_iter().map(|(path, why)| describe(&git.folder, &path, why)));
        left_out.sort_by_key(|item| (!item.why.is_held_back(), item.why.is_disposable()));
        left_out.truncate(MOST_LEFT_OUT);
        Ok(left_out)
    }

    /// Git's own search skips files that have `-diff`, and takes an underlined heading for a marker.
    async fn files_with_markers(&self, git: &Git, start: &CommitId) -> Result<Vec<String>, Refusal> {
        let count_in = async |place: &str| {
            let words = ["grep", "--text", "--count", "--no-color", "-z", "-E", "^(<{7,}|>{7,}) ", place, "--"];
            let found = files::decode(git.try_to(&words).await?.stdout);
            let count = |line: &str| {
                let (path, count) = line.strip_prefix(&format!("{place}:"))?.split_once('\0')?;
                Some((path.to_owned(), count.parse::<usize>().ok()?))
            };
            Ok::<_, Refusal>(found.lines().filter_map(count).collect::<BTreeMap<_, _>>())
        };
        let mut marked = count_in(&git.ask(&["write-tree"]).await?).await?;
        for commit in [start].into_iter().chain(self.run.submission.as_ref().map(|work| &work.commit)) {
            let before = count_in(commit.as_str()).await?;
            marked.retain(|path, count| before.get(path) < Some(count));
        }
        Ok(marked.into_keys().collect())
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
        // That may have been taken off the base.
        let earlier_start = self.run.submission.as_ref().map(|work| format!("^{}", work.start));
        let landed = self.run.spec.source.as_ref().and_then(|source| Some(format!("^{}", source.landed.as_ref()?.0)));
        let mut words =
            vec!["log", "--ignore-missing", "--no-show-signature", "--no-merges", "--reverse", "--format=%s"];
        words.extend([range.as_str()].into_iter().chain(earlier_start.as_deref()).chain(landed.as_deref()));
        let own = git.lines(&words).await?;
        let messages = Style::of(git, start.as_str()).await?.for_work(&self.run.spec, &self.public_report(), &own);
        let scanner = scanner_for(&self.machine.variables, &self.run.spec);
        Ok(messages.iter().map(|message| scanner.mask(message)).collect())
    }

    /// The agent's last words, for git and for its task. A plain command's are raw output, which stays in its run.
    pub(crate) fn public_report(&self) -> String {
        match (&self.run.spec.settings.driver, self.run.attempts.last()) {
            (Driver::Agent(_), Some(attempt)) => {
                shorten(&scanner_for(&self.machine.variables, &self.run.spec).mask(&attempt.report), 2_000)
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
