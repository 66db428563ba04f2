//! What the user has written in their own files, as text to show and to compare.

use std::path::Path;

use forge_host::files::{self, MIB};
use forge_model::settings::{Section, Values};
use serde_json::Value;

use crate::environment::Environment;

/// A file that cannot be read has nothing here. Loading the settings says what is wrong with it.
pub struct Written {
    config: Value,
    subscriptions: Value,
}

impl Written {
    pub fn read(environment: &Environment) -> Self {
        let read = |file: &Path| serde_saphyr::from_str(&files::read_text(file, MIB).ok()?).ok();
        Self {
            config: read(&environment.config_file()).unwrap_or_default(),
            subscriptions: read(&environment.subscriptions_file()).unwrap_or_default(),
        }
    }

    pub fn file_of(section: Section) -> &'static str {
        if section == Section::Subscriptions { "subscriptions.yaml" } else { "config.yaml" }
    }

    pub fn text_of(&self, key: &str) -> Option<String> {
        text(key.split('.').fold(&self.config, |value, part| &value[part]))
    }

    pub fn entries_of(&self, section: Section) -> Vec<Values> {
        let file = if section == Section::Subscriptions { &self.subscriptions } else { &self.config };
        let price = |(model, price): (&String, &Value)| {
            let mut values = flattened(price, "stands_for");
            values.insert("model".into(), model.clone());
            values
        };
        match &file[section.to_string()] {
            Value::Array(entries) => entries.iter().map(|entry| flattened(entry, "path")).collect(),
            Value::Object(prices) => prices.iter().map(price).collect(),
            _ => Vec::new(),
        }
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null | Value::Object(_) => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => Some(items.iter().filter_map(text).collect::<Vec<_>>().join(", ")),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
    }
}

/// An entry's values, at whatever depth. One that is only a text is the value of `key`.
pub fn flattened(entry: &Value, key: &str) -> Values {
    match entry {
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| flattened(value, key)).collect(),
        _ => text(entry).map(|text| (key.into(), text)).into_iter().collect(),
    }
}
