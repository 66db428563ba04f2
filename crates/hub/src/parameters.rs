//! Reads the query of an address, as the API and the views' widgets both give one.

use forge_costs::{CostQuery, parse_zone};
use forge_model::activity::FeedQuery;
use forge_model::conversation::ConversationQuery;
use forge_model::own_views::Listing;
use forge_model::report::ReportQuestion;
use forge_model::spend::{FACETS, GroupBy, Grouping, Range, parse_day};
use forge_model::task::TaskQuery;
use forge_model::worker::WorkerState;
use forge_model::{BadValue, Timestamp, parse_count, parse_word};
use jiff::tz::TimeZone;

use crate::when::parse_since;

#[derive(Debug, Default)]
pub struct WorkerQuery {
    pub host: Option<String>,
    pub state: Option<WorkerState>,
    pub limit: Option<usize>,
}

#[derive(Debug)]
pub struct Parameters(Vec<(String, String)>);

impl From<&str> for Parameters {
    fn from(query: &str) -> Self {
        Self(form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).into_owned().collect())
    }
}

impl Parameters {
    pub const DEFAULT_LIMIT: usize = 200;

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Of several values for one name, the last counts.
    pub fn parse<T>(
        &self,
        wanted: &str,
        parse: impl FnOnce(&str) -> Result<T, BadValue>,
    ) -> Result<Option<T>, BadValue> {
        let given = self.0.iter().rfind(|(name, value)| name == wanted && !value.is_empty());
        given.map(|(_, value)| parse(value)).transpose()
    }

    pub fn text(&self, wanted: &str) -> Option<String> {
        self.parse(wanted, |text| Ok(text.to_owned())).ok().flatten()
    }

    /// Whether `format` asks for this one in place of JSON.
    pub fn wants(&self, format: &'static str) -> Result<bool, BadValue> {
        let is_it = |word: &str| match word.to_ascii_lowercase().as_str() {
            known if known == format || known == "json" => Ok(known == format),
            _ => Err(BadValue::among(word, "a format", ["json", format])),
        };
        Ok(self.parse("format", is_it)?.unwrap_or(false))
    }

    pub fn limit(&self) -> Result<usize, BadValue> {
        Ok(self.parse("limit", parse_count)?.unwrap_or(Self::DEFAULT_LIMIT))
    }

    /// `since` takes words here that a page's own address does not.
    fn all_but_since(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter(|&(name, _)| name != "since")
    }

    pub fn task_query(&self) -> Result<TaskQuery, BadValue> {
        let mut query =
            TaskQuery { limit: Some(self.limit()?), since: self.parse("since", parse_since)?, ..TaskQuery::default() };
        self.all_but_since().try_for_each(|(name, value)| query.set(name, value))?;
        Ok(query)
    }

    pub fn worker_query(&self) -> Result<WorkerQuery, BadValue> {
        let state = self.parse("state", |word| parse_word(word, "a worker's state"))?;
        Ok(WorkerQuery { host: self.text("host"), state, limit: Some(self.limit()?) })
    }

    pub fn feed_query(&self) -> Result<FeedQuery, BadValue> {
        let mut query = FeedQuery { since: self.parse("since", parse_since)?, ..FeedQuery::default() };
        self.all_but_since().try_for_each(|(name, value)| query.set(name, value))?;
        Ok(query)
    }

    pub fn cost_query(&self, usual_zone: TimeZone) -> Result<CostQuery, BadValue> {
        let zone = self.parse("tz", parse_zone)?.unwrap_or(usual_zone);
        let today = zone.to_datetime(Timestamp::now()).date();
        let range: Option<Range> = self.parse("range", |word| parse_word(word, "a range"))?;
        let since = self.parse("since", parse_day)?.or(range.and_then(|range| range.first_day(today)));
        let by = self.parse("by", str::parse::<Grouping>)?.unwrap_or_default();
        let mut query = CostQuery::new(by, since, self.parse("until", parse_day)?, zone)?;
        for facet in FACETS {
            query.filters.extend(self.text(facet.into()).map(|key| (facet, key)));
        }
        Ok(query)
    }

    pub fn report_question(&self) -> ReportQuestion {
        ReportQuestion {
            since: self.text("since"),
            until: self.text("until"),
            workspace: self.text("workspace").map(Into::into),
            zone: self.text("tz"),
        }
    }

    pub fn conversation_query(&self) -> Result<ConversationQuery, BadValue> {
        let mut query = ConversationQuery { limit: Some(self.limit()?), ..ConversationQuery::default() };
        self.iter().try_for_each(|(name, value)| query.set(name, value))?;
        // Days in the wrong order are the asker's mistake.
        CostQuery::new(GroupBy::Conversation, query.since, query.until, TimeZone::UTC)?;
        Ok(query)
    }
}

/// The API passes over a name that it does not know. In a file that is a slip, and would show the wrong rows for good.
pub fn parameters_for(listing: Listing, query: &str) -> Result<Parameters, BadValue> {
    let mut known: Vec<&str> = match listing {
        Listing::Tasks => vec!["state", "priority", "label", "workspace", "search", "since", "sort", "offset"],
        Listing::Workers => vec!["state", "host"],
        Listing::Costs => ["by", "range", "since", "until", "tz"].into_iter().chain(FACETS.map(Into::into)).collect(),
        Listing::Report => vec!["since", "until", "workspace", "tz"],
        Listing::Conversations => vec!["search", "bead", "workspace", "agent", "file", "since", "until", "offset"],
        Listing::Logs => vec!["worker", "bead", "level", "kind", "search", "since"],
        Listing::Suggestions
        | Listing::Attention
        | Listing::Runs
        | Listing::Hosts
        | Listing::Budgets
        | Listing::Audit => Vec::new(),
    };
    known.push("limit");
    let parameters = Parameters::from(query);
    if let Some((unknown, _)) = parameters.iter().find(|(name, _)| !known.contains(name)) {
        return Err(BadValue::among(unknown, "a parameter of that source", known));
    }
    Ok(parameters)
}
