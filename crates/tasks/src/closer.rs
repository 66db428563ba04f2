//! Who closed a task, which neither a card nor a bead says itself.

use std::path::PathBuf;

use forge_host::files;
use forge_host::process::Variables;
use forge_model::ids::TaskId;
use forge_model::task::BdSeries;
use forge_model::workspace::Writer;
use serde::Deserialize;

use crate::Location;
use crate::beads::{dolt, series};
use crate::cards::folder_of;
use crate::jsonl::{SIZE_LIMIT, lines};

/// A line of the cards' history, or of an earlier bd's `interactions.jsonl`.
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

/// An entry of `bd history --events`.
#[derive(Deserialize)]
struct Event {
    event_type: String,
    actor: String,
}

/// Who closed a task that is closed now. br keeps no such record.
pub async fn closer(location: &Location, writer: &Writer, variables: &Variables, id: &TaskId) -> Option<String> {
    let store = location.beads();
    match writer {
        Writer::Cards => {
            let days = files::list(&folder_of(location.root()).join("history")).into_iter();
            in_file(days.filter(|path| path.extension().is_some_and(|end| end == "jsonl")).max()?, id)
        }
        Writer::Bd if series::of(store) == BdSeries::Current => {
            let output =
                dolt::look(store, variables, &["history", "--events", "--json", "--", id.as_str()]).await.ok()?;
            let newest_first: Vec<Event> = serde_json::from_slice(&output.stdout).ok()?;
            newest_first.into_iter().find(|event| event.event_type == "closed").map(|event| event.actor)
        }
        _ => in_file(store.join("interactions.jsonl"), id),
    }
}

/// `None` if the latest change of status on record is no close.
fn in_file(file: PathBuf, id: &TaskId) -> Option<String> {
    let text = files::read_text(&file, SIZE_LIMIT).ok()?;
    let mentions = lines(&text).filter(|(_, line)| line.contains(id.as_str()));
    let moves = mentions.filter_map(|(_, line)| {
        let Change { by, to, extra, .. } =
            serde_json::from_str(line).ok().filter(|change: &Change| change.task == *id)?;
        Some((by, to.or(extra.filter(|extra| extra.field == "status").map(|extra| extra.new_value))?))
    });
    moves.last().filter(|(_, status)| ["done", "closed"].contains(&status.as_str())).map(|(by, _)| by)
}
