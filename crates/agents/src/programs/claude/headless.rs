//! Claude Code's `stream-json` output.

use forge_model::lenient::Scalar;
use serde::Deserialize;

use super::log;
use crate::printed::{Printed, Record, Words};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    parent_tool_use_id: Scalar,
    is_error: Scalar,
    result: Scalar,
    /// Claude Code has none. Another agent's `result` says with it that it failed.
    status: Scalar,
    /// Nor this, which Copilot CLI's `result` has.
    #[serde(rename = "exitCode")]
    exit_code: Scalar,
    rate_limit_info: Option<LimitInfo>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LimitInfo {
    status: Scalar,
    resets_at: Scalar,
    /// The plan's limit is reached, and calls go on as paid usage.
    is_using_overage: Scalar,
}

pub fn printed(record: &Record<'_>) -> Option<Vec<Printed>> {
    let fields: Fields = record.fields()?;
    let tools = || Printed::tools(log::events(record.line, record.at).unwrap_or_default());
    Some(match record.kind.as_str() {
        "assistant" if fields.parent_tool_use_id == Scalar::Absent => {
            [Printed::said(Words::of(record.message)), tools()].concat()
        }
        "assistant" | "user" => tools(),
        "rate_limit_event" => {
            let is_a_stop =
                |info: &LimitInfo| info.status.clone().into_prose() == "rejected" && !info.is_using_overage.is_true();
            let refusal = fields.rate_limit_info.filter(is_a_stop);
            vec![Printed::Limit(refusal.and_then(|info| info.resets_at.into_instant().ok()?))]
        }
        "result" if fields.exit_code != Scalar::Absent => return None,
        // Qwen Code prints the same records, but for this one.
        "result" if fields.is_error.is_true() && record.error.is_some() => record.failure(),
        "result" if fields.is_error.is_true() => vec![Printed::Verdict(Some(fields.result.into_prose()))],
        "result" if fields.status.into_prose() != "error" => {
            [Printed::said(fields.result.into_prose()), vec![Printed::Verdict(None)]].concat()
        }
        _ => return None,
    })
}
