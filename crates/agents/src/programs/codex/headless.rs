//! The output of `codex exec --json`.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;

use crate::log::{LogEvent, ToolInput};
use crate::printed::{Printed, Record, Words};

#[derive(Deserialize)]
struct Fields {
    item: Item,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    id: Scalar,
    #[serde(rename = "type")]
    kind: Scalar,
    text: Scalar,
    command: Scalar,
    tool: Scalar,
    query: Scalar,
    changes: Vec<Words>,
    aggregated_output: Scalar,
    status: Scalar,
}

pub fn printed(record: &Record<'_>) -> Option<Vec<Printed>> {
    let item = || record.fields().map(|Fields { item }| item);
    Some(match record.kind.as_str() {
        "turn.completed" => vec![Printed::Verdict(None)],
        "turn.failed" => record.failure(),
        "item.started" => Printed::tools(item()?.events(record.at, false)),
        "item.completed" => match item()? {
            item if item.kind.clone().into_prose() == "agent_message" => Printed::said(item.text.into_prose()),
            item => Printed::tools(item.events(record.at, true)),
        },
        _ => return None,
    })
}

impl Item {
    fn events(self, at: Timestamp, has_ended: bool) -> Vec<LogEvent> {
        let named = [self.command, self.tool, self.query].into_iter().find_map(Scalar::into_text);
        let paths = || self.changes.into_iter().map(Words::into_text).collect::<Vec<_>>().join(", ");
        let argument = named.unwrap_or_else(paths);
        if argument.is_empty() {
            return Vec::new();
        }
        let id = self.id.into_prose();
        let mut events =
            vec![LogEvent::answered(id.clone(), at, self.kind.into_prose(), ToolInput::Other(argument), "")];
        if has_ended {
            let has_failed = matches!(self.status.into_prose().as_str(), "failed" | "declined");
            events.push(LogEvent::ended(id, at, has_failed, self.aggregated_output.into_prose()));
        }
        events
    }
}
