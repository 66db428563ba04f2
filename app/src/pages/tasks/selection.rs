//! Ticked rows, and what can be done to them together.

use forge_model::action::{Action, TaskChange};
use forge_model::ids::TaskKey;
use leptos::prelude::*;

use crate::actions::{Button, Form, use_actions};

/// It outlasts paging and filtering, and a row stays in it until an action on that row succeeds.
#[derive(Debug, Clone, Copy)]
pub struct Selection(RwSignal<Vec<TaskKey>>);

impl Selection {
    pub fn new() -> Self {
        let (ticked, settled) = (RwSignal::new(Vec::new()), use_actions().settled);
        Effect::new(move || {
            let settled = settled.read();
            ticked.write().retain(|key| !settled.contains(key));
        });
        Self(ticked)
    }

    /// A box that is ticked when all of `keys` are.
    pub fn checkbox(self, label: String, keys: Signal<Vec<TaskKey>>) -> AnyView {
        let toggle = move |event| {
            let (keys, mut ticked) = (keys.get(), self.0.write());
            ticked.retain(|key| !keys.contains(key));
            if event_target_checked(&event) {
                ticked.extend(keys);
            }
        };
        let is_ticked = move || keys.read().iter().all(|key| self.0.read().contains(key));
        view! { <label><input type="checkbox" aria-label=label prop:checked=is_ticked on:change=toggle /></label> }
            .into_any()
    }
}

#[component]
pub fn SelectionBar(selection: Selection) -> impl IntoView {
    let (actions, ticked) = (use_actions(), selection.0);
    let asking = move |label: &'static str, form: fn(Vec<TaskKey>) -> Form| {
        view! { <Button label on_press=move || actions.ask(form(ticked.get())) /> }
    };
    let doing = move |label: &'static str, change: TaskChange| {
        view! { <Button label on_press=move || actions.submit(Action::ChangeTasks { tasks: ticked.get(), change: change.clone(), seen: None }) /> }
    };
    view! {
        <Show when=move || !ticked.read().is_empty()>
            <div class="selection-bar buttons" role="toolbar" aria-label="Selected tasks">
                <strong>{move || ticked.read().len()} " selected"</strong>
                {asking("Assign", Form::Assign)}
                {doing("Release", TaskChange::Release)}
                {asking("Priority", Form::Prioritise)}
                {asking("Label", Form::Label)}
                {asking("Defer", Form::Defer)}
                {asking("Close", |tasks| Form::Close { tasks, drop: false })}
                {asking("Reopen", Form::Reopen)}
                <button class="close" aria-label="Clear the selection" on:click=move |_| ticked.set(Vec::new())></button>
            </div>
        </Show>
    }
}
