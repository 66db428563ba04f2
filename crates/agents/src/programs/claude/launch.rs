//! Claude Code. Its `deny` and `ask` rules outrank every flag, but a mode on the command line replaces the user's own.

use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::run::Permissions;
use forge_model::worker::{Agent, Tier};
use serde::Deserialize;
use serde_json::json;
use wildmatch::WildMatch;

use crate::invocation::{Context, Grant, Invocation, Launchable, NamedMode, Opening, Restraining, too_strict};

const MODE_FLAG: &str = "--permission-mode";
const MANAGED: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    permissions: Rules,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rules {
    default_mode: Option<Mode>,
    allow: Vec<String>,
    deny: Vec<String>,
    ask: Vec<String>,
    disable_bypass_permissions_mode: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Mode {
    Plan,
    DontAsk,
    #[serde(other)]
    NoStricterThanOurs,
}

/// The weakest first.
fn rules(context: Context<'_>) -> Vec<Rules> {
    let files = [
        context.folder_in("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"),
        context.folder.join(".claude/settings.json"),
        context.project.join(".claude/settings.local.json"),
        context.folder.join(".claude/settings.local.json"),
    ];
    let all = context.json_files::<Settings>(files.into_iter().chain(MANAGED.map(Into::into)));
    all.into_iter().map(|settings| settings.permissions).collect()
}

fn mode(rules: &[Rules]) -> Option<Mode> {
    rules.iter().rev().find_map(|rules| rules.default_mode)
}

/// Nobody is there to be asked, so an `ask` rule denies too.
fn denials(rules: &[Rules], context: Context<'_>) -> Vec<String> {
    let strict = rules.iter().flat_map(|rules| rules.deny.iter().chain(&rules.ask));
    strict.filter_map(|rule| for_the_worktree(rule, context)).map(|rule| format!("--disallowedTools={rule}")).collect()
}

/// How Claude Code is started.
pub struct Launch;

impl Launchable for Launch {
    fn interactive(&self, opening: Opening<'_>, context: Context<'_>) -> Invocation {
        let named = match mode(&rules(context)) {
            None => NamedMode::None,
            Some(Mode::Plan | Mode::DontAsk) => NamedMode::Stricter,
            Some(Mode::NoStricterThanOurs) => NamedMode::Other,
        };
        let mut invocation = Invocation::default();
        if opening.needs_a_mode(MODE_FLAG, named) {
            invocation.add([MODE_FLAG, "default"]);
        }
        invocation.opening(opening, None)
    }

    fn rules_for_a_worktree(&self, context: Context<'_>) -> Result<Vec<String>, Refusal> {
        let rules = rules(context);
        let moved = |rule: &String| for_the_worktree(rule, context);
        let deny: Vec<String> = rules.iter().flat_map(|rules| &rules.deny).filter_map(moved).collect();
        let ask: Vec<String> = rules.iter().flat_map(|rules| &rules.ask).filter_map(moved).collect();
        if deny.is_empty() && ask.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec!["--settings".into(), json!({"permissions": {"deny": deny, "ask": ask}}).to_string()])
    }

    fn restraining(&self) -> Restraining {
        Restraining {
            switches: &["--strict-mcp-config", "--restricted", "--safe-mode", "--bare", "--disable-slash-commands"],
            options: &["--settings", "--setting-sources", "--agent", "--agents"],
            lists: &["--disallowedTools", "--disallowed-tools", "--tools", "--mcp-config"],
            modes: &[(MODE_FLAG, &["plan", "dontAsk"])],
            modes_on_screen: &[("plan mode on", [MODE_FLAG, "plan"]), ("don't ask on", [MODE_FLAG, "dontAsk"])],
            ..Restraining::default()
        }
    }

    fn headless(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        let rules = rules(context);
        let forbids_bypass = rules.iter().any(|rules| rules.disable_bypass_permissions_mode.is_some());
        // A rule for `Edit` alone does not cover the other tools that accepting edits would allow.
        let guards_edits =
            rules.iter().flat_map(|rules| rules.deny.iter().chain(&rules.ask)).any(|rule| rule == "Edit");
        let allows_edits = rules
            .iter()
            .flat_map(|rules| &rules.allow)
            .any(|rule| rule.starts_with("Edit") || rule.starts_with("Write"));
        let mode = match (mode(&rules).unwrap_or(Mode::NoStricterThanOurs), grant.permissions) {
            (Mode::Plan, _) => return too_strict(Agent::ClaudeCode, "`defaultMode: plan`"),
            (Mode::DontAsk, _) if allows_edits => "dontAsk",
            (Mode::DontAsk, _) => return too_strict(Agent::ClaudeCode, "`defaultMode: dontAsk`"),
            (_, Permissions::All) if forbids_bypass => {
                return too_strict(Agent::ClaudeCode, "`disableBypassPermissionsMode`");
            }
            _ if guards_edits => "default",
            (_, Permissions::All) => "bypassPermissions",
            (_, Permissions::Edits) => "acceptEdits",
        };
        let mut invocation =
            Invocation::of(&["--print", "--output-format", "stream-json", "--verbose", "--permission-mode", mode]);
        invocation.add(grant.starts().iter().map(|start| format!("--allowedTools=Bash({start} *)")));
        invocation.add(grant.exact_lines().iter().map(|line| format!("--allowedTools=Bash({line})")));
        invocation.add(denials(&rules, context));
        Ok(invocation)
    }

    fn reading(&self, _: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        let rules = rules(context);
        let mut invocation =
            Invocation::of(&["--print", "--output-format", "stream-json", "--verbose", MODE_FLAG, "dontAsk"]);
        // The user's own rules may allow any command, and a command could write anywhere.
        invocation.add(["--tools=Read,Glob,Grep", "--strict-mcp-config"]);
        invocation.add(denials(&rules, context));
        Ok(invocation)
    }

    fn runs(&self, _: &str) -> bool {
        // As the usual agent it gets every model that no other claims.
        false
    }

    fn strongest_model(&self) -> &'static str {
        "opus"
    }

    fn cheaper_model(&self, tier: Tier) -> Option<&'static str> {
        Some(if tier == Tier::Standard { "sonnet" } else { "haiku" })
    }

    fn project_settings(&self) -> &'static [&'static str] {
        &[".claude/settings.json", ".claude/settings.local.json"]
    }

    fn writing_tools(&self) -> &'static [&'static str] {
        &["Write", "Edit", "MultiEdit"]
    }

    fn models(&self) -> &'static [&'static str] {
        &["sonnet", "opus", "haiku"]
    }
}

/// A rule such as `Edit(~/code/shop/secret/**)` again, for the same files in the worktree.
fn for_the_worktree(rule: &str, context: Context<'_>) -> Option<String> {
    let (tool, path) = rule.strip_suffix(')')?.split_once('(')?;
    let pattern = match path.strip_prefix("~/") {
        Some(rest) => context.home().join(rest),
        None => Path::new("/").join(path.strip_prefix("//")?),
    };
    let (checkout, worktree) = context.tops();
    let mut parts = pattern.iter().peekable();
    for folder in checkout {
        let Some(part) = parts.next_if(|part| *part != "**") else { break };
        if !WildMatch::new(&part.to_string_lossy()).matches(&folder.to_string_lossy()) {
            return None;
        }
    }
    let rest = if parts.peek().is_some() { parts.collect() } else { PathBuf::from("**") };
    Some(format!("{tool}(/{})", worktree.join(rest).display()))
}
