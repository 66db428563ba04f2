//! Puts `forge hook` in each of Claude Code's accounts as its status line, in front of the user's own; or takes it out.

use std::path::{Path, PathBuf};

use forge_agents::status_line::{AGENT, SETTINGS_FILE, command_in, with_command};
use forge_host::files::{self, MIB};
use forge_model::action::{Plan, Refusal, Step};
use forge_model::refuse;
use forge_settings::Environment;
use forge_workers::launch::quoted;
use serde::{Deserialize, Serialize};

use crate::actions::execution::{Execution, Work};
use crate::actions::planner::Planner;
use crate::machine;

const THEN: &str = "--then";

#[derive(Debug, Serialize, Deserialize)]
pub struct StatusLineWork {
    changes: Vec<Change>,
    is_wanted: bool,
}

/// Of the command in one file of settings.
#[derive(Debug, Serialize, Deserialize)]
struct Change {
    file: PathBuf,
    from: Option<String>,
    to: Option<String>,
}

pub fn plan(planner: &Planner<'_>, is_wanted: bool) -> Result<(Plan, StatusLineWork), Refusal> {
    let accounts = planner.snapshot.config.accounts.of(AGENT);
    let homes: Vec<&PathBuf> = accounts.filter_map(|account| account.homes.iter().find(|home| home.is_dir())).collect();
    if homes.is_empty() {
        refuse!("{} has no folder on this machine; start it once first", AGENT.title());
    }
    let mut changes = Vec::new();
    for file in homes.into_iter().map(|home| home.join(SETTINGS_FILE)) {
        let from = command_in(&read(&file)?).map_err(|cause| unusable(&file, cause))?;
        let own = from.as_deref().and_then(|command| users_own(command, planner.environment));
        let to = if is_wanted { Some(command(planner.environment, own.as_deref())) } else { own };
        if to != from {
            changes.push(Change { file, from, to });
        }
    }
    if changes.is_empty() {
        refuse!("FORGE is {} {}'s status line", if is_wanted { "already in" } else { "not in" }, AGENT.title());
    }
    let step = |Change { file, to, .. }: &Change| {
        Step::Write(match to {
            Some(command) => format!("In {}, set the command of statusLine to:\n{command}", file.display()),
            None => format!("In {}, remove statusLine", file.display()),
        })
    };
    let title = format!("{} {}'s status line", if is_wanted { "Read" } else { "Stop reading" }, AGENT.title());
    let plan = Plan { is_destructive: true, ..planner.titled(title, changes.iter().map(step).collect()) };
    Ok((plan, StatusLineWork { changes, is_wanted }))
}

fn command(environment: &Environment, then: Option<&str>) -> String {
    // An agent that was started by hand may not have the variable.
    let home = environment.variables.get("FORGE_HOME").map(|_| quoted(&environment.forge_home.to_string_lossy()));
    let home = home.map(|folder| format!("FORGE_HOME={folder} ")).unwrap_or_default();
    let then = then.map(|own| format!(" {THEN} {}", quoted(own))).unwrap_or_default();
    format!("{home}{} hook{then}", machine::own_command(environment))
}

/// The command itself, or if that is FORGE's, the one that it passes its input on to.
fn users_own(command: &str, environment: &Environment) -> Option<String> {
    let mut words = shlex::split(command).unwrap_or_default();
    words.retain(|word| !word.starts_with("FORGE_HOME="));
    let is_forge = |program: &str| Path::new(program).ends_with("forge") || program == environment.own_path();
    match &words[..] {
        [program, hook] if is_forge(program) && hook == "hook" => None,
        [program, hook, flag, own] if is_forge(program) && hook == "hook" && flag == THEN => Some(own.clone()),
        _ => Some(command.into()),
    }
}

fn read(file: &Path) -> Result<String, Refusal> {
    let text = files::read_for_rewriting(file, 16 * MIB).map_err(|error| unusable(file, files::describe(&error)))?;
    Ok(text.unwrap_or_default())
}

fn unusable(file: &Path, cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(format_args!("{} was not changed: {cause}", file.display()))
}

impl Change {
    fn make(&self) -> Result<(), Refusal> {
        let file = &self.file;
        let before = read(file)?;
        if command_in(&before).as_ref() != Ok(&self.from) {
            return Err(unusable(file, "its status line has been edited since this was planned"));
        }
        let after = with_command(&before, self.to.as_deref()).map_err(|cause| unusable(file, cause))?;
        files::replace_shared(file, after.as_bytes()).map_err(|error| unusable(file, files::describe(&error)))
    }
}

impl Work for StatusLineWork {
    async fn carry_out(self, execution: &mut Execution<'_>) -> Result<(), Refusal> {
        let verb = if self.is_wanted { "Added FORGE to" } else { "Took FORGE out of" };
        for change in &self.changes {
            execution
                .result
                .add(change.make().map(|()| format!("{verb} the status line in {}", change.file.display())));
        }
        Ok(())
    }
}
