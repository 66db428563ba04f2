//! `forge guest-loop`: does one job for a run on another machine, and leaves its end in a file.

#![expect(async_fn_in_trait, reason = "it has one implementation, whose futures are known")]

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use forge_agents::launch::Grant;
use forge_host::files::{self, Lock, Stamp};
use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::guest::{GuestAttempt, GuestEnd, GuestJob, GuestJobId, GuestWish, Spend};
use forge_model::run::{Cut, Driver};
use forge_model::spend::Money;
use tokio::process::Command;
use tokio::time::sleep;

use super::folder::{Guests, Item, JobFolder, LEASE};
use super::leftovers::check_all_is_packed;
use crate::agent_start::AgentStart;
use crate::attempt::SURVEY_PAUSE;
use crate::checking::failure_of;
use crate::git::Git;
use crate::journal::unusable;
use crate::output::Output;
use crate::programs::{Clock, Life, Program, REQUESTS_VARIABLE, RUN_VARIABLE, RunMark, requests};
use crate::step::{GLANCE, Step, StepError, trouble};
use crate::trees::{Existing, Tree, fingerprint, submodules};

/// The hidden command.
pub const GUEST_LOOP: &str = "guest-loop";
/// A guest has no journal here, so this gives its agent's `forge check` the command.
pub const CHECK_VARIABLE: &str = "FORGE_GUEST_CHECK";

/// No cap holds while spend cannot be counted.
const MOST_UNCOUNTED: Duration = Duration::from_secs(30);

/// Counts what a guest's agent spends, in this machine's ledger.
pub trait Meter {
    /// A line of its output, which may report usage.
    fn line(&mut self, offset: u64, text: &[u8]);
    async fn spent(&mut self, since: Timestamp) -> Result<Spend, Refusal>;
}

struct GuestLoop<'a> {
    guests: &'a Guests,
    job: &'a GuestJob,
    folder: &'a JobFolder,
    tree: &'a Tree,
    mark: RunMark,
}

impl Guests {
    /// `meter` is given the job, and how a shell runs FORGE is `forge_command`.
    pub async fn work<M: Meter>(
        &self,
        id: &GuestJobId,
        forge_command: &str,
        meter: impl FnOnce(&GuestJob) -> M,
    ) -> Result<(), Refusal> {
        let folder = self.job_folder(id)?;
        let Some(job) = folder.read::<GuestJob>(Item::Job) else { refuse!("{} has no job", folder.0.display()) };
        let turn_file = self.run_folder(&id.run)?.join("turn.lock");
        let _turn = forge_host::blocking(move || Lock::wait_for(&turn_file))
            .await
            .map_err(|error| unusable(&folder.0, &error))?;
        let mut end = GuestEnd { exit: Err(Cut::Interruption), trouble: None, files: None };
        let working = async {
            let tree = self.tree(&id.run, job.project.as_ref(), job.attempt.is_none()).await?;
            let own = GuestLoop { guests: self, job: &job, folder: &folder, tree: &tree, mark: self.mark(&id.run)? };
            let exit = own.run(forge_command, meter(&job)).await;
            own.mark.end_programs().await;
            if job.attempt.is_some() && folder.has(Item::Unpacked) {
                let files = tree.pack_files().await?;
                tree.git.write_bundle(&folder.file(Item::WorkBundle), &files, std::slice::from_ref(&job.files)).await?;
                end.files = Some(files);
                if matches!(exit, Ok(Ok(0))) {
                    check_all_is_packed(&tree, &job.files).await?;
                }
            }
            exit
        };
        match working.await {
            Ok(exit) => end.exit = exit,
            Err(StepError::Interrupted) => {}
            Err(StepError::Refused(cause)) => end.trouble = Some((cause.to_string(), String::new())),
            Err(StepError::Trouble { reason, detail }) => end.trouble = Some((reason, detail)),
        }
        folder.write(Item::End, &end)
    }
}

impl GuestLoop<'_> {
    async fn run(&self, forge_command: &str, meter: impl Meter) -> Step<Result<i32, Cut>> {
        let stem = self.folder.file(Item::Log).with_extension("");
        let mut program = Program::new(stem, self.folder.file(Item::Prompt));
        if !self.folder.has(Item::Unpacked) {
            self.unpack().await?;
        }
        if program.life() == Life::Unborn {
            if let Some(failed) = self.set_up().await? {
                return Ok(failed);
            }
            if self.is_to_stop() {
                return Err(StepError::Interrupted);
            }
            let command = match &self.job.attempt {
                Some(attempt) => self.agent_command(&program, attempt, forge_command)?,
                None => self.shell_command(&program, self.job.check.as_deref().unwrap_or_default()),
            };
            program.start(command).map_err(|error| unusable(&self.folder.0, &error))?;
        }
        match &self.job.attempt {
            Some(attempt) => self.watch_agent(program, attempt, meter).await,
            None => Ok(self.wait_for(program).await),
        }
    }

    /// Gives the tree the home's commit and files. What git ignores stays, so little is installed or built twice.
    async fn unpack(&self) -> Result<(), Refusal> {
        let GuestLoop { job, tree, folder, .. } = self;
        let clone = Git::at(&tree.git.variables, &job.project);
        clone.read_bundle(&folder.file(Item::SentBundle), &job.files).await?;
        if !tree.exists() {
            tree.make(&clone, &["--detach", job.head.as_str()]).await?;
        }
        let git = tree.git.without_hooks();
        git.ask(&["checkout", "--quiet", "--force", "--detach", job.head.as_str()]).await?;
        tree.unpack_files(&job.files).await?;
        fs::create_dir_all(&tree.folder).map_err(|error| unusable(&tree.folder, &error))?;
        let sources = [clone.top().await?];
        tree.copy_local_files(&sources, Existing::Keep).await?;
        submodules::add_missing(&tree.git, &sources).await?;
        let prompt = job.attempt.as_ref().map_or("", |attempt| &attempt.prompt);
        files::replace(&folder.file(Item::Prompt), prompt.as_bytes()).map_err(|error| unusable(&folder.0, &error))?;
        folder.write(Item::Unpacked, &())
    }

    /// A failure is the host's before there is any work, the check's in a check, and otherwise the agent's to meet and mend.
    async fn set_up(&self) -> Step<Option<Result<i32, Cut>>> {
        let Some(line) = &self.job.setup else { return Ok(None) };
        let wanted = fingerprint(self.tree, line, self.job.files.as_str()).await?;
        if self.tree.provisions().setup.as_ref() == Some(&wanted) {
            return Ok(None);
        }
        let unusable = |error| unusable(&self.folder.0, &error);
        let mut program = Program::afresh(self.folder.0.join("setup")).map_err(unusable)?;
        let log = program.log();
        let running = async {
            program.start(self.shell_command(&program, line)).map_err(unusable)?;
            Ok::<_, Refusal>(self.wait_for(program).await)
        };
        let exit = self.tree.during_setup(running).await??;
        match (failure_of("The set-up", line, exit, &log)?, &self.job.attempt) {
            (None, _) => {
                let mut provisions = self.tree.provisions();
                provisions.setup = Some(fingerprint(self.tree, line, self.job.files.as_str()).await?);
                Ok(self.tree.save(&provisions).map(|()| None)?)
            }
            (Some(failure), None) => {
                let said = format!("{}, so the check was not run.\n{}\n", failure.reason, failure.detail);
                Ok(files::replace(&self.folder.file(Item::Log), said.as_bytes())
                    .map(|()| Some(exit))
                    .map_err(unusable)?)
            }
            (Some(failure), Some(attempt)) if !attempt.has_earlier_work => trouble(failure.reason, failure.detail),
            (Some(_), Some(_)) => Ok(None),
        }
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        let job = self.job;
        let own = [
            (RUN_VARIABLE, job.id.run.to_string()),
            ("FORGE_HOME", self.guests.forge_home.display().to_string()),
            ("FORGE_TASK", job.task.to_string()),
            ("FORGE_WORKSPACE", self.tree.folder.display().to_string()),
            (CHECK_VARIABLE, job.check.clone().unwrap_or_default()),
        ];
        let names =
            ["FORGE_WORKER_ID", "FORGE_ACTOR", "BEADS_ACTOR", "BD_ACTOR"].map(|name| (name, job.worker.clone()));
        own.into_iter().chain(names).collect()
    }

    fn command(&self, program: &Program) -> Command {
        let lock = self.folder.file(Item::Lock);
        let mut command = program.command(&self.guests.forge, &lock, &self.tree.git.variables, &self.tree.folder);
        command.envs(self.variables()).env_remove("TMUX").env_remove("TMUX_PANE").env("TMUX_TMPDIR", &self.folder.0);
        command
    }

    fn shell_command(&self, program: &Program, line: &str) -> Command {
        let mut command = self.command(program);
        command.args(["/bin/sh", "-c", line]);
        command
    }

    fn agent_command(
        &self,
        program: &Program,
        attempt: &GuestAttempt,
        forge_command: &str,
    ) -> Result<Command, Refusal> {
        let requests = self.folder.file(Item::Requests);
        files::create_private_folder(&requests).map_err(|error| unusable(&requests, &error))?;
        let mut command = self.command(program);
        // Only the agent gets this variable. With it, the supervisor would run the requests here.
        command.arg("/usr/bin/env").arg(format!("{REQUESTS_VARIABLE}={}", requests.display()));
        match &attempt.driver {
            Driver::Command(line) => drop(command.args(["/bin/sh", "-c", line])),
            &Driver::Agent(agent) => {
                let mut passed_on = self.variables();
                passed_on.push((REQUESTS_VARIABLE, requests.display().to_string()));
                let grant = Grant {
                    permissions: attempt.permissions,
                    commands: &["ask", "task", "check"].map(|name| format!("{forge_command} {name}")),
                    check: self.job.check.as_deref(),
                    own_folder: &self.folder.0,
                    requests: &requests,
                    sandbox_variables: &passed_on,
                };
                let model = attempt.model.as_deref();
                let project = Path::new(&self.job.project);
                AgentStart { agent, model, only_reads: false, grant, folder: &self.tree.folder, project }
                    .add_to(&mut command, &self.guests.variables)?;
            }
        }
        command.env_remove(REQUESTS_VARIABLE).env("FORGE_ATTEMPT", attempt.number.to_string());
        command.env("FORGE_MODEL", attempt.model.as_deref().unwrap_or_default());
        Ok(command)
    }

    fn is_to_stop(&self) -> bool {
        let unseen_for = Stamp::of(&self.folder.file(Item::Lease)).and_then(|lease| lease.modified.elapsed().ok());
        self.folder.has(Item::Stop) || unseen_for > Some(LEASE)
    }

    async fn wait_for(&self, mut program: Program) -> Result<i32, Cut> {
        let mut clock = Clock::new(Timestamp::now(), self.job.limits.deadline_seconds, None);
        let exit = loop {
            match clock.end_of(&mut program) {
                Some(exit) => break exit,
                None if self.is_to_stop() => break Err(Cut::Interruption),
                None => sleep(GLANCE).await,
            }
        };
        self.mark.end_programs().await;
        exit
    }

    async fn watch_agent(
        &self,
        mut agent: Program,
        attempt: &GuestAttempt,
        mut meter: impl Meter,
    ) -> Step<Result<i32, Cut>> {
        let limits = self.job.limits;
        let began =
            Stamp::of(&self.folder.file(Item::Job)).and_then(|job| job.modified.try_into().ok()).unwrap_or_default();
        let mut clock = Clock::new(Timestamp::now(), limits.deadline_seconds, Some(limits.silence_seconds));
        let mut output = Output::of(agent.log());
        let mut surveyed = Instant::now();
        let mut counted = Instant::now();
        let exit = loop {
            self.read_on(&mut output, &mut meter, false)?;
            requests::take_for_the_home(&self.folder.file(Item::Requests));
            if let Some(end) = clock.end_of(&mut agent).or(self.is_to_stop().then_some(Err(Cut::Interruption))) {
                break end;
            }
            if surveyed.elapsed() > SURVEY_PAUSE {
                if self.folder.read(Item::Lease) == Some(GuestWish::Wait) {
                    clock.leave_out(surveyed.elapsed());
                }
                match meter.spent(began).await {
                    Ok(spend) if let Some(cut) = self.note(spend, attempt)? => break Err(cut),
                    Ok(_) => counted = Instant::now(),
                    Err(cause) if counted.elapsed() > MOST_UNCOUNTED => return trouble(cause, ""),
                    Err(_) => {}
                }
                surveyed = Instant::now();
            }
            sleep(GLANCE).await;
        };
        agent.note_cut();
        self.mark.end_programs().await;
        self.read_on(&mut output, &mut meter, true)?;
        self.note(meter.spent(began).await?, attempt)?;
        Ok(exit)
    }

    fn read_on(&self, output: &mut Output, meter: &mut impl Meter, has_ended: bool) -> Result<(), Refusal> {
        let read = output.read_on(has_ended, |offset, line| meter.line(offset, line));
        read.map(drop).map_err(|error| unusable(&self.folder.0, &error))
    }

    /// Says why the agent must be ended, if it must. At the run's budget its home pauses it, which is no failure.
    fn note(&self, spend: Spend, attempt: &GuestAttempt) -> Result<Option<Cut>, Refusal> {
        if self.folder.read(Item::Spend) != Some(spend) {
            self.folder.write(Item::Spend, &spend)?;
        }
        let counted: Money = [spend.totals.cost_usd, spend.assumed_usd].into_iter().sum();
        let at_its_cap = attempt.most_usd.filter(|&cap| cap <= counted).map(Cut::Spend);
        Ok(at_its_cap.or(attempt.budget_usd.filter(|&left| left <= counted).map(|_| Cut::Interruption)))
    }
}
