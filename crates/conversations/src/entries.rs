//! What one record adds to a conversation, whichever agent wrote it.

use forge_agents::edit::{self, Change, Edit};
use forge_agents::log::{self, LogEvent, ToolInput};
use forge_agents::words::{Told, Words};
use forge_agents::{programs, screen};
use forge_model::Timestamp;
use forge_model::conversation::Role;
use forge_model::format::grouped;
use forge_model::worker::Agent;
use forge_secrets::Scanner;
use serde_json::{Map, Value};

use crate::records::Record;

/// In bytes. Of a tool's longer output, the start and the end are kept.
const OUTPUT_LIMIT: usize = 100_000;

/// Its text is not masked yet.
pub enum Entry {
    Words(Role, Words),
    Call { id: String, at: Timestamp, name: String, text: String, edits: Vec<Edit> },
    Result { id: String, failed: bool, output: String },
}

pub fn entries(agent: Agent, Record { text, undated }: Record<'_>, scanner: &Scanner) -> Vec<Entry> {
    let program = programs::of(agent);
    let text = &*log::readable(text);
    let mut entries = Vec::new();
    if !program.is_a_tools_result(text) {
        entries.extend(match program.told(text, undated) {
            Some(Told::Prompt(words)) => Some(Entry::Words(Role::User, words)),
            Some(Told::Notice(words)) => Some(Entry::Words(Role::System, words)),
            None => program.said(text, undated).map(|words| Entry::Words(Role::Assistant, words)),
        });
    }
    for event in program.events(text, undated).unwrap_or_default() {
        match event {
            LogEvent::ToolStarted { id, at, name, input, arguments, .. } => {
                let edits = edit::edits(&arguments);
                let text = match input {
                    _ if !edits.is_empty() => paths_of(&edits),
                    ToolInput::Command(text) => text,
                    ToolInput::Other(main) => within_the_limit(in_words(main, &arguments), scanner),
                };
                entries.push(Entry::Call { id, at, name, text, edits });
            }
            LogEvent::ToolEnded { id, failed, output, .. } => {
                entries.push(Entry::Result { id, failed, output: within_the_limit(output, scanner) });
            }
            LogEvent::Model(_) => {}
        }
    }
    entries
}

/// The main argument, if there is one, and then each other on a line of its own.
fn in_words(main: String, arguments: &str) -> String {
    let Ok(all) = serde_json::from_str::<Map<String, Value>>(arguments) else {
        return if arguments.is_empty() { main } else { arguments.into() };
    };
    let text_of = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
    let all = all.into_iter().map(|(name, value)| (name, text_of(value)));
    let (first, others): (Vec<_>, Vec<_>) = all.partition(|(_, text)| text.trim() == main.trim());
    let others = others.into_iter().map(|(name, text)| format!("{name}: {text}"));
    first.into_iter().map(|(_, text)| text).take(1).chain(others).collect::<Vec<_>>().join("\n")
}

fn paths_of(edits: &[Edit]) -> String {
    let mut paths: Vec<&str> = edits.iter().map(|edit| edit.path.as_str()).collect();
    paths.dedup();
    paths.join(", ")
}

/// A long one is masked first, since half of a key no longer looks like one.
fn within_the_limit(mut output: String, scanner: &Scanner) -> String {
    if output.contains('\x1b') {
        output = screen::plain(&output);
    }
    if output.len() > OUTPUT_LIMIT {
        output = scanner.mask(&output);
    }
    if output.len() <= OUTPUT_LIMIT {
        return output;
    }
    let start = &output[..output.floor_char_boundary(OUTPUT_LIMIT / 2)];
    let end = &output[output.ceil_char_boundary(output.len() - OUTPUT_LIMIT / 2)..];
    format!("{start}\n[{} bytes are left out]\n{end}", grouped((output.len() - start.len() - end.len()) as u64))
}

pub fn texts_of(edits: &[Edit]) -> impl Iterator<Item = &str> {
    edits.iter().flat_map(|edit| match &edit.change {
        Change::Replace { old, new } => [old.as_str(), new.as_str()],
        Change::Patch(patch) => [patch.as_str(), ""],
    })
}

impl Entry {
    /// All that a search goes by.
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::Words(_, words) => vec![&words.text],
            Self::Call { text, edits, .. } => [text.as_str()].into_iter().chain(texts_of(edits)).collect(),
            Self::Result { output, .. } => vec![output],
        }
    }
}
