//! Reads which decisions are still open.

use std::path::Path;

use forge_model::health::{FileWarnings, Source, Warning};
use forge_model::lenient::Scalar;
use forge_model::task::OpenDecision;
use indexmap::IndexMap;
use serde::Deserialize;

use crate::jsonl::lines;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Decision {
    id: Scalar,
    blocks: Scalar,
    question: Scalar,
    resolution: Scalar,
    resolved_at: Scalar,
}

/// Of two lines with one id, the later counts.
pub(super) fn open(text: &str, file: &Path) -> (Vec<OpenDecision>, Vec<Warning>) {
    let mut warnings = FileWarnings::new(Source::Tasks, file);
    let mut decisions = IndexMap::new();
    for (number, line) in lines(text) {
        let decision: Decision = serde_json::from_str(line).unwrap_or_default();
        let Some((id, blocks)) = decision.id.into_text().zip(decision.blocks.into_text()) else {
            warnings.add(number, "This line is skipped: it is not a JSON object with `id` and `blocks`");
            continue;
        };
        let is_open = decision.resolution.into_text().or(decision.resolved_at.into_text()).is_none();
        let open = OpenDecision { id: id.into(), blocks: blocks.into(), question: decision.question.into_prose() };
        decisions.insert(open.id.clone(), is_open.then_some(open));
    }
    (decisions.into_values().flatten().collect(), warnings.finish())
}
