//! Gemini CLI. `--allowed-tools` outranks the user's policies, so FORGE's commands are a policy of the lowest priority.

use std::collections::HashMap;
use std::path::PathBuf;

use forge_model::action::Refusal;
use forge_model::run::Permissions;
use forge_model::worker::Agent;
use serde::Deserialize;
use serde_json::json;

use crate::invocation::{
    Context, Grant, Invocation, Launchable, NamedMode, Opening, Restraining, only_for_the_checkout, too_strict,
};

const MODE_FLAG: &str = "--approval-mode";
/// Leaving plan mode, with nobody to ask, would let it run any command.
const NO_PLAN_MODE: &str = "[[rule]]\ntoolName = \"enter_plan_mode\"\ndecision = \"deny\"\npriority = 999\n";
const ALLOW_SHELL: &str = "\n[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"allow\"\npriority = 0\n";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    general: General,
    policy_paths: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct General {
    default_approval_mode: Option<Mode>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Plan,
    #[serde(other)]
    NoStricterThanOurs,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Trust {
    DoNotTrust,
    #[serde(other)]
    Trusted,
}

#[derive(Deserialize)]
struct Policy {
    rule: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    args_pattern: String,
    decision: String,
}

fn own_folder(context: Context<'_>) -> PathBuf {
    context.folder_in("GEMINI_CLI_HOME", "").join(".gemini")
}

/// The weakest first.
fn settings(context: Context<'_>) -> Vec<Settings> {
    let folders = [own_folder(context), context.folder.join(".gemini"), "/etc/gemini-cli".into()];
    context.json_files(folders.map(|folder| folder.join("settings.json")))
}

fn mode(settings: &[Settings]) -> NamedMode {
    match settings.iter().rev().find_map(|settings| settings.general.default_approval_mode) {
        None => NamedMode::None,
        Some(Mode::Plan) => NamedMode::Stricter,
        Some(Mode::NoStricterThanOurs) => NamedMode::Other,
    }
}

/// The user's own policies, or folders of them.
fn policies(context: Context<'_>) -> Vec<String> {
    let named: Vec<String> = settings(context).into_iter().flat_map(|settings| settings.policy_paths).collect();
    if named.is_empty() { vec![own_folder(context).join("policies").display().to_string()] } else { named }
}

fn is_distrusted(context: Context<'_>) -> bool {
    let lists: Vec<HashMap<PathBuf, Trust>> = context.json_files([own_folder(context).join("trustedFolders.json")]);
    context.project.ancestors().find_map(|folder| lists.first()?.get(folder)) == Some(&Trust::DoNotTrust)
}

/// How Gemini CLI is started.
pub struct Launch;

impl Launchable for Launch {
    fn interactive(&self, opening: Opening<'_>, context: Context<'_>) -> Invocation {
        let mut invocation = Invocation::default();
        if opening.needs_a_mode(MODE_FLAG, mode(&settings(context))) {
            invocation.add([MODE_FLAG, "default"]);
        }
        invocation.add(opening.session_id());
        invocation.opening(opening, Some("--prompt-interactive"))
    }

    fn rules_for_a_worktree(&self, context: Context<'_>) -> Result<Vec<String>, Refusal> {
        match guarded_path(&policies(context), context) {
            Some(pattern) => only_for_the_checkout(Agent::Gemini, &pattern),
            None => Ok(Vec::new()),
        }
    }

    fn restraining(&self) -> Restraining {
        Restraining {
            switches: &["-s", "--sandbox"],
            options: &["--policy", "--admin-policy", "--allowed-mcp-server-names", "-e", "--extensions"],
            modes: &[(MODE_FLAG, &["plan"])],
            variables: &["GEMINI_SANDBOX", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"],
            ..Restraining::default()
        }
    }

    fn headless(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        let settings = settings(context);
        if mode(&settings) == NamedMode::Stricter {
            return too_strict(Agent::Gemini, "`defaultApprovalMode: plan`");
        }
        if is_distrusted(context) {
            return too_strict(Agent::Gemini, "`DO_NOT_TRUST`");
        }
        self.rules_for_a_worktree(context)?;
        let mut invocation = Invocation::of(&["--output-format", "stream-json", "--approval-mode"]);
        // Unlike `--skip-trust`, this has it read the project's own rules.
        invocation.variables.push(("GEMINI_CLI_TRUST_WORKSPACE", "true".into()));
        if grant.permissions == Permissions::All {
            invocation.add(["yolo"]);
            return Ok(invocation);
        }
        invocation.add(["auto_edit"]);
        // The flag replaces the user's own policies, so those are named first.
        let file = grant.own_folder.join("policy.toml");
        let mut policies = policies(context);
        policies.push(file.display().to_string());
        invocation.add(policies.iter().map(|path| format!("--policy={path}")));
        invocation.files.push((file, policy(grant)));
        Ok(invocation)
    }

    fn runs(&self, model: &str) -> bool {
        !model.contains('/') && model.starts_with("gemini")
    }

    fn strongest_model(&self) -> &'static str {
        "gemini-3.1-pro-preview"
    }

    fn project_settings(&self) -> &'static [&'static str] {
        &[".gemini/settings.json", ".gemini/policies/*"]
    }

    fn writing_tools(&self) -> &'static [&'static str] {
        &["write_file", "replace"]
    }
}

/// The pattern of a rule that keeps it from a path in the user's checkout. `places` are policies, or folders of them.
fn guarded_path(places: &[String], context: Context<'_>) -> Option<String> {
    let places = places.iter().map(PathBuf::from).chain([context.folder.join(".gemini/policies")]);
    let files = places.flat_map(|place| [(context.files.list)(&place), vec![place]].concat());
    let policies = files.filter_map(|file| toml::from_str::<Policy>(&(context.files.read)(&file)?).ok());
    let strict = policies.flat_map(|policy| policy.rule).filter(|rule| rule.decision != "allow");
    strict.map(|rule| rule.args_pattern).find(|pattern| context.names_the_checkout(&pattern.replace('\\', "")))
}

fn policy(grant: Grant<'_>) -> String {
    let mut policy = format!("{NO_PLAN_MODE}{ALLOW_SHELL}commandPrefix = {}\n", json!(grant.starts()));
    // The pattern is matched against the command as JSON, from after its opening quote.
    let as_in_json = |line: &&str| regex::escape(&json!(line).to_string()[1..]);
    let lines: Vec<String> = grant.exact_lines().iter().map(as_in_json).collect();
    if !lines.is_empty() {
        policy += &format!("{ALLOW_SHELL}commandRegex = {}\n", json!(format!("({})", lines.join("|"))));
    }
    policy
}
