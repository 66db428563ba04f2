//! Describes a tool by the type of its arguments, and reads those.

use std::sync::Arc;

use forge_model::action::Refusal;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A tool as a model is told of it.
#[derive(Debug, Clone)]
pub struct Spec {
    pub name: &'static str,
    pub description: String,
    pub schema: Arc<Map<String, Value>>,
    pub only_reads: bool,
}

impl Spec {
    pub(super) fn of<T: JsonSchema>(name: &'static str, only_reads: bool) -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
        let mut root = settings.into_generator().into_root_schema_for::<T>();
        let schema = root.ensure_object();
        let description =
            schema.remove("description").as_ref().and_then(Value::as_str).unwrap_or_default().replace('\n', " ");
        schema.remove("title");
        let properties = schema.entry("properties").or_insert(Map::new().into());
        properties.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(without_null);
        Self { name, description, schema: Arc::new(std::mem::take(schema)), only_reads }
    }

    pub(super) fn noting_that_it_plans(mut self) -> Self {
        if !self.only_reads {
            self.description += " It only plans; a person confirms.";
        }
        self
    }
}

/// Several local servers take only one type for an argument. One that is left out is `None` anyway.
fn without_null(property: &mut Value) {
    if let Some(first) = property.get("type").and_then(|types| types.get(0)).cloned() {
        property["type"] = first;
    }
    if let Some(Value::Array(words)) = property.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
}

pub fn arguments<T: DeserializeOwned>(name: &str, input: &str) -> Result<T, Refusal> {
    let wrong = |cause: serde_json::Error| Refusal::new(format_args!("The arguments of {name} are wrong: {cause}"));
    let mut fields: Map<String, Value> =
        serde_json::from_str(if input.trim().is_empty() { "{}" } else { input }).map_err(wrong)?;
    fields.retain(|_, value| !value.is_null());
    serde_json::from_value(Value::Object(fields)).map_err(wrong)
}
