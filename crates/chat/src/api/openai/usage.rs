//! The token counts of both APIs. The input includes the cache.

use forge_model::spend::Tokens;
use serde::Deserialize;

/// Some gateways give both APIs' names at once.
#[derive(Deserialize)]
pub struct Usage {
    prompt_tokens: Option<u32>,
    input_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    output_tokens: Option<u32>,
    total_tokens: Option<u32>,
    prompt_tokens_details: Option<Cache>,
    input_tokens_details: Option<Cache>,
    /// DeepSeek's name.
    prompt_cache_hit_tokens: Option<u32>,
}

#[derive(Default, Deserialize)]
struct Cache {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        let count = |given: Option<u32>| u64::from(given.unwrap_or(0));
        let cache = usage.prompt_tokens_details.or(usage.input_tokens_details).unwrap_or_default();
        let cache_read = count(cache.cached_tokens.or(usage.prompt_cache_hit_tokens));
        let cache_write_5m = count(cache.cache_write_tokens);
        let prompt = count(usage.prompt_tokens.or(usage.input_tokens));
        // Gemini's thinking is only in the total.
        let beyond_the_prompt = count(usage.total_tokens).saturating_sub(prompt);
        Self {
            input: prompt.saturating_sub(cache_read + cache_write_5m),
            output: count(usage.completion_tokens.or(usage.output_tokens)).max(beyond_the_prompt),
            cache_write_5m,
            cache_write_1h: 0,
            cache_read,
        }
    }
}
