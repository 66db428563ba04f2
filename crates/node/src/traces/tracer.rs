//! The collector, and what is read for it.

use std::ops::Range;

use forge_model::Timestamp;
use forge_model::activity::{Entry, FeedQuery, Kind};
use forge_model::health::{Source, Warning};
use forge_model::spend::usage::CallGroup;
use forge_settings::{Config, Environment};
use forge_store::Store;
use forge_telemetry::Collector;

/// The latest of an attempt's, or of a few minutes of the fleet's.
const MOST_TOOL_CALLS: usize = 20_000;

pub struct Tracer {
    pub(super) collector: Collector,
    pub(super) store: Store,
    pub(super) price_steps: Vec<u64>,
}

pub(super) fn unreadable(cause: impl std::fmt::Display) -> Warning {
    Warning::new(Source::Config, format!("Spans cannot be sent: {cause}"))
}

impl Tracer {
    /// `None` unless spans are wanted.
    pub fn new(environment: &Environment, config: &Config, store: &Store) -> Option<Self> {
        let collector = Collector::at(&config.otlp_endpoint.as_ref()?.0, &environment.variables)?;
        Some(Self { collector, store: store.clone(), price_steps: config.spending.prices.steps() })
    }

    pub(super) async fn calls(
        &self,
        period: &Range<Timestamp>,
        within: Option<&str>,
    ) -> Result<Vec<(String, CallGroup)>, Warning> {
        self.store.calls_during(period, within, &self.price_steps).await.map_err(unreadable)
    }

    pub(super) async fn tool_calls(
        &self,
        period: Range<Timestamp>,
        worker: Option<&str>,
    ) -> Result<Vec<Entry>, Warning> {
        let query = FeedQuery { kind: Some(Kind::Tool), worker: worker.map(Into::into), ..FeedQuery::default() };
        self.store.feed(&query, period, MOST_TOOL_CALLS, false).await.map_err(unreadable)
    }
}
