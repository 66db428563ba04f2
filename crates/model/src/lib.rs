//! FORGE's types and pure rules.
//!
//! Nothing here does I/O or reads the clock: a rule takes observations and a time.

pub mod access;
pub mod action;
pub mod activity;
pub mod alerts;
pub mod attention;
pub mod chat;
pub mod conversation;
pub mod forecast;
pub mod format;
pub mod graph;
pub mod health;
pub mod host;
pub mod ids;
pub mod lenient;
pub mod live;
pub mod metrics;
pub mod own_views;
#[cfg(not(target_family = "wasm"))]
pub mod peer;
pub mod planning;
pub mod privacy;
mod refusal;
pub mod report;
pub mod run;
pub mod settings;
pub mod specialties;
pub mod spend;
pub mod suggest;
pub mod task;
pub mod views;
pub mod worker;
pub mod workspace;

pub use jiff::Timestamp;
pub use jiff::tz::TimeZone;

/// Stands for [`Timestamp`] in schemas, since that has none of its own.
#[derive(schemars::JsonSchema)]
#[schemars(description = "RFC 3339, in UTC", extend("format" = "date-time"))]
struct Time(#[expect(dead_code, reason = "only its type is used")] String);

/// A value that a person or program gave and that is not one of those allowed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not {what}; use {allowed}")]
pub struct BadValue {
    given: String,
    what: &'static str,
    allowed: String,
}

impl BadValue {
    pub fn new(given: &str, what: &'static str, allowed: impl Into<String>) -> Self {
        Self { given: format::shorten(given, 60), what, allowed: allowed.into() }
    }

    /// For a word that should have been one of `words`.
    pub fn among<W: ToString>(given: &str, what: &'static str, words: impl IntoIterator<Item = W>) -> Self {
        let words: Vec<String> = words.into_iter().map(|word| word.to_string()).collect();
        Self::new(given, what, format::list(&words, "or"))
    }
}

/// The item, if there is exactly one.
pub fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next()?;
    items.next().is_none().then_some(first)
}

pub fn parse_count(given: &str) -> Result<usize, BadValue> {
    given.trim().parse().map_err(|_| BadValue::new(given, "a count", "a whole number"))
}

pub fn parse_instant(given: &str) -> Result<Timestamp, BadValue> {
    given.trim().parse().map_err(|_| BadValue::new(given, "an instant", "a form such as 2026-03-02T09:00:00Z"))
}

/// Parses a variant of a word enum in any letter case, with an error that lists the choices.
pub fn parse_word<T>(given: &str, what: &'static str) -> Result<T, BadValue>
where
    T: strum::VariantArray + Copy + std::fmt::Display,
{
    let wanted = given.trim();
    let found = T::VARIANTS.iter().find(|word| word.to_string().eq_ignore_ascii_case(wanted));
    found.copied().ok_or_else(|| BadValue::among(given, what, T::VARIANTS))
}
