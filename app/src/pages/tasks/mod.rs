//! The queue: a filtered list, with one task's detail beside it.

mod detail;
mod filters;
mod table;

use forge_model::format::grouped;
use forge_model::live::Topic;
use forge_model::task::TaskQuery;
use forge_model::views::TasksView;
use leptos::prelude::*;

use detail::Detail;
use filters::{Filters, StateTabs};
pub use table::TaskTable;

use crate::calls;
use crate::links::{TasksPlace, use_parameters};
use crate::live::live_view;
use crate::ui::PageHeader;

const PAGE_ROWS: usize = 50;

#[component]
pub fn TasksPage() -> impl IntoView {
    let parameters = use_parameters();
    let place: Signal<TasksPlace> = Memo::new(move |_| TasksPlace::read(&parameters.read())).into();
    let query = Memo::new(move |_| TaskQuery { limit: Some(PAGE_ROWS), ..place.get().query });
    let open = Memo::new(move |_| place.get().open);
    let list = move |view: Signal<TasksView>| {
        view! {
            <StateTabs view place />
            <Filters view place />
            <TaskTable view place />
            <Pager view place />
        }
        .into_any()
    };
    view! {
        <div class="split" class:has-detail=move || open.read().is_some()>
            <div class="list">
                <PageHeader title="Tasks" />
                {live_view(&[Topic::Tasks], query.into(), calls::tasks, list)}
            </div>
            <For each=move || open.get() key=Clone::clone children=move |task| view! { <Detail task place /> } />
        </div>
    }
}

#[component]
fn Pager(view: Signal<TasksView>, place: Signal<TasksPlace>) -> impl IntoView {
    let total = move || view.read().list.counts.map_or(0, |counts| counts.of(place.read().query.state));
    let offset = move || place.read().query.offset;
    let page = move |offset: usize| place.get().filtered(|query| query.offset = offset).url();
    let last_page = move || total().saturating_sub(1) / PAGE_ROWS * PAGE_ROWS;
    let range = move || {
        let [first, last, total] = [offset().saturating_add(1), offset().saturating_add(PAGE_ROWS), total()]
            .map(|n| grouped(n.min(total()) as u64));
        format!("{first}–{last} of {total}")
    };
    view! {
        <Show when=move || { total() > PAGE_ROWS || offset() > 0 }>
            <nav class="pager" aria-label="Pages of tasks">
                <span class="muted">{range}</span>
                <a class="button" href=move || (offset() > 0).then(|| page(offset().saturating_sub(PAGE_ROWS).min(last_page())))>"Previous"</a>
                <a class="button" href=move || (offset() < total().saturating_sub(PAGE_ROWS)).then(|| page(offset() + PAGE_ROWS))>"Next"</a>
            </nav>
        </Show>
    }
}
