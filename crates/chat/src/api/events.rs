//! The events of a Messages stream, which the `claude` command passes on too.

use forge_model::spend::Tokens;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::reply::Meter;
use super::transport::Complaint;
use crate::provider::AnswerContext;

/// One event of the stream.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    MessageStart {
        message: Start,
    },
    /// Kinds of block are added all the time, and each must go back whole.
    ContentBlockStart {
        index: usize,
        content_block: Map<String, Value>,
    },
    ContentBlockDelta {
        index: usize,
        delta: Delta,
    },
    MessageDelta {
        delta: Ending,
        usage: Option<Usage>,
    },
    MessageStop,
    Error {
        error: Complaint,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Start {
    model: Option<String>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
pub struct Delta {
    pub text: Option<String>,
    pub thinking: Option<String>,
    pub signature: Option<String>,
    pub partial_json: Option<String>,
}

#[derive(Deserialize)]
pub struct Ending {
    pub stop_reason: Option<Stop>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    MaxTokens,
    PauseTurn,
    Refusal,
    ModelContextWindowExceeded,
    #[serde(other)]
    Finished,
}

#[derive(Default, Deserialize)]
pub struct Usage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation: Option<Lifetimes>,
}

#[derive(Deserialize)]
struct Lifetimes {
    ephemeral_1h_input_tokens: Option<u32>,
}

impl Usage {
    /// Each count is the whole so far. Some gateways give a zero for one that they have given before.
    fn over(&self, known: Tokens) -> Tokens {
        let latest = |count: Option<u32>, known| count.filter(|&count| count > 0).map_or(known, u64::from);
        let for_an_hour = latest(
            self.cache_creation.as_ref().and_then(|written| written.ephemeral_1h_input_tokens),
            known.cache_write_1h,
        );
        Tokens {
            input: latest(self.input_tokens, known.input),
            output: latest(self.output_tokens, known.output),
            cache_write_5m: latest(self.cache_creation_input_tokens, known.cache_write()).saturating_sub(for_an_hour),
            cache_write_1h: for_an_hour,
            cache_read: latest(self.cache_read_input_tokens, known.cache_read),
        }
    }
}

/// Shows a stream's words and reports its usage as they come, since an answer that is stopped is paid for too.
pub struct Tally {
    meter: Meter,
    tokens: Tokens,
}

impl Tally {
    pub fn of(model: &str) -> Self {
        Self { meter: Meter::start(model), tokens: Tokens::default() }
    }

    pub async fn follow(&mut self, event: &Event, context: &dyn AnswerContext) {
        let usage = match event {
            Event::MessageStart { message } => {
                *self = Self::of(message.model.as_ref().unwrap_or(&self.meter.model));
                &message.usage
            }
            Event::MessageDelta { usage, .. } => usage,
            Event::ContentBlockDelta { delta, .. } => return delta.text.iter().for_each(|text| context.show(text)),
            _ => return,
        };
        if let Some(usage) = usage {
            self.tokens = usage.over(self.tokens);
            self.meter.report(self.tokens, context).await;
        }
    }
}
