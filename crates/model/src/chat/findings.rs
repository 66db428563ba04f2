//! What a reading tool gives: sentences and tables, within bounds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::format::{UNKNOWN, grouped, shorten};
use crate::ids::{TaskKey, WorkerId};

/// In characters.
const CELL_LIMIT: usize = 200;
const NOTE_LIMIT: usize = 4_000;

/// One value of a table. A task or a worker leads to its page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    Text(String),
    Number(String),
    Task(TaskKey),
    Worker { id: WorkerId, name: String },
}

impl Cell {
    /// On one line, so that a title cannot pass for more rows.
    pub fn text(text: impl ToString) -> Self {
        Self::Text(shorten(&text.to_string().replace(char::is_control, " "), CELL_LIMIT))
    }

    pub fn number(number: impl ToString) -> Self {
        Self::Number(number.to_string())
    }

    pub fn unknown() -> Self {
        Self::Text(UNKNOWN.into())
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Number(text) | Self::Worker { name: text, .. } => f.write_str(text),
            Self::Task(key) => key.id.fmt(f),
        }
    }
}

/// Rows that a tool found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// How many rows there are in all. `None` if there are more, and nobody has counted them.
    pub total: Option<usize>,
}

impl Table {
    pub const USUAL_ROWS: usize = 20;
    pub const MOST_ROWS: usize = 100;

    pub fn new<const N: usize>(columns: [&str; N], rows: impl IntoIterator<Item = [Cell; N]>, limit: usize) -> Self {
        let mut all = rows.into_iter();
        let rows: Vec<Vec<Cell>> = all.by_ref().take(limit.min(Self::MOST_ROWS)).map(Vec::from).collect();
        Self { columns: columns.map(String::from).into(), total: Some(rows.len() + all.count()), rows }
    }

    /// Says so if rows are left out.
    pub fn cut(&self) -> Option<String> {
        match (self.rows.len(), self.total) {
            (shown, Some(total)) if shown >= total => None,
            (shown, Some(total)) => Some(format!("Cut to the first {shown} of {}.", grouped(total as u64))),
            (shown, None) => Some(format!("Cut to the first {shown}; there are more.")),
        }
    }

    fn text(&self) -> String {
        fn line(cells: &[impl ToString]) -> String {
            cells.iter().map(|cell| format!("| {} ", cell.to_string().replace('|', "\\|"))).collect::<String>() + "|"
        }
        let heading = [line(&self.columns), line(&vec!["-"; self.columns.len()])];
        heading
            .into_iter()
            .chain(self.rows.iter().map(|row| line(row)))
            .chain(self.cut())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// What a reading tool answers, for both the model and the person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub summary: String,
    pub tables: Vec<Table>,
    pub notes: Vec<String>,
}

impl Findings {
    pub fn new(summary: impl ToString) -> Self {
        Self { summary: summary.to_string(), ..Self::default() }
    }

    /// An empty one is left out.
    pub fn with(mut self, table: Table) -> Self {
        if !table.rows.is_empty() {
            self.tables.push(table);
        }
        self
    }

    pub fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        let bounded = |note: String| match shorten(&note, NOTE_LIMIT) {
            short if short == note => note,
            short => short + " [Cut short.]",
        };
        self.notes.extend(notes.into_iter().map(bounded));
        self
    }

    /// As Markdown, which takes a model far fewer tokens than JSON.
    pub fn text(&self) -> String {
        let parts = [self.summary.clone()].into_iter().chain(self.tables.iter().map(Table::text));
        parts.chain(self.notes.iter().cloned()).collect::<Vec<_>>().join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_says_when_it_is_cut_and_a_title_stays_in_its_cell() {
        let table = Table::new(["Title"], ["a | b\n| c |", "d"].map(|title| [Cell::text(title)]), 1);
        assert_eq!(table.text(), "| Title |\n| - |\n| a \\| b \\| c \\| |\nCut to the first 1 of 2.");
    }
}
