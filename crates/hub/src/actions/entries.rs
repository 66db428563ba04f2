//! What the feed says of an action.

use forge_model::Timestamp;
use forge_model::activity::{Entry, Kind, Level};
use forge_model::ids::PlanId;
use forge_model::peer::{Executed, Observed, StepResult};

/// For the feed: what was done, then what was refused, then the cautions.
pub fn entries_for(snapshot: &Observed, actor: &str, id: &PlanId, executed: &Executed) -> Vec<Entry> {
    let now = Timestamp::now();
    let mut entries = Vec::new();
    let new_entry = |number: usize, level, line: &dyn std::fmt::Display| {
        Entry::new(format!("action:{id}:{number}"), now, Kind::Action, level, &format!("{actor}: {line}"))
    };
    let mut steps: Vec<&StepResult> = executed.steps.iter().collect();
    steps.sort_by_key(|step| step.outcome.is_err());
    for step in steps {
        let mut entry = match &step.outcome {
            Ok(line) => new_entry(entries.len(), Level::Info, line),
            Err(refusal) => new_entry(entries.len(), Level::Warning, refusal),
        };
        if let Some(worker) = step.worker.as_ref().and_then(|id| snapshot.worker(id)) {
            entry = entry.of(worker);
        }
        if let Some(task) = &step.task {
            entry = entry.about(task.clone());
        }
        entries.push(entry);
    }
    for caution in &executed.cautions {
        entries.push(new_entry(entries.len(), Level::Warning, caution));
    }
    entries
}
