//! The servers that speak OpenAI's APIs. They differ in what they insist on, and say so when they refuse a request.

mod completions;
mod responses;
mod usage;

use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use forge_model::chat::{Answerer, Block, ProviderKind};

use super::{Api, Endpoint, Fault, Reply};
use crate::history::Message;
use crate::provider::AnswerContext;

pub struct OpenAi {
    endpoint: Endpoint,
    demands: Mutex<Demands>,
}

/// What this server wants beyond plain Chat Completions. Other servers refuse each of these.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Demands {
    /// From GPT-5.6 on, a model that reasons can call tools only through the Responses API.
    responses: bool,
    max_completion_tokens: bool,
    /// DeepSeek wants reasoning with every reply, even one that another model gave.
    reasoning_throughout: bool,
    /// Gemini wants a signature with every step of this turn, even one that another model took.
    signatures_throughout: bool,
}

impl Demands {
    /// Behind a gateway these are not known until the first refusal.
    fn of(host: &str, model: &str) -> Self {
        let is_openais = host == "api.openai.com" || host.ends_with(".api.openai.com");
        let reasons = ["gpt-5", "gpt-6"].iter().any(|start| model.starts_with(start)) && !model.contains("chat");
        Self { responses: is_openais && reasons, max_completion_tokens: is_openais, ..Self::default() }
    }

    fn after(self, refusal: &str) -> Self {
        let names = |word: &str| refusal.contains(word);
        Self {
            responses: self.responses || names("v1/responses") || names("Responses API"),
            max_completion_tokens: self.max_completion_tokens || names("max_completion_tokens"),
            reasoning_throughout: self.reasoning_throughout || names("reasoning_content"),
            signatures_throughout: self.signatures_throughout || names("thought_signature"),
        }
    }
}

impl OpenAi {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { demands: Demands::of(&endpoint.host(), &endpoint.model).into(), endpoint }
    }
}

/// Marks a reply, since its reasoning means nothing to another API, server or model.
fn mark(api: &str, endpoint: &Endpoint) -> u32 {
    crc32fast::hash(format!("{api} {} {}", endpoint.host(), endpoint.model).as_bytes())
}

fn words_of(blocks: &[Block]) -> String {
    blocks.iter().filter_map(|block| if let Block::Text(text) = block { Some(text.as_str()) } else { None }).collect()
}

fn opaque_parts(blocks: &[Block]) -> impl Iterator<Item = &str> {
    blocks.iter().filter_map(|block| if let Block::Opaque(json) = block { Some(json.as_str()) } else { None })
}

#[async_trait]
impl Api for OpenAi {
    fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    fn answerer(&self) -> Answerer {
        let model = Some(self.endpoint.model.clone());
        let host = Some(self.endpoint.host());
        Answerer { provider: ProviderKind::Openai, model, host }
    }

    /// A refusal that names something new is met, and costs nothing. Demands only grow, so this ends.
    async fn reply(&self, history: &[Message<'_>], context: &dyn AnswerContext) -> Result<Reply, Fault> {
        loop {
            let demands = *self.demands.lock().unwrap_or_else(PoisonError::into_inner);
            if demands.responses {
                return responses::reply(&self.endpoint, history, context).await;
            }
            match completions::send(&self.endpoint, demands, history).await {
                Ok(events) => return completions::read(&self.endpoint, events, context).await,
                Err(Fault::Final(refusal)) if demands.after(&refusal) != demands => {
                    *self.demands.lock().unwrap_or_else(PoisonError::into_inner) = demands.after(&refusal);
                }
                Err(fault) => return Err(fault),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openais_own_newer_models_are_asked_through_responses_from_the_start() {
        let asks = |(host, model)| Demands::of(host, model).responses;
        let hosted = [("api.openai.com", "gpt-5.6-sol"), ("eu.api.openai.com", "gpt-6.2-sol")];
        let others = [("api.openai.com", "gpt-4.1"), ("openrouter.ai", "gpt-6.2-sol")];
        assert_eq!((hosted.map(asks), others.map(asks)), ([true; 2], [false; 2]));
    }
}
