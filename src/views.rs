//! `forge views`

use forge_hub::own_views::{self, OneView, ViewListing};
use forge_model::Timestamp;
use forge_model::format::{UNKNOWN, printable, relative};
use forge_model::live::Topic;
use forge_model::own_views::{Bar, Body, Cell, DrawnWidget, Fit};

use crate::Folders;
use crate::output::{self, Column, Format};

const LONGEST_BAR: f64 = 24.0;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The view to print, by its file's name; with none they are listed
    name: Option<String>,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    format: Format,
}

pub async fn run(Arguments { name, folders, format }: Arguments) -> anyhow::Result<()> {
    let Some(name) = name else {
        let listing = own_views::view_listing(&folders.options()?.prepare(&[])?);
        return Ok(format.print(&listing, &listing.warnings, names)?);
    };
    let session = folders.options()?.look(&Topic::ALL).await?;
    let view = own_views::one_view(&session, &name.into()).await;
    session.close().await;
    let view = view?;
    Ok(format.print(&view, &view.warnings, widgets)?)
}

fn names(listing: &ViewListing) -> String {
    if listing.views.is_empty() {
        return "There are no views. Press Save as view on a list, or write a file in the folder `views` of FORGE_HOME.".into();
    }
    let rows = listing.views.iter().map(|view| [view.name.to_string(), view.title.clone()]);
    output::table([Column::Text("Name"), Column::Elastic("Title")], rows)
}

fn widgets(view: &OneView) -> String {
    let widgets = view.widgets.iter().map(|widget| paragraph(&widget.drawn));
    [printable(&view.title)].into_iter().chain(widgets).collect::<Vec<_>>().join("\n\n")
}

fn paragraph(DrawnWidget { title, body, note, .. }: &DrawnWidget) -> String {
    let body = match body {
        Body::Table { rows, .. } if rows.is_empty() => "Nothing".into(),
        Body::Table { columns, rows } => {
            let kinds = columns.iter().map(|column| match column.fit {
                Fit::Number => Column::Number(""),
                Fit::Letters | Fit::Word | Fit::Words => Column::Text(""),
                Fit::Prose => Column::Elastic(""),
            });
            let titles = columns.iter().map(|column| printable(&column.title)).collect();
            output::titled_table(
                titles,
                &Vec::from_iter(kinds),
                rows.iter().map(|row| row.cells.iter().map(text).collect()),
            )
        }
        Body::Number { text, unit } => printable(format!("{text} {unit}").trim_end()),
        Body::Bars(bars) => {
            let row = |Bar { label, text, share }: &Bar| {
                [label.clone(), text.clone(), "█".repeat((share * LONGEST_BAR).ceil() as usize)]
            };
            let table =
                output::table([Column::Elastic(""), Column::Number(""), Column::Text("")], bars.iter().map(row));
            table.trim_start_matches('\n').into()
        }
        Body::Error(words) => format!("Error: {}", printable(words)),
        Body::Running | Body::NeedsScreens => UNKNOWN.into(),
    };
    let note = note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    format!("{}{note}\n{body}", printable(title))
}

fn text(cell: &Cell) -> String {
    match cell {
        Cell::Unknown => UNKNOWN.into(),
        Cell::Text(text) | Cell::Id(text) | Cell::Number(text) => text.clone(),
        Cell::Time(at) => relative(*at, Timestamp::now()),
        Cell::Priority(priority) => priority.to_string(),
        Cell::TaskState(state) => state.to_string(),
        Cell::WorkerState(state) => state.to_string(),
        Cell::RunState(state) => state.to_string(),
    }
}
