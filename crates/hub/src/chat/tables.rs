//! What the tools that read share, to put their findings in a table.

use forge_chat::tools::Count;
use forge_model::action::Refusal;
use forge_model::chat::{Cell, Findings, Table};
use forge_model::format::counted;
use forge_model::health::Warning;
use forge_model::ids::{TaskKey, WorkerId};

pub type Found = Result<Findings, Refusal>;

pub fn rows(limit: Option<Count>) -> usize {
    limit.map_or(Table::USUAL_ROWS, |count| count.0)
}

/// So that nobody takes stale data for live.
pub fn warnings(all: Vec<Warning>) -> impl Iterator<Item = String> {
    let more = (all.len() > 3).then(|| format!("There are {}.", counted(all.len() - 3, "more warning")));
    all.into_iter().take(3).map(|warning| format!("Warning: {}.", warning.message)).chain(more)
}

pub fn maybe(text: Option<impl ToString>) -> Cell {
    text.map_or_else(Cell::unknown, Cell::text)
}

pub fn task_cell(key: Option<TaskKey>) -> Cell {
    key.map_or_else(Cell::unknown, Cell::Task)
}

pub fn worker_cell(id: Option<WorkerId>, name: Option<String>) -> Cell {
    match (id, name) {
        (Some(id), Some(name)) => Cell::Worker { id, name },
        (_, name) => maybe(name),
    }
}
