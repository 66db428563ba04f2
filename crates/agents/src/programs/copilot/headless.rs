//! The output of `copilot --output-format json`.

use forge_model::lenient::Scalar;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::log;
use crate::printed::{Printed, Record, Words};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields<'a> {
    exit_code: Scalar,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

pub fn printed(record: &Record<'_>) -> Option<Vec<Printed>> {
    let fields: Fields<'_> = record.fields()?;
    Some(match record.kind.as_str() {
        log::ANSWER => Printed::said(log::said(record.line, record.at)?.text),
        "session.error" => vec![Printed::Verdict(Some(Words::of(fields.data)))],
        // One that failed has no words, so the error before it stands.
        "result" if fields.exit_code.whole() == Some(0) => vec![Printed::Verdict(None)],
        _ => Printed::tools(log::events(record.line, record.at)?),
    })
}
