//! One widget, from its keys in the file.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use forge_model::BadValue;
use forge_model::lenient::Scalar;
use forge_model::own_views::{Listing, Show};
use jiff::SignedDuration;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::environment::Environment;

const USUAL_PAUSE: Duration = Duration::from_mins(1);
const USUAL_DEADLINE: Duration = Duration::from_secs(10);
/// Within the time that the server gives a request.
const LONGEST_DEADLINE: Duration = Duration::from_secs(45);
const MOST_COLUMNS: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    pub line: u64,
    pub message: String,
}

impl Mistake {
    pub fn new(line: u64, message: impl ToString) -> Self {
        Self { line, message: message.to_string() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Widget {
    pub title: String,
    pub definition: Result<Definition, Mistake>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub data: Data,
    pub show: Show,
    /// Fields of its rows, with dots for those inside others. With none, it has the usual ones.
    pub columns: Vec<String>,
    /// The field that a number or a bar sums.
    pub value: Option<String>,
    /// The field that has a bar for each of its values.
    pub label: Option<String>,
    line: u64,
    lines: HashMap<Key, u64>,
}

impl Definition {
    /// For what turns out to be wrong only once the data is there.
    pub fn mistake_in(&self, key: Key, message: impl ToString) -> Mistake {
        Mistake::new(self.lines.get(&key).copied().unwrap_or(self.line), message)
    }
}

/// Where a widget's rows come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Data {
    Listing { listing: Listing, query: String },
    Command(Command),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Command {
    /// For `sh -c`.
    pub line: String,
    pub folder: PathBuf,
    pub every: Duration,
    pub deadline: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    Title,
    Source,
    Query,
    Command,
    Every,
    Timeout,
    Folder,
    Show,
    Columns,
    Value,
    Label,
}

/// A mapping as it is written: each key with its line and its value.
pub struct Fields(Vec<(String, u64, Value)>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Mapping;

        impl<'de> Visitor<'de> for Mapping {
            type Value = Fields;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a widget, such as {title: Ready, source: tasks}")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Fields, A::Error> {
                let mut fields = Vec::new();
                while let Some((key, value)) = mapping.next_entry::<Spanned<Scalar>, Value>()? {
                    fields.push((key.value.into_prose(), key.defined.line(), value));
                }
                Ok(Fields(fields))
            }
        }

        deserializer.deserialize_any(Mapping)
    }
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

impl Fields {
    /// `number` is its place in the view, from 1.
    pub fn into_widget(self, number: usize, line: u64, environment: &Environment) -> Widget {
        let given = |wanted: &str| text_of(&self.0.iter().find(|(key, ..)| key.eq_ignore_ascii_case(wanted))?.2);
        // Everyone sees a title, and a `source` that is none may be a command written under the wrong key.
        let source = given("source").filter(|source| source.parse::<Listing>().is_ok());
        let title = given("title").or(source).unwrap_or_else(|| format!("Widget {number}"));
        Widget { title, definition: self.known().and_then(|known| known.define(line, environment)) }
    }

    fn known(self) -> Result<Known, Mistake> {
        let given = self.0.into_iter().filter(|(.., value)| !value.is_null());
        let known = given.map(|(key, line, value)| match forge_model::parse_word(&key, "a key of a widget") {
            Ok(key) => Ok((key, (line, value))),
            Err(cause) => Err(Mistake::new(line, cause)),
        });
        known.collect::<Result<_, _>>().map(Known)
    }
}

struct Known(HashMap<Key, (u64, Value)>);

impl Known {
    fn parsed<T>(&self, key: Key, parse: impl FnOnce(&str) -> Result<T, BadValue>) -> Result<Option<T>, Mistake> {
        let Some((line, value)) = self.0.get(&key) else { return Ok(None) };
        let text = text_of(value)
            .ok_or_else(|| Mistake::new(*line, format!("`{key}` takes one value, in quotes if need be")))?;
        parse(&text).map(Some).map_err(|cause| Mistake::new(*line, cause))
    }

    fn text(&self, key: Key) -> Result<Option<String>, Mistake> {
        self.parsed(key, |text| Ok(text.into()))
    }

    /// For keys that would do nothing here.
    fn refuse(&self, keys: &[Key], because: &str) -> Result<(), Mistake> {
        match keys.iter().find_map(|key| Some((key, self.0.get(key)?))) {
            Some((key, (line, _))) => Err(Mistake::new(*line, format!("`{key}` {because}"))),
            None => Ok(()),
        }
    }

    fn columns(&self) -> Result<Vec<String>, Mistake> {
        let Some((line, value)) = self.0.get(&Key::Columns) else { return Ok(Vec::new()) };
        let columns: Option<Vec<String>> = match value {
            Value::Array(names) => names.iter().map(text_of).collect(),
            _ => text_of(value).map(|names| names.split(',').map(|name| name.trim().into()).collect()),
        };
        let message = format!("`columns` is a list of up to {MOST_COLUMNS} fields, such as [id, title]");
        columns.filter(|columns| columns.len() <= MOST_COLUMNS).ok_or_else(|| Mistake::new(*line, message))
    }

    fn define(self, line: u64, environment: &Environment) -> Result<Definition, Mistake> {
        let data = match (self.parsed(Key::Source, str::parse)?, self.text(Key::Command)?) {
            (Some(listing), None) => {
                self.refuse(&[Key::Every, Key::Timeout, Key::Folder], "is for a command; a source is always live")?;
                Data::Listing { listing, query: self.text(Key::Query)?.unwrap_or_default() }
            }
            (None, Some(command)) => {
                self.refuse(&[Key::Query], "is for a source, and this widget has a command")?;
                let folder = self.text(Key::Folder)?.unwrap_or_default();
                Data::Command(Command {
                    line: command,
                    folder: environment.resolve_from(&environment.views_folder(), folder.as_ref()),
                    every: self.parsed(Key::Every, |text| time(text, Duration::from_hours(24)))?.unwrap_or(USUAL_PAUSE),
                    deadline: self.parsed(Key::Timeout, |text| time(text, LONGEST_DEADLINE))?.unwrap_or(USUAL_DEADLINE),
                })
            }
            _ => return Err(Mistake::new(line, "A widget needs either a `source` or a `command`")),
        };
        Ok(Definition {
            data,
            show: self.parsed(Key::Show, str::parse)?.unwrap_or_default(),
            columns: self.columns()?,
            value: self.text(Key::Value)?,
            label: self.text(Key::Label)?,
            line,
            lines: self.0.iter().map(|(&key, &(line, _))| (key, line)).collect(),
        })
    }
}

/// A number alone is of seconds.
fn time(text: &str, longest: Duration) -> Result<Duration, BadValue> {
    let seconds = text.parse().ok().map(Duration::from_secs);
    let time = seconds.or_else(|| text.to_ascii_lowercase().parse::<SignedDuration>().ok()?.try_into().ok());
    let allowed = || format!("a form such as 30s or 5m, from 1 s to {} s", longest.as_secs());
    time.filter(|time| (Duration::from_secs(1)..=longest).contains(time))
        .ok_or_else(|| BadValue::new(text, "a time for this", allowed()))
}
