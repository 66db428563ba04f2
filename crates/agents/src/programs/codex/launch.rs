//! Codex. Its flags for the sandbox and for approval replace the user's settings, so they are given only where there are none.

use std::collections::HashMap;
use std::path::PathBuf;

use forge_model::action::Refusal;
use forge_model::run::Permissions;
use forge_model::worker::Agent;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::invocation::{
    Context, Grant, Invocation, Launchable, Opening, Restraining, only_for_the_checkout, too_strict,
};

const SANDBOXES: &[&str] = &["read-only", "workspace-write"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    sandbox_mode: Option<Sandbox>,
    /// The name of a profile, which can deny single paths.
    default_permissions: Option<String>,
    approval_policy: Option<IgnoredAny>,
    permissions: HashMap<String, Profile>,
    projects: HashMap<PathBuf, Project>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profile {
    filesystem: toml::Table,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Sandbox {
    ReadOnly,
    #[serde(other)]
    Wider,
}

#[derive(Deserialize)]
struct Project {
    trust_level: Option<Trust>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Trust {
    Trusted,
    #[serde(other)]
    Untrusted,
}

/// What all of its files add up to.
struct Rules {
    is_read_only: bool,
    has_a_profile: bool,
    has_a_policy: bool,
    is_untrusted: bool,
    /// A path in the user's checkout that a profile guards.
    guarded: Option<String>,
}

fn rules(context: Context<'_>) -> Rules {
    let read = |file: PathBuf| toml::from_str::<Config>(&(context.files.read)(&file)?).ok();
    let own_file = context.folder_in("CODEX_HOME", ".codex").join("config.toml");
    let mut configs: Vec<Config> = ["/etc/codex/config.toml".into(), own_file].into_iter().filter_map(read).collect();
    let trust = context
        .project
        .ancestors()
        .find_map(|folder| configs.iter().rev().find_map(|config| config.projects.get(folder)?.trust_level));
    // Codex itself reads a project's file only if the project is trusted.
    let of_the_project = read(context.folder.join(".codex/config.toml")).unwrap_or_default();
    if trust == Some(Trust::Trusted) || of_the_project.sandbox_mode == Some(Sandbox::ReadOnly) {
        configs.push(of_the_project);
    }
    let mut paths =
        configs.iter().flat_map(|config| config.permissions.values()).flat_map(|profile| &profile.filesystem);
    let guarded = paths.find(|(path, access)| context.names_the_checkout(path) && access.as_str() != Some("write"));
    Rules {
        guarded: guarded.map(|(path, _)| path.clone()),
        is_read_only: configs.iter().rev().find_map(|config| config.sandbox_mode) == Some(Sandbox::ReadOnly),
        has_a_profile: configs.iter().any(|config| config.default_permissions.is_some()),
        has_a_policy: configs.iter().any(|config| config.approval_policy.is_some()),
        is_untrusted: trust == Some(Trust::Untrusted),
    }
}

/// How Codex is started.
pub struct Launch;

impl Launchable for Launch {
    fn interactive(&self, opening: Opening<'_>, context: Context<'_>) -> Invocation {
        let rules = rules(context);
        let mut invocation = Invocation::default();
        let may_have_a_policy = opening.keeps(&["-a", "--ask-for-approval", "-p", "--profile", "-c", "--config"]);
        if !rules.has_a_policy && !rules.is_untrusted && !may_have_a_policy {
            invocation.add(["--ask-for-approval", "on-request"]);
        }
        // Without the shared server it holds its own rollout open, which says exactly which is its own.
        invocation.add(["--no-daemon"]);
        invocation.opening(opening, None)
    }

    fn rules_for_a_worktree(&self, context: Context<'_>) -> Result<Vec<String>, Refusal> {
        let rules = rules(context);
        match rules.guarded.filter(|_| rules.has_a_profile) {
            Some(path) => only_for_the_checkout(Agent::Codex, &path),
            None => Ok(Vec::new()),
        }
    }

    fn restraining(&self) -> Restraining {
        Restraining {
            options: &["-a", "--ask-for-approval", "-p", "--profile", "-c", "--config", "--disable"],
            modes: &[("-s", SANDBOXES), ("--sandbox", SANDBOXES)],
            ..Restraining::default()
        }
    }

    fn headless(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        let rules = rules(context);
        let mut invocation = Invocation::of(&["exec", "--json"]);
        match grant.permissions {
            _ if rules.is_untrusted => return too_strict(Agent::Codex, "`trust_level = \"untrusted\"`"),
            _ if rules.has_a_profile
                && let Some(path) = &rules.guarded =>
            {
                return only_for_the_checkout(Agent::Codex, path);
            }
            _ if rules.has_a_profile => {}
            _ if rules.is_read_only => return too_strict(Agent::Codex, "`sandbox_mode = \"read-only\"`"),
            Permissions::Edits => invocation.add(["--sandbox", "workspace-write"]),
            Permissions::All => {
                invocation.add(["--dangerously-bypass-approvals-and-sandbox"]);
                return Ok(invocation);
            }
        }
        invocation.is_sandboxed = true;
        invocation.add([format!("--add-dir={}", grant.requests.display())]);
        for (name, value) in grant.sandbox_variables {
            invocation.add([format!("--config=shell_environment_policy.set.{name}={}", serde_json::json!(value))]);
        }
        Ok(invocation)
    }

    fn reading(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        let rules = rules(context);
        // The flag would replace a profile, which can deny reading a path.
        if rules.has_a_profile || rules.is_untrusted {
            return self.headless(grant, context);
        }
        Ok(Invocation::of(&["exec", "--json", "--skip-git-repo-check", "--sandbox", "read-only"]))
    }

    fn runs(&self, model: &str) -> bool {
        !model.contains('/') && (model.starts_with("gpt") || model.contains("codex"))
    }

    fn strongest_model(&self) -> &'static str {
        "gpt-6.1-sol"
    }

    fn project_settings(&self) -> &'static [&'static str] {
        &[".codex/config.toml", ".codex/rules/*"]
    }

    fn writing_tools(&self) -> &'static [&'static str] {
        &["file_change"]
    }

    fn has_a_sandbox(&self) -> bool {
        true
    }
}
