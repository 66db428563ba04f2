//! Small signs of state. Each colour comes with a shape and a word.

use forge_model::task::{Priority, Status, TaskState};
use forge_model::worker::{Certainty, Evidence, WorkerState};
use leptos::prelude::*;

pub fn state_title(state: TaskState) -> &'static str {
    match state {
        TaskState::Draft => "Draft",
        TaskState::Ready => "Ready",
        TaskState::Blocked => "Blocked",
        TaskState::Active => "In progress",
        TaskState::Review => "In review",
        TaskState::Failed => "Failed",
        TaskState::Deferred => "Deferred",
        TaskState::Done => "Done",
        TaskState::Other => "Other",
    }
}

/// A custom `status` is shown under its own name.
#[component]
pub fn TaskStateMark(state: TaskState, #[prop(optional)] status: Option<Status>) -> impl IntoView {
    let own_word = status.filter(|status| state == TaskState::Other && *status != Status::Open);
    let word = own_word.map_or_else(|| state_title(state).into(), String::from);
    view! { <span class="state" data-state=state.to_string()><span>{word}</span></span> }
}

#[component]
pub fn WorkerStateMark(state: WorkerState) -> impl IntoView {
    view! { <span class="state capital" data-state=state.to_string()><span>{state.to_string()}</span></span> }
}

#[component]
pub fn PriorityMark(priority: Priority) -> impl IntoView {
    view! { <span class="priority" data-priority=priority.number()>{priority.to_string()}</span> }
}

/// Says that a value is not certain, and gives the reason on hover, focus or tap.
#[component]
pub fn Guess(evidence: Evidence) -> impl IntoView {
    let word = match evidence.certainty {
        Certainty::Exact => return None,
        Certainty::Inferred => "inferred",
        Certainty::Ambiguous => "ambiguous",
    };
    Some(view! { <span class="guess" tabindex="0" data-tip=evidence.reason>{word}</span> })
}

/// A bar for `value` out of `of`. It repeats a number beside it, so readers of the screen skip it.
#[component]
pub fn Meter(value: u8, of: u8) -> impl IntoView {
    view! { <progress class="meter" value=value max=of.max(1) aria-hidden="true"></progress> }
}
