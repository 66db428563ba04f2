//! Who closed a task, which neither a card nor a bead says itself.

use std::path::PathBuf;

use forge_host::files;
use forge_model::ids::TaskId;
use serde::Deserialize;

use crate::Location;
use crate::cards::folder_of;
use crate::jsonl::{SIZE_LIMIT, lines};

/// A line of the cards' history, or of bd's `interactions.jsonl`.
#[derive(Deserialize)]
struct Change {
    #[serde(alias = "issue_id")]
    task: TaskId,
    #[serde(alias = "actor")]
    by: String,
    to: Option<String>,
    extra: Option<Extra>,
}

#[derive(Deserialize)]
struct Extra {
    field: String,
    new_value: String,
}

/// `None` if the latest change of status on record is no close. br keeps no such record.
pub fn closer(location: &Location, is_a_card: bool, id: &TaskId) -> Option<String> {
    let file: PathBuf = if is_a_card {
        let days = std::fs::read_dir(folder_of(location.root()).join("history")).ok()?.flatten();
        days.map(|day| day.path()).filter(|path| path.extension().is_some_and(|end| end == "jsonl")).max()?
    } else {
        location.beads().join("interactions.jsonl")
    };
    let text = files::read_text(&file, SIZE_LIMIT).ok()?;
    let mentions = lines(&text).filter(|(_, line)| line.contains(id.as_str()));
    let moves = mentions.filter_map(|(_, line)| {
        let Change { by, to, extra, .. } =
            serde_json::from_str(line).ok().filter(|change: &Change| change.task == *id)?;
        Some((by, to.or(extra.filter(|extra| extra.field == "status").map(|extra| extra.new_value))?))
    });
    moves.last().filter(|(_, status)| ["done", "closed"].contains(&status.as_str())).map(|(by, _)| by)
}
