//! Sums a period's spend for the Costs page: its bars, and its breakdowns.

use forge_costs::{CostQuery, Priced, sum, task_with_cost_key, zone_name};
use forge_model::Timestamp;
use forge_model::spend::usage::{Detail, Grain};
use forge_model::spend::{Bar, Breakdown, CostReport, CostRow, CostsQuestion, FACETS, GroupBy, Money, Period, Totals};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ToSpan};

use super::reports::Reports;

const MOST_SERIES: usize = 5;
const MOST_BARS: i32 = 62;
const FIRST_ROWS: usize = 8;
const MOST_ROWS: usize = 200;

fn text(cause: impl ToString) -> String {
    cause.to_string()
}

impl Reports<'_> {
    pub async fn period(&self, question: CostsQuestion, zone: TimeZone) -> Result<Period, String> {
        let day_of = |at| zone.to_datetime(at).date();
        let today = day_of(Timestamp::now());
        let span = self.node.usage_span().await.map_err(text)?;
        let (first, last) =
            span.map_or((today, today), |(first, last)| (day_of(first).min(today), day_of(last).max(today)));
        let (since, until) = match (question.since, question.until, question.range) {
            (None, None, range) => range.first_day(today).map_or((first, last), |since| (since, today)),
            (Some(since), until, _) => (since, until.unwrap_or(today.max(since))),
            (None, Some(until), _) => (first.min(until), until),
        };
        let query = CostQuery::new(GroupBy::Model, Some(since), Some(until), zone).map_err(text)?;
        let query = CostQuery { filters: question.filters, ..query };
        let in_full = question.in_full;
        let grain =
            if since == until { Grain::Quarter } else { self.reporter.days_of(&query.zone).await.map_err(text)? };
        let groups = self.reporter.matching(&query, grain, Detail::Owners, self.observed).await.map_err(text)?;

        let by_model = sum(&groups, |group| group.model.clone());
        let series = series(&by_model.rows);
        let (starts, mut bars): (Vec<_>, Vec<_>) =
            if since == until { hours(&query) } else { days(since, until, &query.zone) }.into_iter().unzip();
        bars.iter_mut().for_each(|bar| bar.parts = vec![Money::default(); series.len()]);
        for Priced { group, totals } in &groups {
            let Some(bar) = bars.get_mut(starts.partition_point(|&start| start <= group.latest).saturating_sub(1))
            else {
                continue;
            };
            bar.parts[series.iter().position(|model| model.as_ref() == Some(&group.model)).unwrap_or(MOST_SERIES)] +=
                totals.cost_usd;
            bar.totals += *totals;
        }
        Ok(Period {
            since,
            until,
            zone: zone_name(&query.zone),
            totals: by_model.totals,
            cache_saving: self.reporter.without_cache(&groups).minus(by_model.totals.cost_usd),
            unlogged: self.reporter.unlogged(&query).await.map_err(text)?.filter(|gap| gap.tokens() > 0),
            series,
            bars,
            breakdowns: FACETS
                .into_iter()
                // With one account for each agent, it would repeat the table by agent.
                .filter(|&by| by != GroupBy::Account || !self.observed.accounts.choices().is_empty())
                .filter(|&by| by != GroupBy::Host || groups.iter().any(|one| !one.group.host.is_local()))
                .map(|by| self.breakdown(by, &query, &groups, if in_full == Some(by) { MOST_ROWS } else { FIRST_ROWS }))
                .collect(),
        })
    }

    fn breakdown(&self, by: GroupBy, query: &CostQuery, groups: &[Priced], most: usize) -> Breakdown {
        let mut rows = CostReport::from(query.rows(by.into(), groups, self.observed)).rows;
        let unattributed: Vec<CostRow> = rows.extract_if(.., |row| row.key == CostRow::UNATTRIBUTED).collect();
        let rest = if rows.len() > most + 1 { rows.split_off(most) } else { Vec::new() };
        let with_task = |row: CostRow| {
            let task =
                task_with_cost_key(self.observed, &row.key).filter(|_| matches!(by, GroupBy::Bead | GroupBy::Epic));
            (row, task.map(|task| (task.key(), task.record().title.clone())))
        };
        Breakdown {
            by,
            rows: rows.into_iter().chain(unattributed).map(with_task).collect(),
            rest: (!rest.is_empty()).then(|| (rest.len(), rest.iter().map(|row| row.totals).sum())),
        }
    }
}

/// A model's place is its colour, so it goes by its name, and stays the same from one period to another if it can.
fn series(dearest_first: &[CostRow]) -> Vec<Option<String>> {
    let mut named: Vec<&String> = dearest_first.iter().take(MOST_SERIES).map(|row| &row.key).collect();
    named.sort();
    let mut places = vec![None; MOST_SERIES];
    for model in named {
        let own = crc32fast::hash(model.as_bytes()) as usize;
        if let Some(free) =
            (0..MOST_SERIES).map(|step| (own + step) % MOST_SERIES).find(|&place| places[place].is_none())
        {
            places[free] = Some(model.clone());
        }
    }
    places.push((dearest_first.len() > MOST_SERIES).then(|| "others".into()));
    places
}

fn empty_bar(label: impl ToString, days: Option<(Date, Date)>) -> Bar {
    Bar { label: label.to_string(), days, parts: Vec::new(), totals: Totals::default() }
}

/// Empty bars with their starts. A day can have 23 hours, or 25.
fn hours(query: &CostQuery) -> Vec<(Timestamp, Bar)> {
    let day = query.period();
    let starts = std::iter::successors(Some(day.start), |at| at.checked_add(SignedDuration::from_hours(1)).ok());
    let bar = |at| (at, empty_bar(query.zone.to_datetime(at).strftime("%H:%M"), None));
    starts.take_while(|at| day.contains(at)).take(MOST_BARS as usize).map(bar).collect()
}

/// A bar is a day, or as few whole weeks as keep the bars readable.
fn days(since: Date, until: Date, zone: &TimeZone) -> Vec<(Timestamp, Bar)> {
    let count = (until - since).get_days() + 1;
    let width = if count <= MOST_BARS { 1 } else { 7 * (1 + (count - 1) / (7 * MOST_BARS)) };
    let form = if count > 365 { "%b %-d, %Y" } else { "%b %-d" };
    let bar = |first: Date| {
        let start = first.to_zoned_datetime(zone.clone()).ok()?.timestamp();
        Some((
            start,
            empty_bar(first.strftime(form), Some((first, first.saturating_add((width - 1).days()).min(until)))),
        ))
    };
    since.series(width.days()).take_while(|&first| first <= until).filter_map(bar).collect()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn bars_follow_the_zones_clock_and_stay_few() {
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let labels = |day| {
            let query = CostQuery::new(GroupBy::Day, Some(day), Some(day), zone.clone()).unwrap();
            hours(&query).into_iter().map(|(_, bar)| bar.label).collect::<Vec<_>>()
        };
        assert_eq!(labels(date(2026, 10, 25))[1..5], ["01:00", "02:00", "02:00", "03:00"]);
        assert_eq!(labels(date(2026, 3, 29)).len(), 23);
        let count = |since, until| days(since, until, &zone).len();
        assert_eq!([date(2026, 3, 3), date(2026, 3, 4)].map(|until| count(date(2026, 1, 1), until)), [62, 9]);
        assert!(count(Date::MIN, Date::MAX) <= 62);
    }
}
