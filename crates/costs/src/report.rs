//! Adds up the ledger.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use forge_model::action::Refusal;
use forge_model::run::RunSpec;
use forge_model::spend::usage::{CallGroup, Detail, Grain, Owner, Slice, Today};
use forge_model::spend::{Closing, ConversationSpend, CostReport, CostRow, GroupBy, Money, Tokens, Totals};
use forge_model::{BadValue, Timestamp};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::attribution::Attribution;
use crate::calls::Calls;
use crate::prices::{Prices, listed_name};

/// Which calls a report covers, and how it groups them.
#[derive(Debug, Clone)]
pub struct CostQuery {
    pub by: GroupBy,
    /// The first and last days to count, in `zone`.
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub zone: TimeZone,
    /// Only the calls that have each of these keys.
    pub filters: Vec<(GroupBy, String)>,
}

impl CostQuery {
    /// Refuses a period that ends before it starts, which would read as "nothing was spent".
    pub fn new(by: GroupBy, since: Option<Date>, until: Option<Date>, zone: TimeZone) -> Result<Self, BadValue> {
        match since.zip(until) {
            Some((since, until)) if until < since => {
                Err(BadValue::new(&until.to_string(), "the end of this period", format!("{since} or a later day")))
            }
            _ => Ok(Self { by, since, until, zone, filters: Vec::new() }),
        }
    }

    pub fn period(&self) -> Range<Timestamp> {
        let start_of = |day: Date| Some(day.to_zoned_datetime(self.zone.clone()).ok()?.timestamp());
        let end = self.until.and_then(|day| start_of(day.tomorrow().ok()?));
        self.since.and_then(start_of).unwrap_or(Timestamp::MIN)..end.unwrap_or(Timestamp::MAX)
    }

    pub fn groupings(&self) -> impl Iterator<Item = GroupBy> {
        self.filters.iter().map(|&(by, _)| by).chain([self.by])
    }

    fn takes(&self, group: &CallGroup, attribution: &dyn Attribution) -> bool {
        self.filters.iter().all(|(by, key)| {
            let is_it = |key: &str| {
                self.key(*by, group, attribution) == key
                    || (*by == GroupBy::Epic && attribution.is_under(&group.owner, key))
            };
            let is_it_in_its_workspace = || {
                let prefix = CostRow::task_key(&home(&group.owner, attribution), "");
                key.strip_prefix(&prefix).is_some_and(is_it)
            };
            is_it(key) || (is_per_workspace(*by, &group.owner) && is_it_in_its_workspace())
        })
    }

    /// One row for each key, dearest first. An id that several workspaces have is a row for each, with that in its key.
    pub fn rows(&self, by: GroupBy, groups: &[Priced], attribution: &dyn Attribution) -> CostReport {
        let mut homes = HashMap::<String, HashSet<String>>::new();
        let mut shared = HashSet::new();
        for Priced { group, .. } in groups.iter().filter(|one| is_per_workspace(by, &one.group.owner)) {
            let key = self.key(by, group, attribution);
            let home = home(&group.owner, attribution);
            let bead = group.owner.bead.as_ref().filter(|_| by == GroupBy::Worker);
            let task = bead.map_or(key.as_str(), |bead| bead.as_str());
            let known = homes.entry(key.clone()).or_default();
            if known.contains(&home) || key == CostRow::UNATTRIBUTED {
                continue;
            }
            let is_also_outside = attribution.is_also_outside(&home, task);
            known.insert(home);
            // Calls that name no workspace are no sign of a second one.
            if is_also_outside || known.iter().filter(|home| *home != CostRow::UNATTRIBUTED).count() > 1 {
                shared.insert(key);
            }
        }
        sum(groups, |group| {
            let key = self.key(by, group, attribution);
            if shared.contains(&key) { CostRow::task_key(&home(&group.owner, attribution), &key) } else { key }
        })
    }

    fn key(&self, by: GroupBy, group: &CallGroup, attribution: &dyn Attribution) -> String {
        let owner = &group.owner;
        let key = match by {
            GroupBy::Day => Some(self.zone.to_datetime(group.latest).date().to_string()),
            GroupBy::Model => Some(group.model.clone()),
            GroupBy::Agent => group.agent.map(|agent| agent.to_string()),
            GroupBy::Account => {
                group.agent.zip(group.home.as_ref()).map(|(agent, home)| attribution.account(agent, home.as_ref()))
            }
            GroupBy::Worker => owner.worker.clone(),
            GroupBy::Conversation => owner.conversation.as_ref().map(ToString::to_string),
            GroupBy::Workspace => owner
                .folder
                .as_ref()
                .or(owner.workspace_folder.as_ref())
                .map(|folder| attribution.workspace(folder.as_ref()))
                .or_else(|| attribution.home(owner)),
            GroupBy::Bead => owner.bead.as_ref().map(ToString::to_string),
            GroupBy::Epic => attribution.epic(owner),
        };
        key.unwrap_or_else(|| CostRow::UNATTRIBUTED.into())
    }
}

/// Whether the same key in another workspace is something else. A run's worker is named after its task's id.
fn is_per_workspace(by: GroupBy, owner: &Owner) -> bool {
    match by {
        GroupBy::Bead | GroupBy::Epic => true,
        GroupBy::Worker => owner.worker.as_deref().is_some_and(RunSpec::is_a_runs_name),
        GroupBy::Day
        | GroupBy::Model
        | GroupBy::Agent
        | GroupBy::Account
        | GroupBy::Workspace
        | GroupBy::Conversation => false,
    }
}

fn home(owner: &Owner, attribution: &dyn Attribution) -> String {
    attribution.home(owner).unwrap_or_else(|| CostRow::UNATTRIBUTED.into())
}

/// A group of calls, with what they cost.
#[derive(Debug, Clone)]
pub struct Priced {
    pub group: CallGroup,
    pub totals: Totals,
}

/// Makes reports from calls and prices.
#[derive(Debug, Clone)]
pub struct Reporter {
    calls: Arc<dyn Calls>,
    pub prices: Arc<Prices>,
}

impl Reporter {
    pub fn new(calls: impl Calls, prices: Arc<Prices>) -> Self {
        Self { calls: Arc::new(calls), prices }
    }

    pub async fn report(&self, query: &CostQuery, attribution: &dyn Attribution) -> Result<CostReport, Refusal> {
        let grain = if query.by == GroupBy::Day { self.days_of(&query.zone).await? } else { Grain::Whole };
        let has_owners = query
            .groupings()
            .any(|by| !matches!(by, GroupBy::Day | GroupBy::Model | GroupBy::Agent | GroupBy::Account));
        let groups =
            self.matching(query, grain, if has_owners { Detail::Owners } else { Detail::None }, attribution).await?;
        let mut report = query.rows(query.by, &groups, attribution);
        if query.by == GroupBy::Day {
            report.rows.sort_by(|a, b| a.key.cmp(&b.key));
        }
        Ok(report)
    }

    pub async fn matching(
        &self,
        query: &CostQuery,
        grain: Grain,
        detail: Detail,
        attribution: &dyn Attribution,
    ) -> Result<Vec<Priced>, Refusal> {
        let mut groups = self.priced(&Slice { period: query.period(), grain, detail }).await?;
        groups.retain(|one| query.takes(&one.group, attribution));
        Ok(groups)
    }

    /// The zone's days, for all the time that the ledger covers.
    pub async fn days_of(&self, zone: &TimeZone) -> Result<Grain, Refusal> {
        /// A wrong clock can date a call thousands of years off.
        const MOST_CHANGES: usize = 200;
        let (first, last) = self.calls.span().await?.unwrap_or_default();
        let changes = zone.following(first).take_while(|change| change.timestamp() <= last).take(MOST_CHANGES);
        let changes = changes.map(|change| (change.timestamp(), change.offset().seconds()));
        Ok(Grain::Day([(Timestamp::MIN, zone.to_offset(first).seconds())].into_iter().chain(changes).collect()))
    }

    pub async fn day(&self, period: Range<Timestamp>) -> Result<Today, Refusal> {
        let mut groups =
            self.priced(&Slice { period: period.clone(), grain: Grain::Whole, detail: Detail::Owners }).await?;
        groups.sort_by_key(|one| one.group.latest);
        let mut by_conversation = HashMap::<_, ConversationSpend>::new();
        let mut by_worker = HashMap::<_, HashMap<_, Totals>>::new();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for Priced { group, totals } in &groups {
            if let Some(name) = group.owner.worker.clone() {
                by_name.entry(name).or_default().push((group.owner.conversation.clone(), *totals));
            }
            if let Some((folder, worker)) = group.owner.workspace_folder.clone().zip(group.owner.worker.clone()) {
                *by_worker.entry(folder).or_default().entry(worker).or_default() += *totals;
            }
            let Some(conversation) = &group.owner.conversation else { continue };
            let spend = by_conversation.entry(conversation.clone()).or_default();
            spend.totals += *totals;
            if !group.owner.sidechain {
                spend.model = Some(group.model.clone());
            }
        }
        Ok(Today { period, by_model: sum(&groups, |group| group.model.clone()), by_conversation, by_worker, by_name })
    }

    /// By conversation.
    pub async fn since(&self, start: Timestamp) -> Result<Vec<Priced>, Refusal> {
        Ok(self
            .calls
            .since(start, None, &self.prices.steps())
            .await?
            .into_iter()
            .map(|group| self.price(group))
            .collect())
    }

    /// What has been spent in or below a folder.
    pub async fn within(&self, folder: &str, start: Timestamp) -> Result<Vec<Priced>, Refusal> {
        let groups = self.calls.since(start, Some(folder), &self.prices.steps()).await?;
        Ok(groups.into_iter().map(|group| self.price(group)).collect())
    }

    /// What those of these calls that have no price count as, for a cap.
    pub fn assumed(&self, groups: &[Priced]) -> Money {
        let unpriced = groups.iter().filter(|one| self.prices.cost(&one.group).is_none());
        unpriced.map(|one| self.prices.dearest_cost(&one.group)).sum()
    }

    pub async fn priced(&self, slice: &Slice) -> Result<Vec<Priced>, Refusal> {
        Ok(self.calls.sums(slice, &self.prices.steps()).await?.into_iter().map(|group| self.price(group)).collect())
    }

    /// What the agents' own totals hold beyond their logs. How many calls that is, they do not say.
    /// It reads the sums as the last report left them.
    pub async fn unlogged(&self, query: &CostQuery) -> Result<Option<Totals>, Refusal> {
        if !query.filters.is_empty() {
            return Ok(None);
        }
        let families = self.calls.closings(&query.period()).await?;
        let gaps = families.iter().flat_map(|(stated, logged)| gaps(stated, logged));
        Ok(Some(gaps.map(|group| self.price(group).totals).sum()))
    }

    pub fn price(&self, group: CallGroup) -> Priced {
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
        Priced { group, totals }
    }

    /// What these calls would have cost with no cache.
    pub fn without_cache(&self, groups: &[Priced]) -> Money {
        let plain = |one: &Priced| {
            let tokens =
                Tokens { input: one.group.tokens.prompt(), output: one.group.tokens.output, ..Tokens::default() };
            self.prices.cost(&CallGroup { tokens, ..one.group.clone() })
        };
        groups.iter().filter_map(plain).sum()
    }
}

/// Behind a gateway the total can call a model by another name than the log does. Then all goes by the log's.
fn gaps(stated: &[Closing], logged: &[CallGroup]) -> Vec<CallGroup> {
    let is_of = |group: &CallGroup, closing: &Closing| listed_name(&group.model) == listed_name(&closing.model);
    let gap = |model: &String, stated: Tokens, logged: Tokens| CallGroup {
        model: model.clone(),
        tokens: stated.less(logged),
        ..CallGroup::default()
    };
    match logged.iter().find(|group| !stated.iter().any(|closing| is_of(group, closing))) {
        Some(other) => vec![gap(
            &other.model,
            stated.iter().map(|one| one.tokens).sum(),
            logged.iter().map(|one| one.tokens).sum(),
        )],
        None => {
            let own = |closing| logged.iter().filter(|group| is_of(group, closing)).map(|group| group.tokens).sum();
            stated.iter().map(|closing| gap(&closing.model, closing.tokens, own(closing))).collect()
        }
    }
}

/// One row for each key, dearest first.
pub fn sum<'a>(groups: impl IntoIterator<Item = &'a Priced>, key: impl Fn(&CallGroup) -> String) -> CostReport {
    let mut totals = Totals::default();
    let mut rows = BTreeMap::<String, Totals>::new();
    for Priced { group, totals: part } in groups {
        totals += *part;
        *rows.entry(key(group)).or_default() += *part;
    }
    let mut rows: Vec<CostRow> = rows.into_iter().map(|(key, totals)| CostRow { key, totals }).collect();
    rows.sort_by_key(|row| Reverse(row.totals.cost_usd));
    CostReport { totals, rows }
}
