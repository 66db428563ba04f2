//! Lets a person change a proposal in their own editor.

use anyhow::Context;
use forge_host::files::{self, MIB};
use forge_model::action::Refusal;
use forge_model::planning::{Planning, Proposal};
use forge_node::planning::{proposal_in, written};
use forge_settings::Environment;

use super::terminal::Terminal;
use crate::output;

const LARGEST_FILE: u64 = 8 * MIB;

/// `None` if they change nothing, or give up. An edit that breaks a rule is opened again as they left it.
pub async fn edit(
    environment: &Environment,
    terminal: &mut Terminal,
    planning: &Planning,
) -> anyhow::Result<Option<Proposal>> {
    let Some(proposal) = &planning.proposal else { return Ok(None) };
    let folder = tempfile::tempdir().context("there is no folder to edit the plan in")?;
    let file = folder.path().join(format!("{}.json", planning.id));
    files::replace(&file, (written(proposal) + "\n").as_bytes())?;
    let editor = ["VISUAL", "EDITOR"].into_iter().find_map(|name| environment.variables.get(name));
    let editor = editor.map_or("vi".into(), |editor| editor.to_string_lossy());
    loop {
        // As git does, since the variable may hold arguments too.
        let mut command = environment.variables.command_at("/bin/sh".as_ref());
        let status = command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(&file).status().await?;
        if !status.success() {
            output::tell("warning", &format_args!("{editor} ended with {status}, so nothing was changed"));
            return Ok(None);
        }
        let text = files::read_text(&file, LARGEST_FILE).map_err(|error| Refusal::new(files::describe(&error)));
        match text.and_then(|text| proposal_in(&text, &planning.subject)) {
            Ok(edited) => return Ok((edited != *proposal).then_some(edited)),
            Err(fault) => output::tell("warning", &fault),
        }
        let answer = terminal.ask("confirm", "Go on editing? [Y/n]").await?;
        if answer.is_none_or(|answer| answer.trim().to_ascii_lowercase().starts_with('n')) {
            return Ok(None);
        }
    }
}
