//! An attempt, from its prompt to its agent's end. `checking` takes it from there.

use std::path::Path;
use std::time::Duration;

use forge_agents::headless;
use forge_agents::launch::Grant;
use forge_host::files;
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::format::some_of;
use forge_model::run::guest::Spend;
use forge_model::run::{Attempt, Cut, Driver, Facts, Outcome, RunEvent, RunState};
use forge_model::worker::Agent;
use sha2::{Digest, Sha256};
use tokio::process::Command;
use tokio::time::{Instant, sleep};

use crate::agent_start::AgentStart;
use crate::executor::Executor;
use crate::job::{Job, JobStatus, Observer, Speaker};
use crate::journal::{AttemptFolder, unusable};
use crate::output::Output;
use crate::programs::{Clock, Life, Program, REQUESTS_VARIABLE};
use crate::step::{GLANCE, Step, trouble};

/// How often spend and open decisions are looked at, unless that takes long.
pub(crate) const SURVEY_PAUSE: Duration = Duration::from_secs(2);
/// No cap holds while spend cannot be counted, so an agent may go on like that for no longer than this.
const MOST_UNCOUNTED: Duration = Duration::from_secs(30);
/// For a usage limit that names no reset.
const BLIND_WAIT: Duration = Duration::from_mins(15);

impl<J: Job, O: Observer> Executor<J, O> {
    /// Writes the prompt and the attempt's start. The agent is started from the journal, as it would be after a crash.
    pub(crate) async fn begin_attempt(&mut self) -> Step {
        let preparing = async |executor: &mut Self| {
            let forge = executor.get_ready_to_go_away().await?;
            Ok((executor.prepare_worktree().await?, forge))
        };
        let ((conflicts, forge), _turn) = self.interruptible(preparing).await?;
        let folder = self.journal.attempt(self.run.attempts.len() + 1);
        files::create_private_folder(&folder.path).map_err(|error| unusable(&folder.path, &error))?;
        let prompt = self.job.prompt(&self.run, &conflicts, forge.as_deref()).await?;
        files::replace(&folder.prompt_file(), prompt.text.as_bytes())
            .map_err(|error| unusable(&folder.path, &error))?;
        let context_hash = hex::encode(Sha256::digest(&prompt.text));
        self.job.note_attempt(self.run.failures + 1, &context_hash).await?;
        self.record(RunEvent::Briefed { brief: prompt.brief }).await?;
        Ok(self.record(RunEvent::AttemptStarted { context_hash, heard: Some(prompt.heard) }).await?)
    }

    pub(crate) async fn follow_attempt(&mut self, attempt: Attempt) -> Step {
        let folder = self.journal.attempt(attempt.number);
        let (exit, output) = match self.is_away() {
            true => self.follow_guest(&folder, &attempt).await?,
            false => self.follow_agent(&folder, &attempt).await?,
        };
        self.note_spend(&attempt).await?;
        let job_status = self.job.job_status(&self.run).await?;
        let facts = facts(exit, &output, &job_status, &attempt);
        let outcome = match facts.outcome() {
            _ if job_status.lost.is_some() => Outcome::Interrupted,
            None if !Path::new(&self.workplace()?.worktree).join(".git").exists() => {
                Outcome::failed("Its worktree has gone", "")
            }
            None if !job_status.unfinished.is_empty() => {
                Outcome::failed(format_args!("The agent ended without closing {}", some_of(&job_status.unfinished)), "")
            }
            None => return Ok(self.record(RunEvent::Finished { report: output.report() }).await?),
            Some(Outcome::Failed { detail, .. }) if let Some(agent) = self.agent_that_cannot_work(&facts, &output) => {
                return trouble(format_args!("{} could not start its work", agent.title()), detail);
            }
            Some(outcome) => outcome,
        };
        self.keep_in_hand(&job_status).await?;
        Ok(self.record(RunEvent::AttemptEnded { outcome, exit_status: exit.ok(), report: output.report() }).await?)
    }

    /// An agent program that fails before it has used a tool has not failed at the task. Nor has one with no credit left.
    fn agent_that_cannot_work(&self, facts: &Facts, output: &Output) -> Option<Agent> {
        let Driver::Agent(agent) = self.run.spec.settings.driver else { return None };
        let has_failed = facts.exit.ok()? != 0 || facts.error.is_some();
        let is_locked_out = facts.error.as_deref().is_some_and(headless::is_locked_out);
        (is_locked_out || (has_failed && !output.has_used_a_tool)).then_some(agent)
    }

    async fn agent_command(&self, agent: &Program, folder: &AttemptFolder, attempt: &Attempt) -> Step<Command> {
        let tree = self.worktree().await?;
        let mut command = self.command_for(agent, &self.marked_variables(), &tree.folder);
        match &self.run.spec.settings.driver {
            Driver::Command(line) => drop(command.args(["/bin/sh", "-c", line])),
            &Driver::Agent(kind) => {
                let settings = &self.run.spec.settings;
                let requests = folder.path.join("requests");
                let mut passed_on = self.job.variables();
                passed_on.push((REQUESTS_VARIABLE, requests.display().to_string()));
                let grant = Grant {
                    permissions: settings.permissions,
                    commands: &self.job.commands(),
                    check: self.run.check.as_deref(),
                    own_folder: &folder.path,
                    requests: &requests,
                    sandbox_variables: &passed_on,
                };
                let model = attempt.model.as_deref();
                AgentStart {
                    agent: kind,
                    model,
                    only_reads: false,
                    grant,
                    folder: &tree.folder,
                    project: self.project(),
                }
                .add_to(&mut command, &self.machine.variables)
                .or_else(|refusal| trouble(refusal, ""))?;
            }
        }
        command.env("FORGE_ATTEMPT", attempt.number.to_string());
        command.env("FORGE_MODEL", attempt.model.as_deref().unwrap_or_default());
        Ok(command)
    }

    /// The user's own checkout, whose rules hold for its agents.
    pub(crate) fn project(&self) -> &Path {
        Path::new(self.run.spec.checkout.as_ref().unwrap_or(&self.run.spec.workspace_folder))
    }

    async fn follow_agent(&mut self, folder: &AttemptFolder, attempt: &Attempt) -> Step<(Result<i32, Cut>, Output)> {
        let mut agent = Program::new(folder.path.join("agent"), folder.prompt_file());
        let mut output = Output::of(agent.log());
        match agent.life() {
            Life::Unborn if self.is_interrupted()? => return Ok((Err(Cut::Interruption), output)),
            Life::Unborn => {
                let command = self.agent_command(&agent, folder, attempt).await?;
                agent.start(command).map_err(|error| unusable(&folder.path, &error))?;
            }
            // They are made again from the whole output.
            _ => drop(std::fs::remove_file(folder.steps_file())),
        }
        let exit = self.watch_agent(&mut agent, &mut output, folder, attempt).await;
        agent.note_cut();
        self.end_programs().await;
        self.take_output(&mut output, folder, true).await?;
        Ok((exit?, output))
    }

    async fn watch_agent(
        &mut self,
        agent: &mut Program,
        output: &mut Output,
        folder: &AttemptFolder,
        attempt: &Attempt,
    ) -> Step<Result<i32, Cut>> {
        let limits = self.run.spec.settings.limits;
        let mut clock = Clock::new(attempt.started_at, limits.deadline_seconds, Some(limits.silence_seconds));
        let mut surveyed = Instant::now();
        let mut counted = Instant::now();
        let mut survey_due = Instant::now() + SURVEY_PAUSE;
        loop {
            self.take_output(output, folder, false).await?;
            if let Some(end) = clock.end_of(agent) {
                return Ok(end);
            }
            if self.is_interrupted()? {
                return Ok(Err(Cut::Interruption));
            }
            if Instant::now() >= survey_due {
                let started = Instant::now();
                let job_status = self.job.job_status(&self.run).await.unwrap_or_default();
                if job_status.has_open_decision {
                    clock.leave_out(surveyed.elapsed());
                }
                match self.survey(attempt, &job_status).await {
                    Ok(Some(cut)) => return Ok(Err(cut)),
                    Ok(None) => counted = Instant::now(),
                    Err(cause) if counted.elapsed() > MOST_UNCOUNTED => return trouble(cause, ""),
                    Err(_) => {}
                }
                surveyed = Instant::now();
                survey_due = surveyed + (started.elapsed() * 20).clamp(SURVEY_PAUSE, 5 * SURVEY_PAUSE);
            }
            sleep(GLANCE).await;
        }
    }

    /// Says why the agent must be ended, if it must.
    pub(crate) async fn survey(&mut self, attempt: &Attempt, job_status: &JobStatus) -> Result<Option<Cut>, Refusal> {
        if job_status.lost.is_some() {
            return Ok(Some(Cut::Interruption));
        }
        self.note_spend(attempt).await?;
        let spent = self.run.open_attempt().map(Attempt::counted_usd);
        if let Some(cap) = self.run.spec.settings.limits.attempt_usd.filter(|&cap| spent >= Some(cap)) {
            return Ok(Some(Cut::Spend(cap)));
        }
        Ok(self.pause_if_it_may_not_spend(job_status).await?.then_some(Cut::Interruption))
    }

    pub(crate) fn is_interrupted(&mut self) -> Result<bool, Refusal> {
        self.refresh()?;
        Ok(self.run.inner.is_told || matches!(self.run.state, RunState::Paused | RunState::Stopping))
    }

    pub(crate) async fn take_output(
        &mut self,
        output: &mut Output,
        folder: &AttemptFolder,
        has_ended: bool,
    ) -> Result<(), Refusal> {
        let speaker = Speaker::Agent(folder.number);
        // A host counts the calls that are made there.
        let is_counted_here = !self.is_away();
        let steps = output.read_on(has_ended, |offset, line| {
            if is_counted_here {
                self.observer.line(speaker, offset, line);
            }
        });
        let steps = steps.map_err(|error| unusable(&folder.path, &error))?;
        if !steps.is_empty() {
            folder.add_steps(&steps)?;
            self.observer.steps(folder.number, &steps).await;
        }
        Ok(())
    }

    pub(crate) async fn note_spend(&mut self, attempt: &Attempt) -> Result<(), Refusal> {
        let Spend { mut totals, mut assumed_usd } = self.observer.spent(attempt.started_at).await?;
        let away = self.journal.attempt(attempt.number).spend_on_its_host();
        totals += away.totals;
        assumed_usd += away.assumed_usd;
        if self.run.open_attempt().is_some_and(|known| (known.totals, known.assumed_usd) != (totals, assumed_usd)) {
            self.record(RunEvent::Spent { totals, assumed_usd }).await?;
        }
        Ok(())
    }
}

/// When the usage limit ends that an agent has met, if it has met one.
pub(crate) fn end_of_a_limit(output: &Output) -> Option<Timestamp> {
    let now = Timestamp::now();
    let limit = match &output.error {
        Some(error) => headless::usage_limit(error, now),
        // Plain output can be a test's, so it counts only if it is the last word and names the reset.
        None => output.tail.trim_end().lines().last().and_then(|line| headless::usage_limit(line, now)?).map(Some),
    };
    let named_end = output.limit_ends_at.or(limit.flatten()).filter(|&end| end > now);
    named_end.or(limit.map(|_| now + BLIND_WAIT))
}

fn facts(exit: Result<i32, Cut>, output: &Output, job_status: &JobStatus, attempt: &Attempt) -> Facts {
    Facts {
        exit,
        limit_ends_at: end_of_a_limit(output),
        error: output.error.clone(),
        has_signalled: output.has_signalled,
        is_handed_in: job_status.is_closed || job_status.is_submitted,
        has_open_decision: job_status.has_open_decision,
        has_asked: job_status.asked_at > Some(attempt.started_at),
        tail: output.tail.trim().into(),
    }
}
