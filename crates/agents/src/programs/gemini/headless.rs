//! Gemini CLI's `stream-json` output.

use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::log::{LogEvent, ToolInput};
use crate::printed::{Printed, Record};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields<'a> {
    status: Scalar,
    role: Scalar,
    content: Scalar,
    tool_id: Scalar,
    tool_name: Scalar,
    #[serde(borrow)]
    parameters: Option<&'a RawValue>,
    output: Scalar,
}

pub fn printed(record: &Record<'_>) -> Option<Vec<Printed>> {
    let fields: Fields<'_> = record.fields()?;
    let id = fields.tool_id.into_prose();
    let status = fields.status.into_prose();
    Some(match record.kind.as_str() {
        "result" if status == "error" => record.failure(),
        "result" if !status.is_empty() => vec![Printed::Verdict(None)],
        "tool_use" => {
            let input = ToolInput::of(fields.parameters.map_or("", RawValue::get));
            Printed::tools([LogEvent::answered(id, record.at, fields.tool_name.into_prose(), input, "")])
        }
        "tool_result" => {
            Printed::tools([LogEvent::ended(id, record.at, status != "success", fields.output.into_prose())])
        }
        "message" if fields.role.into_prose() == "assistant" => vec![Printed::Said(fields.content.into_prose())],
        _ => return None,
    })
}
