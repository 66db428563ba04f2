//! Reads which decisions are still open.

use std::path::Path;

use forge_model::health::{FileWarnings, Source, Warning};
use forge_model::lenient::Scalar;
use forge_model::task::OpenDecision;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::jsonl::{lines, list_items};
use crate::record::items;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Decision<'a> {
    id: Scalar,
    /// An id, or a list of them.
    #[serde(borrow)]
    blocks: Option<&'a RawValue>,
    question: Scalar,
    resolution: Scalar,
    resolved_at: Scalar,
}

/// Of two lines with one id, the later counts.
pub(super) fn open(text: &str, file: &Path) -> (Vec<OpenDecision>, Vec<Warning>) {
    let mut warnings = FileWarnings::new(Source::Tasks, file);
    let mut decisions = IndexMap::new();
    for (number, line) in list_items(text).unwrap_or_else(|| lines(text).collect()) {
        let decision: Decision<'_> = serde_json::from_str(line).unwrap_or_default();
        let text_of = |item: &RawValue| serde_json::from_str::<Scalar>(item.get()).ok()?.into_text();
        let held: Vec<String> = decision.blocks.into_iter().flat_map(items).filter_map(text_of).collect();
        let Some(id) = decision.id.into_text().filter(|_| !held.is_empty()) else {
            warnings.add(number, "This line is skipped: it is not a JSON object with `id` and `blocks`");
            continue;
        };
        let is_open = decision.resolution.into_text().or(decision.resolved_at.into_text()).is_none();
        let question = decision.question.into_prose();
        let open =
            |blocks: String| OpenDecision { id: id.as_str().into(), blocks: blocks.into(), question: question.clone() };
        let holds: Vec<OpenDecision> = held.into_iter().filter(|_| is_open).map(open).collect();
        decisions.insert(id, holds);
    }
    (decisions.into_values().flatten().collect(), warnings.finish())
}
