//! Pi. It asks about nothing, so in a run an extension of FORGE's refuses what is not granted.

use std::collections::HashMap;
use std::path::PathBuf;

use forge_model::action::Refusal;
use forge_model::run::Permissions;
use serde_json::json;

use super::log;
use crate::invocation::{Context, Grant, Invocation, Launchable, Opening, Restraining};

const GUARD: &str = include_str!("guard.js");

fn own_folder(context: Context<'_>) -> PathBuf {
    context.folder_in("PI_CODING_AGENT_DIR", ".pi/agent")
}

/// What the user has decided about the checkout's own settings and extensions, if anything.
fn trusts_the_project(context: Context<'_>) -> Option<bool> {
    let lists: Vec<HashMap<PathBuf, Option<bool>>> = context.json_files([own_folder(context).join("trust.json")]);
    context.project.ancestors().find_map(|folder| *lists.first()?.get(folder)?)
}

/// How Pi is started.
pub struct Launch;

impl Launchable for Launch {
    fn interactive(&self, opening: Opening<'_>, _: Context<'_>) -> Invocation {
        // After `--`, a prompt such as "update" is no subcommand.
        Invocation::default().opening(opening, Some("--"))
    }

    fn restraining(&self) -> Restraining {
        Restraining { are_hidden: true, ..Restraining::default() }
    }

    fn headless(&self, grant: Grant<'_>, context: Context<'_>) -> Result<Invocation, Refusal> {
        // A run's spend is counted from the log, which a setting can move.
        let logs = log::folder_of(&own_folder(context), context.folder);
        let mut invocation = Invocation::of(&["--mode", "json", "--session-dir", &logs.to_string_lossy()]);
        invocation.add(trusts_the_project(context).map(|trusts| if trusts { "--approve" } else { "--no-approve" }));
        if grant.permissions == Permissions::Edits {
            let (_, worktree) = context.tops();
            let allowed =
                json!({"worktree": worktree.to_string_lossy(), "starts": grant.starts(), "lines": grant.exact_lines()});
            let file = grant.own_folder.join("guard.js");
            invocation.add(["--extension", &file.to_string_lossy()]);
            invocation.files.push((file, format!("const grant = {allowed};\n{GUARD}")));
        }
        Ok(invocation)
    }

    fn runs(&self, _: &str) -> bool {
        false
    }

    fn strongest_model(&self) -> &'static str {
        // Pi looks for this among the names of its providers' models.
        "opus"
    }

    fn project_settings(&self) -> &'static [&'static str] {
        &[".pi/settings.json", ".pi/extensions/*"]
    }

    fn writing_tools(&self) -> &'static [&'static str] {
        &["write", "edit"]
    }

    /// It refuses `--model=NAME`.
    fn model_arguments(&self, model: &str) -> Vec<String> {
        vec!["--model".into(), model.into()]
    }
}
