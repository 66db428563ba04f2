//! Small signs of state. Each colour comes with a shape and a word.

use forge_model::run::RunState;
use forge_model::task::{Priority, Progress, Status, TaskState};
use forge_model::worker::{Certainty, Evidence, OnIt, WorkerState};

use crate::prelude::*;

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
pub fn TaskStateMark(state: TaskState, #[prop(optional)] status: Option<String>) -> impl IntoView {
    let own_word =
        status.filter(|status| state == TaskState::Other && Status::from_either_word(status) != Status::Open);
    let word = own_word.unwrap_or_else(|| state_title(state).into());
    view! { <span class="state" data-state=state.to_string()><span>{word}</span></span> }
}

#[component]
pub fn WorkerStateMark(state: WorkerState) -> impl IntoView {
    view! { <span class="state capital" data-state=state.to_string()><span>{state.to_string()}</span></span> }
}

/// It looks like the state of a task or a worker that means the same.
#[component]
pub fn RunStateMark(state: RunState) -> impl IntoView {
    let look = match state {
        RunState::Starting | RunState::Working | RunState::Checking | RunState::Landing => "working",
        RunState::Retrying | RunState::Queued => "deferred",
        RunState::Limited | RunState::Blocked => "waiting",
        RunState::Review | RunState::Proposed => "review",
        RunState::Failed => "failed",
        RunState::Paused => "paused",
        RunState::Stopping | RunState::Stopped => "draft",
        RunState::Merged | RunState::Unchanged | RunState::Finished => "done",
    };
    view! { <span class="state capital" data-state=look><span>{state.to_string()}</span></span> }
}

/// It opens in a tab of its own, since it is on another site.
pub fn pull_request_link(class: &'static str, label: String, url: String) -> AnyView {
    view! { <a class=class href=url target="_blank" rel="noopener noreferrer">{label}</a> }.into_any()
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

/// How many of the tasks below one are done.
#[component]
pub fn ProgressMark(progress: Progress) -> impl IntoView {
    let Progress { done, dropped, total } = progress;
    view! {
        <span class="progress" role="img" aria-label=progress.to_string()>
            <progress class="meter" value=done max=total></progress>
            {format!("{done}/{total}")} {(dropped > 0).then(|| format!(", {dropped} dropped"))}
        </span>
    }
}

/// Who is on a task, and their state if FORGE can see that they are not working.
#[component]
pub fn OnItMark(on_it: OnIt) -> impl IntoView {
    view! { <span class="on-it">{on_it.name} {on_it.state.filter(|&state| state != WorkerState::Working).map(|state| view! { " " <WorkerStateMark state /> })}</span> }
}
