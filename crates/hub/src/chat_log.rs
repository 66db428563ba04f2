//! `chat/audit.jsonl`: every message, tool call and confirmation, with who, when and the result.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use forge_host::files;
use forge_model::action::{Outcome, Refusal, Via};
use forge_model::chat::Answerer;
use forge_model::ids::{ChatId, PlanId};
use forge_model::{Timestamp, refuse};
use forge_settings::Environment;
use serde::Serialize;

/// These fields are the public JSON.
#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event<'a> {
    Message { text: &'a str },
    Retry,
    Reply { by: &'a Answerer, text: &'a str },
    Failure { result: &'a str },
    Tool { tool: &'a str, input: &'a str, plan: Option<&'a PlanId>, is_error: bool, result: &'a str },
    Confirmation { plan: &'a PlanId, title: &'a str, outcome: Outcome, result: &'a str },
    Cancellation { plan: &'a PlanId, title: &'a str },
}

/// Writes the entries of one person or agent.
#[derive(Debug, Clone, Serialize)]
pub struct Auditor {
    pub who: String,
    /// Over MCP, the name of their agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub via: Via,
    pub chat: Option<ChatId>,
}

impl Auditor {
    pub fn write(&self, environment: &Environment, event: Event<'_>) -> Result<(), Refusal> {
        #[derive(Serialize)]
        struct Entry<'a> {
            at: Timestamp,
            #[serde(flatten)]
            auditor: &'a Auditor,
            #[serde(flatten)]
            event: Event<'a>,
        }
        let folder = environment.chat_folder();
        let entry = Entry { at: Timestamp::now(), auditor: self, event };
        let append = || {
            files::create_private_folder(&folder)?;
            let mut file = File::options().create(true).append(true).mode(0o600).open(folder.join("audit.jsonl"))?;
            // In one write, so that the lines of several processes do not mix.
            file.write_all((serde_json::to_string(&entry)? + "\n").as_bytes())
        };
        append().or_else(|error| {
            refuse!("Chat's audit log in {} cannot be written: {}", folder.display(), files::describe(&error))
        })
    }
}
