//! The one registry of tools, for chat and for MCP. A tool's description is the comment on its arguments.

pub mod acting;
pub mod reading;
mod values;

use std::sync::{Arc, LazyLock};

use forge_model::BadValue;
use forge_model::action::Refusal;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use values::{Count, Names, Parsed, Word};

/// A tool as a model is told of it.
#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    pub description: String,
    pub schema: Arc<Map<String, Value>>,
    pub only_reads: bool,
}

/// A call of a tool, with its arguments read.
#[derive(Debug)]
pub enum Tool {
    Read(Reading),
    Act(Acting),
}

macro_rules! registry {
    ($($group:ident($kind:ident in $module:ident, only_reads: $only_reads:literal) { $($name:literal => $arguments:ident,)* })*) => {
        $(
            #[derive(Debug)]
            pub enum $kind { $($arguments($module::$arguments),)* }
        )*

        pub fn all() -> &'static [Spec] {
            static ALL: LazyLock<Vec<Spec>> =
                LazyLock::new(|| vec![$($(Spec::of::<$module::$arguments>($name, $only_reads),)*)*]);
            &ALL
        }

        pub fn parse(name: &str, input: &str) -> Result<Tool, Refusal> {
            match name {
                $($($name => Ok(Tool::$group($kind::$arguments(arguments(name, input)?))),)*)*
                _ => Err(Refusal::new(BadValue::among(name, "a tool", all().iter().map(|spec| spec.name)))),
            }
        }
    };
}

registry! {
    Read(Reading in reading, only_reads: true) {
        "attention" => Attention,
        "worker_status" => WorkerStatus,
        "task_queue" => TaskQueue,
        "task_detail" => TaskDetail,
        "suggest_assignment" => SuggestAssignment,
        "cost_analytics" => CostAnalytics,
        "subscription_usage" => SubscriptionUsage,
        "activity" => Activity,
        "search_conversations" => SearchConversations,
        "conversation_detail" => ConversationDetail,
        "run_status" => RunStatus,
        "plan_status" => PlanStatus,
    }
    Act(Acting in acting, only_reads: false) {
        "spawn_worker" => SpawnWorker,
        "kill_worker" => KillWorker,
        "message_worker" => MessageWorker,
        "interrupt_workers" => InterruptWorkers,
        "pause_workers" => PauseWorkers,
        "resume_workers" => ResumeWorkers,
        "assign_task" => AssignTask,
        "create_task" => CreateTask,
        "edit_task" => EditTask,
        "change_tasks" => ChangeTasks,
        "answer_decision" => AnswerDecision,
        "start_run" => StartRun,
        "direct_run" => DirectRun,
    }
}

impl Spec {
    fn of<T: JsonSchema>(name: &'static str, only_reads: bool) -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
        let mut root = settings.into_generator().into_root_schema_for::<T>();
        let schema = root.ensure_object();
        let description =
            schema.remove("description").as_ref().and_then(Value::as_str).unwrap_or_default().replace('\n', " ");
        schema.remove("title");
        let properties = schema.entry("properties").or_insert(Map::new().into());
        properties.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(without_null);
        let description =
            if only_reads { description } else { format!("{description} It only plans; a person confirms.") };
        Self { name, description, schema: Arc::new(std::mem::take(schema)), only_reads }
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

fn arguments<T: DeserializeOwned>(name: &str, input: &str) -> Result<T, Refusal> {
    let wrong = |cause: serde_json::Error| Refusal::new(format_args!("The arguments of {name} are wrong: {cause}"));
    let mut fields: Map<String, Value> =
        serde_json::from_str(if input.trim().is_empty() { "{}" } else { input }).map_err(wrong)?;
    fields.retain(|_, value| !value.is_null());
    serde_json::from_value(Value::Object(fields)).map_err(wrong)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_schema_is_flat_and_described() {
        for spec in all() {
            assert!(spec.description.len() > 20 && spec.schema["additionalProperties"] == false, "{}", spec.name);
            for (name, property) in spec.schema["properties"].as_object().unwrap() {
                assert!(property["type"].is_string(), "{}.{name}: {property}", spec.name);
            }
        }
    }

    #[test]
    fn wrong_arguments_are_refused_with_their_cause() {
        for (name, input, cause) in [
            ("kill_worker", "{}", "missing field `worker`"),
            ("kill_worker", r#"{"worker": "a", "force": true}"#, "unknown field `force`"),
            ("kill_worker", r#"{"worker": "#, "EOF while parsing"),
            ("kill_worker", r#"["a"]"#, "expected a map"),
            ("task_queue", r#"{"priority": "P9"}"#, "\"P9\" is not a priority"),
            ("task_queue", r#"{"limit": -1}"#, "a whole number from 1 to 100"),
            ("worker_status", r#"{"state": "asleep"}"#, "use waiting, stuck"),
            ("start_run", r#"{"task": "a", "command": "id"}"#, "unknown field `command`"),
            ("confirm", "{}", "\"confirm\" is not a tool"),
        ] {
            let refusal = parse(name, input).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
        assert!(parse("task_queue", r#"{"priority": 0, "limit": "5", "label": null}"#).is_ok());
    }
}
