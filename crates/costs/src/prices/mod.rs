//! What a call costs at list prices.

pub mod litellm;
mod names;
mod rates;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use forge_model::spend::usage::CallGroup;
use forge_model::spend::{Money, Speed};
use serde::Deserialize;

pub(crate) use names::listed_name;
pub use rates::Rates;

use rates::Entry;

/// The rates of each model, and the names that it goes by.
#[derive(Debug, Clone, PartialEq)]
pub struct Prices {
    pub as_of: String,
    by_model: HashMap<String, Rates>,
    /// The model that each of these names stands for.
    aliases: HashMap<String, String>,
    /// The names that only the owner has priced.
    unlisted: HashSet<String>,
    surcharges: Surcharges,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
struct Surcharges {
    us_only: f64,
    web_search_usd: f64,
}

#[derive(Deserialize)]
struct PriceFile {
    as_of: String,
    prices: Vec<Entry>,
    #[serde(default)]
    aliases: BTreeMap<String, String>,
}

/// What the settings say of a model's name.
#[derive(Debug, Clone)]
pub enum OwnPrice {
    Rates(Rates),
    StandsFor(String),
}

impl Prices {
    pub fn built_in() -> &'static Self {
        static PRICES: LazyLock<Prices> = LazyLock::new(|| {
            let more = include_str!("../../prices/more.json");
            let generated = include_str!("../../prices/litellm.json");
            let tested = "the tests read the built-in prices";
            let surcharges = serde_json::from_str(more).expect(tested);
            let empty = Prices {
                as_of: String::new(),
                by_model: HashMap::new(),
                aliases: HashMap::new(),
                unlisted: HashSet::new(),
                surcharges,
            };
            empty.with_file(more).and_then(|prices| prices.with_file(generated)).expect(tested)
        });
        &PRICES
    }

    /// For a model that both have, the later date wins, so an old download does not hide an upgrade's prices.
    /// The other supplies the rates that it lacks.
    pub fn with_file(mut self, json: &str) -> Result<Self, String> {
        let PriceFile { as_of, prices, aliases } = serde_json::from_str(json).map_err(|error| error.to_string())?;
        for Entry { models, rates } in prices {
            for model in models {
                let key = names::entry_name(&model);
                let merged = match self.by_model.get(&key) {
                    Some(&known) if as_of >= self.as_of => rates.filled_from(known),
                    Some(&known) => known,
                    None => rates,
                };
                self.set(&model, key, merged)?;
            }
        }
        self.aliases.extend(aliases);
        self.as_of = self.as_of.max(as_of);
        Ok(self)
    }

    /// Each replaces all that was known of its name.
    pub fn with(mut self, own: impl IntoIterator<Item = (String, OwnPrice)>) -> Result<Self, String> {
        let own: Vec<(String, OwnPrice)> = own.into_iter().collect();
        let keys: Vec<String> = own.iter().map(|(name, _)| self.own_key(name, &own)).collect();
        let unlisted: HashSet<String> = keys.iter().filter(|key| self.rates_of(key).is_none()).cloned().collect();
        // Such an entry also wins over a price file's entry for a local copy.
        self.by_model.retain(|name, _| !unlisted.contains(&listed_name(name)));
        self.unlisted.extend(unlisted);
        let mut aliases = Vec::new();
        for (key, (name, price)) in keys.into_iter().zip(own) {
            match price {
                OwnPrice::Rates(rates) => self.set(&name, key, rates)?,
                OwnPrice::StandsFor(model) => aliases.push((name, key, model)),
            }
        }
        let meant = |(name, key, model): (String, String, String)| match self.rates_of(&model) {
            Some(_) => Ok((key, self.model_meant_by(&model).to_owned())),
            None => Err(format!("in `prices`, {name} stands for {model}, which has no price")),
        };
        let aliases: Vec<_> = aliases.into_iter().map(meant).collect::<Result<_, _>>()?;
        self.aliases.extend(aliases);
        Ok(self)
    }

    /// An owner's entry covers all spellings of its model, unless it would then take in another of their entries, or
    /// names one provider's copy of a model that has a price.
    fn own_key(&self, name: &str, own: &[(String, OwnPrice)]) -> String {
        let exact = name.trim().to_ascii_lowercase();
        let listed = listed_name(name);
        let is_shared = own.iter().filter(|(other, _)| listed_name(other) == listed).count() > 1;
        let is_one_copy = names::names_a_provider(&exact) && self.rates_of(&listed).or(self.rates_of(&exact)).is_some();
        if is_shared || is_one_copy { exact } else { listed }
    }

    fn key_of(&self, name: &str) -> String {
        let exact = name.trim().to_ascii_lowercase();
        if self.by_model.contains_key(&exact) || self.aliases.contains_key(&exact) {
            return exact;
        }
        let listed = listed_name(name);
        if names::is_priced_apart(&exact) && !self.unlisted.contains(&listed) { exact } else { listed }
    }

    fn set(&mut self, model: &str, key: String, rates: Rates) -> Result<(), String> {
        rates.check().map_err(|rule| format!("in the price of {model}, {rule}"))?;
        self.aliases.remove(&key);
        self.by_model.insert(key, rates);
        Ok(())
    }

    /// The name itself, unless it stands for another.
    pub fn model_meant_by<'a>(&'a self, name: &'a str) -> &'a str {
        self.aliases.get(&self.key_of(name)).map_or(name, String::as_str)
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
    pub fn steps(&self) -> Vec<u64> {
        let mut steps: Vec<u64> = self.by_model.values().filter_map(|rates| Some(rates.long_context?.above)).collect();
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    /// `None` for a model with no known price. A similar name is no guide, so nothing is guessed.
    pub fn cost(&self, group: &CallGroup) -> Option<Money> {
        let (rates, named_speed) = self.rates_of(&group.model)?;
        let factor = rates.factor_at(named_speed.unwrap_or(group.service.speed)).unwrap_or(1.0);
        let reach = names::reach(self.model_meant_by(&group.model));
        Some(self.cost_at(&rates, factor * rates.factor_in(reach), group))
    }

    /// Also the speed, if the name has one at its end, as OpenCode's do.
    fn rates_of(&self, model: &str) -> Option<(Rates, Option<Speed>)> {
        let name = self.key_of(self.model_meant_by(model));
        if let Some(&rates) = self.by_model.get(&name) {
            return Some((rates, None));
        }
        // OpenRouter's word for a model that it serves for nothing.
        if name.ends_with(":free") {
            return Some((Rates::default(), None));
        }
        let (stem, word) = name.rsplit_once('-')?;
        let rates = *self.by_model.get(stem)?;
        let speed = Speed::named(word);
        (speed != Speed::Standard && rates.factor_at(speed).is_some()).then_some((rates, Some(speed)))
    }

    /// For a cap, which a model with no price must not void: the most that any model of its maker would cost, or else of all.
    /// Those with no cache are left out. They are not made for agents, and cost up to six times the dearest that is.
    pub fn dearest_cost(&self, group: &CallGroup) -> Money {
        let maker = maker_of(&listed_name(&group.model));
        let is_a_rival = |(model, rates): &(&String, &Rates)| {
            rates.cache_read.is_some() && (maker.is_none() || maker_of(model) == maker)
        };
        let cost = |rates: &Rates| self.cost_at(rates, rates.factor_at(group.service.speed).unwrap_or(1.0), group);
        self.by_model.iter().filter(is_a_rival).map(|(_, rates)| cost(rates)).max().unwrap_or_default()
    }

    fn cost_at(&self, rates: &Rates, factor: f64, group: &CallGroup) -> Money {
        let long = rates.long_context.filter(|long| group.prompt_band > long.above);
        let (on_input, on_output) = long.map_or((1.0, 1.0), |long| (long.input, long.output));
        let service = factor * if group.service.us_only { self.surcharges.us_only } else { 1.0 };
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

/// The word that starts the names of all of a maker's models, for the makers that agents use most.
fn maker_of(listed_name: &str) -> Option<&'static str> {
    ["claude", "gpt", "gemini", "glm"].into_iter().find(|word| listed_name.starts_with(word))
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
        assert_eq!(["claude-opus-4-9", "claude-opus", "glm-4.7:cloud", "", "é-2025080é"].map(price), [None; 5]);
    }

    fn input_rate(model: &str) -> Option<f64> {
        // A prompt too short for any surcharge.
        dollars(&CallGroup { prompt_band: 0, ..group(model, input(1_000_000)) })
    }

    #[test]
    fn each_provider_and_agent_has_its_own_spelling_and_bedrocks_regions_cost_more() {
        for (model, expected) in [
            ("gpt-6.2-sol", Some(2.0)),
            ("gpt-5.6-sol", Some(5.0)),
            ("gemini-4-argon", Some(4.0)),
            ("gemini-3-flash", Some(1.5)),
            ("anthropic/claude-sonnet-4.6", Some(3.0)),
            ("anthropic/claude-4.5-sonnet-20250929", Some(3.0)),
            ("anthropic/claude-3.7-sonnet:thinking", Some(3.0)),
            ("claude-3-5-haiku-20241022", Some(0.8)),
            ("z-ai/glm-4.7:free", Some(0.0)),
            ("global.anthropic.claude-sonnet-4-6", Some(3.0)),
            ("us.anthropic.claude-sonnet-4-6", Some(3.3)),
            ("eu.anthropic.claude-opus-5-6", Some(4.4)),
            ("us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", Some(3.6)),
            ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-haiku-4-5-20251001-v1:0", Some(1.1)),
            ("us.openai.gpt-6.1-sol", Some(2.2)),
            ("claude-opus-5-fast", Some(10.0)),
            ("gpt-5.2-flex", Some(0.875)),
            ("gpt-6.2-sol-flex", Some(1.0)),
            ("gpt-6.1-sol-ultrafast", Some(12.0)),
            ("gpt-6.1-sol-pro", Some(2.0)),
            ("claude-sonnet-4-6-fast", None),
            ("gpt-6.1-sol-mini", None),
        ] {
            assert_eq!(input_rate(model), expected, "{model}");
        }
    }

    #[test]
    fn govcloud_costs_more_wherever_the_name_says_so() {
        for (model, expected) in [
            ("bedrock/us-gov-west-1/anthropic.claude-sonnet-4-5-20250929-v1:0", Some(3.6)),
            ("bedrock/us-gov-east-1/anthropic.claude-haiku-4-5-20251001-v1:0", Some(1.2)),
            ("bedrock/us-gov-west-1/anthropic.claude-3-7-sonnet-20250219-v1:0", Some(3.6)),
            ("arn:aws-us-gov:bedrock:us-gov-west-1::foundation-model/anthropic.claude-opus-5", Some(6.0)),
            ("bedrock_mantle/us-gov-west-1/openai.gpt-5.4", Some(3.375)),
            ("bedrock_mantle/openai.gpt-5.4", Some(2.75)),
            ("bedrock/mantle/anthropic.claude-opus-5", Some(5.5)),
            ("azure/us-gov/gpt-4.1", Some(2.75)),
            ("bedrock/anthropic.claude-opus-5", Some(5.0)),
        ] {
            assert_eq!(input_rate(model), expected, "{model}");
        }
    }

    #[test]
    fn a_local_copy_has_no_price_unless_the_file_or_the_owner_gives_it_one() {
        let local = ["ollama/glm-4.7", "LM_Studio/zai/glm-4.7", "proxy/hosted_vllm/glm-4.7", "ollama/gemini-3-flash"];
        assert_eq!(local.map(input_rate), [None; 4]);
        assert_eq!(["ollama/llama3.1", "llama3.1", "zai/glm-4.7"].map(input_rate), [Some(0.0), None, Some(0.6)]);

        let rates = Rates { input: 1.0, ..Rates::default() };
        let own = ["ollama/glm-4.7", "llama3.1", "glm-5"].map(|name| (name.into(), OwnPrice::Rates(rates)));
        let prices = Prices::built_in().clone().with(own).unwrap();
        let cost = |model| prices.cost(&group(model, input(1_000_000))).map(f64::from);
        assert_eq!(["ollama/glm-4.7", "ollama/llama3.1", "ollama/glm-5"].map(cost), [Some(1.0), Some(1.0), None]);
    }

    #[test]
    fn a_name_can_stand_for_a_model_that_has_a_price() {
        let profile = "arn:aws:bedrock:us-east-1:1:application-inference-profile/a1b2c3";
        let with = |model: &str| Prices::built_in().clone().with([(profile.into(), OwnPrice::StandsFor(model.into()))]);
        let cost = |model| with(model).unwrap().cost(&group(profile, input(100_000))).map(f64::from);
        assert_eq!(["claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-6"].map(cost), [Some(0.3), Some(0.33)]);
        assert!(with("claude-sonet-4-6").unwrap_err().ends_with("stands for claude-sonet-4-6, which has no price"));
    }

    #[test]
    fn a_file_that_an_older_forge_stored_keeps_the_speeds_that_it_lacks() {
        let entry = r#"{"models": ["gpt-6.1-sol"], "input": 3, "output": 9, "cache_read": null, "fast": 2}"#;
        let flex = CallGroup {
            service: Service { speed: Speed::Flex, us_only: false },
            ..group("gpt-6.1-sol", input(100_000))
        };
        let cost = |day: &str| {
            let prices = Prices::built_in().clone().with_file(&format!(r#"{{"as_of": "{day}", "prices": [{entry}]}}"#));
            prices.unwrap().cost(&flex).map(f64::from)
        };
        assert_eq!(["2026-01-01", "9999-01-01"].map(cost), [Some(0.1), Some(0.15)]);
    }

    #[test]
    fn a_model_with_no_price_counts_as_its_makers_dearest_or_else_as_the_dearest_of_all() {
        let output = Tokens { output: 1_000_000, ..Tokens::default() };
        let counted = |model| f64::from(Prices::built_in().dearest_cost(&group(model, output)));
        assert_eq!(["claude-next", "zai/GLM-9", "gemini-9", "mystery"].map(counted), [75.0, 5.0, 20.0, 100.0]);
    }

    #[test]
    fn a_long_prompt_reprices_the_whole_call() {
        assert_eq!(dollars(&group("claude-haiku-5-5", input(100_000))), Some(0.01));
        assert_eq!(dollars(&group("claude-haiku-5-5", Tokens { cache_read: 1, ..input(100_000) })), Some(0.050_000_05));
    }

    #[test]
    fn fast_mode_region_and_searches_add_to_the_price() {
        let plain = group("claude-opus-5-6", input(1_000_000));
        let special =
            CallGroup { service: Service { speed: Speed::Fast, us_only: true }, web_searches: 3, ..plain.clone() };
        assert_eq!((dollars(&plain), dollars(&special)), (Some(4.0), Some(8.83)));
    }

    #[test]
    fn an_owners_entry_for_one_name_leaves_its_look_alikes_alone() {
        let cheap = "claude-haiku-4-5";
        let dear = "claude-opus-4-1";
        let own = [
            ("team-v1", cheap),
            ("team-v2", dear),
            ("azure/prod", cheap),
            ("bedrock/prod", dear),
            ("ollama/claude-opus-4-1", cheap),
        ];
        let entries = own.map(|(name, model)| (name.into(), OwnPrice::StandsFor(model.into())));
        let prices = Prices::built_in().clone().with(entries).unwrap();
        let call = |model| group(model, Tokens { input: 1_000, ..Tokens::default() });
        for (name, model) in own.into_iter().chain([(dear, dear)]) {
            assert_eq!(prices.cost(&call(name)), Prices::built_in().cost(&call(model)), "{name}");
        }
    }
}
