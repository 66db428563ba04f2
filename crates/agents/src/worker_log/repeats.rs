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
pub struct Repeats {
    counts: BTreeMap<String, u64>,
    /// Those of the file that this one replaced, while the lines may still be what a trim kept of it.
    replaced: BTreeMap<String, u64>,
}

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
        let count = self.counts.get(&content).map_or(1, |count| count + 1);
        self.counts.insert(content.clone(), count);
        if self.replaced.get(&content).is_none_or(|&before| count > before) {
            self.pass_kept_lines();
        }
        format!("log:{}:{content}#{count}", line.whose)
    }

    pub fn replace(&mut self, mut earlier: Self) {
        earlier.pass_kept_lines();
        self.replaced = earlier.counts;
    }

    /// From here on each line is new, even if the replaced file had its like.
    pub fn pass_kept_lines(&mut self) {
        for (content, before) in std::mem::take(&mut self.replaced) {
            let count = self.counts.entry(content).or_default();
            *count = before.max(*count);
        }
    }
}
