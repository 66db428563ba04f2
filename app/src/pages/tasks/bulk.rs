//! What can be done to ticked tasks together.

use forge_model::action::{Action, TaskChange};
use forge_model::ids::TaskKey;

use crate::actions::{Button, Form, use_actions};
use crate::pages::selection::{Selection, SelectionBar};
use crate::prelude::*;

/// A task stays ticked until an action on it succeeds.
#[component]
pub fn BulkActions(selection: Selection<TaskKey>) -> impl IntoView {
    let (actions, ticked) = (use_actions(), selection.ticked);
    Effect::new(move || {
        let settled = actions.settled.read();
        ticked.write().retain(|key| !settled.contains(key));
    });
    let asking = move |label: &'static str, form: fn(Vec<TaskKey>) -> Form| {
        view! { <Button label on_press=move || actions.ask(form(ticked.get())) /> }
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
                {asking("Close", |tasks| Form::Close { tasks, drop: false })}
                {asking("Reopen", Form::Reopen)}
        </SelectionBar>
    }
}
