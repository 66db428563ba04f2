//! What one request gives: a reply or a fault, and its cost.

use std::time::Duration;

use forge_model::Timestamp;
use forge_model::chat::Block;
use forge_model::spend::{Call, Tokens};

use crate::provider::{AnswerContext, new_id};

/// Why one request gave no reply.
#[derive(Debug)]
pub enum Fault {
    Final(String),
    /// `wait` is how long the server asked for.
    Passing {
        cause: String,
        wait: Option<Duration>,
    },
}

impl Fault {
    pub(super) fn passing(cause: impl ToString) -> Self {
        Self::Passing { cause: cause.to_string(), wait: None }
    }

    pub(super) fn broken_off() -> Self {
        Self::passing("The answer broke off before its end")
    }

    pub(super) fn declined() -> Self {
        Self::Final("The model declined to answer".into())
    }

    /// A tool call in it may be cut off, so none is run.
    pub(super) fn too_long() -> Self {
        Self::Final("The answer reached its limit of tokens; ask for less, or raise `chat.max_tokens`".into())
    }
}

/// All that a model answered to one request.
#[derive(Debug, Default)]
pub struct Reply {
    pub(super) blocks: Vec<Block>,
    pub(super) prefix: u32,
    /// The model wants it sent back, so that it can go on.
    pub(super) is_paused: bool,
}

/// One request, for the ledger.
pub(super) struct Meter {
    pub(super) key: String,
    pub(super) at: Timestamp,
    pub(super) model: String,
    pub(super) reports: u32,
}

impl Meter {
    pub(super) fn start(model: &str) -> Self {
        Self { key: new_id("chat"), at: Timestamp::now(), model: model.into(), reports: 0 }
    }

    /// Each report replaces the last, which may have been an estimate.
    pub(super) async fn report(&mut self, tokens: Tokens, context: &dyn AnswerContext) {
        if tokens.total() > 0 {
            let call = Call::new(self.key.clone(), self.at, Some(self.model.clone()), tokens, None);
            context.spend(Call { revision: self.reports, ..call }).await;
            self.reports += 1;
        }
    }
}

/// APIs refuse a history whose tool input is no JSON object. The tool's result tells the model what was wrong.
pub(super) fn as_object(input: &str) -> &serde_json::value::RawValue {
    static EMPTY: std::sync::LazyLock<Box<serde_json::value::RawValue>> =
        std::sync::LazyLock::new(|| serde_json::value::to_raw_value(&serde_json::Map::new()).unwrap_or_default());
    let parsed = serde_json::from_str::<&serde_json::value::RawValue>(input).ok();
    parsed.filter(|raw| raw.get().starts_with('{')).unwrap_or(&EMPTY)
}
