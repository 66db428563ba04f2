//! Converts LiteLLM's price file to FORGE's form.

use std::collections::BTreeMap;

use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::names::{Reach, entry_name, is_priced_apart, listed_name, reach};
use super::rates::{Entry, LongContext, Rates};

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

/// These two also resell the models that have these words in their names.
const RESELLERS: [&str; 2] = ["mistral", "dashscope"];
const RESOLD: [&str; 3] = ["glm", "deepseek", "kimi"];

#[derive(Deserialize)]
struct Model {
    litellm_provider: String,
    mode: String,
    provider_specific_entry: Option<Special>,
    #[serde(flatten)]
    fields: BTreeMap<String, Scalar>,
}

#[derive(Deserialize)]
struct Special {
    fast: Option<f64>,
}

/// Gives the text of a price file, with a line for each model, and how many models it has.
pub fn convert(json: &str, as_of: &str) -> Result<(String, usize), String> {
    let all: BTreeMap<String, &RawValue> = serde_json::from_str(json)
        .map_err(|error| format!("it is not a JSON object of models (line {})", error.line()))?;
    let parse = |(name, raw): (String, &RawValue)| Some((name, serde_json::from_str::<Model>(raw.get()).ok()?));
    let mut models: Vec<(String, Model)> = all.into_iter().filter_map(parse).collect();
    // The plainest spelling of a name comes last, and so wins.
    models.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));

    let mut by_name = BTreeMap::new();
    for (name, model) in models.iter().filter(|(name, model)| model.is_its_makers(name)) {
        by_name.extend(model.rates().map(|rates| (listed_name(name), rates)));
    }
    if by_name.is_empty() {
        return Err("it has no model with a price".into());
    }
    for (name, model) in models.iter().filter(|(name, model)| model.has_its_own_price(name)) {
        by_name.extend(model.rates().map(|rates| (entry_name(name), rates)));
    }
    for (name, model) in models.iter().filter(|(name, model)| model.is_bedrocks(name)) {
        if let Some(rates) = by_name.get_mut(&listed_name(name)) {
            add_surcharge(rates, reach(name), model);
        }
    }
    let line = |(name, rates)| serde_json::to_string(&Entry { models: vec![name], rates });
    let lines: Vec<String> =
        by_name.into_iter().map(line).collect::<Result<_, _>>().map_err(|error| error.to_string())?;
    Ok((format!("{{\"as_of\":\"{as_of}\",\"prices\":[\n{}\n]}}\n", lines.join(",\n")), lines.len()))
}

fn add_surcharge(rates: &mut Rates, reach: Reach, on_bedrock: &Model) {
    let factor = on_bedrock.rate("input_cost_per_token").map(|rate| ratio(rate, rates.input));
    let Some(factor) = factor.filter(|factor| (1.0..=100.0).contains(factor)) else { return };
    match reach {
        Reach::Global => {}
        Reach::Regional => rates.regional = Some(factor),
        Reach::UsGov => rates.us_gov = Some(factor),
    }
}

fn ratio(rate: f64, base: f64) -> f64 {
    (rate / base * 1e9).round() / 1e9
}

fn is_among(word: &str, known: &[&str]) -> bool {
    known.iter().any(|known| word.trim().eq_ignore_ascii_case(known))
}

impl Model {
    fn is_its_makers(&self, name: &str) -> bool {
        let is_resold = is_among(&self.litellm_provider, &RESELLERS) && RESOLD.iter().any(|word| name.contains(word));
        let is_plain = name.matches('/').count() <= 1 && !name.starts_with("ft:");
        is_among(&self.litellm_provider, &MAKERS)
            && is_among(&self.mode, &["chat", "responses"])
            && is_plain
            && !is_resold
    }

    /// Ollama's cloud models are listed as free, but are paid for by subscription.
    fn has_its_own_price(&self, name: &str) -> bool {
        is_priced_apart(name) && is_among(&self.mode, &["chat", "responses"]) && !name.ends_with("cloud")
    }

    /// One commercial region's own price is no guide to the others'.
    fn is_bedrocks(&self, name: &str) -> bool {
        let is_of_one_region = name.matches('/').count() > 1 && reach(name) != Reach::UsGov;
        self.litellm_provider.starts_with("bedrock") && !is_of_one_region
    }

    /// For a million tokens. A zero is often a rate that nobody has filled in.
    fn rate(&self, key: &str) -> Option<f64> {
        let Scalar::Number(dollars) = self.fields.get(key)? else { return None };
        Some((dollars * 1e12).round() / 1e6).filter(|rate| *rate > 0.0)
    }

    /// Those that cannot call tools and have no rate for tokens are paid for in other ways, such as by the song.
    fn is_free(&self) -> bool {
        let is_zero = |key: &str| self.fields.get(key) == Some(&Scalar::Number(0.0));
        let calls_tools = self.fields.get("supports_function_calling").is_some_and(Scalar::is_true);
        calls_tools && is_zero("input_cost_per_token") && is_zero("output_cost_per_token")
    }

    fn rates(&self) -> Option<Rates> {
        if self.is_free() {
            return Some(Rates::default());
        }
        let input = self.rate("input_cost_per_token")?;
        let output = self.rate("output_cost_per_token")?;
        let long_context = self.fields.keys().find_map(|key| {
            let thousands = key.strip_prefix("input_cost_per_token_above_")?.strip_suffix("k_tokens")?;
            let dearer_output = self.rate(&key.replacen("input", "output", 1)).unwrap_or(output);
            Some(LongContext {
                above: u64::from(thousands.parse::<u32>().ok()?) * 1_000,
                input: ratio(self.rate(key)?, input),
                output: ratio(dearer_output, output),
            })
        });
        let tier = |name: &str| Some(ratio(self.rate(&format!("input_cost_per_token_{name}"))?, input));
        let cache_write_5m = self.rate("cache_creation_input_token_cost");
        // Only Anthropic has a second rate, and if that is missing here the other is no guide to it.
        let only_write_rate = cache_write_5m.filter(|_| !is_among(&self.litellm_provider, &["anthropic"]));
        let rates = Rates {
            input,
            output,
            cache_read: self.rate("cache_read_input_token_cost"),
            cache_write_5m,
            cache_write_1h: self.rate("cache_creation_input_token_cost_above_1hr").or(only_write_rate),
            fast: self.provider_specific_entry.as_ref().and_then(|special| special.fast).or(tier("priority")),
            // OpenAI's flex tier has the rates of its batches, which the file lists for more models.
            flex: tier("flex").or(tier("batches").filter(|_| is_among(&self.litellm_provider, &["openai"]))),
            ultrafast: tier("ultrafast"),
            long_context,
            ..Rates::default()
        };
        rates.check().is_ok().then_some(rates)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn speeds_and_regions_become_multipliers_and_resellers_are_left_out() {
        let model = |provider: &str, input: f64| {
            json!({"litellm_provider": provider, "mode": "chat", "input_cost_per_token": input, "output_cost_per_token": 1e-5,
                "input_cost_per_token_priority": 4e-6, "input_cost_per_token_flex": 1e-6})
        };
        let file = json!({
            "gpt-9": model("openai", 2e-6),
            "gpt-9-2030-01-01": model("openai", 7e-6),
            "us.openai.gpt-9": model("bedrock_converse", 2.2e-6),
            "azure/gpt-8": model("azure", 2e-6),
            "dashscope/glm-9": model("dashscope", 2e-6),
        });
        let line = r#"{"models":["gpt-9"],"input":2.0,"output":10.0,"fast":2.0,"flex":0.5,"regional":1.1}"#;
        let (text, count) = convert(&file.to_string(), "2030-01-01").unwrap();
        assert_eq!((text.lines().nth(1), count), (Some(line), 1));
    }
}
