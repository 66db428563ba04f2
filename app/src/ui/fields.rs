//! The parts of a form.

use leptos::html::Input;

use super::Choice;
use crate::prelude::*;

#[component]
pub fn Field(#[prop(into)] label: String, children: Children) -> impl IntoView {
    view! { <label class="field"><span>{label}</span> {children.run()}</label> }
}

/// A text field with suggestions under it. Pressing one fills the field in; anything else can be typed too.
#[component]
pub fn Picker(
    name: &'static str,
    label: &'static str,
    #[prop(into)] choices: Signal<Vec<Choice>>,
    /// What has been typed, for the owner to choose suggestions by.
    typed: RwSignal<String>,
) -> impl IntoView {
    let field = NodeRef::<Input>::new();
    let choice = move |Choice { value, label }: Choice| {
        let chosen = value.clone();
        let pick = move |_| {
            if let Some(field) = field.get() {
                field.set_value(&chosen);
                let _ = field.focus();
            }
        };
        view! { <button type="button" data-harmless on:click=pick><span class="id">{value}</span> " " <span>{label}</span></button> }
    };
    view! {
        <Field label>
            <input name=name required autocomplete="off" node_ref=field on:input=move |event| typed.set(event_target_value(&event)) />
        </Field>
        <div class="choices"><For each=move || choices.get() key=Choice::clone children=choice /></div>
    }
}
