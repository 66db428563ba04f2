//! The queue as a list, a board or a tree, with one task's detail beside it.

mod board;
mod bulk;
mod filters;
mod notes;
mod table;

use forge_model::access::Right;
use forge_model::format::grouped;
use forge_model::live::Topic;
use forge_model::task::TaskQuery;
use forge_model::views::{Arrangement, TasksQuestion, TasksView};
use forge_model::workspace::Workspace;

use board::Columns;
use bulk::BulkActions;
use filters::{Filters, StateTabs};
pub use table::TaskTable;

use super::detail::Detail;
use super::selection::Selection;
use crate::actions::{Button, Form, WriterNote, use_actions};
use crate::calls;
use crate::live::{live_view, may};
use crate::prelude::*;
use crate::ui::PageHeader;
use crate::urls::{TasksPlace, use_place};

const ARRANGEMENTS: [(Arrangement, &str); 3] =
    [(Arrangement::List, "List"), (Arrangement::Board, "Board"), (Arrangement::Tree, "Tree")];
const PAGE_ROWS: usize = 50;
const COLUMN_CARDS: usize = 20;

#[component]
pub fn TasksPage() -> impl IntoView {
    let place = use_place(TasksPlace::read);
    let question = Memo::new(move |_| {
        let TasksPlace { query, arrangement, folded, .. } = place.get();
        let limit = Some(if arrangement == Arrangement::Board { COLUMN_CARDS } else { PAGE_ROWS });
        TasksQuestion { query: TaskQuery { limit, ..query }, arrangement, folded }
    });
    let open = Memo::new(move |_| place.get().open);
    let opening = Callback::new(move |task| place.get().opening(task).url());
    view! {
        <div class="split" class:has-detail=move || open.read().is_some()>
            <div class="list">{live_view(&[Topic::Tasks, Topic::Costs], question.into(), calls::tasks, move |view| content(view, place))}</div>
            <For each=move || open.get() key=Clone::clone children=move |task| view! { <Detail task opening /> } />
        </div>
    }
}

fn content(view: Signal<TasksView>, place: Signal<TasksPlace>) -> AnyView {
    let actions = use_actions();
    let selection = Selection::new();
    let is_board = Memo::new(move |_| view.read().arrangement == Arrangement::Board);
    let in_view = Memo::new(move |_| {
        let is_in_view =
            |known: &Workspace| place.read().query.workspace.as_ref().is_none_or(|name| *name == known.name);
        view.read().workspaces.iter().filter(|known| is_in_view(known)).cloned().collect::<Vec<_>>()
    });
    let writable = move || in_view.get().into_iter().filter(|known| known.writer.can_write()).collect::<Vec<_>>();
    let arrangement = move |(arrangement, name): (Arrangement, &'static str)| {
        let is_current = move || (place.read().arrangement == arrangement).then_some("page");
        view! { <a class="tab" href=move || place.get().arranged(arrangement).url() aria-current=is_current>{name}</a> }
    };
    view! {
        <PageHeader title="Tasks">
            <nav class="switch" aria-label="Views">{ARRANGEMENTS.map(arrangement)}</nav>
            <Show when=move || !writable().is_empty()>
                {may(Right::Act).then(|| view! { <a class="button" href="/plan">"Plan"</a> })}
                <Button label="New task" is_primary=true is_harmless=true on_press=move || actions.ask(Form::Create { workspaces: writable(), parent: None }) />
            </Show>
        </PageHeader>
        <Show when=move || !is_board.get()><StateTabs view place /></Show>
        <Filters view place />
        // Where something can be changed, each task's detail says why it cannot.
        {move || writable().is_empty().then(|| in_view.get().into_iter().take(3).map(|workspace| view! { <WriterNote workspace /> }).collect_view())}
        <Show when=move || !is_board.get() fallback=move || view! { <Columns view place /> }>
            <TaskTable view place selection />
            <Pager view place />
            <BulkActions view place selection />
        </Show>
    }
    .into_any()
}

#[component]
fn Pager(view: Signal<TasksView>, place: Signal<TasksPlace>) -> impl IntoView {
    let total = move || view.read().total;
    let offset = move || view.read().offset;
    let page = move |offset: usize| place.get().filtered(|query| query.offset = offset).url();
    let range = move || {
        let [first, last, total] = [offset().saturating_add(1), offset().saturating_add(PAGE_ROWS), total()]
            .map(|n| grouped(n.min(total()) as u64));
        format!("{first}–{last} of {total}")
    };
    view! {
        <Show when=move || { total() > PAGE_ROWS }>
            <nav class="pager" aria-label="Pages of tasks">
                <span class="muted">{range}</span>
                <a class="button" href=move || (offset() > 0).then(|| page(offset().saturating_sub(PAGE_ROWS))) aria-disabled=move || (offset() == 0).then_some("true")>"Previous"</a>
                <a class="button" href=move || (offset() < total().saturating_sub(PAGE_ROWS)).then(|| page(offset() + PAGE_ROWS)) aria-disabled=move || (offset() >= total().saturating_sub(PAGE_ROWS)).then_some("true")>"Next"</a>
            </nav>
        </Show>
    }
}
