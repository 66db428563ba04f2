//! The tool loop over a model's HTTP API, with its retries.

use std::time::Duration;

use async_trait::async_trait;
use forge_model::action::Refusal;
use forge_model::chat::{Answerer, Block, Record, ToolUse, tool_uses};
use forge_model::format::{counted, duration};
use forge_model::refuse;

use super::reply::{Fault, Reply};
use super::transport::Endpoint;
use crate::history::{Message, messages};
use crate::provider::{AnswerContext, MOST_STEPS, Provider, new_id};

const MOST_TRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_mins(1);

/// A model's HTTP API. With the tool loop here it is a [`Provider`].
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
