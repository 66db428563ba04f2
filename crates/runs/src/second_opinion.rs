//! Has a second agent review work that has passed the check, in a throwaway checkout of it.

use std::path::{Path, PathBuf};

use forge_agents::launch::Grant;
use forge_host::files;
use forge_model::Timestamp;
use forge_model::run::{
    Cut, Driver, Opinion, Permissions, ReviewVerdict, Reviewer, RunEvent, Submission, reviewers_prompt,
};
use forge_model::worker::Account;
use tokio::process::Command;
use tokio::time::{Instant, sleep};

use crate::agent_start::AgentStart;
use crate::attempt::{SURVEY_PAUSE, end_of_a_limit};
use crate::executor::Executor;
use crate::git::Git;
use crate::job::{Job, Observer, Speaker};
use crate::journal::unusable;
use crate::output::Output;
use crate::programs::{Clock, Program};
use crate::review::Review;
use crate::step::{GLANCE, Judged, Step, StepError, fault, trouble};
use crate::trees::{Existing, Tree};

impl<J: Job, O: Observer> Executor<J, O> {
    /// Work that a reviewer has seen before is not reviewed again, and a person decides between the two agents.
    pub(crate) async fn get_a_second_opinion(&mut self) -> Judged {
        let Some((reviewer, work)) = self.run.spec.settings.reviewer.clone().zip(self.run.submission.clone()) else {
            return Ok(Ok(()));
        };
        if self.run.opinion().is_some_and(|opinion| opinion.verdict != ReviewVerdict::Unknown) {
            return Ok(Ok(()));
        }
        self.interrupt_if_it_may_not_spend().await?;
        self.record(RunEvent::ReviewerStarted).await?;
        let tree = self.reviewers_tree().await?;
        let reviewed = self.review_in(&tree, &reviewer, &work).await;
        self.end_programs().await;
        tree.remove(&self.checkout()).await?;
        let opinion = reviewed?;
        self.record(RunEvent::Reviewed { opinion: opinion.clone() }).await?;
        if opinion.verdict == ReviewVerdict::Objected && self.run.sends_objections_back() {
            return fault(opinion.verdict.sentence(), opinion.findings);
        }
        Ok(Ok(()))
    }

    /// It is there only during a review, or after one that was cut short.
    pub(crate) async fn reviewers_tree(&self) -> Step<Tree> {
        let top = PathBuf::from(self.workplace()?.reviewers_tree());
        let folder = top.join(self.checkout().prefix().await?).components().collect();
        Ok(Tree { folder, git: Git::at(&self.marked_variables(), top) })
    }

    async fn interrupt_if_it_may_not_spend(&mut self) -> Step {
        let job_status = self.job.job_status(&self.run).await?;
        if self.pause_if_it_may_not_spend(&job_status).await? { Err(StepError::Interrupted) } else { Ok(()) }
    }

    async fn review_in(&mut self, tree: &Tree, reviewer: &Reviewer, work: &Submission) -> Step<Opinion> {
        let checkout = self.checkout().without_hooks();
        tree.remove(&checkout).await?;
        tree.make(&checkout, &["--detach", work.commit.as_str()]).await?;
        // Among them are the project's rules for agents, which hold for this one too.
        tree.copy_local_files(&self.sources().await?, Existing::Replace).await?;
        let folder =
            self.journal.attempt(self.run.attempts.len()).path.join(format!("review-{}", self.run.inner.reviews));
        let unusable = |error| unusable(&folder, &error);
        files::create_private_folder(&folder).map_err(unusable)?;
        let prompt_file = folder.join("prompt.md");
        files::replace(&prompt_file, self.prompt_for_the_reviewer().await?.as_bytes()).map_err(unusable)?;

        let mut program = Program::new(folder.join("reviewer"), prompt_file);
        let command = self.reviewers_command(&program, reviewer, tree, &folder)?;
        program.start(command).map_err(unusable)?;
        let mut output = Output::of(program.log());
        let exit = self.watch_reviewer(&mut program, &mut output).await?;
        let findings = match (exit, &output.error) {
            (Ok(0), None) => return Ok(Opinion::from_last_words(work.tree.clone(), &output.report())),
            (Err(Cut::Interruption), _) => return Err(StepError::Interrupted),
            (Ok(_), _) if let Some(until) = end_of_a_limit(&output) => {
                let is_its = |account: &&Account| reviewer.driver == Driver::Agent(account.agent);
                let account = self.run.account().filter(is_its).map(|account| account.name.clone());
                self.record(RunEvent::ReviewerLimited { until, account }).await?;
                return Err(StepError::Interrupted);
            }
            (Err(cut), _) => cut.outcome("It", "").summary(),
            (_, Some(error)) => format!("It reported an error: {error}"),
            (Ok(status), None) => format!("It ended with status {status}\n{}", output.tail.trim()),
        };
        Ok(Opinion { tree: work.tree.clone(), verdict: ReviewVerdict::Unknown, findings })
    }

    async fn prompt_for_the_reviewer(&mut self) -> Step<String> {
        let task = self.job.task_for_a_reviewer(&self.run).await?;
        let changes = Review::of(&self.run, &[], &self.machine.variables).await?.changes().await?;
        let files: Vec<String> = changes.files.iter().map(|file| format!("{} ({})", file.path, file.change)).collect();
        Ok(reviewers_prompt(&task, &files, &changes.patch, changes.is_cut))
    }

    /// It is granted no command, whatever the run's own agent may do.
    fn reviewers_command(&self, program: &Program, reviewer: &Reviewer, tree: &Tree, folder: &Path) -> Step<Command> {
        let mut command = self.command_for(program, &tree.git.variables, &tree.folder);
        match &reviewer.driver {
            Driver::Command(line) => drop(command.args(["/bin/sh", "-c", line])),
            &Driver::Agent(agent) => {
                let grant = Grant {
                    permissions: Permissions::Edits,
                    commands: &[],
                    check: None,
                    own_folder: folder,
                    requests: &tree.folder,
                    sandbox_variables: &self.job.variables(),
                };
                let model = reviewer.model.as_deref();
                AgentStart { agent, model, only_reads: true, grant, folder: &tree.folder, project: self.project() }
                    .add_to(&mut command, &self.machine.variables)
                    .or_else(|refusal| trouble(refusal, ""))?;
            }
        }
        command.env("FORGE_ATTEMPT", self.run.attempts.len().to_string());
        command.env("FORGE_MODEL", reviewer.model.as_deref().unwrap_or_default());
        Ok(command)
    }

    /// What it spends counts for the attempt, and is held to the same caps and deadlines.
    async fn watch_reviewer(&mut self, program: &mut Program, output: &mut Output) -> Step<Result<i32, Cut>> {
        let Some(attempt) = self.run.open_attempt().cloned() else { return Err(StepError::Interrupted) };
        let limits = self.run.spec.settings.limits;
        let mut clock = Clock::new(Timestamp::now(), limits.deadline_seconds, Some(limits.silence_seconds));
        let speaker = Speaker::Reviewer(self.run.inner.reviews);
        let mut surveyed = Instant::now();
        loop {
            let end = clock.end_of(program);
            let read = output.read_on(end.is_some(), |offset, line| self.observer.line(speaker, offset, line));
            read.map_err(|error| unusable(&program.log(), &error))?;
            if let Some(end) = end {
                self.end_programs().await;
                self.note_spend(&attempt).await?;
                return Ok(end);
            }
            if surveyed.elapsed() > SURVEY_PAUSE {
                let job_status = self.job.job_status(&self.run).await.unwrap_or_default();
                if let Some(cut) = self.survey(&attempt, &job_status).await? {
                    return Ok(Err(cut));
                }
                surveyed = Instant::now();
            }
            sleep(GLANCE).await;
        }
    }
}
