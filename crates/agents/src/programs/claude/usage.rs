//! Finds the API calls in a line of a Claude Code transcript.

use std::path::Path;
use std::sync::LazyLock;

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Finding, Service, Speed, Tokens};
use forge_model::worker::Agent;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::log::TRANSCRIPTS;
use super::revisions::{Origin, Revisions};
use super::totals::{self, LimitInfo};
use crate::log::mentions;
use crate::usage::{BadRecord, Layout, Line, Lineage, Reader, UsageLogs, count, has_extension};

pub const LOGS: &[UsageLogs] = &[UsageLogs {
    folder: TRANSCRIPTS,
    layout: Layout::Tree,
    is_a_log: |file| has_extension(file, "jsonl"),
    reader: |_, _| Box::new(Transcript::default()),
    has_lineage: false,
}];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    #[serde(rename = "type")]
    kind: Scalar,
    uuid: Scalar,
    session_id: Scalar,
    request_id: Scalar,
    agent_id: Scalar,
    api_block_index: Scalar,
    requested_model: Scalar,
    cwd: Scalar,
    git_branch: Scalar,
    timestamp: Scalar,
    is_sidechain: Scalar,
    /// It is boxed, as its usage is, since parsing moves it several times.
    message: Option<Box<Message>>,
    data: Option<Progress>,
    api_error_params: Option<ErrorParameters>,
}

#[derive(Deserialize)]
struct ErrorParameters {
    rate_limit_info: Option<LimitInfo>,
}

/// Older versions nest a subagent's records in the parent's `progress` records.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Progress {
    #[serde(default)]
    agent_id: Scalar,
    message: Option<Box<Record>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Message {
    pub id: Scalar,
    pub model: Scalar,
    pub usage: Option<Box<Usage>>,
    /// Some GLM gateways wrap the provider's true response.
    pub result: Option<Box<Message>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Usage {
    /// These three are OpenAI's, whose prompt includes the cache.
    prompt_tokens: Scalar,
    completion_tokens: Scalar,
    prompt_tokens_details: Option<PromptDetails>,
    input_tokens: Scalar,
    output_tokens: Scalar,
    cache_creation_input_tokens: Scalar,
    cache_read_input_tokens: Scalar,
    cache_creation: Option<CacheWrites>,
    server_tool_use: Option<ServerTools>,
    speed: Scalar,
    inference_geo: Scalar,
    iterations: Option<Vec<Usage>>,
    /// Only iterations have these two.
    #[serde(rename = "type")]
    kind: Scalar,
    pub model: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PromptDetails {
    cached_tokens: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheWrites {
    ephemeral_5m_input_tokens: Scalar,
    ephemeral_1h_input_tokens: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerTools {
    web_search_requests: Scalar,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Transcript(Revisions);

impl Reader for Transcript {
    fn name(&self) -> &'static str {
        "Claude"
    }

    /// The calls that a line records: none, one, or more if it consulted an advisor.
    ///
    /// One response is written as several lines and copied by forks. All of those give the same [`Call::key`].
    fn read(&mut self, line: Line<'_>, _: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        let found = findings(line.object()?, line.undated, &mut self.0)?;
        if found.is_empty() && self.0.awaits_a_user() && mentions(line.text, &["\"user\""]) {
            self.0.note_a_user();
        }
        Ok(found)
    }

    fn is_a_subagents(&self, log: &Path) -> bool {
        log.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"agent-"))
    }
}

fn findings(line: &[u8], undated: Timestamp, revisions: &mut Revisions) -> Result<Vec<Finding>, BadRecord> {
    static USAGE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\"usage\""));
    static TOTAL: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\"cost-state\""));
    /// A total is short, so a long line need not be searched twice.
    const LONGEST_TOTAL: usize = 8_192;
    // Most of a transcript is tool output, which is not worth parsing.
    if USAGE.find(line).is_none() {
        let is_total = line.len() < LONGEST_TOTAL && TOTAL.find(line).is_some();
        return if is_total { totals::closings(line) } else { Ok(Vec::new()) };
    }
    // Checking the whole line once is quicker than checking each string, but bad bytes may lie in one that is not read.
    let parsed = str::from_utf8(line).map_or_else(|_| serde_json::from_slice::<Record>(line), serde_json::from_str);
    let mut record = match parsed {
        Ok(record) => record.unwrapped(),
        Err(_) if is_another_kind_of_record(line) => return Ok(Vec::new()),
        Err(error) => return Err(error.into()),
    };
    let limits = match record.api_error_params.take().and_then(|parameters| parameters.rate_limit_info) {
        Some(info) => info.limits(record.timestamp.clone().into_instant()?.unwrap_or(undated)),
        None => Vec::new(),
    };
    let mut found = record.calls(undated, revisions)?;
    found.extend(limits);
    Ok(found)
}

/// Bedrock answers with a model's plain name. Only the id that was asked for has the region, which changes the price.
pub(crate) fn billed_model(answered: String, requested: Option<&str>) -> String {
    let on_bedrock = requested.and_then(|id| id.split_once(".anthropic."));
    match on_bedrock.filter(|(_, name)| name.starts_with(&answered)) {
        Some((region, name)) => format!("{}.anthropic.{name}", region.rsplit('/').next().unwrap_or(region)),
        None => answered,
    }
}

fn is_another_kind_of_record(line: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Kind {
        #[serde(default, rename = "type")]
        kind: Scalar,
    }
    serde_json::from_slice(line).is_ok_and(|record: Kind| !is_word(&record.kind, "assistant"))
}

fn is_word(value: &Scalar, word: &str) -> bool {
    matches!(value, Scalar::Text(text) if text.trim().eq_ignore_ascii_case(word))
}

impl Record {
    fn unwrapped(mut self) -> Self {
        match self.data.take().filter(|_| is_word(&self.kind, "progress")) {
            Some(Progress { agent_id, message: Some(inner) }) => Self {
                agent_id,
                session_id: self.session_id,
                cwd: self.cwd,
                timestamp: if inner.timestamp == Scalar::Absent { self.timestamp } else { inner.timestamp.clone() },
                is_sidechain: Scalar::Bool(true),
                ..*inner
            },
            _ => self,
        }
    }

    fn calls(self, undated: Timestamp, revisions: &mut Revisions) -> Result<Vec<Finding>, BadRecord> {
        if !is_word(&self.kind, "assistant") {
            return Ok(Vec::new());
        }
        let Some(mut message) = self.message else { return Ok(Vec::new()) };
        if message.id == Scalar::Absent
            && let Some(inner) = message.result.take()
        {
            message = inner;
        }
        let Some(usage) = message.usage else { return Ok(Vec::new()) };
        let tokens = usage.tokens()?;
        if tokens.total() == 0 {
            return Ok(Vec::new());
        }
        let origin = Origin {
            message_id: message.id.into_text().or(self.uuid.into_text()).ok_or(BadRecord::NoId)?,
            has_request_id: self.request_id.into_text().is_some(),
            subagent: self.agent_id.into_text(),
            block: self.api_block_index.whole(),
        };
        let requested = self.requested_model.into_text();
        let model = message.model.into_text().map(|answered| billed_model(answered, requested.as_deref()));
        let at = self.timestamp.into_instant()?.unwrap_or(undated);
        let mut main = Call {
            web_searches: usage.web_searches(),
            service: usage.service(),
            conversation: self.session_id.into_text().map(Into::into),
            folder: self.cwd.into_text(),
            branch: self.git_branch.into_text(),
            sidechain: self.is_sidechain.is_true(),
            ..Call::new(String::new(), at, model, tokens, Some(Agent::ClaudeCode))
        };
        let withdrawal = revisions.follow(origin, &mut main);
        let advisors = usage.iterations.into_iter().flatten().filter(|step| is_word(&step.kind, "advisor_message"));
        let advice = advisors.enumerate().map(|(index, advisor)| {
            Ok(Call {
                key: format!("{}:advisor{index}", main.key),
                tokens: advisor.tokens()?,
                model: model_name(advisor.model),
                web_searches: 0,
                service: Service { speed: Speed::Standard, ..main.service },
                sidechain: true,
                ..main.clone()
            })
        });
        let advice = advice.collect::<Result<Vec<_>, BadRecord>>()?;
        Ok(withdrawal.into_iter().chain([main]).chain(advice).map(Finding::Call).collect())
    }
}

fn model_name(model: Scalar) -> String {
    model.into_text().unwrap_or_else(|| "unknown".into())
}

impl Usage {
    pub(crate) fn web_searches(&self) -> u64 {
        self.server_tool_use.as_ref().and_then(|tools| tools.web_search_requests.whole()).unwrap_or(0).into()
    }

    pub(crate) fn service(&self) -> Service {
        let speed = if is_word(&self.speed, "fast") { Speed::Fast } else { Speed::Standard };
        Service { speed, us_only: is_word(&self.inference_geo, "us") }
    }

    pub(crate) fn tokens(&self) -> Result<Tokens, BadRecord> {
        if self.input_tokens == Scalar::Absent && [&self.prompt_tokens, &self.completion_tokens] != [&Scalar::Absent; 2]
        {
            let cache_read = self
                .prompt_tokens_details
                .as_ref()
                .map_or(Ok(0), |details| count(&details.cached_tokens, "cached_tokens"))?;
            let input = count(&self.prompt_tokens, "prompt_tokens")?.saturating_sub(cache_read);
            return Ok(Tokens {
                input,
                output: count(&self.completion_tokens, "completion_tokens")?,
                cache_read,
                ..Tokens::default()
            });
        }
        let no_split = CacheWrites::default();
        let split = self.cache_creation.as_ref().unwrap_or(&no_split);
        let written = count(&self.cache_creation_input_tokens, "cache_creation_input_tokens")?;
        let for_an_hour = count(&split.ephemeral_1h_input_tokens, "ephemeral_1h_input_tokens")?;
        let for_minutes = count(&split.ephemeral_5m_input_tokens, "ephemeral_5m_input_tokens")?;
        Ok(Tokens {
            input: count(&self.input_tokens, "input_tokens")?,
            output: count(&self.output_tokens, "output_tokens")?,
            cache_write_5m: for_minutes.max(written.saturating_sub(for_an_hour)),
            cache_write_1h: for_an_hour,
            cache_read: count(&self.cache_read_input_tokens, "cache_read_input_tokens")?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Vec<Call>, String> {
        let line = Line { text: line.as_bytes(), offset: 0, undated: Timestamp::UNIX_EPOCH };
        let found = Transcript::default().read(line, &mut Default::default()).map_err(|error| error.to_string())?;
        Ok(found.into_iter().filter_map(|one| if let Finding::Call(call) = one { Some(call) } else { None }).collect())
    }

    fn with_usage(usage: &str) -> String {
        format!(r#"{{"type":"assistant","requestId":"r","message":{{"id":"m","model":"main","usage":{usage}}}}}"#)
    }

    #[test]
    fn cache_writes_without_a_split_last_five_minutes() {
        let tokens = |usage| read(&with_usage(usage)).unwrap()[0].tokens;
        assert_eq!(tokens(r#"{"cache_creation_input_tokens":500}"#).cache_write_5m, 500);
        let split = tokens(r#"{"cache_creation_input_tokens":500,"cache_creation":{"ephemeral_1h_input_tokens":400}}"#);
        assert_eq!((split.cache_write_5m, split.cache_write_1h), (100, 400));
    }

    #[test]
    fn only_advisor_iterations_are_extra_calls() {
        let usage = r#"{"input_tokens":5,"iterations":[{"type":"message","input_tokens":5},
            {"type":"advisor_message","model":"advisor","input_tokens":70}]}"#;
        let found = read(&with_usage(usage)).unwrap();
        assert_eq!(
            found.iter().map(|call| (&*call.model, call.tokens.input)).collect::<Vec<_>>(),
            [("main", 5), ("advisor", 70)]
        );
        assert_ne!(found[0].key, found[1].key);
    }

    #[test]
    fn a_wrapped_response_is_counted_in_place_of_its_wrapper() {
        let line = r#"{"type":"assistant","message":{"usage":{"input_tokens":1},
            "result":{"id":"inner","model":"glm-4.7","usage":{"input_tokens":90}}}}"#;
        assert_eq!(read(line).unwrap()[0].key, "claude:inner:90:0:0");
    }

    #[test]
    fn a_subagent_nested_in_progress_belongs_to_the_outer_session() {
        let line = format!(
            r#"{{"type":"progress","sessionId":"s1","data":{{"message":{}}}}}"#,
            with_usage(r#"{"output_tokens":3}"#)
        );
        let call = read(&line).unwrap().remove(0);
        assert_eq!((call.conversation, call.sidechain, call.tokens.output), (Some("s1".into()), true, 3));
    }

    #[test]
    fn other_records_and_empty_usage_are_no_calls() {
        for line in [
            "",
            r#"{"type":"user","message":"text","usage":1}"#,
            &with_usage(r#"{"input_tokens":0}"#),
            &with_usage("null"),
        ] {
            assert_eq!(read(line), Ok(vec![]), "{line}");
        }
    }

    #[test]
    fn bad_records_say_what_is_wrong() {
        assert_eq!(read(r#"{"type":"assis"#).unwrap_err(), "it is not a JSON object");
        assert_eq!(read(&with_usage(r#"{"input_tokens":-4}"#)).unwrap_err(), "its input_tokens is not a token count");
        assert_eq!(
            read(&with_usage(r#"{"output_tokens":1e30}"#)).unwrap_err(),
            "its output_tokens is not a token count"
        );
    }
}
