//! Adds up the ledger.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use forge_model::Timestamp;
use forge_model::action::Refusal;
use forge_model::spend::usage::{CallGroup, Detail, Grain, Slice, Today};
use forge_model::spend::{Closing, ConversationSpend, CostReport, CostTable, GroupBy, Money, Tokens, Totals};
use jiff::tz::TimeZone;

use crate::attribution::Attribution;
use crate::calls::Calls;
use crate::prices::{Prices, listed_name};
use crate::rows::{CostQuery, Priced, sum};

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
        self.table(query, attribution).await.map(Into::into)
    }

    pub async fn table(&self, query: &CostQuery, attribution: &dyn Attribution) -> Result<CostTable, Refusal> {
        let is_over_time = query.by.keys().any(GroupBy::is_a_time);
        let grain = if is_over_time { self.days_of(&query.zone).await? } else { Grain::Whole };
        let is_about_the_call = |by: GroupBy| {
            by.is_a_time() || matches!(by, GroupBy::Model | GroupBy::Agent | GroupBy::Account | GroupBy::Host)
        };
        let detail = if query.groupings().all(is_about_the_call) { Detail::None } else { Detail::Owners };
        let groups = self.matching(query, grain, detail, attribution).await?;
        Ok(query.rows(query.by, &groups, attribution))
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
