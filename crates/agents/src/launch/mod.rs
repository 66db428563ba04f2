//! What is asked of all the agents that FORGE can start.

#[cfg(test)]
mod tests;

use std::path::Path;

use forge_model::action::Refusal;
use forge_model::format::list;
use forge_model::refuse;
use forge_model::worker::Agent;

pub use crate::invocation::{Context, Grant, Invocation, Launchable, Opening};
use crate::programs;

/// The agent for a model that none claims, and whose models a run of a plain command offers.
pub const USUAL_AGENT: Agent = Agent::ClaudeCode;

/// The agents that FORGE can start.
pub fn all() -> impl Iterator<Item = (Agent, &'static dyn Launchable)> {
    programs::all().filter_map(|(agent, program)| Some((agent, program.launch()?)))
}

/// How to start an agent, or the refusal to.
pub fn of(agent: Agent) -> Result<&'static dyn Launchable, Refusal> {
    let Some(launch) = programs::of(agent).launch() else {
        refuse!("FORGE cannot run {} by itself; give a command", agent.title());
    };
    Ok(launch)
}

/// The sentence for a machine that has none of them.
pub fn none_is_installed() -> String {
    let commands: Vec<String> = all().map(|(agent, _)| programs::of(agent).command_line().command.into()).collect();
    format!("None of {} is on PATH", list(&commands, "and"))
}

/// The agent that usually runs a model.
pub fn agent_for(model: &str) -> Agent {
    let model = model.to_ascii_lowercase();
    all().find(|(_, launch)| launch.runs(&model)).map_or(USUAL_AGENT, |(agent, _)| agent)
}

/// [`Launchable::interactive`], with what a worktree or a restored worker needs besides.
pub fn interactive(agent: Agent, opening: Opening<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
    let launch = of(agent)?;
    let mut whole = Invocation::default();
    if opening.is_resumed {
        let Some(resume) = programs::of(agent).resume_argument() else {
            refuse!("{} cannot go on with a conversation", agent.title());
        };
        whole.add([resume, opening.conversation]);
    }
    if context.folder != context.project {
        whole.add(launch.rules_for_a_worktree(context)?);
    }
    let own = launch.interactive(opening, context);
    whole.add(own.arguments);
    // Last, since some take all the words that follow them.
    whole.add(opening.restraints.unwrap_or_default());
    Ok(Invocation { arguments: whole.arguments, ..own })
}

/// [`Launchable::headless`], with a model.
pub fn headless(
    agent: Agent,
    model: Option<&str>,
    grant: Grant<'_>,
    context: Context<'_>,
) -> Result<Invocation, Refusal> {
    let launch = of(agent)?;
    Ok(with_model(launch.headless(grant, context)?, launch, model))
}

/// [`Launchable::reading`], with a model.
pub fn reading(
    agent: Agent,
    model: Option<&str>,
    grant: Grant<'_>,
    context: Context<'_>,
) -> Result<Invocation, Refusal> {
    let launch = of(agent)?;
    Ok(with_model(launch.reading(grant, context)?, launch, model))
}

fn with_model(mut invocation: Invocation, launch: &dyn Launchable, model: Option<&str>) -> Invocation {
    invocation.add(model.into_iter().flat_map(|model| launch.model_arguments(model)));
    invocation
}

/// [`Launchable::project_settings`] of all.
pub fn project_settings() -> impl Iterator<Item = &'static str> {
    all().flat_map(|(_, launch)| launch.project_settings().iter().copied())
}

/// The agent that writes in this file of a project's as it starts.
pub fn rewriter_of(file: &Path) -> Option<&'static dyn Launchable> {
    all().map(|(_, launch)| launch).find(|launch| launch.rewrites(file))
}
