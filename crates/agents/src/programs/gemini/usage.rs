//! The calls in a Gemini CLI chat.

use std::path::Path;

use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Finding, Tokens};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::log::{CHATS, PROJECTS, project_of};
use crate::files::Files;
use crate::usage::{BadRecord, Layout, Line, Lineage, Reader, UsageLogs, count, has_extension, parse_if_it_mentions};

pub const LOGS: &[UsageLogs] = &[UsageLogs {
    folder: PROJECTS,
    layout: Layout::Tree,
    is_a_log: |file| {
        (has_extension(file, "jsonl") || has_extension(file, "json")) && file.iter().any(|part| part == CHATS)
    },
    reader: |file, files| Box::new(Chat::of(file, files)),
    has_lineage: false,
}];

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Chat {
    folder: Option<String>,
    conversation: Option<ConversationId>,
    /// For a subagent, the conversation that it works for.
    works_for: Option<ConversationId>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    session_id: Scalar,
    id: Scalar,
    timestamp: Scalar,
    model: Scalar,
    tokens: Option<Counts>,
    /// Older versions keep the whole chat as one object.
    messages: Vec<Record>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    input: Scalar,
    cached: Scalar,
    output: Scalar,
    thoughts: Scalar,
    tool: Scalar,
}

impl Reader for Chat {
    fn name(&self) -> &'static str {
        "Gemini"
    }

    fn is_a_subagents(&self, _: &Path) -> bool {
        self.works_for.is_some()
    }

    fn read(&mut self, line: Line<'_>, _: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let Some(mut record) = parse_if_it_mentions::<Record>(line.object()?, &["\"tokens\"", "\"sessionId\""])? else {
            return Ok(Vec::new());
        };
        self.conversation =
            std::mem::take(&mut record.session_id).into_text().map(Into::into).or(self.conversation.take());
        let messages = std::mem::take(&mut record.messages).into_iter().chain([record]);
        messages.filter_map(|message| self.call(message, line).transpose()).collect()
    }
}

impl Chat {
    /// A subagent's chat is in a folder that has the id of its parent's.
    fn of(log: &Path, files: Files<'_>) -> Self {
        let chats = log.ancestors().find(|above| above.ends_with(CHATS));
        let parent = log.parent().filter(|&folder| Some(folder) != chats);
        Self {
            folder: chats.and_then(|chats| project_of(chats.parent()?, files)),
            conversation: None,
            works_for: parent.and_then(|folder| folder.file_name()?.to_str()).map(Into::into),
        }
    }

    fn call(&self, message: Record, line: Line<'_>) -> Result<Option<Finding>, BadRecord> {
        let counts = message.tokens.unwrap_or_default();
        let cache_read = count(&counts.cached, "cached")?;
        let tokens = Tokens {
            input: count(&counts.input, "input")?.saturating_sub(cache_read) + count(&counts.tool, "tool")?,
            output: count(&counts.output, "output")? + count(&counts.thoughts, "thoughts")?,
            cache_read,
            ..Tokens::default()
        };
        if tokens.total() == 0 {
            return Ok(None);
        }
        let key = format!("gemini:{}", message.id.into_text().ok_or(BadRecord::NoId)?);
        let call = Call::new(
            key,
            message.timestamp.into_instant()?.unwrap_or(line.undated),
            message.model.into_text(),
            tokens,
            Some(Agent::Gemini),
        );
        Ok(Some(Finding::Call(Call {
            conversation: self.works_for.clone().or_else(|| self.conversation.clone()),
            folder: self.folder.clone(),
            sidechain: self.works_for.is_some(),
            ..call
        })))
    }
}
