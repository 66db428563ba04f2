//! What Claude Code says of a whole conversation: its running totals, and its provider's limits.

use std::collections::BTreeMap;

use forge_model::Timestamp;
use forge_model::lenient::Scalar;
use forge_model::spend::{Closing, Finding, RateLimit, Tokens};
use forge_model::worker::Agent;
use jiff::SignedDuration;
use serde::Deserialize;

use crate::usage::{BadRecord, count};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ModelUsage {
    input_tokens: Scalar,
    output_tokens: Scalar,
    cache_read_input_tokens: Scalar,
    cache_creation_input_tokens: Scalar,
    #[serde(rename = "cacheCreationEphemeral1hInputTokens")]
    for_an_hour: Scalar,
}

/// Without the models that have no tokens.
pub(crate) fn by_model(stated: BTreeMap<String, ModelUsage>) -> Result<BTreeMap<String, Tokens>, BadRecord> {
    let mut all = BTreeMap::new();
    for (model, usage) in stated {
        let cache_write_1h = count(&usage.for_an_hour, "cacheCreationEphemeral1hInputTokens")?;
        let tokens = Tokens {
            input: count(&usage.input_tokens, "inputTokens")?,
            output: count(&usage.output_tokens, "outputTokens")?,
            cache_write_5m: count(&usage.cache_creation_input_tokens, "cacheCreationInputTokens")?
                .saturating_sub(cache_write_1h),
            cache_write_1h,
            cache_read: count(&usage.cache_read_input_tokens, "cacheReadInputTokens")?,
        };
        all.extend((tokens.total() > 0).then_some((model, tokens)));
    }
    Ok(all)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CostState {
    session_id: Scalar,
    start_time: Scalar,
    total_duration: Scalar,
    model_usage: BTreeMap<String, ModelUsage>,
}

/// From a `cost-state` record.
pub(super) fn closings(line: &[u8]) -> Result<Vec<Finding>, BadRecord> {
    let state: CostState = serde_json::from_slice(line)?;
    let Some((id, began_at)) = state.session_id.into_text().zip(state.start_time.into_instant()?) else {
        return Ok(Vec::new());
    };
    let lasted = SignedDuration::from_millis(state.total_duration.whole().unwrap_or(0).into());
    let at = began_at.checked_add(lasted).unwrap_or(began_at);
    let closing =
        |(model, tokens)| Finding::Closing(Closing { conversation: id.as_str().into(), began_at, at, model, tokens });
    Ok(by_model(state.model_usage)?.into_iter().map(closing).collect())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LimitInfo {
    status: Scalar,
    rate_limit_type: Scalar,
    resets_at: Scalar,
    utilization: Option<f64>,
    unified_windows: BTreeMap<String, LimitInfo>,
}

impl LimitInfo {
    pub(crate) fn limits(mut self, as_of: Timestamp) -> Vec<Finding> {
        let windows = std::mem::take(&mut self.unified_windows);
        let own = (std::mem::take(&mut self.rate_limit_type).into_prose(), self);
        let limit = |(name, window): (String, Self)| {
            let minutes = [("five_hour", 300), ("seven_day", 10_080)].into_iter().find(|(known, _)| *known == name)?.1;
            let used = (window.status.into_prose() == "rejected").then_some(1.0).or(window.utilization)?;
            let resets_at = window.resets_at.into_instant().ok()??;
            Some(Finding::Limit(RateLimit {
                agent: Agent::ClaudeCode,
                home: None,
                minutes,
                used_percent: used * 100.0,
                resets_at,
                as_of,
            }))
        };
        windows.into_iter().chain([own]).filter_map(limit).collect()
    }
}
