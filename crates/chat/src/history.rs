//! A conversation as a model is sent it. More records only ever add to the end of this.

use forge_model::chat::{Block, Record, tool_uses};

/// One message, in no API's form yet.
#[derive(Debug, PartialEq)]
pub enum Message<'a> {
    Person(String),
    Assistant { blocks: &'a [Block], prefix: u32 },
    Result { id: &'a str, text: String, is_error: bool },
}

pub fn messages(records: &[Record]) -> Vec<Message<'_>> {
    // A card can be answered in the middle of a reply, so its outcome waits for the next message.
    let mut messages = Vec::new();
    let mut news = String::new();
    for (index, record) in records.iter().enumerate() {
        match record {
            Record::Said(text) => messages.push(Message::Person(std::mem::take(&mut news) + text)),
            Record::Settled { plan, report: None } => news += &format!("[FORGE] Plan {plan} was cancelled.\n\n"),
            Record::Settled { plan, report: Some(report) } => {
                let outcome = report.outcome();
                let lines = report.lines().join(". ");
                news += &format!("[FORGE] Plan {plan} was confirmed. Outcome: {outcome}. {lines}.\n\n");
            }
            Record::Reply { blocks, prefix, .. } if !blocks.is_empty() => {
                messages.push(Message::Assistant { blocks, prefix: *prefix });
                messages.extend(tool_uses(blocks).map(|tool| result_of(&tool.id, &records[index..])));
            }
            Record::Reply { .. } | Record::Used { .. } | Record::Retried | Record::Failed { .. } => {}
        }
    }
    messages
}

/// Every use of a tool must have one, even if a stop or a crash came first.
fn result_of<'a>(id: &'a str, later: &[Record]) -> Message<'a> {
    let found = later.iter().find_map(|record| match record {
        Record::Used { id: own, result } if own == id => Some((result.text(), result.is_error())),
        _ => None,
    });
    let (text, is_error) = found.unwrap_or(("The answer was stopped before this was run".into(), true));
    Message::Result { id, text, is_error }
}
