//! The parts of a conversation: words, tool calls and plans.

use forge_model::chat::{CardState, Cell, ChatView, Findings, Line, Part, Proposal, Table};
use forge_model::views::SafeHtml;

use crate::actions::{plan_steps, plan_tasks, verdict_buttons};
use crate::live::use_live;
use crate::prelude::*;
use crate::ui::Time;
use crate::urls::{TasksPlace, WorkersPlace};

pub fn all(view: Signal<ChatView>) -> AnyView {
    let line = move |first: Line<SafeHtml>| {
        let now = Memo::new(move |_| {
            view.read().lines.iter().find(|line| line.key == first.key).unwrap_or(&first).part.clone()
        });
        (move || part(now.get())).into_any()
    };
    view! { <For each=move || view.read().lines.clone() key=|line| line.key children=line /> }.into_any()
}

fn part(part: Part<SafeHtml>) -> AnyView {
    match part {
        Part::Said(text) => view! { <p class="own-words">{text}</p> }.into_any(),
        Part::Words(html) => view! { <div class="prose" inner_html=html.0></div> }.into_any(),
        Part::Failure(cause) => failure(cause),
        Part::Card(proposal, state) => card(*proposal, state),
        Part::Tool { name, input, result, is_the_answer } => {
            let has_failed = matches!(result, Some(Err(_)));
            let input = Some(input).filter(|input| input.trim() != "{}");
            let result = result.map(|result| result.map_or_else(failure, findings));
            view! {
                <details class="tool-use" open=is_the_answer>
                    <summary><code>{name}</code> " " <code class="muted">{input}</code> {has_failed.then_some(" failed")}</summary>
                    {result}
                </details>
            }
            .into_any()
        }
    }
}

fn failure(cause: String) -> AnyView {
    view! { <p class="failure">{cause} "."</p> }.into_any()
}

fn findings(Findings { summary, tables, notes }: Findings) -> AnyView {
    let notes = notes.into_iter().map(|note| view! { <p class="muted note">{note}</p> }).collect_view();
    view! { <div class="findings"><p>{summary}</p> {tables.into_iter().map(table).collect_view()} {notes}</div> }
        .into_any()
}

fn table(table: Table) -> AnyView {
    let cut = table.cut();
    let Table { columns, rows, .. } = table;
    let is_number: Vec<bool> = rows.first().into_iter().flatten().map(|cell| matches!(cell, Cell::Number(_))).collect();
    let heading = |(title, is_number): (&String, bool)| view! { <th class:number=is_number>{title.clone()}</th> };
    let cell = |(cell, title): (Cell, &String)| {
        let text = cell.to_string();
        let is_number = matches!(cell, Cell::Number(_));
        let is_long = text.len() > 24;
        let is_blank = text.is_empty() || cell == Cell::unknown();
        let content = match cell {
            Cell::Task(key) => {
                view! { <a class="id" href=TasksPlace::default().opening(Some(key)).url()>{text}</a> }.into_any()
            }
            Cell::Worker { id, .. } => view! { <a href=WorkersPlace::of(id).url()>{text}</a> }.into_any(),
            Cell::Text(_) | Cell::Number(_) => text.into_any(),
        };
        view! { <td class:number=is_number class:long=is_long class:blank=is_blank data-title=title.clone()>{content}</td> }
    };
    let row = |row: Vec<Cell>| view! { <tr>{row.into_iter().zip(&columns).map(cell).collect_view()}</tr> };
    view! {
        <table>
            <thead><tr>{columns.iter().zip(is_number).map(heading).collect_view()}</tr></thead>
            <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
        </table>
        {cut.map(|cut| view! { <p class="muted">{cut}</p> })}
    }
    .into_any()
}

fn card(Proposal { plan, expires_at, .. }: Proposal, state: CardState) -> AnyView {
    let now = use_live().now;
    let id = plan.id.clone();
    let title = plan.title.clone();
    let ending = match state {
        CardState::Cancelled => view! { <p class="muted">"Cancelled. Nothing was done."</p> }.into_any(),
        CardState::Ended(report) => {
            let class = if report.refused.is_empty() { "success" } else { "failure" };
            report.lines().into_iter().map(|line| view! { <p class=class>{line} "."</p> }).collect_view().into_any()
        }
        CardState::Waiting => view! {
            <Show when=move || { now.get() < expires_at } fallback=|| view! { <p class="muted">"This plan has expired. Ask again."</p> }>
                <div class="buttons">{verdict_buttons(id.clone())} <span class="muted">"Expires " <Time at=Some(expires_at) /></span></div>
            </Show>
        }
        .into_any(),
    };
    view! { <div class="plan plan-card" role="group" aria-label=title.clone()><strong>{title.clone()}</strong> {plan_tasks(&plan)} {plan_steps(plan)} {ending}</div> }.into_any()
}
