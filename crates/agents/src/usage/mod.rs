//! Finds the API calls in each agent's log. A reader that remembers earlier lines can be stored with its read position.

mod codex;
mod codex_tiers;
mod gemini;
pub mod opencode;
mod repeats;
mod running_totals;
mod worker_log;

use std::collections::HashMap;

use forge_model::Timestamp;
use forge_model::ids::ConversationId;
use forge_model::lenient::Scalar;
use forge_model::spend::Finding;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use codex::Codex;
pub use codex_tiers::CodexCatalogue;
pub use gemini::Gemini;
pub use worker_log::WorkerLog;

pub use crate::claude::Transcript;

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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reader {
    Claude(Transcript),
    Codex(Codex),
    Gemini(Gemini),
    WorkerLog(WorkerLog),
}

/// What one log needs to know of the others, since a conversation can go on in a new file.
#[derive(Debug, Default)]
pub struct Lineage {
    /// Each Codex thread's earliest ancestor. Old forks replay their ancestors' counts, which must get the same keys.
    threads: HashMap<ConversationId, ConversationId>,
    totals: running_totals::Known,
    /// A rollout does not say which tiers Codex offers.
    pub codex_catalogue: CodexCatalogue,
}

impl FromIterator<Reader> for Lineage {
    fn from_iter<I: IntoIterator<Item = Reader>>(readers: I) -> Self {
        let mut lineage = Self::default();
        for reader in readers {
            match reader {
                Reader::Codex(rollout) => lineage.threads.extend(rollout.thread),
                Reader::WorkerLog(log) => log.share(&mut lineage.totals),
                Reader::Claude(_) | Reader::Gemini(_) => {}
            }
        }
        lineage
    }
}

/// One line of a log.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a [u8],
    /// Where it starts, which tells apart Codex's records that have no id or running count.
    pub offset: u64,
    /// The time of a record that has none.
    pub undated: Timestamp,
}

impl Reader {
    /// After a log has been read again in full: what is added to it from now on is new, even if it is like a line
    /// that only the `earlier` reader saw.
    pub fn go_on_from(&mut self, earlier: Self) {
        if let (Self::WorkerLog(log), Self::WorkerLog(earlier)) = (self, earlier) {
            log.repeats.go_on_from(earlier.repeats);
        }
    }

    pub fn read(&mut self, line: Line<'_>, lineage: &mut Lineage) -> Result<Vec<Finding>, BadRecord> {
        match self {
            Self::WorkerLog(log) => log.read(line, &mut lineage.totals),
            _ if !matches!(line.text, [] | [b'{', .., b'}']) => Err(BadRecord::NotAnObject),
            Self::Claude(transcript) => transcript.read(line.text, line.undated),
            Self::Codex(rollout) => rollout.read(line, lineage),
            Self::Gemini(chat) => chat.read(line),
        }
    }
}

pub(crate) fn count(value: &Scalar, name: &'static str) -> Result<u64, BadRecord> {
    match value {
        Scalar::Absent => Ok(0),
        _ => value.large_whole().ok_or(BadRecord::Count(name)),
    }
}

/// Most of a log is tool output, which is not worth parsing.
fn parse_if_it_mentions<T: DeserializeOwned>(line: &[u8], words: &[&str]) -> Result<Option<T>, BadRecord> {
    Ok(crate::log::mentions(line, words).then(|| serde_json::from_slice(line)).transpose()?)
}
