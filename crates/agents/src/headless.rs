//! Reads what a headless agent prints. A shell command may wrap any of them, so each line is known by its own form.

use std::sync::LazyLock;

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use jiff::tz::TimeZone;
use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::log::{Content, LogEvent, ToolInput, time};
use crate::{claude, opencode, screen};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Printed {
    Tool(LogEvent),
    /// The agent's own words, or the next part of them.
    Said(String),
    /// A line that is no record of any agent's.
    Plain(String),
    /// How the turn went, as the agent has it so far: its error, or none.
    Verdict(Option<String>),
    /// The provider refuses it until then, or no longer does.
    Limit(Option<Timestamp>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: Scalar,
    timestamp: Scalar,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    status: Scalar,
    // Claude Code's.
    parent_tool_use_id: Scalar,
    is_error: Scalar,
    result: Scalar,
    rate_limit_info: Option<LimitInfo>,
    // Codex's and OpenCode's.
    item: Option<Item>,
    part: Option<&'a RawValue>,
    // Gemini CLI's.
    role: Scalar,
    content: Scalar,
    tool_id: Scalar,
    tool_name: Scalar,
    parameters: Option<&'a RawValue>,
    output: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LimitInfo {
    status: Scalar,
    resets_at: Scalar,
    /// The plan's limit is reached, and calls go on as paid usage.
    is_using_overage: Scalar,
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

/// Wherever an agent keeps the text of a message, a part or an error.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Words {
    content: Content,
    text: Scalar,
    message: Scalar,
    path: Scalar,
    data: Option<Box<Words>>,
}

impl Words {
    fn of(raw: Option<&RawValue>) -> String {
        let raw = raw.map_or("", RawValue::get);
        serde_json::from_str(raw).unwrap_or_else(|_| serde_json::from_str(raw).map(Self::into_text).unwrap_or_default())
    }

    fn into_text(self) -> String {
        let own = [self.text, self.message, self.path].into_iter().find_map(Scalar::into_text);
        own.or(self.data.map(|data| data.into_text())).unwrap_or_else(|| self.content.into_text().trim().into())
    }
}

/// `now` is the time of a record that has none.
pub fn read(line: &[u8], now: Timestamp) -> Vec<Printed> {
    let record = line.starts_with(b"{").then(|| serde_json::from_slice::<Record<'_>>(line).ok()).flatten();
    let Some(record) = record.filter(|record| record.kind != Scalar::Absent) else {
        return vec![Printed::Plain(screen::plain(&String::from_utf8_lossy(line)))];
    };
    let at = time(record.timestamp, now);
    let said = |words: String| Vec::from_iter((!words.is_empty()).then(|| Printed::Said(words + "\n")));
    let tools = |events: Vec<LogEvent>| events.into_iter().map(Printed::Tool).collect::<Vec<_>>();
    let failed = |words: String| vec![Printed::Verdict(Some(words))];
    match record.kind.into_prose().as_str() {
        "assistant" if record.parent_tool_use_id == Scalar::Absent => {
            [said(Words::of(record.message)), tools(claude::events(line, at).unwrap_or_default())].concat()
        }
        "assistant" | "user" => tools(claude::events(line, at).unwrap_or_default()),
        "rate_limit_event" => {
            let is_a_stop =
                |info: &LimitInfo| info.status.clone().into_prose() == "rejected" && !info.is_using_overage.is_true();
            let refusal = record.rate_limit_info.filter(is_a_stop);
            vec![Printed::Limit(refusal.and_then(|info| info.resets_at.into_instant().ok()?))]
        }
        "result" if record.is_error.is_true() => failed(record.result.into_prose()),
        "result" if record.status.clone().into_prose() == "error" => failed(Words::of(record.error)),
        "result" => [said(record.result.into_prose()), vec![Printed::Verdict(None)]].concat(),
        "turn.completed" | "step_finish" => vec![Printed::Verdict(None)],
        "turn.failed" | "error" => failed(Words::of(record.error.or(record.message))),
        "item.started" => tools(record.item.map(|item| item.events(at, false)).unwrap_or_default()),
        "item.completed" => match record.item.unwrap_or_default() {
            item if item.kind.clone().into_prose() == "agent_message" => said(item.text.into_prose()),
            item => tools(item.events(at, true)),
        },
        "text" => said(Words::of(record.part)),
        "tool_use" if let Some(part) = record.part => tools(opencode::part_events(part.get(), at)),
        "tool_use" => {
            let (id, name) = (record.tool_id.into_prose(), record.tool_name.into_prose());
            tools(vec![LogEvent::ToolStarted {
                arguments: String::new(),
                id,
                at,
                name,
                input: ToolInput::of(record.parameters.map_or("", RawValue::get)),
            }])
        }
        "tool_result" => {
            let (has_failed, output) = (record.status.into_prose() != "success", record.output.into_prose());
            tools(vec![LogEvent::ended(record.tool_id.into_prose(), at, has_failed, &output)])
        }
        "message" if record.role.into_prose() == "assistant" => vec![Printed::Said(record.content.into_prose())],
        _ => Vec::new(),
    }
}

impl Item {
    fn events(self, at: Timestamp, has_ended: bool) -> Vec<LogEvent> {
        let (id, name) = (self.id.into_prose(), self.kind.into_prose());
        let paths = || {
            Some(self.changes.into_iter().map(Words::into_text).collect::<Vec<_>>().join(", "))
                .filter(|all| !all.is_empty())
        };
        let Some(argument) =
            [self.command, self.tool, self.query].into_iter().find_map(Scalar::into_text).or_else(paths)
        else {
            return Vec::new();
        };
        let has_failed = matches!(self.status.into_prose().as_str(), "failed" | "declined");
        let ended =
            has_ended.then(|| LogEvent::ended(id.clone(), at, has_failed, &self.aggregated_output.into_prose()));
        [LogEvent::ToolStarted { id, at, name, input: ToolInput::Other(argument), arguments: String::new() }]
            .into_iter()
            .chain(ended)
            .collect()
    }
}

/// `Some` if a failed agent's error is a usage limit, with the time of its reset if it names one.
pub fn usage_limit(error: &str, now: Timestamp) -> Option<Option<Timestamp>> {
    static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
        let signs = r"usage limit|(hit|reached) your .*limit|limit reached.*reset|request rejected \(429\)|exhausted your .*(quota|capacity)";
        Regex::new(&format!("(?i){signs}")).expect("its parts are literals")
    });
    let line = error.lines().find(|line| LIMIT.is_match(line))?;
    // Older versions of Claude Code end it with the time in seconds.
    let stated = line.rsplit_once('|').and_then(|(_, seconds)| forge_model::lenient::instant(seconds));
    Some(stated.or_else(|| screen::reset_time(line, now, &TimeZone::system())))
}

/// Whether a failed agent's error is about its key, its credit or its model, which no further attempt would mend.
pub fn is_locked_out(error: &str) -> bool {
    static LOCKED_OUT: LazyLock<Regex> = LazyLock::new(|| {
        let signs = r"not logged in|/login|invalid (x-)?api.key|api key not valid|\b401\b|credit balance|quota exceeded|out of .*credits";
        Regex::new(&format!("(?i){signs}")).expect("its parts are literals")
    });
    LOCKED_OUT.is_match(error)
}

/// Whether a tool's argument is the path of a file that it writes, or a list of such.
pub fn writes_files(tool: &str) -> bool {
    ["write", "edit", "multiedit", "write_file", "replace", "file_change"].contains(&tool.to_ascii_lowercase().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_stream_gives_its_tool_call_its_words_and_its_verdict() {
        for agent in ["claude", "codex", "opencode", "gemini"] {
            let Some(file) = forge_testkit::sample(&format!("agent-logs/{agent}/stream/basic.jsonl")) else { return };
            let text = std::fs::read_to_string(file).unwrap();
            let all: Vec<Printed> =
                text.lines().flat_map(|line| read(line.as_bytes(), Timestamp::UNIX_EPOCH)).collect();
            let has = |wanted: fn(&Printed) -> bool| assert!(all.iter().any(wanted), "{agent}: {all:?}");
            has(|one| matches!(one, Printed::Tool(LogEvent::ToolStarted { .. })));
            has(|one| matches!(one, Printed::Tool(LogEvent::ToolEnded { failed: false, .. })));
            has(|one| matches!(one, Printed::Said(words) if words.trim() == "Done."));
            assert_eq!(all.last(), Some(&Printed::Verdict(None)), "{agent}");
        }
    }

    #[test]
    fn a_rejection_is_no_stop_while_overage_pays_for_the_calls() {
        let limit = |is_using_overage: bool| {
            let info = serde_json::json!({"status": "rejected", "resetsAt": 1_800_000_000, "isUsingOverage": is_using_overage});
            let line = serde_json::json!({"type": "rate_limit_event", "rate_limit_info": info}).to_string();
            read(line.as_bytes(), Timestamp::UNIX_EPOCH)
        };
        assert_eq!(limit(true), [Printed::Limit(None)]);
        assert_eq!(limit(false), [Printed::Limit(Timestamp::from_second(1_800_000_000).ok())]);
    }

    #[test]
    fn a_usage_limit_is_told_from_other_errors() {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let wait = |error| usage_limit(error, now).map(|end| end.map(|end| end.duration_since(now).as_secs()));
        assert_eq!(wait("Claude AI usage limit reached|1800000060"), Some(Some(60)));
        assert_eq!(wait("You've hit your usage limit. Try again in 2 hours."), Some(Some(7_200)));
        assert_eq!(wait("API Error: Request rejected (429)"), Some(None));
        assert_eq!(wait("test rate_limit failed: expected 429"), None);
    }
}
