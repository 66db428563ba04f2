//! The tool loop over a model's HTTP API, with its retries.

mod anthropic;
pub(crate) mod events;
mod openai;
mod transport;

use std::time::Duration;

use async_trait::async_trait;
use forge_model::action::Refusal;
use forge_model::chat::{Answerer, Block, Record, ToolUse, tool_uses};
use forge_model::format::{counted, duration};
use forge_model::spend::{Call, Tokens};
use forge_model::{Timestamp, refuse};

pub use anthropic::Anthropic;
pub use openai::OpenAi;
pub use transport::{Endpoint, Key, host_of};

use crate::history::{Message, messages};
use crate::provider::{AnswerContext, MOST_STEPS, Provider, new_id};

const MOST_TRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_mins(1);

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
    fn passing(cause: impl ToString) -> Self {
        Self::Passing { cause: cause.to_string(), wait: None }
    }

    fn broken_off() -> Self {
        Self::passing("The answer broke off before its end")
    }

    fn declined() -> Self {
        Self::Final("The model declined to answer".into())
    }

    /// A tool call in it may be cut off, so none is run.
    fn too_long() -> Self {
        Self::Final("The answer reached its limit of tokens; ask for less, or raise `chat.max_tokens`".into())
    }
}

#[derive(Debug, Default)]
pub struct Reply {
    blocks: Vec<Block>,
    prefix: u32,
    /// The model wants it sent back, so that it can go on.
    is_paused: bool,
}

#[async_trait]
pub trait Api: Send + Sync {
    fn endpoint(&self) -> &Endpoint;
    fn answerer(&self) -> Answerer;
    async fn reply(&self, history: &[Message<'_>], context: &dyn AnswerContext) -> Result<Reply, Fault>;
}

#[async_trait]
impl<A: Api> Provider for A {
    fn answerer(&self) -> Answerer {
        Api::answerer(self)
    }

    async fn answer(&self, context: &dyn AnswerContext) -> Result<(), Refusal> {
        for _ in 0..MOST_STEPS {
            let history = context.history();
            let Reply { mut blocks, prefix, is_paused } = persist(self, &messages(&history), context).await?;
            blocks.retain(|block| !matches!(block, Block::Text(text) if text.trim().is_empty()));
            if blocks.iter().all(|block| matches!(block, Block::Opaque(_))) && !is_paused {
                refuse!("The model gave an empty answer");
            }
            mend_ids(&mut blocks, &history);
            let tools: Vec<ToolUse> = tool_uses(&blocks).cloned().collect();
            context.keep(Record::Reply { by: Api::answerer(self), blocks, prefix }).await?;
            if tools.is_empty() && !is_paused {
                return Ok(());
            }
            for tool in &tools {
                context.use_tool(tool).await?;
            }
        }
        refuse!("The model took {MOST_STEPS} steps with no answer, and was stopped")
    }
}

/// Nothing of a reply is kept or run until all of it has come, so a broken one can be asked for again.
async fn persist(api: &impl Api, history: &[Message<'_>], context: &dyn AnswerContext) -> Result<Reply, Refusal> {
    let endpoint = api.endpoint();
    let mut tries = 0;
    loop {
        let (cause, wait) = match api.reply(history, context).await {
            Ok(reply) => return Ok(reply),
            Err(Fault::Final(cause)) => refuse!("{}", endpoint.without_key(&cause)),
            Err(Fault::Passing { cause, wait }) => (endpoint.without_key(&cause), wait),
        };
        let wait = wait.unwrap_or(endpoint.back_off * (1 << tries));
        tries += 1;
        if wait > LONGEST_WAIT {
            refuse!("{cause}. It asks for a wait of {}", duration(wait.as_secs()));
        }
        if tries == MOST_TRIES {
            refuse!("{cause}. FORGE tried {}", counted(tries as usize, "time"));
        }
        context.show_status(format!("{cause}. Trying again in {}", duration(wait.as_secs().max(1))));
        tokio::time::sleep(wait).await;
    }
}

/// Local servers give no id, or the same one each time.
fn mend_ids(blocks: &mut [Block], history: &[Record]) {
    let earlier = history.iter().flat_map(|record| match record {
        Record::Reply { blocks, .. } => tool_uses(blocks).map(|tool| tool.id.clone()).collect(),
        _ => Vec::new(),
    });
    let mut taken: std::collections::HashSet<String> = earlier.collect();
    for block in blocks {
        let Block::Tool(ToolUse { id, .. }) = block else { continue };
        let is_plain = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !is_plain || !taken.insert(id.clone()) {
            *id = new_id("call");
        }
    }
}

/// One request, for the ledger.
struct Meter {
    key: String,
    at: Timestamp,
    model: String,
    reports: u32,
}

impl Meter {
    fn start(model: &str) -> Self {
        Self { key: new_id("chat"), at: Timestamp::now(), model: model.into(), reports: 0 }
    }

    /// Each report replaces the last, which may have been an estimate.
    async fn report(&mut self, tokens: Tokens, context: &dyn AnswerContext) {
        if tokens.total() > 0 {
            let call = Call::new(self.key.clone(), self.at, Some(self.model.clone()), tokens, None);
            context.spend(Call { revision: self.reports, ..call }).await;
            self.reports += 1;
        }
    }
}

/// APIs refuse a history whose tool input is no JSON object. The tool's result tells the model what was wrong.
fn as_object(input: &str) -> &serde_json::value::RawValue {
    static EMPTY: std::sync::LazyLock<Box<serde_json::value::RawValue>> =
        std::sync::LazyLock::new(|| serde_json::value::to_raw_value(&serde_json::Map::new()).unwrap_or_default());
    let parsed = serde_json::from_str::<&serde_json::value::RawValue>(input).ok();
    parsed.filter(|raw| raw.get().starts_with('{')).unwrap_or(&EMPTY)
}
