//! The servers that speak OpenAI's APIs. They differ in what they insist on, and say so when they refuse a request.

mod blocks;
mod completions;
mod demands;
mod responses;
mod usage;

use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use forge_model::chat::{Answerer, ProviderKind};

use super::answering::Api;
use super::reply::{Fault, Reply};
use super::transport::Endpoint;
use crate::history::Message;
use crate::provider::AnswerContext;
use demands::Demands;

/// A provider that speaks Chat Completions or Responses.
pub struct OpenAi {
    endpoint: Endpoint,
    demands: Mutex<Demands>,
}

impl OpenAi {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { demands: Demands::of(&endpoint.host(), &endpoint.model).into(), endpoint }
    }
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
