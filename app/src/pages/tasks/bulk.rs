//! What can be done to ticked tasks together.

use forge_model::action::{Action, TaskChange};
use forge_model::ids::TaskKey;
use forge_model::task::{TaskQuery, TaskRow};
use forge_model::views::TasksView;

use crate::actions::{Button, Form, use_actions};
use crate::links::TasksPlace;
use crate::pages::selection::{Selection, SelectionBar};
use crate::prelude::*;

/// A task stays ticked until an action on it succeeds, or anything but a turn of the page hides it.
#[component]
pub fn BulkActions(view: Signal<TasksView>, place: Signal<TasksPlace>, selection: Selection<TaskKey>) -> impl IntoView {
    let (actions, ticked) = (use_actions(), selection.ticked);
    Effect::new(move || {
        let settled = actions.settled.read();
        ticked.write().retain(|key| !settled.contains(key));
    });
    let filter = Memo::new(move |_| TaskQuery { offset: 0, ..place.get().query });
    let has_turned_a_page = StoredValue::new(false);
    Effect::new(move |before: Option<(TaskQuery, usize)>| {
        let (filter, offset) = (filter.get(), place.read().query.offset);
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
    let asking = move |label: &'static str, form: fn(Vec<TaskKey>) -> Form| {
        view! { <Button label is_harmless=true on_press=move || actions.ask(form(ticked.get())) /> }
    };
    let doing = move |label: &'static str, change: TaskChange| {
        view! { <Button label on_press=move || actions.submit(Action::ChangeTasks { tasks: ticked.get(), change: change.clone(), seen: None }) /> }
    };
    view! {
        <SelectionBar selection label="Selected tasks">
                {asking("Assign", Form::Assign)}
                {doing("Release", TaskChange::Release)}
                {asking("Priority", Form::Prioritise)}
                {asking("Label", Form::Label)}
                {asking("Defer", Form::Defer)}
                {doing("Bring back", TaskChange::Undefer)}
                {asking("Close", |tasks| Form::Close { tasks, drop: false })}
                {asking("Reopen", Form::Reopen)}
        </SelectionBar>
    }
}
