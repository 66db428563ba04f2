//! What the headless output of all agents has in common.

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::log::{Content, LogEvent, time};

/// Something that a headless agent printed.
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

impl Printed {
    /// A whole message, unless it is empty.
    pub(crate) fn said(words: String) -> Vec<Self> {
        if words.is_empty() { Vec::new() } else { vec![Self::Said(words + "\n")] }
    }

    pub(crate) fn tools(events: impl IntoIterator<Item = LogEvent>) -> Vec<Self> {
        events.into_iter().map(Self::Tool).collect()
    }
}

/// A line that is a JSON object with a `type`.
#[derive(Debug)]
pub struct Record<'a> {
    pub line: &'a [u8],
    /// Its `type`.
    pub kind: String,
    pub at: Timestamp,
    pub message: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
}

impl<'a> Record<'a> {
    pub(crate) fn parse(line: &'a [u8], undated: Timestamp) -> Option<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Common<'a> {
            r#type: Scalar,
            timestamp: Scalar,
            #[serde(borrow)]
            message: Option<&'a RawValue>,
            error: Option<&'a RawValue>,
        }
        if !line.starts_with(b"{") {
            return None;
        }
        let Common { r#type: kind, timestamp, message, error } = serde_json::from_slice(line).ok()?;
        (kind != Scalar::Absent).then(|| Self {
            line,
            kind: kind.into_prose(),
            at: time(timestamp, undated),
            message,
            error,
        })
    }

    /// The fields that are one agent's own.
    pub(crate) fn fields<T: Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_slice(self.line).ok()
    }

    /// The verdict of a record that reports an error.
    pub(crate) fn failure(&self) -> Vec<Printed> {
        vec![Printed::Verdict(Some(Words::of(self.error.or(self.message))))]
    }
}

/// Wherever an agent keeps the text of a message, a part or an error.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Words {
    content: Content,
    text: Scalar,
    message: Scalar,
    path: Scalar,
    data: Option<Box<Words>>,
}

impl Words {
    pub fn of(raw: Option<&RawValue>) -> String {
        let raw = raw.map_or("", RawValue::get);
        serde_json::from_str(raw).unwrap_or_else(|_| serde_json::from_str(raw).map(Self::into_text).unwrap_or_default())
    }

    pub fn into_text(self) -> String {
        let own = [self.text, self.message, self.path].into_iter().find_map(Scalar::into_text);
        own.or(self.data.map(|data| data.into_text())).unwrap_or_else(|| self.content.into_text().trim().into())
    }
}
