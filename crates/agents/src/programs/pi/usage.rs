//! The calls in a Pi session. Those on an abandoned branch were paid for too, so every entry counts.

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Finding, Tokens, served_by};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::log::SESSIONS;
use crate::usage::{BadRecord, Layout, Line, Lineage, Reader, UsageLogs, count, has_extension, parse_if_it_mentions};

pub const LOGS: &[UsageLogs] = &[UsageLogs {
    folder: SESSIONS,
    layout: Layout::Tree,
    is_a_log: |file| has_extension(file, "jsonl"),
    reader: |_, _| Box::new(Session::default()),
    has_lineage: false,
}];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Session {
    id: Option<ConversationId>,
    folder: Option<String>,
    /// The conversation that it was forked from, and when.
    fork: Option<(ConversationId, Timestamp)>,
    /// The latest, which also writes the summaries.
    model: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    #[serde(rename = "type")]
    kind: Scalar,
    id: Scalar,
    timestamp: Scalar,
    cwd: Scalar,
    parent_session: Scalar,
    provider: Scalar,
    #[serde(alias = "modelId")]
    model: Scalar,
    usage: Option<Counts>,
    message: Option<Message>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    provider: Scalar,
    model: Scalar,
    usage: Option<Counts>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    input: Scalar,
    output: Scalar,
    cache_read: Scalar,
    cache_write: Scalar,
    #[serde(rename = "cacheWrite1h")]
    for_an_hour: Scalar,
}

impl Counts {
    /// Its input is without the cache, and its output is with the reasoning.
    fn tokens(&self) -> Result<Tokens, BadRecord> {
        let cache_write_1h = count(&self.for_an_hour, "cacheWrite1h")?;
        Ok(Tokens {
            input: count(&self.input, "input")?,
            output: count(&self.output, "output")?,
            cache_write_5m: count(&self.cache_write, "cacheWrite")?.saturating_sub(cache_write_1h),
            cache_write_1h,
            cache_read: count(&self.cache_read, "cacheRead")?,
        })
    }
}

fn model_name(provider: Scalar, model: Scalar) -> Option<String> {
    Some(served_by(provider.into_text().as_deref(), model.into_text()?))
}

/// A log's name is `TIME_ID.jsonl`.
fn id_in(log: &str) -> Option<ConversationId> {
    Some(log.rsplit('/').next()?.strip_suffix(".jsonl")?.split_once('_')?.1.into())
}

impl Reader for Session {
    fn name(&self) -> &'static str {
        "Pi"
    }

    fn read(&mut self, line: Line<'_>, _: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let signs = ["\"usage\"", "\"session\"", "\"model_change\""];
        let Some(entry) = parse_if_it_mentions::<Entry>(line.object()?, &signs)? else { return Ok(Vec::new()) };
        let at = entry.timestamp.into_instant()?.unwrap_or(line.undated);
        let named = model_name(entry.provider, entry.model);
        let (model, counts) = match entry.kind.into_prose().as_str() {
            "session" => {
                self.id = entry.id.into_text().map(Into::into);
                self.folder = entry.cwd.into_text();
                self.fork = id_in(&entry.parent_session.into_prose()).map(|parent| (parent, at));
                return Ok(Vec::new());
            }
            "model_change" => {
                self.model = named;
                return Ok(Vec::new());
            }
            // A tool's result can have usage too, of a model that it does not name.
            "message" => {
                let message = entry.message.unwrap_or_default();
                (model_name(message.provider, message.model), message.usage)
            }
            _ => (named.or_else(|| self.model.clone()), entry.usage),
        };
        let tokens = counts.unwrap_or_default().tokens()?;
        if tokens.total() == 0 {
            return Ok(Vec::new());
        }
        // A fork's copy has the same id and time. An id alone is too short to be unique.
        let key = format!("pi:{}:{}", entry.id.into_text().ok_or(BadRecord::NoId)?, at.as_millisecond());
        let copied_from = self.fork.as_ref().filter(|(_, forked_at)| at < *forked_at).map(|(parent, _)| parent);
        Ok(vec![Finding::Call(Call {
            conversation: copied_from.or(self.id.as_ref()).cloned(),
            folder: self.folder.clone(),
            ..Call::new(key, at, model, tokens, Some(Agent::Pi))
        })])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformance::calls_in;

    #[test]
    fn the_cache_is_counted_once_and_so_is_reasoning() {
        let tokens = calls_in(Agent::Pi, "home")[0].tokens;
        assert_eq!(tokens, Tokens { input: 1_001, cache_read: 4_000, output: 71, ..Tokens::default() });
    }

    #[test]
    fn a_forks_copies_are_the_same_calls_as_their_originals() {
        let calls = calls_in(Agent::Pi, "forked");
        let [first, second, first_copy, second_copy, own] = &calls[..] else { panic!("{calls:?}") };
        assert_eq!((first, second), (first_copy, second_copy));
        assert_ne!(own.conversation, first.conversation);
    }

    #[test]
    fn a_summary_is_a_call_of_the_current_model() {
        let calls = calls_in(Agent::Pi, "compacted");
        assert!(calls.iter().all(|call| call.model == "gpt-5"), "{calls:?}");
        assert_eq!(calls.iter().map(|call| call.tokens.total()).sum::<u64>(), 25_380);
    }
}
