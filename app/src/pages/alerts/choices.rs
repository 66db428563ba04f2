//! The kinds of item that a person is alerted of, and their quiet hours.

use forge_model::alerts::{AlertRequest, AlertsView, Choices, QuietHours};
use forge_model::attention::Need;
use jiff::civil::Time;
use leptos::task::spawn_local;
use web_sys::SubmitEvent;

use super::requests::ask;
use crate::actions::{Refusals, use_actions};
use crate::live::use_live;
use crate::prelude::*;
use crate::requests::browsers_zone;
use crate::ui::Field;

/// As a `time` field has it.
fn written(time: Time) -> String {
    format!("{:02}:{:02}", time.hour(), time.minute())
}

pub fn choices(view: Memo<AlertsView>) -> AnyView {
    let actions = use_actions();
    let live = use_live();
    let AlertsView { kinds, quiet, .. } = view.get_untracked();
    let chosen =
        RwSignal::new(kinds.iter().filter(|(.., is_chosen)| *is_chosen).map(|&(kind, ..)| kind).collect::<Vec<_>>());
    let is_quiet = RwSignal::new(quiet.is_some());
    let from = RwSignal::new(quiet.as_ref().map_or("22:00".into(), |hours| written(hours.from)));
    let until = RwSignal::new(quiet.as_ref().map_or("07:00".into(), |hours| written(hours.until)));
    let refusals = RwSignal::new(Vec::new());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let hours = || {
            Some(QuietHours {
                from: from.get().parse().ok()?,
                until: until.get().parse().ok()?,
                zone: browsers_zone().unwrap_or("UTC".into()),
            })
        };
        let choices = Choices { kinds: Some(chosen.get()), quiet: is_quiet.get().then(hours).flatten() };
        spawn_local(async move {
            let report = ask(AlertRequest::Choose(choices)).await.report;
            refusals.try_set(report.refused.clone());
            if report.refused.is_empty() {
                actions.tell(report);
            }
        });
    };
    let kind = move |(kind, label, is_chosen): (Need, String, bool)| {
        let toggle = move |event| {
            let mut chosen = chosen.write();
            chosen.retain(|&other| other != kind);
            chosen.extend(event_target_checked(&event).then_some(kind));
        };
        view! { <label class="check"><input type="checkbox" checked=is_chosen on:change=toggle /> {label}</label> }
    };
    let zone = move || view.read().quiet.as_ref().map(|hours| format!(" These times are in {}.", hours.zone));
    view! {
        <form class="part" on:submit=submit>
            <section aria-label="Quiet hours">
                <h3>"Quiet hours"</h3>
                <label class="check"><input type="checkbox" bind:checked=is_quiet /> "Hold alerts for part of each day"</label>
                <div class="field-row" hidden=move || !is_quiet.get()>
                    <Field label="From"><input type="time" required=is_quiet bind:value=from /></Field>
                    <Field label="Until"><input type="time" required=is_quiet bind:value=until /></Field>
                </div>
                <p class="muted" hidden=move || !is_quiet.get()>"What still needs you at the end is sent then." {zone}</p>
            </section>
            <fieldset class="kinds"><legend><h3>"Alert me when"</h3></legend> {kinds.into_iter().map(kind).collect_view()}</fieldset>
            <Refusals refusals />
            <div class="buttons"><button class="button primary" disabled=move || !live.is_live()>"Save"</button></div>
        </form>
    }
    .into_any()
}
