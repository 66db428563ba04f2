//! What a server insists on, as its address and its refusals tell.

/// What this server wants beyond plain Chat Completions. Other servers refuse each of these.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Demands {
    /// From GPT-5.6 on, a model that reasons can call tools only through the Responses API.
    pub(super) responses: bool,
    pub(super) max_completion_tokens: bool,
    /// DeepSeek wants reasoning with every reply, even one that another model gave.
    pub(super) reasoning_throughout: bool,
    /// Gemini wants a signature with every step of this turn, even one that another model took.
    pub(super) signatures_throughout: bool,
}

impl Demands {
    /// Behind a gateway these are not known until the first refusal.
    pub(super) fn of(host: &str, model: &str) -> Self {
        let is_openais = host == "api.openai.com" || host.ends_with(".api.openai.com");
        let reasons = ["gpt-5", "gpt-6"].iter().any(|start| model.starts_with(start)) && !model.contains("chat");
        Self { responses: is_openais && reasons, max_completion_tokens: is_openais, ..Self::default() }
    }

    pub(super) fn after(self, refusal: &str) -> Self {
        let names = |word: &str| refusal.contains(word);
        Self {
            responses: self.responses || names("v1/responses") || names("Responses API"),
            max_completion_tokens: self.max_completion_tokens || names("max_completion_tokens"),
            reasoning_throughout: self.reasoning_throughout || names("reasoning_content"),
            signatures_throughout: self.signatures_throughout || names("thought_signature"),
        }
    }
}
