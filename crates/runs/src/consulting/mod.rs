//! Has an agent read a throwaway copy of a project and answer a prompt.

#![expect(async_fn_in_trait, reason = "it has one implementation, whose futures are known")]

mod copy;

use std::path::{Path, PathBuf};

use forge_agents::headless::{self, Printed};
use forge_agents::launch::Grant;
use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::format::shorten;
use forge_model::ids::PlanningId;
use forge_model::planning::{PLANNING_VARIABLE, PlannerSettings};
use forge_model::run::{AttemptStep, Cut, Driver, Permissions};
use forge_model::worker::Agent;
use forge_model::{Timestamp, refuse};
use forge_secrets::Scanner;
use tokio::process::Command;
use tokio::time::sleep;

use crate::agent_start::AgentStart;
use crate::hosting::without_tokens;
use crate::journal::unusable;
use crate::output::Output;
use crate::programs::{Clock, Program, REQUESTS_VARIABLE, RunMark};
use crate::secrets::scanner_in;
use crate::step::GLANCE;

/// Of what an agent says, or of all that a plain command prints.
const LONGEST_ANSWER: u64 = 8 * MIB;
const COMPLAINT_LENGTH: usize = 400;
/// Each would lead a command back to the real project, its tasks or the user's tmux server.
const WAYS_BACK: [&str; 14] = [
    "BEADS_DIR",
    "BEADS_DB",
    "BD_DB",
    "BEADS_JSONL",
    "FORGE_WORKSPACE",
    "FORGE_WORKSPACES",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "OLDPWD",
    "TMUX",
    "TMUX_PANE",
    REQUESTS_VARIABLE,
];

/// Follows an agent while it answers.
pub trait Listener {
    /// A line of its output, which may report usage.
    fn line(&mut self, offset: u64, text: &[u8]);
    /// Is given the steps that are new, several times a second. A refusal ends the agent.
    async fn glance(&mut self, steps: Vec<AttemptStep>) -> Result<(), Refusal>;
}

/// An agent, and the copy that it reads.
#[derive(Debug, Clone)]
pub struct Consultant {
    pub id: PlanningId,
    pub settings: PlannerSettings,
    pub variables: Variables,
    /// This program.
    pub forge: PathBuf,
    pub forge_home: PathBuf,
    pub project: PathBuf,
    /// For its prompts and its output.
    pub own_folder: PathBuf,
    pub copy: PathBuf,
    /// The agent is ended soon after nobody holds this.
    pub loop_lock: PathBuf,
}

impl Consultant {
    /// It knows the secrets that the agent could come across.
    pub fn scanner(&self) -> Scanner {
        scanner_in(&self.variables, [self.project.as_path()])
    }

    /// Gives the folder that the agent is to work in.
    pub async fn copy_the_project(&self) -> Result<PathBuf, Refusal> {
        self.mark().end_programs().await;
        copy::make(&self.variables, &self.project, &self.copy, &self.forge_home).await
    }

    /// Ends all that it has started, and removes the copy.
    pub async fn dismiss(&self) {
        self.mark().end_programs().await;
        copy::remove(&self.copy).await;
    }

    /// Gives all that the agent said. Each `round` has files of its own.
    pub async fn ask(
        &self,
        folder: &Path,
        round: u32,
        prompt: &str,
        listener: &mut impl Listener,
    ) -> Result<String, Refusal> {
        let own_folder = self.own_folder.join(format!("round-{round}"));
        let unusable = |error| unusable(&own_folder, &error);
        let prompt_file = own_folder.join("prompt.md");
        files::create_private_folder(&own_folder).map_err(unusable)?;
        files::replace(&prompt_file, prompt.as_bytes()).map_err(unusable)?;
        let mut agent = Program::new(own_folder.join("agent"), prompt_file);
        let command = self.command(&agent, folder, &own_folder)?;
        agent.start(command).map_err(unusable)?;

        let limits = self.settings.limits;
        let mut clock = Clock::new(Timestamp::now(), limits.deadline_seconds, Some(limits.silence_seconds));
        let mut output = Output::of(agent.log());
        let mut said = String::new();
        let end = loop {
            let end = clock.end_of(&mut agent);
            if end.is_some() {
                self.mark().end_programs().await;
            }
            let steps = output.read_on(end.is_some(), |offset, line| {
                listener.line(offset, line);
                add_words(&mut said, line);
            });
            let verdict = listener.glance(steps.map_err(unusable)?).await;
            // An answer that is there has been paid for, whatever it cost.
            if let Some(end) = end {
                break end;
            }
            verdict?;
            if said.len() as u64 > LONGEST_ANSWER {
                refuse!("The planner has said more than {} MiB", LONGEST_ANSWER / MIB);
            }
            sleep(GLANCE).await;
        };
        check_end(end, &output)?;
        if !said.is_empty() {
            return Ok(said);
        }
        let printed = files::read_text(&agent.log(), LONGEST_ANSWER);
        printed.or_else(|error| refuse!("The planner's answer cannot be read: {}", files::describe(&error)))
    }

    fn mark(&self) -> RunMark {
        RunMark::new(&self.id.as_str().into(), &self.own_folder)
    }

    fn command(&self, agent: &Program, folder: &Path, own_folder: &Path) -> Result<Command, Refusal> {
        let variables = self.mark().added_to(&without_tokens(&self.variables).without(&WAYS_BACK));
        let mut command = agent.command(&self.forge, &self.loop_lock, &variables, folder);
        command.env(PLANNING_VARIABLE, self.id.as_str()).env("TMUX_TMPDIR", &self.own_folder);
        command.env("FORGE_MODEL", self.settings.model.as_deref().unwrap_or_default());
        match &self.settings.driver {
            Driver::Command(line) => drop(command.args(["/bin/sh", "-c", line])),
            &Driver::Agent(kind) => self.add_agent(&mut command, kind, folder, own_folder)?,
        }
        Ok(command)
    }

    fn add_agent(&self, command: &mut Command, agent: Agent, folder: &Path, own_folder: &Path) -> Result<(), Refusal> {
        let grant = Grant {
            permissions: Permissions::Edits,
            commands: &[],
            check: None,
            own_folder,
            // Nobody serves a planner's requests, so its sandbox gets no other folder.
            requests: folder,
            sandbox_variables: &[(PLANNING_VARIABLE, self.id.to_string())],
        };
        let model = self.settings.model.as_deref();
        AgentStart { agent, model, only_reads: true, grant, folder, project: &self.project }
            .add_to(command, &self.variables)
    }
}

fn add_words(said: &mut String, line: &[u8]) {
    for printed in headless::read(line, Timestamp::now()) {
        if let Printed::Said(words) = printed {
            said.push_str(&words);
        }
    }
}

fn check_end(end: Result<i32, Cut>, output: &Output) -> Result<(), Refusal> {
    let last_line = output.tail.lines().rfind(|line| !line.trim().is_empty());
    let complaint = output.error.as_deref().or(last_line).map(|words| shorten(words.trim(), COMPLAINT_LENGTH));
    let complaint = complaint.map(|words| format!(": {}", words.trim_end_matches('.'))).unwrap_or_default();
    match end {
        Ok(0) if output.error.is_none() => Ok(()),
        Ok(0) => refuse!("The planner failed{complaint}"),
        Ok(status) => refuse!("The planner exited with {status}{complaint}"),
        Err(Cut::Interruption) => refuse!("The planner was interrupted"),
        Err(cut) => Err(Refusal::new(cut.outcome("The planner", "").summary())),
    }
}
