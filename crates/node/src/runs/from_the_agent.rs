//! The commands that a run's agent gives its own run.

use std::ffi::OsStr;
use std::path::Path;

use forge_model::action::Refusal;
use forge_model::ids::TaskId;
use forge_model::refuse;
use forge_model::run::{RUN_VARIABLE, Run, RunEvent};
use forge_runs::{CHECK_VARIABLE, Git, Journal};
use forge_settings::Environment;

use crate::machine;

/// The journal of the run whose agent has started this process, if one has.
fn own_journal(environment: &Environment) -> Option<Journal> {
    let journal = machine::journals(environment).journal(&environment.variables.get(RUN_VARIABLE)?.to_str()?.into());
    journal.stamp().map(|_| journal)
}

/// Tells a run that its agent has had an answer, so that it needs no further attempt to get that.
pub fn note_answer_heard(environment: &Environment, ask: TaskId) -> Result<(), Refusal> {
    own_journal(environment).map_or(Ok(()), |journal| journal.add(&RunEvent::Heard { ask }))
}

/// For `forge check`: the run's check, as a command in its worktree.
pub async fn own_check(environment: &Environment) -> Result<std::process::Command, Refusal> {
    let variable = |name| environment.variables.get(name);
    if let Some((line, folder)) = variable(CHECK_VARIABLE).zip(variable("FORGE_WORKSPACE")) {
        return Ok(shell(line, folder.as_ref()));
    }
    let Some(journal) = own_journal(environment) else { refuse!("Only a run's agent has a check to run") };
    let Run { spec, check, .. } = journal.read()?;
    let Some((line, place)) = check.zip(spec.workplace) else { refuse!("This run has no check") };
    let prefix = Git::at(&environment.variables, spec.workspace_folder).prefix().await?;
    Ok(shell(line.as_ref(), &Path::new(&place.worktree).join(prefix)))
}

fn shell(line: &OsStr, folder: &Path) -> std::process::Command {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.arg("-c").arg(line).current_dir(folder);
    shell
}
