//! Completes the command that starts a headless agent: for an attempt, a review or a plan.

use std::path::Path;

use forge_agents::launch::{self, Grant};
use forge_agents::{Files, programs};
use forge_host::files::{self, MIB};
use forge_host::process::Variables;
use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::worker::Agent;
use tokio::process::Command;

use crate::journal::unusable;
use crate::programs::REQUESTS_VARIABLE;

pub(crate) struct AgentStart<'a> {
    pub agent: Agent,
    pub model: Option<&'a str>,
    /// It is only to read and answer.
    pub only_reads: bool,
    pub grant: Grant<'a>,
    /// Where it works, and the same place in the user's own checkout.
    pub folder: &'a Path,
    pub project: &'a Path,
}

impl AgentStart<'_> {
    pub fn add_to(self, command: &mut Command, variables: &Variables) -> Result<(), Refusal> {
        let Self { agent, model, only_reads, grant, folder, project } = self;
        let name = programs::of(agent).command_line().command;
        let Some(program) = variables.find(name) else { refuse!("{name} is not installed, or not on PATH") };
        let context = launch::Context {
            folder,
            project,
            variable: &|name| Some(variables.get(name)?.to_string_lossy().into()),
            files: Files { read: &|file| files::read_text(file, MIB).ok(), list: &files::list },
        };
        let invoke = if only_reads { launch::reading } else { launch::headless };
        let invocation = invoke(agent, model, grant, context)?;
        for (file, text) in &invocation.files {
            files::replace(file, text.as_bytes()).map_err(|error| unusable(file, &error))?;
        }
        if invocation.is_sandboxed && !only_reads {
            files::create_private_folder(grant.requests).map_err(|error| unusable(grant.requests, &error))?;
            command.env(REQUESTS_VARIABLE, grant.requests);
        }
        command.arg(program).args(invocation.arguments).envs(invocation.variables);
        Ok(())
    }
}
