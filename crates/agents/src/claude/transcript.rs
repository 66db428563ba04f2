//! Finds the API calls in a line of a Claude Code transcript.

use std::sync::LazyLock;

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use forge_model::spend::{Call, Service, Tokens};
use memchr::memmem::Finder;
use serde::Deserialize;

#[derive(Debug, thiserror::Error)]
pub enum BadRecord {
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error("its JSON cannot be read at column {}", .0.column())]
    Json(#[from] serde_json::Error),
    #[error("its {0} is not a token count")]
    Count(&'static str),
    #[error(transparent)]
    Time(#[from] forge_model::BadValue),
    #[error("it has usage but no message id")]
    NoId,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    #[serde(rename = "type")]
    kind: Scalar,
    uuid: Scalar,
    session_id: Scalar,
    request_id: Scalar,
    cwd: Scalar,
    timestamp: Scalar,
    is_sidechain: Scalar,
    message: Option<Message>,
    data: Option<Progress>,
}

/// Older versions nest a subagent's records in the parent's `progress` records.
#[derive(Deserialize)]
struct Progress {
    message: Option<Box<Record>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    id: Scalar,
    model: Scalar,
    usage: Option<Usage>,
    /// Some GLM gateways wrap the provider's true response.
    result: Option<Box<Message>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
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
    model: Scalar,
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

/// The calls that a line records: none, one, or more if it consulted an advisor.
/// A record without a time is dated `undated`.
///
/// One response is written as several lines and copied by forks. All of those give the same [`Call::key`].
pub fn calls(line: &[u8], undated: Timestamp) -> Result<Vec<Call>, BadRecord> {
    static USAGE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\"usage\""));
    if !matches!(line, [] | [b'{', .., b'}']) {
        return Err(BadRecord::NotAnObject);
    }
    // Most of a transcript is tool output, which is not worth parsing.
    if USAGE.find(line).is_none() {
        return Ok(Vec::new());
    }
    match serde_json::from_slice::<Record>(line) {
        Ok(record) => record.unwrapped().calls(undated),
        Err(_) if is_another_kind_of_record(line) => Ok(Vec::new()),
        Err(error) => Err(error.into()),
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
        match self.data.take().and_then(|progress| progress.message).filter(|_| is_word(&self.kind, "progress")) {
            Some(inner) => Self {
                session_id: self.session_id,
                cwd: self.cwd,
                timestamp: if inner.timestamp == Scalar::Absent { self.timestamp } else { inner.timestamp.clone() },
                is_sidechain: Scalar::Bool(true),
                ..*inner
            },
            None => self,
        }
    }

    fn calls(self, undated: Timestamp) -> Result<Vec<Call>, BadRecord> {
        let Some(mut message) = self.message.filter(|_| is_word(&self.kind, "assistant")) else {
            return Ok(Vec::new());
        };
        if let Some(inner) = message.result.take().filter(|_| message.id == Scalar::Absent) {
            message = *inner;
        }
        let Some(usage) = message.usage else { return Ok(Vec::new()) };
        let tokens = usage.tokens()?;
        if tokens.total() == 0 {
            return Ok(Vec::new());
        }
        let id = message.id.into_text().or(self.uuid.into_text()).ok_or(BadRecord::NoId)?;
        // Without a request id the message id may be a relay's constant, so the prompt's size tells calls apart.
        let key = match self.request_id.into_text() {
            Some(_) => format!("claude:{id}"),
            None => format!("claude:{id}:{}:{}:{}", tokens.input, tokens.cache_write(), tokens.cache_read),
        };
        let searches = usage.server_tool_use.as_ref().and_then(|tools| tools.web_search_requests.whole());
        let main = Call {
            key,
            at: self.timestamp.into_instant()?.unwrap_or(undated),
            model: model_name(message.model),
            tokens,
            web_searches: searches.unwrap_or(0).into(),
            service: Service { fast: is_word(&usage.speed, "fast"), us_only: is_word(&usage.inference_geo, "us") },
            conversation: self.session_id.into_text().map(Into::into),
            folder: self.cwd.into_text(),
            sidechain: self.is_sidechain.is_true(),
        };
        let advisors = usage.iterations.into_iter().flatten().filter(|step| is_word(&step.kind, "advisor_message"));
        let advice = advisors.enumerate().map(|(index, advisor)| {
            Ok(Call {
                key: format!("{}:advisor{index}", main.key),
                tokens: advisor.tokens()?,
                model: model_name(advisor.model),
                web_searches: 0,
                service: Service { fast: false, ..main.service },
                sidechain: true,
                ..main.clone()
            })
        });
        let mut calls = advice.collect::<Result<Vec<_>, BadRecord>>()?;
        calls.insert(0, main);
        Ok(calls)
    }
}

fn model_name(model: Scalar) -> String {
    model.into_text().unwrap_or_else(|| "unknown".into())
}

impl Usage {
    fn tokens(&self) -> Result<Tokens, BadRecord> {
        let count = |value: &Scalar, name| match value {
            Scalar::Absent => Ok(0),
            _ => value.whole().map(u64::from).ok_or(BadRecord::Count(name)),
        };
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
        calls(line.as_bytes(), Timestamp::UNIX_EPOCH).map_err(|error| error.to_string())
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
