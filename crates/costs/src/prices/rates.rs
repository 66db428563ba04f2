//! One model's price.

use forge_model::spend::Speed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::Reach;

/// Dollars for a million tokens. The cache costs the same as input unless its rates are given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rates {
    pub(super) input: f64,
    pub(super) output: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cache_read: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cache_write_5m: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cache_write_1h: Option<f64>,
    /// These three multiply every rate at that speed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fast: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) flex: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ultrafast: Option<f64>,
    /// These two multiply every rate for such an id of Bedrock's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) regional: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) us_gov: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) long_context: Option<LongContext>,
}

/// A prompt of more than `above` tokens multiplies the rates of the whole call.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct LongContext {
    pub above: u64,
    pub input: f64,
    pub output: f64,
}

impl Rates {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let rates = [self.cache_read, self.cache_write_5m, self.cache_write_1h]
            .into_iter()
            .flatten()
            .chain([self.input, self.output]);
        let factors = [self.fast, self.flex, self.ultrafast, self.regional, self.us_gov].into_iter().flatten();
        let factors = factors.chain(self.long_context.iter().flat_map(|long| [long.input, long.output]));
        let are_sane = rates
            .map(|rate| rate / 1e5)
            .chain(factors.map(|factor| factor / 100.0))
            .all(|share| (0.0..=1.0).contains(&share));
        are_sane.then_some(()).ok_or("a rate must be from 0 to 100,000, and a multiplier from 0 to 100")
    }

    /// A rate that it lacks keeps the proportion to the input rate that it has in `known`.
    pub(super) fn filled_from(self, known: Self) -> Self {
        let kept = |rate: Option<f64>| Some(rate? / known.input * self.input).filter(|rate| rate.is_finite());
        Self {
            cache_read: self.cache_read.or(kept(known.cache_read)),
            cache_write_5m: self.cache_write_5m.or(kept(known.cache_write_5m)),
            cache_write_1h: self.cache_write_1h.or(kept(known.cache_write_1h)),
            fast: self.fast.or(known.fast),
            flex: self.flex.or(known.flex),
            ultrafast: self.ultrafast.or(known.ultrafast),
            regional: self.regional.or(known.regional),
            us_gov: self.us_gov.or(known.us_gov),
            long_context: self.long_context.or(known.long_context),
            ..self
        }
    }

    /// `None` if the model is not sold at that speed.
    pub(super) fn factor_at(&self, speed: Speed) -> Option<f64> {
        match speed {
            Speed::Standard => Some(1.0),
            Speed::Fast => self.fast,
            Speed::Flex => self.flex,
            Speed::Ultrafast => self.ultrafast,
        }
    }

    pub(super) fn factor_in(&self, reach: Reach) -> f64 {
        match reach {
            Reach::Global => 1.0,
            Reach::Regional => self.regional.unwrap_or(1.0),
            Reach::UsGov => self.us_gov.or(self.regional).unwrap_or(1.0),
        }
    }
}

/// The models in a file of prices that have the same rates.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) models: Vec<String>,
    #[serde(flatten)]
    pub(super) rates: Rates,
}
