//! The Costs page's URLs.

use forge_model::spend::{CostsQuestion, FACETS, GroupBy, Grouping, Period, Range, parse_day};
use jiff::civil::Date;

use crate::urls::{parameter, url};

/// What the Costs page shows, as its URL says.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CostsPlace(pub CostsQuestion);

impl CostsPlace {
    pub fn read(parameters: &[(String, String)]) -> Self {
        let given = |name: &str| parameter(parameters, name);
        let day = |name| parse_day(given(name)?).ok();
        Self(CostsQuestion {
            range: given("range").and_then(|word| forge_model::parse_word(word, "a range").ok()).unwrap_or_default(),
            since: day("since"),
            until: day("until"),
            filters: FACETS.into_iter().filter_map(|by| Some((by, given(by.into())?.to_owned()))).collect(),
            in_full: given("all").and_then(|word| word.parse().ok()),
            zone: given("tz").map(Into::into),
        })
    }

    pub fn of(range: Range) -> Self {
        Self::default().over(range)
    }

    pub fn is_over(&self, range: Range) -> bool {
        self.0.range == range && self.0.since.or(self.0.until).is_none()
    }

    pub fn over(self, range: Range) -> Self {
        Self(CostsQuestion { range, since: None, until: None, ..self.0 })
    }

    pub fn between(self, since: Date, until: Date) -> Self {
        Self(CostsQuestion { range: Range::default(), since: Some(since), until: Some(until), ..self.0 })
    }

    /// Narrowed to one key, or with `None` widened again.
    pub fn only(mut self, by: GroupBy, key: Option<&str>) -> Self {
        self.0.filters.retain(|&(known, _)| known != by);
        self.0.filters.extend(key.map(|key| (by, key.to_owned())));
        self
    }

    /// With days as in this zone, or with `None` as in the viewer's.
    pub fn in_zone(self, zone: Option<String>) -> Self {
        Self(CostsQuestion { zone, ..self.0 })
    }

    pub fn with_all(self, by: GroupBy) -> Self {
        Self(CostsQuestion { in_full: Some(by), ..self.0 })
    }

    fn filters(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.0.filters.iter().map(|(by, key)| (by.into(), key.clone()))
    }

    pub fn url(&self) -> String {
        let mut parameters = self.as_a_query();
        parameters.retain(|&(name, _)| name != "range" || self.0.range != Range::default());
        url("/costs", parameters.into_iter().chain(self.0.in_full.map(|by| ("all", by.to_string()))))
    }

    /// As the API takes it. A range stays one, so that it moves with the days.
    pub fn as_a_query(&self) -> Vec<(&'static str, String)> {
        let CostsQuestion { range, since, until, .. } = self.0;
        let range = self.is_over(range).then(|| ("range", range.to_string()));
        let days = [("since", since), ("until", until)].map(|(name, day)| Some((name, day?.to_string())));
        let zone = self.0.zone.clone().map(|zone| ("tz", zone));
        [range, zone].into_iter().chain(days).flatten().chain(self.filters()).collect()
    }

    /// The API's address for every row of what is shown.
    pub fn export(&self, by: Grouping, period: &Period, format: &str) -> String {
        let days = [("by", by.to_string()), ("since", period.since.to_string()), ("until", period.until.to_string())];
        let zone = [("tz", period.zone.clone())];
        url("/api/v1/costs", days.into_iter().chain(zone).chain(self.filters()).chain([("format", format.into())]))
    }
}
