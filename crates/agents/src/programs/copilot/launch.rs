//! Copilot CLI. Its rules that deny outrank every flag.

use std::path::PathBuf;

use forge_model::action::Refusal;
use forge_model::run::Permissions;
use serde::Deserialize;

use crate::invocation::{Context, Grant, Invocation, Launchable, Opening, Restraining};

/// The versions that log no spend until they end, and so could not be held to a cap, refuse to start with this.
const ONLY_RECENT_VERSIONS: &str = "--disable-client-telemetry";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    trusted_folders: Vec<PathBuf>,
}

fn trusts_the_project(context: Context<'_>) -> bool {
    let configs: Vec<Config> = context.json_files([context.folder_in("COPILOT_HOME", ".copilot").join("config.json")]);
    configs.iter().flat_map(|config| &config.trusted_folders).any(|folder| context.project.starts_with(folder))
}

/// How Copilot CLI is started.
pub struct Launch;

impl Launchable for Launch {
    fn interactive(&self, opening: Opening<'_>, _: Context<'_>) -> Invocation {
        Invocation::of(&opening.session_id()).opening(opening, Some("--interactive"))
    }

    fn restraining(&self) -> Restraining {
        Restraining {
            switches: &["--plan", "--disable-builtin-mcps", "--disallow-temp-dir"],
            options: &["--agent", "--disable-mcp-server"],
            lists: &["--deny-tool", "--deny-url", "--available-tools", "--excluded-tools"],
            modes: &[("--mode", &["plan", "interactive"])],
            ..Restraining::default()
        }
    }

    fn headless(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        let mut invocation = Invocation::of(&["--output-format", "json", "--no-ask-user", ONLY_RECENT_VERSIONS]);
        // Without this it would not read the project's own rules in the worktree.
        invocation.add(trusts_the_project(context).then_some("--trust-folder"));
        if grant.permissions == Permissions::All {
            invocation.add(["--allow-all"]);
            return Ok(invocation);
        }
        invocation.add(["--allow-tool=write", "--disallow-temp-dir"]);
        invocation.variables.push(("COPILOT_ALLOW_ALL", "false".into()));
        Ok(invocation)
    }

    fn runs(&self, _: &str) -> bool {
        false
    }

    fn strongest_model(&self) -> &'static str {
        "claude-opus-5.5"
    }

    fn project_settings(&self) -> &'static [&'static str] {
        &[".github/copilot/settings.json", ".github/copilot/settings.local.json", ".github/hooks/*"]
    }

    fn writing_tools(&self) -> &'static [&'static str] {
        &["create", "edit"]
    }

    /// It allows a program with any arguments or not at all, so `make test` would bring `make deploy` with it.
    fn can_be_granted_commands(&self) -> bool {
        false
    }
}
