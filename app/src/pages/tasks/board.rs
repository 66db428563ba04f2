//! Tasks in a column for each state.

use forge_model::format::grouped;
use forge_model::task::{Kind, StateFilter, TaskRow, TaskState};
use forge_model::views::{Arrangement, TasksView};

use super::notes::Nothing;
use super::table::waits;
use crate::prelude::*;
use crate::ui::{PriorityMark, ProgressMark, Rows, StaleNotes, TaskStateMark, state_title};
use crate::urls::TasksPlace;

/// In the order of work, each with whether it is shown even when empty.
const COLUMNS: [(TaskState, bool); 9] = [
    (TaskState::Draft, false),
    (TaskState::Deferred, false),
    (TaskState::Blocked, true),
    (TaskState::Ready, true),
    (TaskState::Active, true),
    (TaskState::Review, false),
    (TaskState::Failed, false),
    (TaskState::Other, false),
    (TaskState::Done, true),
];

#[component]
pub fn Columns(view: Signal<TasksView>, place: Signal<TasksPlace>) -> impl IntoView {
    let count = move |state| view.read().list.counts.map_or(0, |counts| counts.of(StateFilter::Only(state)));
    let shown = move || {
        COLUMNS
            .into_iter()
            .filter(move |&(state, is_fixed)| is_fixed || count(state) > 0)
            .map(|(state, _)| state)
            .collect::<Vec<_>>()
    };
    let column = move |state: TaskState| {
        let rows = Memo::new(move |_| {
            view.read().list.rows.iter().filter(|row| row.state == state).cloned().collect::<Vec<_>>()
        });
        let more = move || count(state).saturating_sub(rows.read().len());
        let all = move || {
            place.get().arranged(Arrangement::List).filtered(|query| query.state = StateFilter::Only(state)).url()
        };
        view! {
            <section class="column" aria-label=state_title(state)>
                <h2><TaskStateMark state /> " " <a class="count" href=all>{move || grouped(count(state) as u64)}</a></h2>
                <table>
                    <Rows rows key=TaskRow::key cells=move |row| card(row, place) selected=Signal::derive(move || place.get().open) />
                </table>
                <Show when=move || { more() > 0 }><a class="more" href=all>{move || grouped(more() as u64)} " more"</a></Show>
            </section>
        }
    };
    view! {
        <StaleNotes workspaces=Signal::derive(move || view.read().workspaces.clone()) />
        <Show when=move || !view.read().list.rows.is_empty() fallback=move || view! { <Nothing view place /> }>
            <div class="board"><For each=shown key=|state| *state children=column /></div>
        </Show>
    }
}

fn card(row: TaskRow, place: Signal<TasksPlace>) -> AnyView {
    let key = row.key();
    let kind = (row.kind != Kind::Task).then(|| view! { <span class="chip kind">{row.kind.to_string()}</span> });
    let waits = waits(&row.waits_on(), row.deferred_until);
    let holder =
        row.assignee.filter(|_| row.state != TaskState::Done).map(|name| view! { <span class="waits">{name}</span> });
    view! {
        <td>
            <div class="line"><PriorityMark priority=row.priority /> <span class="id">{row.id.to_string()}</span> {kind}</div>
            <a class="row-link" href=move || place.get().opening(Some(key.clone())).url() data-noscroll>
                {if row.title.is_empty() { "(no title)".into() } else { row.title }}
            </a>
            <div class="line foot">
                {row.progress.map(|progress| view! { <ProgressMark progress /> })} {holder} {waits}
            </div>
        </td>
    }
    .into_any()
}
