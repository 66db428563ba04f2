//! The one registry of tools, for chat and for MCP. A tool's description is the comment on its arguments.

pub mod acting;
mod arguments;
pub mod asking;
pub mod reading;
pub mod scripting;
mod values;

use std::sync::LazyLock;

use forge_model::BadValue;
use forge_model::action::Refusal;

pub use arguments::Spec;
use arguments::arguments;
pub use values::{Count, Names, Parsed, Word};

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
                LazyLock::new(|| vec![$($(Spec::of::<$module::$arguments>($name, $only_reads).noting_that_it_plans(),)*)*]);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_schema_is_flat_and_described() {
        for spec in all().iter().chain(&asking::all()) {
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
