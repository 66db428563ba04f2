//! Keys for the calls on lines that have no id.

use std::collections::BTreeMap;

use forge_model::Timestamp;
use serde::{Deserialize, Serialize};

/// What tells such a line from others.
#[derive(Debug, Clone, Copy)]
pub struct Nameless<'a> {
    /// Its session, or else its worker.
    pub whose: &'a str,
    pub stated: Option<Timestamp>,
    pub text: &'a [u8],
}

/// How often each line with no time has come. Such lines can be alike, and are numbered, since their places change
/// when a log is trimmed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Repeats(BTreeMap<String, u64>);

impl Repeats {
    /// A total has a call for each `model`.
    pub fn next_key(&mut self, line: Nameless<'_>, model: Option<&str>) -> String {
        let checksum = crc32fast::hash(line.text);
        let content = match model {
            Some(model) => format!("{checksum:08x}:{model}"),
            None => format!("{checksum:08x}"),
        };
        if let Some(stated) = line.stated {
            return format!("log:{}:{}:{content}", line.whose, stated.as_nanosecond());
        }
        let count = self.0.entry(content.clone()).or_default();
        *count += 1;
        format!("log:{}:{content}#{count}", line.whose)
    }

    pub fn go_on_from(&mut self, earlier: Self) {
        for (content, earlier_count) in earlier.0 {
            let count = self.0.entry(content).or_default();
            *count = earlier_count.max(*count);
        }
    }
}
