//! A form of settings. A field is drawn anew only when its own value changes, so live data takes away no typed text.

use forge_model::action::{Action, Refusal};
use forge_model::settings::{Input, Setting, SettingsChange, Values};
use leptos::html;
use leptos::task::spawn_local;
use web_sys::{FormData, SubmitEvent};

use super::field::{field, first_text};
use crate::actions::{Refusals, perform, use_actions};
use crate::dom;
use crate::live::use_live;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Sending {
    pub verb: &'static str,
    /// Otherwise only the fields that the person has changed are sent.
    pub sends_all: bool,
    pub change: Callback<Values, SettingsChange>,
    pub on_done: Callback<()>,
}

/// `beside` goes next to its button.
pub fn settings_form(settings: Signal<Vec<Setting>>, sending: Sending, beside: AnyView) -> AnyView {
    let actions = use_actions();
    let live = use_live();
    let element = NodeRef::<html::Form>::new();
    let at_fields = RwSignal::new(Vec::<Refusal>::new());
    let refusals = RwSignal::new(Vec::<Refusal>::new());
    let is_busy = RwSignal::new(false);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(form) = element.get().filter(|_| !is_busy.get()) else { return };
        let Ok(data) = FormData::new_with_form(&form) else { return };
        let typed = |setting: &Setting| {
            let unticked = if setting.input == Input::Switch { "false" } else { "" };
            let text = data.get(&setting.key).as_string().unwrap_or_else(|| unticked.into());
            (sending.sends_all || text != first_text(setting)).then(|| (setting.key.clone(), text))
        };
        let change = sending.change.run(settings.read().iter().filter_map(typed).collect());
        is_busy.set(true);
        spawn_local(async move {
            let report = perform(Action::Configure(change)).await;
            let (of_fields, others) = report.refused.iter().cloned().partition(|refusal| refusal.field.is_some());
            at_fields.try_set(of_fields);
            refusals.try_set(others);
            is_busy.try_set(false);
            if !report.refused.is_empty() {
                return request_animation_frame(move || {
                    _ = dom::within(&form, "[aria-invalid]").map(|wrong| wrong.focus())
                });
            }
            // A secret that was typed does not stay on the screen.
            form.reset();
            actions.tell(report);
            sending.on_done.try_run(());
        });
    };
    view! {
        <form class="settings-form" node_ref=element on:submit=submit>
            <For each=move || settings.get() key=Clone::clone children=move |setting| field(setting, at_fields) />
            <Refusals refusals />
            <div class="buttons"><button class="button primary" disabled=move || !live.is_live()>{sending.verb}</button> {beside}</div>
        </form>
    }
    .into_any()
}
