//! One widget, which fetches its own data so that a slow one holds up no other.

use forge_model::access::Right;
use forge_model::alerts::page_of;
use forge_model::format::UNKNOWN;
use forge_model::ids::ViewName;
use forge_model::own_views::{Bar, Body, Cell, Column, DrawnWidget, Fit, Row, Subject, WidgetPlace, topics_of};

use crate::calls;
use crate::live::{live_view, may, use_live};
use crate::pages::ConversationsPlace;
use crate::prelude::*;
use crate::ui::{PriorityMark, Rows, RunStateMark, TaskStateMark, Time, WorkerStateMark};
use crate::urls::{self, TasksPlace, WorkersPlace};

pub fn widget(name: ViewName, WidgetPlace { index, listing, show }: WidgetPlace) -> AnyView {
    let zone = use_live().zone;
    let question = Signal::derive(move || (name.clone(), index, zone.get()));
    let content =
        live_view(topics_of(listing), question, |(name, index, zone)| calls::widget(name, index, zone), content);
    view! { <section class="widget" data-show=show.to_string()>{content}</section> }.into_any()
}

fn content(widget: Signal<Option<DrawnWidget>>) -> AnyView {
    let heading = Memo::new(move |_| widget.get().map(|widget| (widget.title, widget.page, widget.note, widget.as_of)));
    let header = move || {
        let (title, page, note, as_of) = heading.get()?;
        let age = as_of.map(|at| view! { " " <Time at=Some(at) /> });
        Some(view! { <header><h2><a href=page>{title}</a></h2> <span class="aside">{note} {age}</span></header> })
    };
    let rows = Memo::new(move |_| match widget.get() {
        Some(DrawnWidget { body: Body::Table { rows, .. }, .. }) => rows,
        _ => Vec::new(),
    });
    // Without a table's rows, which change in place.
    let body = Memo::new(move |_| match widget.get()?.body {
        Body::Table { columns, rows } => Some((Body::Table { columns, rows: Vec::new() }, rows.is_empty())),
        body => Some((body, false)),
    });
    let sees_screens = may(Right::SeeScreens);
    let say = |words: &'static str| view! { <p class="muted">{words}</p> }.into_any();
    let body = move || {
        Some(match body.get()? {
            (Body::Table { .. }, true) => say("Nothing"),
            (Body::Table { columns, .. }, false) => untrack(|| table(columns, rows)),
            (Body::Number { text, unit }, _) => {
                view! { <p class="figure"><strong>{text}</strong> " " {unit}</p> }.into_any()
            }
            (Body::Bars(bars), _) if bars.is_empty() => say("Nothing"),
            (Body::Bars(bars), _) => {
                view! { <table class="table bars"><tbody>{bars.into_iter().map(bar).collect_view()}</tbody></table> }
                    .into_any()
            }
            (Body::Running, _) => say("Its command is running…"),
            (Body::NeedsScreens, _) if sees_screens => say("Loading…"),
            (Body::NeedsScreens, _) => say("Your link does not show this."),
            (Body::Error(words), _) => view! { <p class="mistake" role="alert">{words} "."</p> }.into_any(),
        })
    };
    view! { {header} {body} }.into_any()
}

fn bar(Bar { label, text, share }: Bar) -> AnyView {
    view! {
        <tr>
            <th scope="row" title=label.clone()>{label.clone()}</th>
            <td><progress class="meter" value=share aria-hidden="true"></progress></td>
            <td class="number">{text}</td>
        </tr>
    }
    .into_any()
}

fn table(columns: Vec<Column>, rows: Memo<Vec<Row>>) -> AnyView {
    let heads = columns
        .iter()
        .map(|Column { title, fit }| view! { <th data-fit=fit.to_string()>{title.clone()}</th> })
        .collect_view();
    let main = columns.iter().position(|column| column.fit == Fit::Prose).unwrap_or(0);
    let cells = move |Row { opens, cells, .. }: Row| {
        let cell = |(index, (cell, Column { title, fit })): (usize, (Cell, &Column))| {
            let content = match opens.clone().filter(|_| index == main) {
                Some(subject) => link(subject, value(cell)),
                None => value(cell),
            };
            view! { <td class:main=index == main data-fit=fit.to_string() data-title=title.clone()>{content}</td> }
        };
        cells.into_iter().zip(&columns).enumerate().map(cell).collect_view().into_any()
    };
    view! {
        <div class="table-frame">
            <table class="table chosen"><thead><tr>{heads}</tr></thead> <Rows rows key=|row: &Row| row.key.clone() cells /></table>
        </div>
    }
    .into_any()
}

fn link(subject: Subject, content: AnyView) -> AnyView {
    let target = matches!(subject, Subject::Web(_)).then_some("_blank");
    let href = match subject {
        Subject::Task(key) => TasksPlace::default().opening(Some(key)).url(),
        Subject::Worker(id) => WorkersPlace::of(id).url(),
        Subject::Item(id) => page_of(&id),
        Subject::Run(id) => urls::run(&id),
        Subject::Conversation(id) => ConversationsPlace::default().opening(Some(id)).url(),
        Subject::Web(address) => address,
    };
    view! { <a class="row-link" href=href target=target rel=target.map(|_| "noreferrer")>{content}</a> }.into_any()
}

fn value(cell: Cell) -> AnyView {
    match cell {
        Cell::Unknown => UNKNOWN.into_any(),
        Cell::Text(text) | Cell::Number(text) => text.into_any(),
        Cell::Id(id) => view! { <span class="id">{id}</span> }.into_any(),
        Cell::Time(at) => view! { <Time at=Some(at) /> }.into_any(),
        Cell::Priority(priority) => view! { <PriorityMark priority /> }.into_any(),
        Cell::TaskState(state) => view! { <TaskStateMark state /> }.into_any(),
        Cell::WorkerState(state) => view! { <WorkerStateMark state /> }.into_any(),
        Cell::RunState(state) => view! { <RunStateMark state /> }.into_any(),
    }
}
