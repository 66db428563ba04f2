//! One attempt: the agent, then the commit, then the check.

use std::path::Path;
use std::time::Duration;

use forge_agents::launch::{self, Allowed};
use forge_agents::{command_line, headless};
use forge_host::files::{self, MIB, Stamp};
use forge_model::action::Refusal;
use forge_model::run::{Attempt, Cut, Driver, Facts, Outcome, RunEvent, RunState};
use forge_model::{Timestamp, refuse};
use sha2::{Digest, Sha256};
use tokio::process::Command;
use tokio::time::{Instant, sleep};

use crate::executor::{Executor, GLANCE};
use crate::git::Git;
use crate::job::{Job, Observer};
use crate::journal::{AttemptFolder, last_lines, unusable};
use crate::output::Output;
use crate::program::{Life, Program};

const MOST_OUTPUT: u64 = 256 * MIB;
/// How often spend and open decisions are looked at, unless that takes long.
const SURVEY_PAUSE: Duration = Duration::from_secs(2);
/// For a usage limit that names no reset.
const BLIND_WAIT: Duration = Duration::from_mins(15);

/// How long a program has run, and been silent. Time that it waits for a person does not count.
struct Clock {
    began: Timestamp,
    heard: Timestamp,
    size: u64,
}

impl Clock {
    fn from(began: Timestamp) -> Self {
        Self { began, heard: Timestamp::now(), size: 0 }
    }
}

impl<J: Job, O: Observer> Executor<J, O> {
    /// Writes the prompt and the attempt's start. The agent is started from the journal, as it would be after a crash.
    pub(crate) async fn begin_attempt(&mut self) -> Result<(), Refusal> {
        let (tree, base) = (self.worktree().await?, self.run.charter.base.clone());
        let conflicts = if self.run.has_conflict { tree.catch_up(&base).await? } else { Vec::new() };
        let prompt = self.job.prompt(&self.run, &conflicts).await?;
        let folder = self.journal.attempt(self.run.attempts.len() + 1);
        files::create_private_folder(&folder.path)
            .and_then(|()| files::replace(&folder.prompt_file(), prompt.as_bytes()))
            .map_err(|error| unusable(&folder.path, &error))?;
        let context_hash = hex::encode(Sha256::digest(&prompt));
        self.job.note_attempt(self.run.failures + 1, &context_hash).await?;
        self.record(RunEvent::AttemptStarted { context_hash }).await
    }

    pub(crate) async fn finish_attempt(&mut self, attempt: Attempt) -> Result<(), Refusal> {
        let (tree, folder) = (self.worktree().await?, self.journal.attempt(attempt.number));
        let (exit, output) = self.follow_agent(&tree, &folder, &attempt).await?;
        self.note_spend(&attempt).await?;
        let standing = self.job.standing().await?;
        let limit = match &output.error {
            Some(error) => headless::usage_limit(error, Timestamp::now()),
            // Plain output can be a test's, so it counts only if it is the last word and names the reset.
            None => output
                .tail
                .trim_end()
                .lines()
                .last()
                .and_then(|line| headless::usage_limit(line, Timestamp::now())?)
                .map(Some),
        };
        let facts = Facts {
            exit,
            limit_ends_at: output
                .limit_ends_at
                .or(limit.flatten())
                .filter(|&end| end > Timestamp::now())
                .or(limit.map(|_| Timestamp::now() + BLIND_WAIT)),
            error: output.error.clone(),
            has_signalled: output.has_signalled,
            is_handed_in: standing.is_closed || standing.is_submitted,
            has_open_decision: standing.has_open_decision,
            has_asked: standing.asked_at > Some(attempt.started_at),
            tail: output.tail.trim().into(),
        };
        let outcome = match facts.outcome() {
            _ if standing.lost.is_some() => Outcome::Interrupted,
            None if !Path::new(&self.workplace()?.worktree).join(".git").exists() => {
                Outcome::failed("Its worktree has gone", "")
            }
            Some(outcome) => outcome,
            None => self.commit_and_check(&tree, &folder, &output.report()).await?,
        };
        self.show_outcome(&outcome, &standing).await?;
        self.record(RunEvent::AttemptEnded { outcome, exit_status: exit.ok(), report: output.report() }).await
    }

    fn agent_command(&self, agent: &Program, tree: &Git, attempt: &Attempt) -> Result<Command, Refusal> {
        let (settings, mut command) = (&self.run.charter.settings, agent.command(&self.variables, &tree.folder));
        match &settings.driver {
            Driver::Command(line) => command.args(["/bin/sh", "-c", line]),
            &Driver::Agent(kind) => {
                let name = command_line::command(kind);
                let Some(program) = self.variables.find(name) else {
                    refuse!("{name} is not installed, or not on PATH")
                };
                let commands = [self.job.commands(), settings.check.iter().cloned().collect()].concat();
                let allowed = Allowed { permissions: settings.permissions, commands: &commands };
                let (arguments, variables) = launch::headless(kind, attempt.model.as_deref(), allowed);
                command.arg(program).args(arguments).envs(variables)
            }
        };
        command.envs(self.job.variables()).env("FORGE_ATTEMPT", attempt.number.to_string());
        command.env("FORGE_MODEL", attempt.model.as_deref().unwrap_or_default());
        Ok(command)
    }

    async fn follow_agent(
        &mut self,
        tree: &Git,
        folder: &AttemptFolder,
        attempt: &Attempt,
    ) -> Result<(Result<i32, Cut>, Output), Refusal> {
        let mut agent = Program::new(folder.path.join("agent"), folder.prompt_file());
        let mut output = Output::of(agent.log());
        match agent.life() {
            Life::Unborn if self.is_interrupted()? => return Ok((Err(Cut::Interruption), output)),
            Life::Unborn => agent
                .start(self.agent_command(&agent, tree, attempt)?)
                .map_err(|error| unusable(&folder.path, &error))?,
            // They are made again from the whole output.
            _ => drop(std::fs::remove_file(folder.steps_file())),
        }
        let exit = self.watch_agent(&mut agent, &mut output, folder, attempt).await;
        agent.stop().await;
        self.take_output(&mut output, folder, true).await?;
        Ok((exit?, output))
    }

    async fn watch_agent(
        &mut self,
        agent: &mut Program,
        output: &mut Output,
        folder: &AttemptFolder,
        attempt: &Attempt,
    ) -> Result<Result<i32, Cut>, Refusal> {
        let (limits, mut clock) = (self.run.charter.settings.limits, Clock::from(attempt.started_at));
        let (mut surveyed, mut survey_due) = (Instant::now(), Instant::now() + SURVEY_PAUSE);
        loop {
            self.take_output(output, folder, false).await?;
            if let Some(end) = self.end_of(agent, &mut clock, Some(limits.silence_seconds))? {
                return Ok(end);
            }
            if Instant::now() >= survey_due {
                let started = Instant::now();
                let standing = self.job.standing().await.unwrap_or_default();
                if standing.lost.is_some() {
                    return Ok(Err(Cut::Interruption));
                }
                if standing.has_open_decision {
                    (clock.began, clock.heard) = (clock.began + surveyed.elapsed(), Timestamp::now());
                }
                self.note_spend(attempt).await?;
                let spent = self.run.open_attempt().map(|own| own.totals.cost_usd);
                if let Some(cap) = limits.attempt_usd.filter(|&cap| spent >= Some(cap)) {
                    return Ok(Err(Cut::Spend(cap)));
                }
                self.pause_if_overspent().await?;
                (surveyed, survey_due) =
                    (Instant::now(), Instant::now() + (started.elapsed() * 20).clamp(SURVEY_PAUSE, 5 * SURVEY_PAUSE));
            }
            sleep(GLANCE).await;
        }
    }

    /// `None` while a program may go on.
    fn end_of(
        &mut self,
        program: &mut Program,
        clock: &mut Clock,
        silence_seconds: Option<u32>,
    ) -> Result<Option<Result<i32, Cut>>, Refusal> {
        let (now, size) = (Timestamp::now(), Stamp::of(&program.log()).map_or(0, |stamp| stamp.size));
        if std::mem::replace(&mut clock.size, size) != size {
            clock.heard = now;
        }
        let is_past = |start: Timestamp, seconds: u32| now.duration_since(start).as_secs() >= seconds.into();
        let deadline = self.run.charter.settings.limits.deadline_seconds;
        Ok(match program.life() {
            Life::Ended(status) => Some(Ok(status)),
            // As a shell reports a program that was killed.
            Life::Vanished if program.is_own() => Some(Ok(137)),
            Life::Vanished | Life::Unborn => Some(Err(Cut::Interruption)),
            Life::Running if self.is_interrupted()? => Some(Err(Cut::Interruption)),
            Life::Running if size > MOST_OUTPUT => Some(Err(Cut::Flood)),
            Life::Running if is_past(clock.began, deadline) => Some(Err(Cut::Deadline(deadline))),
            Life::Running => {
                silence_seconds.filter(|&most| is_past(clock.heard, most)).map(|most| Err(Cut::Silence(most)))
            }
        })
    }

    fn is_interrupted(&mut self) -> Result<bool, Refusal> {
        self.refresh()?;
        Ok(matches!(self.run.state, RunState::Paused | RunState::Stopping))
    }

    async fn take_output(
        &mut self,
        output: &mut Output,
        folder: &AttemptFolder,
        has_ended: bool,
    ) -> Result<(), Refusal> {
        let steps = output.read_on(has_ended, |offset, line| self.observer.line(folder.number, offset, line));
        let steps = steps.map_err(|error| unusable(&folder.path, &error))?;
        if !steps.is_empty() {
            folder.add_steps(&steps)?;
            self.observer.steps(folder.number, &steps).await;
        }
        Ok(())
    }

    async fn note_spend(&mut self, attempt: &Attempt) -> Result<(), Refusal> {
        let known = self.run.open_attempt().map(|own| own.totals);
        match self.observer.spent(attempt.started_at).await.filter(|&totals| Some(totals) != known) {
            Some(totals) => self.record(RunEvent::Spent { totals }).await,
            None => Ok(()),
        }
    }

    async fn commit_and_check(&mut self, tree: &Git, folder: &AttemptFolder, report: &str) -> Result<Outcome, Refusal> {
        let (charter, input) = (self.run.charter.clone(), folder.path.join("check.in"));
        let mut check = Program::new(folder.path.join("check"), input.clone());
        // One that an earlier loop left may have been cut short, so it is run again.
        check.stop().await;
        check.forget();
        let message = format!("{}\n\n{report}\n\nTask: {}", charter.title, charter.task);
        if let Err(objection) = tree.commit(self.workplace()?, &charter.base, &message, self.run.has_conflict).await? {
            return Ok(Outcome::failed("Its work could not be committed", objection));
        }
        let Some(line) = &charter.settings.check else { return Ok(Outcome::Succeeded) };
        self.record(RunEvent::CheckStarted).await?;
        let mut command = check.command(&self.variables, &tree.folder);
        command.args(["/bin/sh", "-c", line]).envs(self.job.variables());
        files::replace(&input, &[])
            .and_then(|()| check.start(command))
            .map_err(|error| unusable(&folder.path, &error))?;
        let mut clock = Clock::from(Timestamp::now());
        let exit = loop {
            match self.end_of(&mut check, &mut clock, None).transpose() {
                Some(exit) => break exit,
                None => sleep(GLANCE).await,
            }
        };
        check.stop().await;
        let tail = last_lines(&check.log(), 6_000).unwrap_or_default().join("\n");
        Ok(match exit? {
            Ok(0) => Outcome::Succeeded,
            Ok(status) => {
                Outcome::failed(format_args!("The check ended with status {status}"), format_args!("$ {line}\n{tail}"))
            }
            Err(cut) => cut.outcome("The check", &tail),
        })
    }
}
