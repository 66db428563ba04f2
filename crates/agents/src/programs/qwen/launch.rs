//! Qwen Code. Its `deny` and `ask` rules outrank every flag, but a mode on the command line replaces the user's own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::Permissions;
use forge_model::worker::Agent;
use serde::Deserialize;

use crate::invocation::{
    Context, Grant, Invocation, Launchable, NamedMode, Opening, Restraining, only_for_the_checkout, too_strict,
};

const MODE_FLAG: &str = "--approval-mode";
const SYSTEM: [&str; 2] = ["/etc/qwen-code", "/Library/Application Support/QwenCode"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    tools: Tools,
    permissions: Rules,
    security: Security,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tools {
    approval_mode: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rules {
    deny: Vec<String>,
    ask: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Security {
    folder_trust: FolderTrust,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FolderTrust {
    enabled: bool,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Decision {
    TrustFolder,
    TrustParent,
    #[serde(other)]
    DoNotTrust,
}

fn own_folder(context: Context<'_>) -> PathBuf {
    context.folder_in("QWEN_HOME", ".qwen")
}

/// The weakest first.
fn settings(context: Context<'_>) -> Vec<Settings> {
    let folders = [own_folder(context), context.folder.join(".qwen")].into_iter().chain(SYSTEM.map(PathBuf::from));
    context.json_files(folders.map(|folder| folder.join("settings.json")))
}

fn mode(settings: &[Settings]) -> NamedMode {
    match settings.iter().rev().find_map(|settings| settings.tools.approval_mode.as_deref()) {
        None => NamedMode::None,
        Some(mode) if mode.trim().eq_ignore_ascii_case("plan") => NamedMode::Stricter,
        Some(_) => NamedMode::Other,
    }
}

/// By the nearest folder that the user has decided on.
fn is_trusted(folder: &Path, context: Context<'_>) -> bool {
    let lists: Vec<HashMap<PathBuf, Decision>> = context.json_files([own_folder(context).join("trustedFolders.json")]);
    let decisions = lists.iter().flatten().filter_map(|(path, trust)| {
        let top = if *trust == Decision::TrustParent { path.parent()? } else { path };
        folder.starts_with(top).then(|| (top.components().count(), *trust == Decision::DoNotTrust))
    });
    decisions.max().is_some_and(|(_, is_distrusted)| !is_distrusted)
}

/// How Qwen Code is started.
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
        let settings = settings(context);
        let mut strict = settings.iter().flat_map(|own| own.permissions.deny.iter().chain(&own.permissions.ask));
        match strict.find(|rule| context.names_the_checkout(rule)) {
            Some(rule) => only_for_the_checkout(Agent::QwenCode, rule),
            None => Ok(Vec::new()),
        }
    }

    fn restraining(&self) -> Restraining {
        Restraining {
            switches: &["-s", "--sandbox", "--safe-mode", "--bare"],
            options: &["--sandbox-image"],
            lists: &["--core-tools", "--exclude-tools", "--allowed-mcp-server-names", "-e", "--extensions"],
            modes: &[(MODE_FLAG, &["plan"])],
            modes_on_screen: &[("plan mode (", [MODE_FLAG, "plan"])],
            variables: &["QWEN_SANDBOX", "QWEN_CODE_SYSTEM_SETTINGS_PATH"],
            ..Restraining::default()
        }
    }

    fn headless(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        let settings = settings(context);
        if mode(&settings) == NamedMode::Stricter {
            return too_strict(Agent::QwenCode, "`approvalMode: plan`");
        }
        // In a folder that it does not trust, it would not read the project's rules.
        if settings.iter().any(|settings| settings.security.folder_trust.enabled) {
            if !is_trusted(context.project, context) {
                return too_strict(Agent::QwenCode, "`folderTrust`");
            }
            if !is_trusted(context.folder, context) {
                refuse!("Qwen Code does not trust {}; trust the folder that holds it", context.folder.display());
            }
        }
        self.rules_for_a_worktree(context)?;
        // A run's spend is counted from the log, which a setting can turn off or move.
        let mut invocation = Invocation::of(&["--output-format", "stream-json", "--chat-recording", "--approval-mode"]);
        invocation.variables.push(("QWEN_RUNTIME_DIR", own_folder(context).display().to_string()));
        if grant.permissions == Permissions::All {
            invocation.add(["yolo"]);
            return Ok(invocation);
        }
        // `auto-edit` would let it write anywhere. A rule must have the tool's own name, or the tool is taken away.
        invocation.add(["default"]);
        let (_, worktree) = context.tops();
        let edits = ["edit", "write_file"].map(|tool| format!("{tool}(/{}/**)", worktree.display()));
        let commands = grant.starts().into_iter().chain(grant.exact_lines());
        let rules = edits.into_iter().chain(commands.map(|start| format!("run_shell_command({start})")));
        invocation.add(rules.map(|rule| format!("--allowed-tools={rule}")));
        Ok(invocation)
    }

    /// People also run its maker's models through Claude Code, which is what a model alone has always chosen.
    fn runs(&self, _: &str) -> bool {
        false
    }

    fn strongest_model(&self) -> &'static str {
        "qwen3-coder-plus"
    }

    fn project_settings(&self) -> &'static [&'static str] {
        &[".qwen/settings.json"]
    }

    fn writing_tools(&self) -> &'static [&'static str] {
        &["write_file", "edit"]
    }
}
