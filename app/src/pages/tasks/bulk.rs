//! What can be done to ticked tasks together.

use forge_model::action::{Action, Offer, TaskChange};
use forge_model::ids::TaskKey;
use forge_model::task::{TaskQuery, TaskRow};
use forge_model::views::TasksView;
use strum::VariantArray;

use crate::actions::{Actions, Button, Form, use_actions};
use crate::pages::selection::{Selection, SelectionBar};
use crate::prelude::*;
use crate::urls::TasksPlace;

/// A task stays ticked until an action on it succeeds, or anything but a turn of the page hides it.
#[component]
pub fn BulkActions(view: Signal<TasksView>, place: Signal<TasksPlace>, selection: Selection<TaskKey>) -> impl IntoView {
    let actions = use_actions();
    let ticked = selection.ticked;
    Effect::new(move || {
        let settled = actions.settled.read();
        ticked.write().retain(|key| !settled.contains(key));
    });
    let filter = Memo::new(move |_| TaskQuery { offset: 0, ..place.get().query });
    let has_turned_a_page = StoredValue::new(false);
    Effect::new(move |before: Option<(TaskQuery, usize)>| {
        let filter = filter.get();
        let offset = place.read().query.offset;
        match before {
            Some((earlier, _)) if earlier != filter => has_turned_a_page.set_value(false),
            Some((_, earlier)) if earlier != offset => has_turned_a_page.set_value(true),
            _ => {}
        }
        let view = view.read();
        if !has_turned_a_page.get_value() {
            selection.keep_only(&view.list.rows.iter().map(TaskRow::key).collect::<Vec<_>>());
        }
        (filter, offset)
    });
    let offers = offers_of_ticked(view, selection);
    let button = move |&offer: &Offer| {
        let is_off = Signal::derive(move || !offers.read().iter().any(|(_, own)| own.contains(&offer)));
        let is_harmless = !matches!(offer, Offer::Release | Offer::BringBack);
        // It stays in the page, so that its key does not pass on to the open task.
        view! {
            <span class="offer" hidden=move || is_off.get()>
                <Button label=offer.to_string() is_harmless is_off on_press=move || press(actions, offer, ticked.get()) />
            </span>
        }
    };
    view! { <SelectionBar selection label="Selected tasks">{Offer::VARIANTS.iter().map(button).collect_view()}</SelectionBar> }
}

/// A task on another page keeps those that it had when it was last shown.
fn offers_of_ticked(view: Signal<TasksView>, selection: Selection<TaskKey>) -> Memo<Vec<(TaskKey, Vec<Offer>)>> {
    Memo::new(move |earlier: Option<&Vec<(TaskKey, Vec<Offer>)>>| {
        let view = view.read();
        let shown = view.list.rows.iter().map(TaskRow::key).zip(view.offers.iter().cloned());
        let known: Vec<_> = shown.chain(earlier.into_iter().flatten().cloned()).collect();
        let latest = |key: &TaskKey| known.iter().find(|(own, _)| own == key).cloned();
        selection.ticked.read().iter().filter_map(latest).collect()
    })
}

fn press(actions: Actions, offer: Offer, tasks: Vec<TaskKey>) {
    let change = |tasks, change| actions.submit(Action::ChangeTasks { tasks, change, seen: None });
    match offer {
        Offer::Assign => actions.ask(Form::Assign(tasks)),
        Offer::Release => change(tasks, TaskChange::Release),
        Offer::Priority => actions.ask(Form::Prioritise(tasks)),
        Offer::Label => actions.ask(Form::Label(tasks)),
        Offer::Defer => actions.ask(Form::Defer(tasks)),
        Offer::BringBack => change(tasks, TaskChange::Undefer),
        Offer::Close => actions.ask(Form::Close { tasks, drop: false }),
        Offer::Reopen => actions.ask(Form::Reopen(tasks)),
    }
}
