//! The output of `opencode run --format json`.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::log::part_events;
use crate::printed::{Printed, Record, Words};

#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    part: Option<&'a RawValue>,
}

pub fn printed(record: &Record<'_>) -> Option<Vec<Printed>> {
    let part = || record.fields::<Fields<'_>>()?.part;
    Some(match record.kind.as_str() {
        "step_finish" => vec![Printed::Verdict(None)],
        "text" => Printed::said(Words::of(part())),
        "tool_use" => Printed::tools(part_events(part()?.get().as_bytes(), record.at).unwrap_or_default()),
        _ => return None,
    })
}
