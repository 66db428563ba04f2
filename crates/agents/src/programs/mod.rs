//! The list of agents, with a folder for each. A folder has the name of its agent's command.

mod aider;
pub mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;
mod pi;
mod qwen;

use forge_model::worker::Agent;
use strum::VariantArray;

use crate::program::Program;

/// All that FORGE knows of an agent.
pub fn of(agent: Agent) -> &'static dyn Program {
    match agent {
        Agent::ClaudeCode => &claude::ClaudeCode,
        Agent::Codex => &codex::Codex,
        Agent::Opencode => &opencode::Opencode,
        Agent::Gemini => &gemini::Gemini,
        Agent::QwenCode => &qwen::QwenCode,
        Agent::Pi => &pi::Pi,
        Agent::CopilotCli => &copilot::CopilotCli,
        Agent::Aider => &aider::Aider,
    }
}

/// In the order in which they are offered.
pub fn all() -> impl Iterator<Item = (Agent, &'static dyn Program)> {
    Agent::VARIANTS.iter().map(|&agent| (agent, of(agent)))
}
