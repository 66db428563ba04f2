//! Prints a listing as a table for people or as JSON for programs. Warnings go to stderr either way.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Row, Table, presets};
use forge_hub::listings::ActionResult;
use forge_model::action::{Refusal, Report};
use forge_model::format::printable;
use forge_model::health::Warning;
use serde::Serialize;

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Format {
    /// Print JSON for programs
    #[arg(long)]
    pub json: bool,
}

impl Format {
    pub fn print<L: Serialize>(
        &self,
        listing: &L,
        warnings: &[Warning],
        for_people: impl FnOnce(&L) -> String,
    ) -> io::Result<()> {
        for warning in warnings {
            tell("warning", warning);
        }
        let text = if self.json { serde_json::to_string(listing)? } else { for_people(listing) };
        writeln!(io::stdout().lock(), "{text}")
    }

    /// Prints what came of an action, and then fails if any of it was refused.
    pub fn conclude(self, report: Report) -> anyhow::Result<Report> {
        if self.json {
            print_json(&ActionResult::from(&report))?;
        } else {
            say(&report.done)?;
        }
        Ok(accept(report)?)
    }

    /// For what FORGE has done by itself, with no plan.
    pub fn done(self, done: Vec<String>) -> anyhow::Result<()> {
        self.conclude(Report { done, ..Report::default() }).map(drop)
    }

    /// For people. With `--json`, standard output has nothing but the JSON, so they go to standard error.
    pub fn remark(self, lines: &[impl AsRef<str>]) -> io::Result<()> {
        if !self.json {
            return say(lines);
        }
        lines.iter().try_for_each(|line| writeln!(io::stderr(), "{}", printable(line.as_ref())))
    }
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{}", serde_json::to_string(value)?)
}

/// Warns of a report's cautions, and gives the report unless something in it was refused.
pub fn accept(report: Report) -> Result<Report, Refusal> {
    for caution in &report.cautions {
        tell("warning", caution);
    }
    match &report.refused[..] {
        [] => Ok(report),
        refused => Err(Refusal::new(refused.iter().map(ToString::to_string).collect::<Vec<_>>().join(". "))),
    }
}

pub fn say(lines: &[impl AsRef<str>]) -> io::Result<()> {
    lines.iter().try_for_each(|line| writeln!(io::stdout().lock(), "{}", printable(line.as_ref())))
}

pub fn tell(kind: &str, message: &impl Display) {
    // There is nowhere left to report a closed stderr.
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(&message.to_string()));
}

#[derive(Debug, Clone, Copy)]
pub enum Column {
    Text(&'static str),
    Number(&'static str),
    /// Text that is cut short to fit the terminal.
    Elastic(&'static str),
}

pub fn table<const N: usize>(columns: [Column; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let titles = columns.map(|(Column::Text(title) | Column::Number(title) | Column::Elastic(title))| title.into());
    titled_table(titles.into(), &columns, rows.into_iter().map(Vec::from))
}

/// For a table whose titles are known only as it is printed.
pub fn titled_table(titles: Vec<String>, columns: &[Column], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_truncation_indicator("…");
    table.set_header(titles);
    for cells in rows {
        let mut row = Row::from(cells.iter().map(|cell| printable(cell)));
        row.max_height(1);
        table.add_row(row);
    }
    for (kind, column) in columns.iter().zip(table.column_iter_mut()) {
        column.set_padding((0, 2));
        if let Column::Number(_) = kind {
            column.set_cell_alignment(CellAlignment::Right);
        }
        if !matches!(kind, Column::Elastic(_)) {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    table.trim_fmt()
}

/// It is no unless a person at a terminal says yes.
pub fn is_confirmed(question: &str) -> io::Result<bool> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        tell("confirm", &format_args!("{question}? [y/N]"));
        io::stdin().read_line(&mut answer)?;
    }
    Ok(["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str()))
}
