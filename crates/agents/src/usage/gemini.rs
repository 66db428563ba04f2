//! The calls in a Gemini CLI chat.

use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Finding, Tokens};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::{BadRecord, Line, count, parse_if_it_mentions};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gemini {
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

impl Gemini {
    pub fn in_folder(folder: Option<String>) -> Self {
        Self { folder, conversation: None, works_for: None }
    }

    pub fn working_for(self, works_for: Option<ConversationId>) -> Self {
        Self { works_for, ..self }
    }

    pub fn is_a_subagents(&self) -> bool {
        self.works_for.is_some()
    }

    pub(super) fn read(&mut self, line: Line<'_>) -> Result<Vec<Finding>, BadRecord> {
        let Some(mut record) = parse_if_it_mentions::<Record>(line.text, &["\"tokens\"", "\"sessionId\""])? else {
            return Ok(Vec::new());
        };
        self.conversation =
            std::mem::take(&mut record.session_id).into_text().map(Into::into).or(self.conversation.take());
        let messages = std::mem::take(&mut record.messages).into_iter().chain([record]);
        messages.filter_map(|message| self.call(message, line).transpose()).collect()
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
            sidechain: self.is_a_subagents(),
            ..call
        })))
    }
}
