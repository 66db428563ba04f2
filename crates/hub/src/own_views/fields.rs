//! Reads, words and sums the fields of rows. A dot in a field's name leads into an object.

use forge_model::BadValue;
use forge_model::format::{UNKNOWN, grouped, shorten};
use forge_model::spend::{Money, Totals};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const LONGEST_TEXT: usize = 300;

/// A number, or one bar. These fields are the public JSON.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Sum {
    pub label: String,
    pub value: f64,
    /// As the page writes it.
    pub text: String,
}

/// `None` if the row has no such field. Inside what is unknown, any field is unknown.
pub fn field<'a>(row: &'a Value, name: &str) -> Option<&'a Value> {
    let step = |value: &'a Value, part: &str| if value.is_null() { Some(value) } else { value.get(part) };
    row.get(name).or_else(|| name.split('.').try_fold(row, step))
}

/// With no rows, nothing shows a name to be wrong.
pub fn check(rows: &[Value], name: &str) -> Result<(), BadValue> {
    match rows.first().and_then(Value::as_object) {
        Some(first) if rows.iter().all(|row| field(row, name).is_none()) => {
            Err(BadValue::among(name, "a field of these rows", first.keys()))
        }
        _ => Ok(()),
    }
}

pub fn text(value: &Value) -> String {
    let whole = match value {
        Value::Null => UNKNOWN.into(),
        Value::Bool(is_so) => if *is_so { "yes" } else { "no" }.into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        Value::Number(_) | Value::Object(_) => value.to_string(),
    };
    shorten(&whole, LONGEST_TEXT)
}

fn number_text(number: f64, name: &str) -> String {
    let sign = if number < 0.0 { "−" } else { "" };
    match number.abs() {
        dollars if name.ends_with("usd") => format!("{sign}{}", Money::from(dollars)),
        whole if whole.fract() == 0.0 && whole < u64::MAX as f64 => format!("{sign}{}", grouped(whole as u64)),
        small if small < 0.01 => number.to_string(),
        other => format!("{sign}{other:.2}"),
    }
}

/// The totals that a cost is part of, which say whether some of its calls have no price.
fn totals_around(row: &Value, name: &str) -> Option<Totals> {
    let around = if name == "cost_usd" { row } else { field(row, name.strip_suffix(".cost_usd")?)? };
    Totals::deserialize(around).ok()
}

/// Of the field `name` over these rows, or with none their count.
pub fn sum(label: String, rows: &[&Value], name: Option<&str>) -> Result<Sum, BadValue> {
    let Some(name) = name else { return Ok(Sum { label, value: rows.len() as f64, text: grouped(rows.len() as u64) }) };
    let known: Vec<&Value> = rows.iter().filter_map(|row| field(row, name)).filter(|value| !value.is_null()).collect();
    let mut value = 0.0;
    for one in &known {
        let number =
            one.as_f64().or_else(|| one.as_str()?.trim().parse().ok().filter(|number: &f64| number.is_finite()));
        value += number.ok_or_else(|| BadValue::new(name, "a field of numbers", "one that is"))?;
    }
    let totals = rows.iter().filter_map(|row| totals_around(row, name)).reduce(|mut all, one| {
        all += one;
        all
    });
    let text = match totals {
        Some(totals) => totals.cost_text(),
        None if known.is_empty() && !rows.is_empty() => UNKNOWN.into(),
        None => number_text(value, name),
    };
    Ok(Sum { label, value, text })
}
