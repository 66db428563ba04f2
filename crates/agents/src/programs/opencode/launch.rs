//! OpenCode. Of its rules the last that matches counts, so FORGE's must come before the user's.
//!
//! A key keeps the place that it is first given, and the keys of `tools` come before those of `permission`. So FORGE names
//! a tool by a pattern such as `bas?`, which no user's key merges with, and reserves its place in `tools`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use forge_model::action::Refusal;
use forge_model::refuse;
use forge_model::run::Permissions;
use forge_model::worker::Agent;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::invocation::{
    Context, Grant, Invocation, Launchable, Opening, Restraining, only_for_the_checkout, parse_json,
};

const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const CONFIG_FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// Without it a refused command ends the turn.
const GO_ON: &str = r#""experimental":{"continue_loop_on_deny":true}"#;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    tools: HashMap<String, bool>,
    permission: Value,
}

fn configs(context: Context<'_>) -> Vec<Config> {
    let global = context.folder_in("XDG_CONFIG_HOME", ".config").join("opencode");
    let mut folders = vec![global.clone(), context.home().join(".opencode"), "/etc/opencode".into()];
    folders.extend((context.variable)("OPENCODE_CONFIG_DIR").map(PathBuf::from));
    folders.extend(context.folder.ancestors().flat_map(|folder| [folder.into(), folder.join(".opencode")]));
    let files = folders.iter().flat_map(|folder| CONFIG_FILES.map(|name| folder.join(name)));
    let others = [Some(global.join("config.json")), (context.variable)("OPENCODE_CONFIG").map(Into::into)];
    let mut configs: Vec<Config> = context.json_files(files.chain(others.into_iter().flatten()));
    configs.extend((context.variable)(CONFIG_VARIABLE).and_then(|text| parse_json(&text)));
    configs
}

/// The pattern of a rule that keeps it from a path in the user's checkout.
fn guarded_path(context: Context<'_>) -> Option<String> {
    let configs = configs(context);
    let of_files = configs.iter().flat_map(|config| ["read", "edit"].map(|tool| &config.permission[tool]));
    let mut rules = of_files.filter_map(Value::as_object).flatten();
    rules
        .find(|(pattern, action)| context.names_the_checkout(pattern) && *action != "allow")
        .map(|(pattern, _)| pattern.clone())
}

/// Whether the user has switched one of these tools off, in the one form that comes before FORGE's rules.
fn is_switched_off(context: Context<'_>, tools: &[&str]) -> bool {
    let configs = configs(context);
    let names_one = |pattern: &str| tools.iter().any(|tool| wildmatch::WildMatch::new(pattern).matches(tool));
    configs.iter().flat_map(|config| &config.tools).any(|(pattern, is_on)| !is_on && names_one(pattern))
}

/// How OpenCode is started.
pub struct Launch;

impl Launchable for Launch {
    fn interactive(&self, opening: Opening<'_>, context: Context<'_>) -> Invocation {
        let mut config = json!({"tools": {}, "permission": {}});
        if !is_switched_off(context, &["bash"]) {
            config["tools"]["bas?"] = false.into();
            config["permission"]["bas?"] = "ask".into();
        }
        if !is_switched_off(context, &["edit", "write", "patch"]) {
            config["tools"]["edi?"] = false.into();
            config["permission"]["edi?"] = "ask".into();
            // Or its planning agent would ask where it used to refuse.
            config["agent"]["plan"]["permission"]["edi?"] = "deny".into();
        }
        let variables = vec![(CONFIG_VARIABLE, config.to_string())];
        Invocation { variables, ..Invocation::default() }.opening(opening, Some("--prompt"))
    }

    fn rules_for_a_worktree(&self, context: Context<'_>) -> Result<Vec<String>, Refusal> {
        match guarded_path(context) {
            Some(pattern) => only_for_the_checkout(Agent::Opencode, &pattern),
            None => Ok(Vec::new()),
        }
    }

    fn restraining(&self) -> Restraining {
        Restraining {
            switches: &["--pure"],
            options: &["--agent"],
            modes_on_screen: &[("┃  Plan ", ["--agent", "plan"])],
            variables: &[CONFIG_VARIABLE, "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_PERMISSION"],
            ..Restraining::default()
        }
    }

    fn headless(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        self.rules_for_a_worktree(context)?;
        let config = match grant.permissions {
            // `--auto` would also approve what the user's rules ask about.
            Permissions::All if !is_switched_off(context, &["external_directory"]) => {
                format!(r#"{{"tools":{{"external_director?":true}},{GO_ON}}}"#)
            }
            Permissions::Edits if !is_switched_off(context, &["bash"]) => {
                let starts = grant.starts().into_iter().map(|start| format!("{start} *"));
                let allowed = starts.chain(grant.exact_lines().into_iter().map(Into::into));
                let rules: String = allowed.map(|pattern| format!(r#",{}:"allow""#, json!(pattern))).collect();
                format!(r#"{{"tools":{{"bas?":false}},"permission":{{"bas?":{{"*":"deny"{rules}}}}},{GO_ON}}}"#)
            }
            _ => format!("{{{GO_ON}}}"),
        };
        let config = self.on_top_of((context.variable)(CONFIG_VARIABLE).as_deref(), &config)?;
        Ok(Invocation { variables: vec![(CONFIG_VARIABLE, config)], ..Invocation::of(&["run", "--format", "json"]) })
    }

    fn runs(&self, model: &str) -> bool {
        model.contains('/')
    }

    fn strongest_model(&self) -> &'static str {
        "anthropic/claude-opus-5-6"
    }

    fn project_settings(&self) -> &'static [&'static str] {
        &["opencode.json", "opencode.jsonc", ".opencode/opencode.json*", ".opencode/agent*/*"]
    }

    fn writing_tools(&self) -> &'static [&'static str] {
        &["write", "edit", "multiedit"]
    }

    /// The user's keys keep their order, and win.
    fn on_top_of(&self, theirs: Option<&str>, ours: &str) -> Result<String, Refusal> {
        type Object = IndexMap<String, Box<RawValue>>;

        fn merge(theirs: &str, ours: &str) -> Option<String> {
            let theirs: Object = parse_json(theirs)?;
            let mut merged: Object = parse_json(ours)?;
            for (key, value) in theirs {
                let both = merged.get(&key).and_then(|ours| merge(value.get(), ours.get()));
                merged.insert(key, both.and_then(|text| RawValue::from_string(text).ok()).unwrap_or(value));
            }
            serde_json::to_string(&merged).ok()
        }

        let Some(theirs) = theirs else { return Ok(ours.into()) };
        merge(theirs, ours)
            .map_or_else(|| refuse!("{CONFIG_VARIABLE} is not a JSON object, so FORGE cannot add to it"), Ok)
    }

    fn rewrites(&self, file: &Path) -> bool {
        CONFIG_FILES.iter().any(|name| file.ends_with(name))
    }

    /// Whether it has only added its `$schema`.
    fn is_only_bookkeeping(&self, before: &str, after: &str) -> bool {
        let (Some(before), Some(Value::Object(mut after))) = (parse_json::<Value>(before), parse_json(after)) else {
            return false;
        };
        after.remove("$schema").is_some() && before == Value::Object(after)
    }
}
