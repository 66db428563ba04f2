//! What a call costs at list prices.

pub mod litellm;

use std::collections::HashMap;
use std::sync::LazyLock;

use forge_model::spend::Money;
use forge_store::usage::CallGroup;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Prices {
    pub as_of: String,
    by_model: HashMap<String, Rates>,
    surcharges: Surcharges,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
struct Surcharges {
    us_only: f64,
    web_search_usd: f64,
}

#[derive(Serialize, Deserialize)]
struct PriceFile {
    as_of: String,
    prices: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    models: Vec<String>,
    #[serde(flatten)]
    rates: Rates,
}

/// Dollars for a million tokens. The cache costs the same as input unless its rates are given.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write_5m: Option<f64>,
    cache_write_1h: Option<f64>,
    /// Multiplies every rate in fast mode.
    fast: Option<f64>,
    long_context: Option<LongContext>,
}

/// A prompt of more than `above` tokens multiplies the rates of the whole call.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct LongContext {
    above: u64,
    input: f64,
    output: f64,
}

impl Rates {
    fn check(&self) -> Result<(), &'static str> {
        let rates = [self.cache_read, self.cache_write_5m, self.cache_write_1h]
            .into_iter()
            .flatten()
            .chain([self.input, self.output]);
        let factors = self.long_context.iter().flat_map(|long| [long.input, long.output]).chain(self.fast);
        let are_sane = rates
            .map(|rate| rate / 1e5)
            .chain(factors.map(|factor| factor / 100.0))
            .all(|share| (0.0..=1.0).contains(&share));
        are_sane.then_some(()).ok_or("a rate must be from 0 to 100,000, and a multiplier from 0 to 100")
    }
}

impl Prices {
    pub fn built_in() -> &'static Self {
        static PRICES: LazyLock<Prices> = LazyLock::new(|| {
            let (text, tested) = (include_str!("../../prices.json"), "the tests read prices.json");
            let empty = Prices {
                as_of: String::new(),
                by_model: HashMap::new(),
                surcharges: serde_json::from_str(text).expect(tested),
            };
            empty.with_file(text).expect(tested)
        });
        &PRICES
    }

    /// For a model that both have, the later date wins, so an old download does not hide an upgrade's prices.
    pub fn with_file(mut self, json: &str) -> Result<Self, String> {
        let PriceFile { as_of, prices } = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let all = prices.into_iter().flat_map(|entry| entry.models.into_iter().map(move |model| (model, entry.rates)));
        let wanted: Vec<_> =
            all.filter(|(model, _)| as_of >= self.as_of || !self.by_model.contains_key(model)).collect();
        self.as_of = self.as_of.max(as_of);
        self.with(wanted)
    }

    pub fn with(mut self, overrides: impl IntoIterator<Item = (String, Rates)>) -> Result<Self, String> {
        for (model, rates) in overrides {
            rates.check().map_err(|rule| format!("in the price of {model}, {rule}"))?;
            self.by_model.insert(listed_name(&model.to_ascii_lowercase()).into(), rates);
        }
        Ok(self)
    }

    /// The models that both have, at another rate for input or output.
    pub fn changed_in(&self, other: &Self) -> Vec<String> {
        let has_changed = |(model, own): &(&String, &Rates)| {
            other.by_model.get(*model).is_some_and(|new| (new.input, new.output) != (own.input, own.output))
        };
        let mut models: Vec<String> =
            self.by_model.iter().filter(has_changed).map(|(model, _)| model.clone()).collect();
        models.sort();
        models
    }

    /// The prompt sizes above which some model's price changes.
    pub(crate) fn steps(&self) -> Vec<u64> {
        let mut steps: Vec<u64> = self.by_model.values().filter_map(|rates| Some(rates.long_context?.above)).collect();
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    /// `None` for a model with no known price. A similar name is no guide, so nothing is guessed.
    pub(crate) fn cost(&self, group: &CallGroup) -> Option<Money> {
        Some(self.cost_at(self.by_model.get(listed_name(&group.model.to_ascii_lowercase()))?, group))
    }

    /// For a cap, which a model with no price must not void: the most that any model of its maker would cost, or else of all.
    pub fn dearest_cost(&self, group: &CallGroup) -> Money {
        let maker = maker_of(&group.model.to_ascii_lowercase());
        let rivals = self.by_model.iter().filter(|(model, _)| maker.is_none() || maker_of(model) == maker);
        rivals.map(|(_, rates)| self.cost_at(rates, group)).max().unwrap_or_default()
    }

    fn cost_at(&self, rates: &Rates, group: &CallGroup) -> Money {
        let long = rates.long_context.filter(|long| group.prompt_band > long.above);
        let (on_input, on_output) = long.map_or((1.0, 1.0), |long| (long.input, long.output));
        let fast = rates.fast.filter(|_| group.service.fast).unwrap_or(1.0);
        let service = fast * if group.service.us_only { self.surcharges.us_only } else { 1.0 };
        let tokens = group.tokens;
        let items = [
            (tokens.input, rates.input * on_input),
            (tokens.cache_write_5m, rates.cache_write_5m.unwrap_or(rates.input) * on_input),
            (tokens.cache_write_1h, rates.cache_write_1h.unwrap_or(rates.input) * on_input),
            (tokens.cache_read, rates.cache_read.unwrap_or(rates.input) * on_input),
            (tokens.output, rates.output * on_output),
        ];
        // Each rate is made a whole number of picodollars first, so that the sum is the same however calls are grouped.
        let each = |dollars_a_million: f64| (dollars_a_million * 1e6).round() as u128;
        let for_tokens: u128 = items.into_iter().map(|(count, rate)| u128::from(count) * each(rate * service)).sum();
        Money::from_picodollars(
            for_tokens + u128::from(group.web_searches) * each(self.surcharges.web_search_usd * 1e6),
        )
    }
}

/// The word that all of a maker's models have in their names, for the makers whose prices are built in.
fn maker_of(model: &str) -> Option<&'static str> {
    ["claude", "gpt", "gemini", "glm"].into_iter().find(|word| listed_name(model).starts_with(word))
}

/// A model id without the provider's prefix, version or date, as in `us.anthropic.claude-opus-4-1-20250805-v1:0`.
pub(crate) fn listed_name(model: &str) -> &str {
    let name = model.rsplit('/').next().unwrap_or(model);
    let name = name.split_once("anthropic.").map_or(name, |(_, name)| name);
    let name = name.split(['@', '[']).next().unwrap_or(name);
    let name = name.strip_suffix("-v1:0").or(name.strip_suffix("-v1")).unwrap_or(name);
    let without = |date_form: &str| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(date_form.len())?)?;
        end.bytes()
            .zip(date_form.bytes())
            .all(|(byte, form)| if form == b'0' { byte.is_ascii_digit() } else { byte == form })
            .then_some(stem)
    };
    without("-00000000").or_else(|| without("-0000-00-00")).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use forge_model::spend::{Service, Tokens};

    use super::*;

    fn group(model: &str, tokens: Tokens) -> CallGroup {
        CallGroup { model: model.into(), prompt_band: tokens.prompt(), calls: 1, tokens, ..CallGroup::default() }
    }

    fn dollars(group: &CallGroup) -> Option<f64> {
        Prices::built_in().cost(group).map(f64::from)
    }

    fn input(input: u64) -> Tokens {
        Tokens { input, ..Tokens::default() }
    }

    #[test]
    fn a_model_is_matched_exactly_but_for_provider_and_date() {
        let price = |model| dollars(&group(model, input(1_000_000)));
        let spellings = [
            "anthropic/Claude-Opus-4-1",
            "claude-opus-4-1-20250805",
            "claude-opus-4-1@20250805",
            "us.anthropic.claude-opus-4-1-20250805-v1:0",
            "claude-opus-4-1[1m]",
        ];
        assert_eq!(spellings.map(price), [Some(15.0); 5]);
        assert_eq!(price("gpt-5.2-2025-12-11"), Some(1.75));
        assert_eq!(["claude-opus-4-9", "claude-opus", "glm-4.7-flash", "", "é-2025080é"].map(price), [None; 5]);
    }

    #[test]
    fn a_model_with_no_price_counts_as_its_makers_dearest_or_else_as_the_dearest_of_all() {
        let output = Tokens { output: 1_000_000, ..Tokens::default() };
        let counted = |model| f64::from(Prices::built_in().dearest_cost(&group(model, output)));
        assert_eq!(["claude-next", "zai/GLM-9", "gemini-9", "mystery"].map(counted), [75.0, 4.4, 12.0, 75.0]);
    }

    #[test]
    fn a_long_prompt_reprices_the_whole_call() {
        assert_eq!(dollars(&group("claude-haiku-5-5", input(100_000))), Some(0.01));
        assert_eq!(dollars(&group("claude-haiku-5-5", Tokens { cache_read: 1, ..input(100_000) })), Some(0.050_000_05));
    }

    #[test]
    fn fast_mode_region_and_searches_add_to_the_price() {
        let plain = group("claude-opus-5-6", input(1_000_000));
        let special = CallGroup { service: Service { fast: true, us_only: true }, web_searches: 3, ..plain.clone() };
        assert_eq!((dollars(&plain), dollars(&special)), (Some(4.0), Some(8.83)));
    }
}
