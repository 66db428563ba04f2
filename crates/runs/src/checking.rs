//! Commits finished work, and runs the check on a clean checkout of that commit.

use std::fs;
use std::path::{Path, PathBuf};

use forge_host::files::Stamp;
use forge_host::process::Variables;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::format::{shorten, some_of};
use forge_model::run::{Attempt, Cut, Outcome, Rejection, RunEvent, Submission};
use tokio::process::Command;
use tokio::time::sleep;

use crate::executor::Executor;
use crate::job::{Job, Mark, Observer};
use crate::journal::{last_lines, unusable};
use crate::programs::{Clock, Program};
use crate::step::{Failure, GLANCE, Judged, Step, StepError, fault, trouble};
use crate::trees::{CheckTree, Purpose, Tree, usual_setup};

/// What a shell gives for a command that it cannot find.
const NOT_FOUND: i32 = 127;

pub(crate) fn names(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.display().to_string()).collect()
}

/// `who` starts the sentence that says how the shell command `line` failed, if it did.
pub(crate) fn failure_of(who: &str, line: &str, exit: Result<i32, Cut>, log: &Path) -> Step<Option<Failure>> {
    let reason = match exit.map_err(|cut| cut.outcome(who, "")) {
        Ok(0) => return Ok(None),
        Ok(status) => format!("{who} ended with status {status}"),
        Err(Outcome::Interrupted) => return Err(StepError::Interrupted),
        Err(outcome) => outcome.summary(),
    };
    let tail = last_lines(log, 6_000).unwrap_or_default().join("\n");
    Ok(Some(Failure { reason, detail: format!("$ {line}\n{tail}"), status: exit.ok() }))
}

impl<J: Job, O: Observer> Executor<J, O> {
    pub(crate) async fn check_work(&mut self) -> Step {
        let judging = async |executor: &mut Self| match executor.commit_and_check().await? {
            Ok(()) => executor.get_a_second_opinion().await,
            failed => Ok(failed),
        };
        let (judged, _turn) = self.interruptible(judging).await?;
        let Some(attempt) = self.run.open_attempt().cloned() else { return Ok(()) };
        let outcome = match judged {
            Ok(()) => Outcome::Succeeded,
            Err(Rejection { reason, detail }) => Outcome::Failed { reason, detail },
        };
        let job_status = self.job.job_status(&self.run).await?;
        if outcome == Outcome::Succeeded && job_status.lost.is_none() && !job_status.is_astray && !job_status.is_closed
        {
            self.job.mark(Mark::InReview).await?;
        }
        let Attempt { exit_status, report, .. } = attempt;
        Ok(self.record(RunEvent::AttemptEnded { outcome, exit_status, report }).await?)
    }

    /// The branch has moved since the check, or the journal names no commit that was checked.
    pub(crate) async fn has_unchecked_commit(&self) -> Result<bool, Refusal> {
        let branch = &self.workplace()?.branch;
        let Some(tip) = self.checkout().tip_of(branch).await else {
            forge_model::refuse!("The branch {branch} has gone, or its repository cannot be read")
        };
        Ok(self.run.submission.as_ref().is_none_or(|work| work.commit != tip))
    }

    async fn commit_and_check(&mut self) -> Judged {
        loop {
            let work = match self.commit_work().await? {
                Ok(work) => work,
                Err(rejection) => return Ok(Err(rejection)),
            };
            self.record(RunEvent::Committed { submission: work.clone() }).await?;
            if self.run.check.is_none() {
                return Ok(Ok(()));
            }
            if self.is_away() {
                return self.check_on_its_host(&work).await;
            }
            let checks = self.take_check_tree(Purpose::Attempt).await?;
            checks.switch_to(&work.commit).await?;
            if let Err(rejection) = self.set_up_for(&checks, &work.start).await? {
                return Ok(Err(rejection));
            }
            let added = self.added_files(&checks.tree, &work).await?;
            let verdict = self.run_check(&checks.tree, "check").await?;
            self.note_what_it_made(&checks.tree, &work, verdict.is_some()).await?;
            if let Some(failure) = verdict {
                self.pause_if_it_needs_a_setup(&checks.tree, &failure).await?;
                return fault(failure.reason, failure.detail);
            }
            match self.outputs_among(added, &checks).await? {
                none if none.is_empty() => return self.refuse_repairs(&checks.tree).await,
                outputs => self.record(RunEvent::CheckMade { paths: names(&outputs) }).await?,
            }
        }
    }

    /// `name` is its log's, in the latest attempt's folder.
    pub(crate) async fn run_check(&self, tree: &Tree, name: &str) -> Step<Option<Failure>> {
        let Some(line) = &self.run.check else { return Ok(None) };
        let stem = self.journal.attempt(self.run.attempts.len()).path.join(name);
        self.run_line("The check", line, tree, stem).await
    }

    /// `who` starts the sentence that says how it failed.
    pub(crate) async fn run_line(&self, who: &str, line: &str, tree: &Tree, stem: PathBuf) -> Step<Option<Failure>> {
        let unusable = |error| unusable(&tree.folder, &error);
        let mut program = Program::afresh(stem).map_err(unusable)?;
        let mut command = self.command_for(&program, &tree.git.variables, &tree.folder);
        command.args(["/bin/sh", "-c", line]);
        program.start(command).map_err(unusable)?;
        let mut clock = Clock::new(Timestamp::now(), self.run.spec.settings.limits.deadline_seconds, None);
        let exit = loop {
            match clock.end_of(&mut program) {
                Some(exit) => break exit,
                None => sleep(GLANCE).await,
            }
        };
        self.end_programs().await;
        failure_of(who, line, exit, &program.log())
    }

    pub(crate) fn command_for(&self, program: &Program, variables: &Variables, folder: &Path) -> Command {
        let mut command = program.command(&self.machine.forge, &self.journal.loop_lock_file(), variables, folder);
        command.envs(self.job.variables());
        // A tmux server of the run's own is ended with the run, as a session on the user's would not be.
        command.env_remove("TMUX").env_remove("TMUX_PANE").env("TMUX_TMPDIR", self.journal.folder());
        command
    }

    /// A check that has changed tracked files has passed on other files than those that were committed.
    pub(crate) async fn refuse_repairs(&self, tree: &Tree) -> Judged {
        let changed = tree.git.edited(None).await?;
        if changed.is_empty() {
            return Ok(Ok(()));
        }
        let patch = tree.git.ask(&["diff", "--no-color", "--no-ext-diff"]).await?;
        tree.git.ask(&["add", "--update"]).await?;
        self.run_check(tree, "again").await?;
        let restless = tree.git.edited(None).await?;
        if !restless.is_empty() {
            let files = some_of(&names(&restless));
            let remedy = "have git ignore what the check writes, or make the check read-only";
            return trouble(format_args!("The check changes {files} each time, so no commit can pass; {remedy}"), "");
        }
        let reason = format!("The check passed only after it had changed {}", some_of(&names(&changed)));
        fault(reason, format_args!("Run it yourself, and keep what it changes:\n{}", shorten(&patch, 6_000)))
    }

    /// The files that the work adds, but for those that a person has included, each as it now is.
    async fn added_files(&self, tree: &Tree, work: &Submission) -> Step<Vec<(PathBuf, Option<Stamp>)>> {
        let mut added = tree.git.differing(&["--diff-filter=A", work.start.as_str(), work.commit.as_str()]).await?;
        added.retain(|path| self.run.inner.included.iter().all(|file| !path.starts_with(&file.path)));
        Ok(added.into_iter().map(|path| (path.clone(), Stamp::of(&tree.git.folder.join(path)))).collect())
    }

    /// Of the added files, those that are only there because the agent ran the check. It finds out by running it without them.
    async fn outputs_among(&self, added: Vec<(PathBuf, Option<Stamp>)>, checks: &CheckTree) -> Step<Vec<PathBuf>> {
        let tree = &checks.tree;
        let on_disk = |path: &Path| tree.git.folder.join(path);
        let mut rewritten = Vec::new();
        let mut of_a_failure = Vec::new();
        for (path, before) in added.into_iter().filter(|(path, _)| on_disk(path).is_file()) {
            if Stamp::of(&on_disk(&path)) != before {
                rewritten.push(path);
            } else if self.run.inner.check_litter.iter().any(|name| path == Path::new(name)) {
                of_a_failure.push(path);
            }
        }
        if rewritten.is_empty() && of_a_failure.is_empty() {
            return Ok(Vec::new());
        }
        tree.git.ask(&["add", "--update"]).await?;
        let as_the_check_left_it = tree.git.ask(&["write-tree"]).await?;
        for path in rewritten.iter().chain(&of_a_failure) {
            fs::remove_file(on_disk(path)).map_err(|error| unusable(path, &error))?;
        }
        let passes_without = self.run_check(tree, "again").await?.is_none();
        // A formatter only rewrites a source file, and a snapshot comes back where a failure's report does not.
        rewritten.retain(|path| on_disk(path).exists());
        of_a_failure.retain(|path| passes_without && !on_disk(path).exists());
        tree.git.ask(&["read-tree", "--reset", "-u", &as_the_check_left_it]).await?;
        tree.git.ask(&["reset", "--quiet"]).await?;
        Ok([rewritten, of_a_failure].concat())
    }

    /// The folders that git ignores are then known for build output, and a failed check's files for litter.
    async fn note_what_it_made(&mut self, tree: &Tree, work: &Submission, has_failed: bool) -> Step {
        let strays = tree.strays_not_provided().await?;
        let known = &self.run.inner;
        let mut folders = strays.ignored;
        folders.retain(|path| tree.git.folder.join(path).is_dir());
        let folders: Vec<String> =
            names(&folders).into_iter().filter(|name| !known.check_outputs.contains(name)).collect();
        let litter =
            names(&strays.untracked).into_iter().filter(|name| has_failed && !known.check_litter.contains(name));
        let litter: Vec<String> = litter.take(200).collect();
        if !folders.is_empty() {
            self.record(RunEvent::CheckMade { paths: folders }).await?;
            // The review must not say that they will be kept.
            let submission = self.with_fresh_list(work.clone()).await?;
            self.record(RunEvent::Committed { submission }).await?;
        }
        if !litter.is_empty() {
            self.record(RunEvent::CheckLittered { paths: litter }).await?;
        }
        Ok(())
    }

    /// No agent can mend that a clean checkout has no dependencies.
    async fn pause_if_it_needs_a_setup(&self, tree: &Tree, failure: &Failure) -> Step {
        if self.run.setup.is_some() || self.run.inner.declines_a_setup {
            return Ok(());
        }
        let worktree = self.worktree().await?;
        let is_missing = |name: &&str| {
            let lacks = |own: &Path, others: &Path| others.join(name).is_dir() && !own.join(name).exists();
            lacks(&tree.folder, &worktree.folder)
                || (failure.status == Some(NOT_FOUND) && lacks(&tree.folder, &self.checkout().folder))
        };
        let Some(missing) = ["node_modules", ".venv", "venv"].into_iter().find(is_missing) else { return Ok(()) };
        let command = usual_setup(&tree.folder).unwrap_or("COMMAND");
        let remedy = format!("resume the run with a set-up, as in --setup '{command}'");
        trouble(format_args!("The check failed in a clean checkout, which has no {missing}; {remedy}"), &failure.detail)
    }
}
