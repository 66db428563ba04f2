//! Adds up the ledger.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use forge_model::ids::{ConversationId, TaskId};
use forge_model::spend::{ConversationSpend, CostReport, CostRow, GroupBy, Totals};
use forge_model::{BadValue, Timestamp};
use forge_store::ledger::CallGroup;
use forge_store::{Store, StoreError};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::Prices;

#[derive(Debug, Clone)]
pub struct CostQuery {
    pub by: GroupBy,
    /// The first and last days to count, in `zone`.
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub zone: TimeZone,
}

impl CostQuery {
    /// Refuses a period that ends before it starts, which would read as "nothing was spent".
    pub fn new(by: GroupBy, since: Option<Date>, until: Option<Date>, zone: TimeZone) -> Result<Self, BadValue> {
        match since.zip(until) {
            Some((since, until)) if until < since => {
                Err(BadValue::new(&until.to_string(), "the end of this period", format!("{since} or a later day")))
            }
            _ => Ok(Self { by, since, until, zone }),
        }
    }

    fn period(&self) -> Range<Timestamp> {
        let start_of = |day: Date| Some(day.to_zoned_datetime(self.zone.clone()).ok()?.timestamp());
        let end = self.until.and_then(|day| start_of(day.tomorrow().ok()?));
        self.since.and_then(start_of).unwrap_or(Timestamp::MIN)..end.unwrap_or(Timestamp::MAX)
    }
}

pub fn parse_day(text: &str) -> Result<Date, BadValue> {
    text.trim().replace('/', "-").parse().map_err(|_| BadValue::new(text, "a day", "a form such as 2026-03-02"))
}

pub fn parse_zone(text: &str) -> Result<TimeZone, BadValue> {
    TimeZone::get(text.trim()).map_err(|_| BadValue::new(text, "a time zone", "a name such as Europe/Berlin or UTC"))
}

/// Says whose a call is. Only the engine knows tasks and workspaces.
pub trait Attribution: Sync {
    fn epic(&self, workspace_folder: &str, bead: &TaskId) -> Option<String>;
    fn workspace(&self, folder: &Path) -> Option<String>;
}

/// One day's spend.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Today {
    pub by_model: CostReport,
    pub by_conversation: HashMap<ConversationId, ConversationSpend>,
}

#[derive(Debug, Clone)]
pub struct Reporter {
    store: Store,
    prices: &'static Prices,
}

impl Reporter {
    pub fn new(store: Store) -> Self {
        Self { store, prices: Prices::built_in() }
    }

    pub async fn report(&self, query: &CostQuery, attribution: &dyn Attribution) -> Result<CostReport, StoreError> {
        let key = |group: &CallGroup| match query.by {
            GroupBy::Day => Some(query.zone.to_datetime(group.latest).date().to_string()),
            GroupBy::Model => Some(group.model.clone()),
            GroupBy::Worker => group.owner.worker.clone(),
            GroupBy::Workspace => attribution.workspace(Path::new(group.folder.as_ref()?)),
            GroupBy::Bead => group.owner.bead.as_ref().map(ToString::to_string),
            GroupBy::Epic => attribution.epic(group.owner.workspace_folder.as_ref()?, group.owner.bead.as_ref()?),
        };
        let mut report = sum(&self.priced(query.period(), query.by.goes_by_links()).await?, key);
        if query.by == GroupBy::Day {
            report.rows.sort_by(|a, b| a.key.cmp(&b.key));
        }
        Ok(report)
    }

    pub async fn day(&self, day: Date, zone: TimeZone) -> Result<Today, StoreError> {
        let mut groups = self
            .priced(CostQuery { by: GroupBy::Model, since: Some(day), until: Some(day), zone }.period(), false)
            .await?;
        groups.sort_by_key(|(group, _)| group.latest);
        let mut by_conversation = HashMap::<_, ConversationSpend>::new();
        for (group, totals) in &groups {
            let Some(conversation) = &group.conversation else { continue };
            let spend = by_conversation.entry(conversation.clone()).or_default();
            spend.totals += *totals;
            if !group.sidechain {
                spend.model = Some(group.model.clone());
            }
        }
        Ok(Today { by_model: sum(&groups, |group| Some(group.model.clone())), by_conversation })
    }

    pub async fn since(&self, start: Timestamp) -> Result<Totals, StoreError> {
        Ok(sum(&self.priced(start..Timestamp::MAX, false).await?, |_| None).totals)
    }

    async fn priced(
        &self,
        period: Range<Timestamp>,
        with_owners: bool,
    ) -> Result<Vec<(CallGroup, Totals)>, StoreError> {
        let with_totals = |group: CallGroup| {
            let cost = self.prices.cost(&group);
            let totals = Totals {
                calls: group.calls,
                input_tokens: group.tokens.input,
                output_tokens: group.tokens.output,
                cache_write_tokens: group.tokens.cache_write(),
                cache_read_tokens: group.tokens.cache_read,
                cost_usd: cost.unwrap_or_default(),
                unpriced_calls: if cost.is_some() { 0 } else { group.calls },
            };
            (group, totals)
        };
        Ok(self
            .store
            .call_groups(period, &self.prices.steps(), with_owners)
            .await?
            .into_iter()
            .map(with_totals)
            .collect())
    }
}

/// One row for each key, dearest first.
fn sum(groups: &[(CallGroup, Totals)], key: impl Fn(&CallGroup) -> Option<String>) -> CostReport {
    let mut totals = Totals::default();
    let mut rows = BTreeMap::<String, Totals>::new();
    for (group, part) in groups {
        totals += *part;
        *rows.entry(key(group).unwrap_or_else(|| CostRow::UNATTRIBUTED.into())).or_default() += *part;
    }
    let mut rows: Vec<CostRow> = rows.into_iter().map(|(key, totals)| CostRow { key, totals }).collect();
    rows.sort_by_key(|row| Reverse(row.totals.cost_usd));
    CostReport { totals, rows }
}
