//! Controls that change the URL. Without WASM they are plain links and form fields.

use forge_model::Timestamp;
use forge_model::task::TaskQuery;
use leptos::html::Input;

use super::Time;
use crate::prelude::*;

#[component]
pub fn Tab(
    #[prop(into)] label: String,
    #[prop(into)] href: Signal<String>,
    #[prop(into, optional)] count: Option<Signal<String>>,
    #[prop(into)] is_current: Signal<bool>,
) -> impl IntoView {
    view! {
        <a class="tab" href=href aria-current=move || is_current.get().then_some("page")>
            {label}
            {count.map(|count| view! { " " <span class="count">{count}</span> })}
        </a>
    }
}

/// Says that a list starts at a time. `without` is the same list with no start.
#[component]
pub fn SinceFilter(since: Timestamp, without: String) -> impl IntoView {
    view! {
        <span class="narrowed">
            <span class="muted">"Since"</span> <Time at=Some(since) />
            <a class="close" href=without aria-label="Show earlier ones too"></a>
        </span>
    }
}

/// One option of a menu.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Choice {
    pub value: String,
    pub label: String,
}

impl Choice {
    pub fn new(value: impl ToString, label: impl ToString) -> Self {
        Self { value: value.to_string(), label: label.to_string() }
    }
}

#[component]
pub fn Select(
    name: &'static str,
    label: &'static str,
    #[prop(into)] choices: Signal<Vec<Choice>>,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] on_change: Callback<String>,
) -> impl IntoView {
    // The value in the URL stays a choice even when nothing has it any more.
    let choices = move || {
        let mut choices = choices.get();
        let value = value.get();
        if choices.iter().all(|choice| choice.value != value) {
            choices.push(Choice::new(&value, &value));
        }
        choices
    };
    let option = move |choice: Choice| {
        let own = choice.value.clone();
        let is_chosen = Memo::new(move |_| *value.read() == own);
        view! { <option value=choice.value selected=is_chosen prop:selected=is_chosen>{choice.label}</option> }
    };
    view! {
        <select name=name aria-label=label on:change=move |event| on_change.run(event_target_value(&event))>
            <For each=choices key=Choice::clone children=option />
        </select>
    }
}

/// The URL follows this field as it is typed in, and the field follows the URL on Back.
#[component]
pub fn SearchField(
    #[prop(default = "search")] name: &'static str,
    label: &'static str,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] on_change: Callback<String>,
) -> impl IntoView {
    let field = NodeRef::<Input>::new();
    let value = Memo::new(move |_| value.get());
    Effect::new(move |ran_before: Option<()>| {
        let wanted = value.get();
        match field.get_untracked().filter(|field| field.value() != wanted) {
            Some(field) if ran_before.is_some() => field.set_value(&wanted),
            Some(typed_before_hydration) => on_change.run(typed_before_hydration.value()),
            None => {}
        }
    });
    view! {
        <input
            type="search"
            name=name
            placeholder=label
            aria-label=label
            autocomplete="off"
            maxlength=TaskQuery::SEARCH_LIMIT
            value=value.get_untracked()
            node_ref=field
            on:input=move |event| on_change.run(event_target_value(&event))
        />
    }
}
