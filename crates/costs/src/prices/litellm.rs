//! Converts LiteLLM's price file to FORGE's form.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Entry, LongContext, PriceFile, Prices, Rates, listed_name};

/// Those that make models. A reseller's price for the same name would be a guess.
const MAKERS: [&str; 11] = [
    "anthropic",
    "openai",
    "gemini",
    "vertex_ai-language-models",
    "zai",
    "deepseek",
    "mistral",
    "xai",
    "moonshot",
    "minimax",
    "dashscope",
];

#[derive(Deserialize)]
struct Model {
    litellm_provider: String,
    mode: String,
    provider_specific_entry: Option<Special>,
    #[serde(flatten)]
    costs: BTreeMap<String, forge_model::lenient::Scalar>,
}

#[derive(Deserialize)]
struct Special {
    fast: Option<f64>,
}

/// Gives the text of a price file, and how many models it has.
pub fn convert(json: &str, as_of: &str) -> Result<(String, usize), String> {
    let all: BTreeMap<String, &RawValue> = serde_json::from_str(json)
        .map_err(|error| format!("it is not a JSON object of models (line {})", error.line()))?;
    let mut listed: Vec<(&String, Rates)> =
        all.iter().filter_map(|(name, raw)| Some((name, rates(name, raw)?))).collect();
    // The plainest spelling of a name comes last, and so wins.
    listed.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    let by_name: BTreeMap<String, Rates> =
        listed.into_iter().map(|(name, rates)| (listed_name(&name.to_ascii_lowercase()).into(), rates)).collect();
    if by_name.is_empty() {
        return Err("it has no model with a price".into());
    }
    let entry = |(name, rates): (String, Rates)| {
        let own = Prices::built_in().by_model.get(&name).copied().unwrap_or(rates);
        // A rate that the file lacks keeps its proportion to the input rate.
        let kept = |rate: Option<f64>| Some(rate? / own.input * rates.input).filter(|rate| rate.is_finite());
        let rates = Rates {
            cache_read: rates.cache_read.or(kept(own.cache_read)),
            cache_write_5m: rates.cache_write_5m.or(kept(own.cache_write_5m)),
            cache_write_1h: rates.cache_write_1h.or(kept(own.cache_write_1h)),
            fast: rates.fast.or(own.fast),
            long_context: rates.long_context.or(own.long_context),
            ..rates
        };
        Entry { models: vec![name], rates }
    };
    let file = PriceFile { as_of: as_of.into(), prices: by_name.into_iter().map(entry).collect() };
    Ok((serde_json::to_string_pretty(&file).map_err(|error| error.to_string())?, file.prices.len()))
}

fn rates(name: &str, raw: &RawValue) -> Option<Rates> {
    let model: Model = serde_json::from_str(raw.get()).ok()?;
    let is_among = |word: &str, known: &[&str]| known.iter().any(|known| word.trim().eq_ignore_ascii_case(known));
    let is_its_makers = is_among(&model.litellm_provider, &MAKERS) && name.matches('/').count() <= 1;
    let rate = |key: &str| match model.costs.get(key)? {
        forge_model::lenient::Scalar::Number(dollars) => {
            Some((dollars * 1e12).round() / 1e6).filter(|rate| *rate > 0.0)
        }
        _ => None,
    };
    let (input, output) = (rate("input_cost_per_token")?, rate("output_cost_per_token")?);
    let long_context = model.costs.keys().find_map(|key| {
        let thousands: u32 = key.strip_prefix("input_cost_per_token_above_")?.strip_suffix("k_tokens")?.parse().ok()?;
        let dearer_output = rate(&key.replacen("input", "output", 1)).unwrap_or(output);
        Some(LongContext {
            above: u64::from(thousands) * 1_000,
            input: rate(key)? / input,
            output: dearer_output / output,
        })
    });
    let priority = rate("input_cost_per_token_priority").map(|dearer| dearer / input);
    let rates = Rates {
        input,
        output,
        cache_read: rate("cache_read_input_token_cost"),
        cache_write_5m: rate("cache_creation_input_token_cost"),
        cache_write_1h: rate("cache_creation_input_token_cost_above_1hr"),
        fast: model.provider_specific_entry.as_ref().and_then(|special| special.fast).or(priority),
        long_context,
    };
    (is_its_makers && is_among(&model.mode, &["chat", "responses"]) && rates.check().is_ok()).then_some(rates)
}
