//! How each agent is started: in a terminal with its permission prompts on, or headless.

use forge_model::run::Permissions;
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

/// What a run offers when the settings name no stronger model.
pub fn strongest_model(agent: Agent) -> &'static str {
    match agent {
        Agent::Codex => "gpt-6.1-sol",
        Agent::Gemini => "gemini-3.1-pro-preview",
        Agent::Opencode => "anthropic/claude-opus-5-6",
        Agent::ClaudeCode | Agent::Aider => "opus",
    }
}

/// What a headless agent may do besides changing its own files.
#[derive(Debug, Clone, Copy)]
pub struct Allowed<'a> {
    pub permissions: Permissions,
    /// The starts of shell commands.
    pub commands: &'a [String],
}

/// The arguments and variables with which an agent takes its prompt from its input, and prints JSON lines.
pub fn headless(agent: Agent, model: Option<&str>, allowed: Allowed<'_>) -> (Vec<String>, Vec<(&'static str, String)>) {
    let (usual, limited, unlimited) = match agent {
        Agent::Codex => ("exec --json", "--sandbox workspace-write", "--dangerously-bypass-approvals-and-sandbox"),
        Agent::Opencode => ("run --format json", "", "--auto"),
        Agent::Gemini => {
            ("--skip-trust --output-format stream-json", "--approval-mode auto_edit", "--approval-mode yolo")
        }
        Agent::ClaudeCode | Agent::Aider => (
            "--print --output-format stream-json --verbose",
            "--permission-mode acceptEdits",
            "--permission-mode bypassPermissions",
        ),
    };
    let is_limited = allowed.permissions == Permissions::Edits;
    let words = [usual, if is_limited { limited } else { unlimited }].into_iter().flat_map(str::split_whitespace);
    let mut arguments: Vec<String> =
        words.map(Into::into).chain(model.map(|model| format!("--model={model}"))).collect();
    let (commands, mut variables) = (allowed.commands.iter().filter(|_| is_limited), Vec::new());
    match agent {
        Agent::ClaudeCode => arguments.extend(commands.map(|start| format!("--allowedTools=Bash({start} *)"))),
        Agent::Gemini => arguments.extend(commands.map(|start| format!("--allowed-tools=run_shell_command({start})"))),
        // The last rule that matches counts, and a refusal that is not an `ask` lets the agent go on.
        Agent::Opencode if is_limited => {
            let rules: String =
                commands.map(|start| format!(r#",{}:"allow""#, serde_json::json!(format!("{start} *")))).collect();
            variables.push(("OPENCODE_PERMISSION", format!(r#"{{"edit":"allow","bash":{{"*":"deny"{rules}}}}}"#)));
        }
        _ => {}
    }
    (arguments, variables)
}
