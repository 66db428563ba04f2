//! Makes, lists and revokes named links.

use std::time::Duration;

use forge_model::access::{NewShare, Role, Share, SharedLink, SharesView};
use forge_model::action::{Action, Refusal};
use forge_model::format::list;
use forge_model::ids::WorkspaceName;
use forge_model::live::Topic;
use leptos::html::Input;
use leptos::task::spawn_local;
use web_sys::SubmitEvent;

use crate::actions::{Button, Refusals, perform};
use crate::calls;
use crate::live::{live_view, use_live};
use crate::prelude::*;
use crate::ui::{Field, Time, link_with_code};

/// The latest link, and what it was asked for as.
#[derive(Clone)]
struct Made {
    share: NewShare,
    link: SharedLink,
    cautions: Vec<String>,
}

pub fn share() -> AnyView {
    let live = use_live();
    let field = NodeRef::<Input>::new();
    let refusals = RwSignal::new(Vec::<Refusal>::new());
    let name = RwSignal::new(String::new());
    let role = RwSignal::new(Role::Viewer);
    let days = RwSignal::new(Some(30));
    let sees_screens = RwSignal::new(false);
    let known = RwSignal::new(Vec::<WorkspaceName>::new());
    let chosen = RwSignal::new(Vec::<String>::new());
    let made = RwSignal::new(None::<Made>);
    let is_busy = RwSignal::new(false);
    let act = move |action: Action| {
        if std::mem::replace(&mut *is_busy.write(), true) {
            return;
        }
        spawn_local(async move {
            let report = perform(action.clone()).await;
            // A link is shown only once, so it stays until it is replaced or revoked.
            match (action, report.link) {
                (Action::Share(share), Some(link)) => {
                    name.try_set(String::new());
                    sees_screens.try_set(false);
                    made.try_set(Some(Made { share, link: *link, cautions: report.cautions }));
                }
                (Action::Revoke { name }, _) if report.refused.is_empty() => {
                    made.try_update(|made| made.take_if(|made| made.share.name.trim() == name));
                }
                _ => {}
            }
            refusals.try_set(report.refused);
            is_busy.try_set(false);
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
            workspaces: chosen.get(),
        }));
    };
    let line = move |share: Share| {
        let rights = rights(share.role, share.sees_screens, share.workspaces_in_words());
        let Share { name, expires_at, .. } = share;
        let own = name.clone();
        let end = expires_at.map(|end| view! { ", ends " <Time at=Some(end) /> });
        view! {
            <li>
                <span><strong>{name}</strong> " " <span class="muted">{rights} {end}</span></span>
                <Button label="Revoke" on_press=move || act(Action::Revoke { name: own.clone() }) />
            </li>
        }
    };
    let links = move |view: Signal<SharesView>| {
        Effect::new(move || known.set(view.read().workspaces.clone()));
        let all = Memo::new(move |_| view.read().shares.clone());
        let note = move || match all.get() {
            Ok(all) => all.is_empty().then(|| view! { <p class="muted">"Nobody has a link."</p> }.into_any()),
            Err(cause) => Some(view! { <p class="caution">{cause.to_string()} "."</p> }.into_any()),
        };
        // Keyed, so that one person's Revoke never becomes another's.
        let shares = move || all.get().unwrap_or_default();
        view! { {note} <ul class="links" aria-label="Links" hidden=move || shares().is_empty()><For each=shares key=|share| share.id.clone() children=line /></ul> }.into_any()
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
                {workspace_choices(known, chosen)}
                <div class="share-terms">
                    <label class="check" hidden=move || role.get() == Role::Operator><input type="checkbox" bind:checked=sees_screens /> "Show screens, commands and prompts"</label>
                    <p class="caution" hidden=move || role.get() == Role::Viewer>"An operator can type into your agents, and so run commands as you, in any workspace."</p>
                    <button class="button primary" disabled=move || !live.is_live()>"Make link"</button>
                </div>
                <Refusals refusals />
                <For each=move || made.get() key=|made| made.link.url.clone() children=new_link />
                {live_view(&[Topic::Activity, Topic::Tasks], Signal::stored(()), |()| calls::shares(), links)}
            </div>
        </form>
    }
    .into_any()
}

/// The ticks stay for the next link, so that a slip leaves it too narrow and not too wide.
fn workspace_choices(known: RwSignal<Vec<WorkspaceName>>, chosen: RwSignal<Vec<String>>) -> AnyView {
    let choice = move |name: WorkspaceName| {
        let own = name.to_string();
        let toggle = move |event| {
            let mut chosen = chosen.write();
            chosen.retain(|other| *other != own);
            chosen.extend(event_target_checked(&event).then(|| own.clone()));
        };
        view! { <label class="check"><input type="checkbox" on:change=toggle /> {name.to_string()}</label> }
    };
    let legend = move || {
        if chosen.read().is_empty() { "Workspaces: all, unless you tick some" } else { "Workspaces: only these" }
    };
    view! {
        <fieldset class="share-workspaces" hidden=move || known.read().is_empty()>
            <legend>{legend}</legend>
            <For each=move || known.get() key=Clone::clone children=choice />
        </fieldset>
    }
    .into_any()
}

fn rights(role: Role, sees_screens: bool, workspaces: Option<String>) -> String {
    let limit = workspaces.map(|names| format!(" of {names}")).unwrap_or_default();
    let screens = if role == Role::Viewer && sees_screens { ", with screens" } else { "" };
    format!("{role}{limit}{screens}")
}

fn new_link(Made { share, link, cautions }: Made) -> AnyView {
    let workspaces = (!share.workspaces.is_empty()).then(|| list(&share.workspaces, "and"));
    let heading = view! {
        <p><strong>{share.name.trim().to_owned()}</strong> " " <strong class:caution={share.role == Role::Operator}>{rights(share.role, share.sees_screens, workspaces)}</strong></p>
    };
    let notes = view! {
        <p class="muted">"It is shown only now."</p>
        {cautions.into_iter().map(|caution| view! { <p class="caution">{caution} "."</p> }).collect_view()}
    };
    link_with_code(link, heading.into_any(), notes.into_any())
}
