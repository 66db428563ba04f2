//! Turns a widget's rows into what the page and the command line show.

use std::collections::HashMap;

use forge_model::format::{UNKNOWN, counted, grouped};
use forge_model::ids::TaskKey;
use forge_model::own_views::{Bar, Body, Cell, Column, DrawnWidget, Fit, Listing, Row, Show, Subject};
use forge_settings::Address;
use forge_settings::views::{Data, Widget};
use serde::Deserialize;
use serde_json::Value;

use super::evaluating::{Evaluated, Lack};
use super::fields::{self, field};
use super::sources::usual_for;
use crate::listings::Parameters;

const USUAL_ROWS: usize = 20;
const USUAL_BARS: usize = 14;

pub fn draw(widget: &Widget, outcome: Result<Evaluated<'_>, Lack>) -> DrawnWidget {
    let plain = |body| DrawnWidget { title: widget.title.clone(), body, note: None, page: None, as_of: None };
    let found = match outcome {
        Ok(found) => found,
        Err(Lack::Mistake(words)) => return plain(Body::Error(words)),
        Err(Lack::NeedsScreens) => return plain(Body::NeedsScreens),
        Err(Lack::Running) => return plain(Body::Running),
    };
    let (body, note) = match found.definition.show {
        Show::Table => table(&found),
        Show::Number => number(&found),
        Show::Bars => bars(&found),
    };
    DrawnWidget { note, page: page(&found.definition.data), as_of: found.rows.as_of, ..plain(body) }
}

fn page(data: &Data) -> Option<String> {
    let Data::Listing { listing, query } = data else { return None };
    let parameters = Parameters::from(query.as_str());
    let since = parameters.text("since");
    // These pages take only an instant there, and would show another list.
    if matches!(listing, Listing::Tasks | Listing::Logs)
        && since.as_ref().is_some_and(|text| forge_model::parse_instant(text).is_err())
    {
        return None;
    }
    let is_of_all_time = *listing == Listing::Costs && since.or(parameters.text("range")).is_none();
    let shown = parameters
        .iter()
        .filter(|(name, _)| !["limit", "by"].contains(name))
        .chain(is_of_all_time.then_some(("range", "all")));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(shown).finish();
    Some(format!("{}?{query}", usual_for(*listing).page).trim_end_matches('?').into())
}

fn most(found: &Evaluated<'_>, usual: usize) -> usize {
    found.limit.unwrap_or(usual).min(Parameters::DEFAULT_LIMIT)
}

/// The first ones, or of a timeline the latest.
fn shown<T>(all: &[T], most: usize, is_a_timeline: bool) -> &[T] {
    let count = most.min(all.len());
    if is_a_timeline { &all[all.len() - count..] } else { &all[..count] }
}

/// For a sum that is not of all rows.
fn partial_note(found: &Evaluated<'_>) -> Option<String> {
    let summed = found.rows.list.len();
    (summed > 0 && found.rows.total != Some(summed)).then(|| format!("Of only the first {}", counted(summed, "row")))
}

fn number(found: &Evaluated<'_>) -> (Body, Option<String>) {
    let text = found.number.as_ref().map_or(UNKNOWN.into(), |sum| sum.text.clone());
    let noun = found.listing.map_or("row", |listing| usual_for(listing).noun);
    let unit = match found.value.as_deref() {
        None if text == "1" => noun.into(),
        None => format!("{noun}s"),
        Some(name) if name == "value" || name.ends_with("usd") => String::new(),
        Some(name) => title(name).to_lowercase(),
    };
    let is_counted = found.value.is_none() && found.rows.total.is_some();
    (Body::Number { text, unit }, if is_counted { None } else { partial_note(found) })
}

fn bars(found: &Evaluated<'_>) -> (Body, Option<String>) {
    let sums = shown(&found.bars, most(found, USUAL_BARS), found.rows.is_a_timeline);
    let longest = sums.iter().map(|sum| sum.value).fold(f64::MIN_POSITIVE, f64::max);
    let bar = |sum: &fields::Sum| Bar {
        label: sum.label.clone(),
        text: sum.text.clone(),
        share: (sum.value / longest).clamp(0.0, 1.0),
    };
    let left_out =
        (sums.len() < found.bars.len()).then(|| format!("{} of {}", sums.len(), grouped(found.bars.len() as u64)));
    (Body::Bars(sums.iter().map(bar).collect()), partial_note(found).or(left_out))
}

fn table(found: &Evaluated<'_>) -> (Body, Option<String>) {
    let list = shown(&found.rows.list, most(found, USUAL_ROWS), found.rows.is_a_timeline);
    let mut seen: HashMap<String, usize> = HashMap::new();
    let row = |row: &Value| {
        let name = ["workspace", "id", "key", "name", "task.id"]
            .map(|name| field(row, name).map(fields::text))
            .map(Option::unwrap_or_default)
            .join(" ");
        let repeats = seen.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        let cells = found.columns.iter().map(|name| cell(found.listing, row, name)).collect();
        Row { key: format!("{name} {repeats}"), opens: subject(found.listing, row), cells }
    };
    let rows: Vec<Row> = list.iter().map(row).collect();
    let column = |(index, name): (usize, &String)| Column {
        title: title(name),
        fit: fit(name, rows.iter().map(|row| &row.cells[index])),
    };
    let columns = found.columns.iter().enumerate().map(column).collect();
    let note = match found.rows.total {
        None if rows.is_empty() => Some("These cannot be read just now".into()),
        None => Some(format!("The latest {}", rows.len())),
        Some(total) => (total > rows.len()).then(|| format!("{} of {}", rows.len(), grouped(total as u64))),
    };
    (Body::Table { columns, rows }, note)
}

/// `today.cost_usd` is `Today cost`.
fn title(name: &str) -> String {
    if name == "id" {
        return "ID".into();
    }
    let words = name.trim_start_matches("totals.").trim_end_matches("_usd").replace(['_', '.'], " ");
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A live value's room goes by its kind, so that no column moves as it changes.
fn fit<'a>(name: &str, cells: impl Iterator<Item = &'a Cell>) -> Fit {
    let of_one = |cell: &Cell| match cell {
        Cell::Number(_) => Fit::Number,
        _ if name.ends_with("title") => Fit::Prose,
        Cell::Unknown => Fit::Number,
        Cell::Priority(_) => Fit::Letters,
        Cell::Time(_) | Cell::TaskState(_) | Cell::WorkerState(_) | Cell::RunState(_) => Fit::Word,
        Cell::Text(text) | Cell::Id(text) => match text.chars().count() {
            ..=10 => Fit::Word,
            11..=18 => Fit::Words,
            _ => Fit::Prose,
        },
    };
    cells.map(of_one).max().unwrap_or(Fit::Word)
}

fn cell(listing: Option<Listing>, row: &Value, name: &str) -> Cell {
    let value = field(row, name).unwrap_or(&Value::Null);
    let last_part = name.rsplit('.').next().unwrap_or(name);
    let typed = match (listing, last_part) {
        (Some(Listing::Tasks | Listing::Suggestions), "state") => {
            Deserialize::deserialize(value).ok().map(Cell::TaskState)
        }
        (Some(Listing::Workers), "state") => Deserialize::deserialize(value).ok().map(Cell::WorkerState),
        (Some(Listing::Runs), "state") => Deserialize::deserialize(value).ok().map(Cell::RunState),
        (Some(_), "priority") if value.is_number() && !name.starts_with("score_parts") => {
            Deserialize::deserialize(value).ok().map(Cell::Priority)
        }
        _ => None,
    };
    let is_an_id = ["id", "bead", "task", "parent"].contains(&last_part)
        || last_part.ends_with("Id")
        || last_part.ends_with("_id");
    typed.unwrap_or_else(|| match value {
        Value::Null => Cell::Unknown,
        Value::String(_) | Value::Number(_) if is_an_id => Cell::Id(fields::text(value)),
        Value::String(text) if let Ok(time) = text.parse() => Cell::Time(time),
        // It may be a port or a build's number.
        Value::Number(number) if listing.is_none() && !name.ends_with("usd") => Cell::Number(number.to_string()),
        Value::Number(_) if let Ok(sum) = fields::sum(String::new(), &[row], Some(name)) => Cell::Number(sum.text),
        _ => Cell::Text(fields::text(value)),
    })
}

fn subject(listing: Option<Listing>, row: &Value) -> Option<Subject> {
    let text = |name| field(row, name)?.as_str();
    let task = |row: &Value| TaskKey::deserialize(row).ok().map(Subject::Task);
    match listing {
        None => Some(Subject::Web(text("url")?.parse::<Address>().ok()?.0.into())),
        Some(Listing::Tasks) => task(row),
        Some(Listing::Suggestions) => task(&row["task"]),
        Some(Listing::Workers) => Some(Subject::Worker(text("id")?.into())),
        Some(Listing::Attention) => Some(Subject::Item(text("id")?.into())),
        Some(Listing::Runs) => Some(Subject::Run(text("id")?.into())),
        Some(Listing::Conversations) => Some(Subject::Conversation(text("id")?.into())),
        Some(Listing::Hosts | Listing::Costs | Listing::Budgets | Listing::Report | Listing::Logs | Listing::Audit) => {
            None
        }
    }
}
