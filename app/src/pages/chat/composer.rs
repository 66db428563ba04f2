//! Where a message is typed, with ways to finish it.

use forge_model::chat::Sent;
use forge_model::format::span;
use leptos::html::Textarea;
use leptos::task::spawn_local;
use web_sys::{KeyboardEvent, MouseEvent, SubmitEvent};

use super::Chat;
use crate::actions::Button;
use crate::calls;
use crate::live::use_live;
use crate::prelude::*;

/// A longer message is prose, and is not completed.
const COMPLETED_LENGTH: usize = 200;

pub fn composer(chat: Chat) -> AnyView {
    let live = use_live();
    let field = NodeRef::<Textarea>::new();
    let offers = RwSignal::new(Vec::<(String, String)>::new());
    Effect::new(move || {
        let typed = chat.typed.get();
        offers.update(|offers| {
            offers.retain(|(whole, _)| !typed.is_empty() && whole.len() > typed.len() && whole.starts_with(&typed))
        });
        if (1..COMPLETED_LENGTH).contains(&typed.len()) {
            spawn_local(async move {
                if let Ok(found) = calls::completions(typed.clone()).await
                    && *chat.typed.read_untracked() == typed
                {
                    offers.try_set(found);
                }
            });
        }
    });
    // On a phone the keyboard would cover the conversation.
    field.on_load(|field| {
        if window().match_media("(pointer: coarse)").ok().flatten().is_none_or(|query| !query.matches()) {
            let _ = field.focus();
            request_animation_frame(move || drop(field.focus()));
        }
    });
    let take = move |whole: String| {
        chat.typed.set(whole);
        field.get().map(|field| field.focus());
    };
    let is_answering = Memo::new(move |_| live.chat.read().draft.is_some());
    let submit = move || {
        if !chat.typed.read().trim().is_empty() && !is_answering.get() {
            chat.send(Some(chat.typed.get()));
        }
    };
    let by_key = move |event: KeyboardEvent| match (event.key().as_str(), offers.get().into_iter().next()) {
        _ if event.shift_key() || event.is_composing() => {}
        ("Enter", _) => {
            event.prevent_default();
            submit();
        }
        ("Tab", Some((whole, _))) => {
            event.prevent_default();
            take(whole);
        }
        ("Escape", Some(_)) => offers.set(Vec::new()),
        ("Escape", None) => chat.is_open.set(false),
        _ => {}
    };
    // Losing focus would close a phone's keyboard, and move the button from under the finger.
    let keep_focus = |event: MouseEvent| {
        if event_target::<web_sys::Element>(&event).closest("button").is_ok_and(|button| button.is_some()) {
            event.prevent_default();
        }
    };
    let offer = move |(whole, hint): (String, String)| {
        let shown = if hint.is_empty() { whole.clone() } else { whole.rsplit(' ').next().unwrap_or_default().into() };
        view! { <button type="button" data-harmless tabindex="-1" on:click=move |_| take(whole.clone())>{shown} " " <span class="muted">{hint}</span></button> }
    };
    let problem = move || match chat.unsent.get() {
        Some(Sent::TooFast { until }) if until > live.now.get() => {
            Some(format!("That is too many messages in a minute. Wait {}.", span(live.now.get(), until)))
        }
        Some(Sent::Refused(cause)) => Some(format!("{cause}.")),
        _ => None,
    };
    view! {
        <form class="composer" on:mousedown=keep_focus on:submit=move |event: SubmitEvent| { event.prevent_default(); submit() }>
            <div class="offers" hidden=move || offers.read().is_empty()>{move || offers.get().into_iter().map(offer).collect_view()}</div>
            <div class="refusal" role="alert">{move || problem().map(|problem| view! { <p>{problem}</p> })}</div>
            <div class="composer-line">
                <textarea rows="1" aria-label="Message" placeholder="Ask, or say what to do" enterkeyhint="send" node_ref=field bind:value=(chat.typed, *chat.typed) on:keydown=by_key></textarea>
                <span hidden=move || !is_answering.get()><Button is_for_anyone=true label="Stop" on_press=|| spawn_local(async { drop(calls::stop_answer().await) }) /></span>
                <button class="button primary" hidden=is_answering disabled=move || !live.is_live()>"Send"</button>
            </div>
        </form>
    }
    .into_any()
}
