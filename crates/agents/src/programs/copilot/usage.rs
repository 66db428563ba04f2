//! The calls in a Copilot CLI conversation.
//!
//! Since 1.0.102 each call has a record. Earlier versions log only totals, as they shut down.

use std::collections::BTreeMap;

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Finding, Tokens};
use forge_model::worker::Agent;
use serde::{Deserialize, Serialize};

use super::log::{ANSWER, EVENTS, Place, SESSIONS};
use crate::usage::{BadRecord, Layout, Line, Lineage, Reader, UsageLogs, count, parse_if_it_mentions};

const START: &str = "session.start";
const RESUME: &str = "session.resume";
const USAGE: &str = "session.usage_record";
const SHUTDOWN: &str = "session.shutdown";

pub const LOGS: &[UsageLogs] = &[UsageLogs {
    folder: SESSIONS,
    layout: Layout::Tree,
    is_a_log: |file| file.ends_with(EVENTS),
    reader: |_, _| Box::new(Session::default()),
    has_lineage: false,
}];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Session {
    id: Option<ConversationId>,
    folder: Option<String>,
    /// Its calls have records of their own, which the totals only repeat.
    has_records: bool,
    /// Since it started or was resumed.
    answers: u64,
    /// What the last shutdown said of each model.
    stated: BTreeMap<String, Total>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Total {
    calls: u64,
    tokens: Tokens,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    #[serde(rename = "type")]
    kind: Scalar,
    id: Scalar,
    timestamp: Scalar,
    agent_id: Scalar,
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data {
    session_id: Scalar,
    context: Option<Place>,
    usage: Counts,
    model_metrics: BTreeMap<String, Metrics>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metrics {
    requests: Requests,
    usage: Counts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requests {
    count: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    model: Scalar,
    input_tokens: Scalar,
    output_tokens: Scalar,
    cache_read_tokens: Scalar,
    cache_write_tokens: Scalar,
}

impl Counts {
    /// Its input is with what was read from the cache and written to it, and its output is with the reasoning.
    fn tokens(&self) -> Result<Tokens, BadRecord> {
        let cache_read = count(&self.cache_read_tokens, "cacheReadTokens")?;
        let cache_write_5m = count(&self.cache_write_tokens, "cacheWriteTokens")?;
        Ok(Tokens {
            input: count(&self.input_tokens, "inputTokens")?.saturating_sub(cache_read + cache_write_5m),
            output: count(&self.output_tokens, "outputTokens")?,
            cache_write_5m,
            cache_write_1h: 0,
            cache_read,
        })
    }
}

impl Reader for Session {
    fn name(&self) -> &'static str {
        "Copilot"
    }

    fn read(&mut self, line: Line<'_>, _: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let kinds = [START, RESUME, USAGE, SHUTDOWN, ANSWER];
        let Some(event) = parse_if_it_mentions::<Event>(line.object()?, &kinds)? else { return Ok(Vec::new()) };
        let Event { kind, id, timestamp, agent_id, data } = event;
        let at = timestamp.into_instant()?.unwrap_or(line.undated);
        let id = || id.into_text().ok_or(BadRecord::NoId);
        let mut calls = Vec::new();
        match kind.into_prose().as_str() {
            START | RESUME => {
                self.id = data.session_id.into_text().map(Into::into).or(self.id.take());
                self.folder = data.context.and_then(|place| place.cwd.into_text()).or(self.folder.take());
                self.answers = 0;
            }
            ANSWER => self.answers += 1,
            USAGE => {
                self.has_records = true;
                let tokens = data.usage.tokens()?;
                let call = self.call(&id()?, at, data.usage.model.into_text(), tokens);
                calls.push(Call { sidechain: agent_id != Scalar::Absent, ..call });
            }
            SHUTDOWN if !self.has_records => {
                let id = id()?;
                for (model, new) in self.new_totals(data.model_metrics)? {
                    let call = self.call(&format!("{id}:{model}"), at, Some(model), new.tokens);
                    calls.push(Call { sized_as: Some(new.tokens.prompt() / new.calls.max(1)), ..call });
                }
            }
            _ => {}
        }
        Ok(calls.into_iter().filter(|call| call.tokens.total() > 0).map(Finding::Call).collect())
    }
}

impl Session {
    fn call(&self, id: &str, at: Timestamp, model: Option<String>, tokens: Tokens) -> Call {
        let call = Call::new(format!("copilot:{id}"), at, model, tokens, Some(Agent::CopilotCli));
        Call { conversation: self.id.clone(), folder: self.folder.clone(), ..call }
    }

    /// On resuming, some versions count from nothing and others go on from the last totals. The number of answers tells which.
    fn new_totals(&mut self, metrics: BTreeMap<String, Metrics>) -> Result<BTreeMap<String, Total>, BadRecord> {
        let mut totals = BTreeMap::new();
        for (model, own) in metrics {
            totals.insert(model, Total { calls: count(&own.requests.count, "count")?, tokens: own.usage.tokens()? });
        }
        let calls_in = |totals: &BTreeMap<String, Total>| totals.values().map(|total| total.calls).sum::<u64>();
        let earlier = std::mem::replace(&mut self.stated, totals.clone());
        let answers = std::mem::take(&mut self.answers);
        let stated = calls_in(&totals);
        if stated.abs_diff(calls_in(&earlier) + answers) < stated.abs_diff(answers) {
            for (model, total) in &mut totals {
                let before = earlier.get(model).copied().unwrap_or_default();
                *total =
                    Total { calls: total.calls.saturating_sub(before.calls), tokens: total.tokens.less(before.tokens) };
            }
        }
        Ok(totals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformance::calls_in;

    fn totals(sample: &str) -> Vec<u64> {
        calls_in(Agent::CopilotCli, sample).iter().map(|call| call.tokens.total()).collect()
    }

    #[test]
    fn the_cache_is_taken_out_of_the_input_and_reasoning_is_not_added() {
        let tokens = calls_in(Agent::CopilotCli, "home")[0].tokens;
        assert_eq!(tokens, Tokens { input: 1_001, cache_read: 4_000, output: 71, ..Tokens::default() });
    }

    #[test]
    fn each_call_counts_once_through_a_subagent_a_shutdown_and_a_resume() {
        assert_eq!(totals("resumed/1.0.102.jsonl"), [5_098, 5_100, 5_102, 5_104, 5_106]);
    }

    #[test]
    fn an_earlier_versions_totals_count_once_whether_or_not_a_resume_restarts_them() {
        assert_eq!(totals("resumed/1.0.60.jsonl"), [10_146, 5_076]);
        assert_eq!(totals("resumed/1.0.85.jsonl"), [10_146, 5_076]);
    }
}
