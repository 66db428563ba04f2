//! Makes, lists and revokes named links.

use std::time::Duration;

use forge_model::access::{NewShare, Role, Share, SharedLink};
use forge_model::action::{Action, Refusal};
use forge_model::live::Topic;
use leptos::html::Input;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{HtmlDocument, SubmitEvent};

use crate::actions::{Button, Refusals, perform};
use crate::calls;
use crate::live::{live_view, use_live};
use crate::prelude::*;
use crate::ui::{Field, Time};

pub fn share() -> AnyView {
    let (live, field, refusals) = (use_live(), NodeRef::<Input>::new(), RwSignal::new(Vec::<Refusal>::new()));
    let (name, role, days, sees_screens) =
        (RwSignal::new(String::new()), RwSignal::new(Role::Viewer), RwSignal::new(Some(30)), RwSignal::new(false));
    let made = RwSignal::new(None::<(String, SharedLink, Vec<String>)>);
    let act = move |action: Action| {
        spawn_local(async move {
            let report = perform(action.clone()).await;
            // A link is shown only once, so it stays until it is replaced or revoked.
            match (action, report.link) {
                (Action::Share(new), Some(link)) => {
                    name.try_set(String::new());
                    sees_screens.try_set(false);
                    made.try_set(Some((new.name.trim().to_owned(), *link, report.cautions)));
                }
                (Action::Revoke { name }, _) => _ = made.try_update(|made| made.take_if(|(own, ..)| *own == name)),
                _ => {}
            }
            refusals.try_set(report.refused);
        });
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let expires_at = days.get().map(|days: u32| live.now.get() + Duration::from_hours(24) * days);
        act(Action::Share(NewShare {
            name: name.get(),
            role: role.get(),
            sees_screens: sees_screens.get(),
            expires_at,
        }));
    };
    let line = move |Share { name, role, sees_screens, expires_at, .. }| {
        let (screens, own) = ((role == Role::Viewer && sees_screens).then_some(", with screens"), name.clone());
        let end = expires_at.map(|end| view! { ", ends " <Time at=Some(end) /> });
        view! {
            <li>
                <span><strong>{name}</strong> " " <span class="muted">{role.to_string()} {screens} {end}</span></span>
                <Button label="Revoke" on_press=move || act(Action::Revoke { name: own.clone() }) />
            </li>
        }
    };
    let list = move |all: Signal<Result<Vec<Share>, Refusal>>| {
        (move || match all.get() {
            Ok(all) if all.is_empty() => view! { <p class="muted">"Nobody has a link."</p> }.into_any(),
            Ok(all) => view! { <ul class="links" aria-label="Links">{all.into_iter().map(line).collect_view()}</ul> }
                .into_any(),
            Err(cause) => view! { <p class="caution">{cause.to_string()} "."</p> }.into_any(),
        })
        .into_any()
    };
    field.on_load(|field| request_animation_frame(move || drop(field.focus())));
    view! {
        <form class="share-form" on:submit=submit>
            <div class="dialog-body">
                <div class="field-row">
                    <Field label="Name"><input required autocomplete="off" placeholder="Who it is for" node_ref=field bind:value=name /></Field>
                    <Field label="Role">
                        <select on:change=move |event| role.set(event_target_value(&event).parse().unwrap_or_default())>
                            <option value="viewer">"Viewer"</option> <option value="operator">"Operator"</option>
                        </select>
                    </Field>
                    <Field label="Ends">
                        <select on:change=move |event| days.set(event_target_value(&event).parse().ok())>
                            <option value="1">"In a day"</option> <option value="7">"In 7 days"</option>
                            <option value="30" selected>"In 30 days"</option> <option value="">"Never"</option>
                        </select>
                    </Field>
                </div>
                <div class="share-terms">
                    <label class="check" hidden=move || role.get() == Role::Operator><input type="checkbox" bind:checked=sees_screens /> "Show screens, commands and prompts"</label>
                    <p class="caution" hidden=move || role.get() == Role::Viewer>"An operator can type into your agents, and so run commands as you."</p>
                    <button class="button primary" disabled=move || !live.is_live()>"Make link"</button>
                </div>
                <Refusals refusals />
                {move || made.get().map(|(_, link, cautions)| new_link(link, cautions))}
                {live_view(&[Topic::Activity], Signal::stored(()), |()| calls::shares(), list)}
            </div>
        </form>
    }
    .into_any()
}

fn new_link(SharedLink { url, qr_code }: SharedLink, cautions: Vec<String>) -> AnyView {
    let (field, is_copied) = (NodeRef::<Input>::new(), RwSignal::new(false));
    // On a phone it is below the form.
    field.on_load(|field| request_animation_frame(move || field.scroll_into_view_with_bool(false)));
    // Plain HTTP has no clipboard API.
    let copy = move |_| {
        field.get().inspect(|field| field.select());
        is_copied.set(document().unchecked_into::<HtmlDocument>().exec_command("copy").unwrap_or(false));
    };
    view! {
        <div class="new-link">
            <div class="qr-code" role="img" aria-label="The link as a QR code" inner_html=qr_code.0></div>
            <div>
                <input readonly aria-label="Link" value=url node_ref=field />
                <button type="button" class="button" on:click=copy>{move || if is_copied.get() { "Copied" } else { "Copy" }}</button>
                <p class="muted">"It is shown only now."</p>
                {cautions.into_iter().map(|caution| view! { <p class="caution">{caution} "."</p> }).collect_view()}
            </div>
        </div>
    }
    .into_any()
}
