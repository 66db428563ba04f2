//! Follows one response through its lines, in which a gateway can give an estimate of the input before the true counts.

use forge_model::spend::{Call, Tokens};
use serde::{Deserialize, Serialize};

/// What one line says of which response it belongs to.
pub(crate) struct Origin {
    pub message_id: String,
    pub has_request_id: bool,
    pub subagent: Option<String>,
    /// Its place among the response's blocks. Older versions do not say.
    pub block: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Revisions {
    latest: Option<Response>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Response {
    message_id: String,
    subagent: Option<String>,
    tokens: Tokens,
    revision: u32,
    /// Only a `user` record can tell where it ends, and none has come yet.
    awaits_a_user: bool,
}

impl Response {
    /// Some relays give all responses one id. A tool's result can come in the middle of the response that asked for it,
    /// so a `user` record decides only where nothing else does.
    fn goes_on_in(&self, origin: &Origin, tokens: Tokens) -> bool {
        let is_unbroken = match origin.block {
            _ if origin.has_request_id => true,
            Some(block) => block > 0,
            None => self.awaits_a_user && tokens.output >= self.tokens.output,
        };
        is_unbroken && self.message_id == origin.message_id && self.subagent == origin.subagent
    }
}

impl Revisions {
    pub fn awaits_a_user(&self) -> bool {
        self.latest.as_ref().is_some_and(|response| response.awaits_a_user)
    }

    pub fn note_a_user(&mut self) {
        if let Some(response) = &mut self.latest {
            response.awaits_a_user = false;
        }
    }

    /// Gives `call` its key and its revision. If that leaves an estimate under another key, it gives the record that withdraws it.
    pub fn follow(&mut self, origin: Origin, call: &mut Call) -> Option<Call> {
        let earlier = self.latest.take().filter(|response| response.goes_on_in(&origin, call.tokens));
        let mut estimate = None;
        if let Some(earlier) = earlier {
            if call.tokens.prompt() == 0 {
                call.tokens = Tokens { output: call.tokens.output, ..earlier.tokens };
            }
            if prompt_of(earlier.tokens) != prompt_of(call.tokens) {
                estimate = Some(earlier.tokens);
            }
            call.revision = earlier.revision.saturating_add(estimate.is_some().into());
        }
        call.key = key(&origin, call.tokens);
        let withdrawal = estimate.filter(|_| !origin.has_request_id).map(|tokens| Call {
            key: key(&origin, tokens),
            tokens: Tokens::default(),
            web_searches: 0,
            is_top_up: true,
            ..call.clone()
        });
        self.latest = Some(Response {
            awaits_a_user: !origin.has_request_id && origin.block.is_none(),
            message_id: origin.message_id,
            subagent: origin.subagent,
            tokens: call.tokens,
            revision: call.revision,
        });
        withdrawal
    }
}

fn prompt_of(tokens: Tokens) -> [u64; 3] {
    [tokens.input, tokens.cache_write(), tokens.cache_read]
}

/// Without a request id the message id may be a relay's constant, so the prompt's size tells calls apart.
fn key(origin: &Origin, tokens: Tokens) -> String {
    if origin.has_request_id {
        return ["claude:", &origin.message_id].concat();
    }
    let [input, written, read] = prompt_of(tokens);
    format!("claude:{}:{input}:{written}:{read}", origin.message_id)
}
