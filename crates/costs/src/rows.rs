//! Which calls a report takes, and the row that each goes in.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use forge_model::run::RunSpec;
use forge_model::spend::usage::{CallGroup, Owner};
use forge_model::spend::{CostReport, CostRow, CostTable, GroupBy, Grouping, KeyedRow, Totals};
use forge_model::{BadValue, Timestamp};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::attribution::Attribution;

/// Which calls a report covers, and how it groups them.
#[derive(Debug, Clone)]
pub struct CostQuery {
    pub by: Grouping,
    /// The first and last days to count, in `zone`.
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub zone: TimeZone,
    /// Only the calls that have each of these keys.
    pub filters: Vec<(GroupBy, String)>,
}

impl CostQuery {
    /// Refuses a period that ends before it starts, which would read as "nothing was spent".
    pub fn new(
        by: impl Into<Grouping>,
        since: Option<Date>,
        until: Option<Date>,
        zone: TimeZone,
    ) -> Result<Self, BadValue> {
        match since.zip(until) {
            Some((since, until)) if until < since => {
                Err(BadValue::new(&until.to_string(), "the end of this period", format!("{since} or a later day")))
            }
            _ => Ok(Self { by: by.into(), since, until, zone, filters: Vec::new() }),
        }
    }

    pub fn period(&self) -> Range<Timestamp> {
        let start_of = |day: Date| Some(day.to_zoned_datetime(self.zone.clone()).ok()?.timestamp());
        let end = self.until.and_then(|day| start_of(day.tomorrow().ok()?));
        self.since.and_then(start_of).unwrap_or(Timestamp::MIN)..end.unwrap_or(Timestamp::MAX)
    }

    pub fn groupings(&self) -> impl Iterator<Item = GroupBy> {
        self.filters.iter().map(|&(by, _)| by).chain(self.by.keys())
    }

    pub(crate) fn takes(&self, group: &CallGroup, attribution: &dyn Attribution) -> bool {
        self.filters.iter().all(|(by, key)| {
            if *by == GroupBy::Label {
                return labels(group, attribution).iter().any(|label| label.eq_ignore_ascii_case(key));
            }
            if *by == GroupBy::Host {
                return group.host.is_meant_by(key);
            }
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

    /// One row for each key or pair of keys: in the keys' order if one is a time, and otherwise dearest first.
    /// A task's spend is shared evenly among its labels, so that the rows add up to the total.
    pub fn rows(&self, by: Grouping, groups: &[Priced], attribution: &dyn Attribution) -> CostTable {
        let columns: Vec<_> = by.keys().map(|by| (by, self.shared_ids(by, groups, attribution))).collect();
        // Summed before they are shared out, so that no label gets what is left over of every group.
        let mut sums = BTreeMap::<Vec<Vec<String>>, Totals>::new();
        for Priced { group, totals } in groups {
            let keys = columns.iter().map(|(by, shared)| self.keys(*by, shared, group, attribution));
            *sums.entry(keys.collect()).or_default() += *totals;
        }
        let mut rows = BTreeMap::<Vec<String>, Totals>::new();
        for (columns, totals) in &sums {
            let takers = combinations(columns);
            let count = takers.len() as u64;
            for (index, keys) in (0..).zip(takers) {
                *rows.entry(keys).or_default() += totals.part(index, count);
            }
        }
        let row = |(keys, totals): (Vec<String>, Totals)| KeyedRow { key: keys.join(","), keys, totals };
        let mut rows: Vec<KeyedRow> = rows.into_iter().map(row).collect();
        if !by.keys().any(GroupBy::is_a_time) {
            rows.sort_by_key(|row| Reverse(row.totals.cost_usd));
        }
        CostTable { totals: sums.into_values().sum(), rows }
    }

    /// Only labels give several. An id that several workspaces have has its workspace in its key.
    fn keys(
        &self,
        by: GroupBy,
        shared: &HashSet<String>,
        group: &CallGroup,
        attribution: &dyn Attribution,
    ) -> Vec<String> {
        if by == GroupBy::Label {
            return labels(group, attribution);
        }
        let key = self.key(by, group, attribution);
        vec![if shared.contains(&key) { CostRow::task_key(&home(&group.owner, attribution), &key) } else { key }]
    }

    /// The keys that several workspaces have.
    fn shared_ids(&self, by: GroupBy, groups: &[Priced], attribution: &dyn Attribution) -> HashSet<String> {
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
        shared
    }

    fn key(&self, by: GroupBy, group: &CallGroup, attribution: &dyn Attribution) -> String {
        let owner = &group.owner;
        let key = match by {
            GroupBy::Day => Some(self.zone.to_datetime(group.latest).date().to_string()),
            GroupBy::Month => Some(self.zone.to_datetime(group.latest).strftime("%Y-%m").to_string()),
            GroupBy::Model => Some(group.model.clone()),
            GroupBy::Agent => group.agent.map(|agent| agent.to_string()),
            GroupBy::Account => {
                group.agent.zip(group.home.as_ref()).map(|(agent, home)| attribution.account(agent, home.as_ref()))
            }
            GroupBy::Host => Some(group.host.to_string()),
            GroupBy::Worker => owner.worker.clone(),
            GroupBy::Conversation => owner.conversation.as_ref().map(ToString::to_string),
            GroupBy::Workspace => attribution.made_in(owner),
            GroupBy::Label => attribution.labels(owner).into_iter().next(),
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
        | GroupBy::Month
        | GroupBy::Label
        | GroupBy::Model
        | GroupBy::Agent
        | GroupBy::Account
        | GroupBy::Host
        | GroupBy::Workspace
        | GroupBy::Conversation => false,
    }
}

fn labels(group: &CallGroup, attribution: &dyn Attribution) -> Vec<String> {
    let labels = attribution.labels(&group.owner);
    if labels.is_empty() { vec![CostRow::UNATTRIBUTED.into()] } else { labels }
}

/// Each way to take one key from each column.
fn combinations(columns: &[Vec<String>]) -> Vec<Vec<String>> {
    let mut all = vec![Vec::new()];
    for column in columns {
        let longer = |start: &Vec<String>| {
            column.iter().map(|key| [&start[..], std::slice::from_ref(key)].concat()).collect::<Vec<_>>()
        };
        all = all.iter().flat_map(longer).collect();
    }
    all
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
