//! The tool that says what was spent, by the days of the person who asks.

use forge_chat::tools::reading::{CostAnalytics, Timeframe};
use forge_costs::{CostQuery, cost_key, task_with_cost_key};
use forge_model::action::Refusal;
use forge_model::chat::{Cell, Findings, Table};
use forge_model::format::counted;
use forge_model::refuse;
use forge_model::spend::parse_day;
use forge_model::spend::{CostRow, GroupBy, KeyedRow, Range, Totals};
use jiff::ToSpan;
use jiff::civil::Date;

use super::names;
use super::tables::{Found, rows, warnings};
use crate::listings::cost_listing;
use crate::session::Session;
use crate::snapshot::Snapshot;

struct Days {
    since: Option<Date>,
    until: Option<Date>,
    /// To end a sentence with.
    words: String,
}

fn days(asked: &CostAnalytics, today: Date, zone: &str) -> Result<Days, Refusal> {
    let day = |text: &Option<String>| text.as_deref().map(parse_day).transpose().map_err(Refusal::new);
    let ago = |days: i32| today.saturating_sub(days.days());
    let between = |since, until, words: String| Days { since, until: Some(until), words: format!("{words} ({zone})") };
    let usual = if asked.task.is_some() { Timeframe::All } else { Timeframe::Today };
    Ok(match (day(&asked.since)?, day(&asked.until)?, asked.timeframe.map_or(usual, |word| word.0)) {
        (None, None, Timeframe::Today) => between(Some(today), today, format!("today, {today}")),
        (None, None, Timeframe::Yesterday) => between(Some(ago(1)), ago(1), format!("yesterday, {}", ago(1))),
        (None, None, Timeframe::Week) => between(Range::Week.first_day(today), today, "in the last 7 days".into()),
        (None, None, Timeframe::Month) => between(Range::Month.first_day(today), today, "this month".into()),
        (None, None, Timeframe::ThirtyDays) => between(Some(ago(29)), today, "in the last 30 days".into()),
        (None, None, Timeframe::LastMonth) => {
            let last = ago(today.day().into());
            between(Some(last.first_of_month()), last, format!("last month, {}", last.strftime("%Y-%m")))
        }
        (None, None, Timeframe::All) => Days { since: None, until: None, words: "in all".into() },
        (since, until, _) => {
            let until = until.unwrap_or(today.max(since.unwrap_or(today)));
            let first = since.map_or("the start".into(), |day| day.to_string());
            between(since, until, format!("from {first} to {until}"))
        }
    })
}

/// `subject` is empty, or says whose spend it is. No record of a cost is not a cost of nothing.
fn summary(totals: Totals, subject: &str, when: &str) -> String {
    let calls = counted(totals.calls as usize, "call");
    match totals.calls {
        0 if subject.is_empty() => format!("No calls are recorded {when}."),
        0 => format!("No calls are recorded{subject} {when}, so no cost is known."),
        _ if totals.is_unpriced() => format!("The cost{subject} {when} is unknown: {calls}, with no known price."),
        _ => format!("{}{subject} {when}, in {calls}, at API prices.", totals.cost_text()),
    }
}

fn table(snapshot: &Snapshot, by: GroupBy, found: &[KeyedRow], limit: usize) -> Table {
    let heading = format!("By {by}");
    let calls = |row: &KeyedRow| Cell::number(row.totals.calls);
    let cost = |row: &KeyedRow| Cell::number(row.totals.cost_text());
    if !matches!(by, GroupBy::Bead | GroupBy::Epic) {
        let line = |row: &KeyedRow| [Cell::text(&row.key), calls(row), cost(row)];
        return Table::new([&heading, "Calls", "Cost"], found.iter().map(line), limit);
    }
    let line = |row: &KeyedRow| match task_with_cost_key(snapshot, &row.key) {
        Some(task) => [Cell::Task(task.key()), Cell::text(task.key().workspace), calls(row), cost(row)],
        None => [Cell::text(&row.key), Cell::unknown(), calls(row), cost(row)],
    };
    Table::new([&heading, "Workspace", "Calls", "Cost"], found.iter().map(line), limit)
}

pub async fn cost_analytics(session: &Session, asked: CostAnalytics) -> Found {
    let now = session.now();
    let zone = session.zone_name();
    let by = asked.by.map_or(GroupBy::Model, |by| by.0);
    let days = days(&asked, now.date(), &zone)?;
    let mut query = CostQuery::new(by, days.since, days.until, session.zone()).map_err(Refusal::new)?;
    let subject = narrow(session, &mut query, &asked)?;
    let listing = cost_listing(session, &query).await.map_err(Refusal::new)?;
    let snapshot = session.snapshot();
    let reports = session.reports(&snapshot);
    if !reports.are_open() {
        let unknown = Findings::new("Spend is not known, because the agents' logs have not been read.");
        return Ok(unknown.noting(warnings(listing.warnings)));
    }
    let totals = listing.report.totals;
    let outlook = match query.filters.is_empty() {
        true => Some(reports.outlook(&now).await.map_err(Refusal::new)?),
        false => None,
    };
    let pace = outlook.filter(|outlook| outlook.month.calls > 0).map(|outlook| outlook.sentences(&zone));
    Ok(Findings::new(summary(totals, &subject, &days.words))
        .with(table(&snapshot, by, &listing.report.rows, rows(asked.limit)))
        .noting(totals.unpriced_note().filter(|_| !totals.is_unpriced()))
        .noting(pace)
        .noting(warnings(listing.warnings)))
}

/// Adds the filters that are asked for, and gives them in words.
fn narrow(session: &Session, query: &mut CostQuery, asked: &CostAnalytics) -> Result<String, Refusal> {
    let snapshot = session.snapshot();
    let mut subject = String::new();
    if let Some(id) = &asked.task {
        let task = names::task_by_its_start(&snapshot, id, asked.workspace.as_deref())?;
        let key = task.key();
        // As on its receipt, this filter takes a task of any type with all that is below it.
        query.filters.push((GroupBy::Epic, CostRow::task_key(key.workspace.as_str(), key.id.as_str())));
        let below = if task.progress().is_some() { " and the tasks below it" } else { "" };
        subject += &format!(" on {}{below}", cost_key(&snapshot, &key));
    } else if let Some(name) = &asked.workspace {
        let name = snapshot.choose_workspace(Some(name))?;
        subject += &format!(" in {name}");
        query.filters.push((GroupBy::Workspace, name.to_string()));
    }
    match asked.worker.as_deref().map(str::trim) {
        Some("") => refuse!("The worker's name is empty"),
        Some(given) => {
            // One that has gone is still in the ledger.
            let name = names::worker(&snapshot, given).map_or(given, |worker| &worker.name);
            subject += &format!(" by {name}");
            query.filters.push((GroupBy::Worker, name.into()));
        }
        None => {}
    }
    Ok(subject)
}
