//! The calls in a Qwen Code chat.
//!
//! An answer's counts are logged twice: with the answer, and as telemetry. Only the telemetry is read, since it also has
//! the calls of subagents and of the agent's own chores, such as keeping its memory.

use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Finding, Tokens};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::log::{CHATS, PROJECTS};
use crate::usage::{BadRecord, Layout, Line, Lineage, Reader, UsageLogs, count, has_extension, parse_if_it_mentions};

const RESPONSE: &str = "qwen-code.api_response";

pub const LOGS: &[UsageLogs] = &[UsageLogs {
    folder: PROJECTS,
    layout: Layout::Tree,
    is_a_log: |file| has_extension(file, "jsonl") && file.parent().is_some_and(|folder| folder.ends_with(CHATS)),
    reader: |_, _| Box::new(Chat),
    has_lineage: false,
}];

#[derive(Clone, Serialize, Deserialize)]
struct Chat;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    /// A fork's copy has the same.
    uuid: Scalar,
    session_id: Scalar,
    timestamp: Scalar,
    cwd: Scalar,
    git_branch: Scalar,
    forked_from: Origin,
    system_payload: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Origin {
    session_id: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Payload {
    ui_event: Event,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "event.name")]
    name: Scalar,
    model: Scalar,
    subagent_name: Scalar,
    input_token_count: Scalar,
    cached_content_token_count: Scalar,
    output_token_count: Scalar,
    total_token_count: Scalar,
}

impl Event {
    fn tokens(&self) -> Result<Tokens, BadRecord> {
        let prompt = count(&self.input_token_count, "input_token_count")?;
        let cache_read = count(&self.cached_content_token_count, "cached_content_token_count")?;
        // Thinking is inside the output on OpenAI's API, and beside it on Gemini's. The total has it once on both.
        let rest = count(&self.total_token_count, "total_token_count")?.saturating_sub(prompt);
        let output = count(&self.output_token_count, "output_token_count")?.max(rest);
        Ok(Tokens { input: prompt.saturating_sub(cache_read), output, cache_read, ..Tokens::default() })
    }
}

impl Reader for Chat {
    fn name(&self) -> &'static str {
        "Qwen"
    }

    fn read(&mut self, line: Line<'_>, _: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let Some(record) = parse_if_it_mentions::<Record>(line.object()?, &[RESPONSE])? else { return Ok(Vec::new()) };
        let event = record.system_payload.ui_event;
        let tokens = event.tokens()?;
        if event.name.into_prose() != RESPONSE || tokens.total() == 0 {
            return Ok(Vec::new());
        }
        let key = format!("qwen:{}", record.uuid.into_text().ok_or(BadRecord::NoId)?);
        let at = record.timestamp.into_instant()?.unwrap_or(line.undated);
        let conversation = record.forked_from.session_id.into_text().or(record.session_id.into_text());
        Ok(vec![Finding::Call(Call {
            conversation: conversation.map(ConversationId::from),
            folder: record.cwd.into_text(),
            branch: record.git_branch.into_text(),
            sidechain: event.subagent_name != Scalar::Absent,
            ..Call::new(key, at, event.model.into_text(), tokens, Some(Agent::QwenCode))
        })])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::conformance::calls_in;

    #[test]
    fn a_call_counts_once_with_its_cache_outside_its_input_and_its_thinking_inside_its_output() {
        let calls = calls_in(Agent::QwenCode, "home");
        assert_eq!(calls.len(), 2);
        assert_eq!(calls[0].tokens, Tokens { input: 1_001, cache_read: 4_000, output: 71, ..Tokens::default() });
    }

    /// The API served six calls: two to the first chat, two to its subagent, one to the fork and one for the fork's memory.
    #[test]
    fn a_fork_adds_only_its_own_calls_and_subagents_and_chores_count() {
        let mut by_key = BTreeMap::new();
        for call in calls_in(Agent::QwenCode, "forked") {
            assert_eq!(*by_key.entry(call.key.clone()).or_insert(call.clone()), call);
        }
        assert_eq!(by_key.values().map(|call| call.tokens.total()).sum::<u64>(), 30_618);
        assert_eq!(by_key.values().filter(|call| call.sidechain).count(), 3);
    }
}
