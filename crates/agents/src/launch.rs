//! How each agent is started with its permission prompts on.

use forge_model::worker::Agent;

/// What follows an agent's command, and the variables that it needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocation {
    pub arguments: Vec<String>,
    pub variables: &'static [(&'static str, &'static str)],
}

/// The agents that FORGE can start.
pub const LAUNCHABLE: [Agent; 4] = [Agent::ClaudeCode, Agent::Codex, Agent::Opencode, Agent::Gemini];

/// The agent that usually runs a model.
pub fn agent_for(model: &str) -> Agent {
    match model.to_ascii_lowercase() {
        model if model.contains('/') => Agent::Opencode,
        model if model.starts_with("gpt") || model.contains("codex") => Agent::Codex,
        model if model.starts_with("gemini") => Agent::Gemini,
        _ => Agent::ClaudeCode,
    }
}

/// `conversation` is a fresh UUID, and `prompt` must not start with a dash. `None` if it is not [`LAUNCHABLE`].
pub fn invocation(agent: Agent, model: Option<&str>, prompt: Option<&str>, conversation: &str) -> Option<Invocation> {
    let (usual, before_prompt, variables): (&[&str], _, &[_]) = match agent {
        Agent::ClaudeCode => (&["--permission-mode", "default"], None, &[]),
        // Without the shared server it holds its own rollout open, which says exactly which is its own.
        Agent::Codex => (&["--ask-for-approval", "on-request", "--no-daemon"], None, &[]),
        Agent::Opencode => (&[], Some("--prompt"), &[("OPENCODE_PERMISSION", r#"{"bash":"ask","edit":"ask"}"#)]),
        Agent::Gemini => {
            (&["--approval-mode", "default", "--session-id", conversation], Some("--prompt-interactive"), &[])
        }
        Agent::Aider => return None,
    };
    let model = model.into_iter().flat_map(|model| ["--model", model]);
    let prompt = prompt.into_iter().flat_map(|prompt| before_prompt.into_iter().chain([prompt]));
    Some(Invocation {
        arguments: usual.iter().copied().chain(model).chain(prompt).map(Into::into).collect(),
        variables,
    })
}
