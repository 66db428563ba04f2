//! Chat, as a page and as a drawer beside any other.

mod composer;
mod lines;

use forge_model::action::Refusal;
use forge_model::chat::{ChatView, Draft, PHRASES, Part, Sent, Summary};
use forge_model::ids::ChatId;
use forge_model::views::SafeHtml;
use leptos::html::Div;
use leptos::task::spawn_local;
use leptos_router::hooks::use_location;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::actions::Button;
use crate::calls;
use crate::live::{live_view, use_live};
use crate::pieces::Piece;
use crate::prelude::*;
use crate::requests::browsers_zone;
use crate::ui::PageHeader;
use crate::urls::{parameter, url, use_go, use_parameters};

/// No conversation has this id, so it stands for one that has not begun.
const NEW: &str = "new";
/// How near the end, in pixels, someone must be for new words to keep them there.
const NEAR: i32 = 80;

/// It outlasts the page and the drawer, so that nothing typed is lost by looking elsewhere.
#[derive(Debug, Clone, Copy, Default)]
pub struct Chat {
    pub is_open: LastingSignal<bool>,
    /// With none, the person's latest.
    chosen: LastingSignal<Option<ChatId>>,
    typed: LastingSignal<String>,
    is_sending: LastingSignal<bool>,
    unsent: LastingSignal<Option<Sent>>,
}

pub fn provide() {
    let chat = Chat::default();
    provide_context(chat);
    let draft = crate::drafts::Draft::of("chat");
    Effect::new(move |has_run: Option<()>| {
        if let Some(text) = draft.text()
            && has_run.is_none()
            && !text.is_empty()
        {
            chat.typed.set(text);
        }
        draft.keep(&chat.typed.read());
    });
}

impl Chat {
    /// With no text, it tries the last message again. What was typed is cleared only once it is kept.
    fn send(self, text: Option<String>) {
        let chat = self.chosen.get_untracked().filter(|id| id.as_str() != NEW);
        if std::mem::replace(&mut self.is_sending.write(), true) {
            return;
        }
        spawn_local(async move {
            let sent = calls::send_to_chat(chat, text.clone(), browsers_zone()).await;
            match sent
                .unwrap_or_else(|_| Sent::Refused(Refusal::new("FORGE did not answer, so this may not have been sent")))
            {
                Sent::To(id) => {
                    self.typed
                        .update(|typed| *typed = typed.strip_prefix(&text.unwrap_or_default()).unwrap_or(typed).into());
                    self.chosen.set(Some(id));
                    self.unsent.set(None);
                }
                unsent => self.unsent.set(Some(unsent)),
            }
            self.is_sending.set(false);
        });
    }
}

#[component]
pub fn ChatPage() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let parameters = use_parameters();
    let go = use_go();
    let named = Memo::new(move |_| parameter(&parameters.read(), "c").map(ChatId::from));
    let adopt = move || {
        named.get().filter(|id| chat.chosen.read_untracked().as_ref() != Some(id)).map(|id| chat.chosen.set(Some(id)))
    };
    untrack(adopt);
    Effect::new(move || _ = adopt());
    Effect::new(move |earlier: Option<()>| {
        if let Some(id) = chat.chosen.get().filter(|id| named.read_untracked().as_ref() != Some(id)) {
            let is_no_step = earlier.is_none() || named.get_untracked().is_none_or(|own| own.as_str() == NEW);
            go.run((url("/chat", [("c", id.to_string())]), is_no_step));
        }
    });
    view! { <div class="chat-page"><PageHeader title="Chat" /> {conversation(chat)}</div> }
}

#[component]
pub fn ChatDrawer() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let place = use_location();
    // Where the drawer covers the whole page, following a link in it must show where that leads.
    Effect::new(move || {
        place.pathname.track();
        place.search.track();
        if window().match_media("(max-width: 760px)").ok().flatten().is_some_and(|narrow| narrow.matches()) {
            chat.is_open.set(false);
        }
    });
    view! {
        <Show when=move || chat.is_open.get() && place.pathname.get() != "/chat">
            <aside class="chat-drawer" aria-label="Chat">
                <header><h2>"Chat"</h2> <button class="close" data-harmless aria-label="Close chat" on:click=move |_| chat.is_open.set(false)></button></header>
                {conversation(chat)}
            </aside>
        </Show>
    }
}

fn conversation(chat: Chat) -> AnyView {
    // The composer does not wait for the conversation or its code, so that no key after `:` is lost.
    view! { <div class="chat">{Piece::ChatLog.draw()} {composer::composer(chat)}</div> }.into_any()
}

pub fn log() -> AnyView {
    let chat = expect_context::<Chat>();
    let pulse = use_live().chat;
    let revision = Memo::new(move |_| pulse.read().revision);
    let question = Signal::derive(move || (chat.chosen.get(), revision.get()));
    live_view(&[], question, |(id, _)| calls::chat(id), move |view| content(chat, view))
}

fn content(chat: Chat, view: Signal<ChatView>) -> AnyView {
    let pulse = use_live().chat;
    let log = NodeRef::<Div>::new();
    // Words stay until the lines that hold them have been fetched, so that nothing blinks.
    let draft = Memo::new(move |shown: Option<&Option<Draft<SafeHtml>>>| {
        let view = view.read();
        let is_next = |draft: &Draft<SafeHtml>| {
            view.is_answering && Some(&draft.chat) == view.id.as_ref() && draft.after == view.position
        };
        pulse.read().draft.clone().filter(is_next).or(shown.cloned().flatten().filter(is_next))
    });
    let is_at_the_end = StoredValue::new(true);
    let note_place = move |_| {
        log.get().map_or((), |log| {
            is_at_the_end.set_value(log.scroll_height() - log.scroll_top() - log.client_height() < NEAR)
        })
    };
    Effect::new(move |earlier: Option<(Option<ChatId>, usize)>| {
        draft.track();
        let questions = view.read().lines.iter().filter(|line| matches!(line.part, Part::Said(_))).count();
        let place = (view.read().id.clone(), questions);
        if earlier.as_ref() != Some(&place) {
            is_at_the_end.set_value(true);
        }
        if let Some(log) = log.get()
            && is_at_the_end.get_value()
        {
            // A table comes whole, and is read from its top.
            let is_a_table = view
                .read()
                .lines
                .last()
                .is_some_and(|last| matches!(last.part, Part::Tool { is_the_answer: true, .. }));
            request_animation_frame(move || {
                let question =
                    if is_a_table { log.query_selector(".said:not(:has(~ .said))").ok().flatten() } else { None };
                let top = question.map(|question| question.unchecked_into::<HtmlElement>().offset_top() - NEAR / 4);
                log.set_scroll_top(top.unwrap_or(log.scroll_height()));
            });
        }
        place
    });
    // From here on it is this one, whatever another tab starts.
    Effect::new(move || {
        chat.chosen.maybe_update(|chosen| {
            chosen.is_none() && chosen.replace(view.read_untracked().id.clone().unwrap_or(NEW.into())).is_none()
        })
    });
    let send = move |text| chat.send(text);
    let starter = move |phrase: &&'static str| {
        let phrase = *phrase;
        view! { <Button is_for_anyone=true label=phrase on_press=move || send(Some(phrase.into())) /> }
    };
    let status = move || draft.get().and_then(|draft| draft.status).unwrap_or("Answering".into());
    view! {
            {toolbar(chat, view)}
            <div class="chat-log" role="log" aria-label="Conversation" tabindex="0" node_ref=log on:scroll=note_place>
                <div class="chat-lines">
                    <div class="chat-start" hidden=move || !view.read().lines.is_empty()>
                        <p><strong>"Ask about the fleet, or say what to do."</strong></p>
                        <p class="muted">"Anything that would change something comes back as a plan for you to confirm."</p>
                        <div class="buttons">{PHRASES[..6].iter().map(starter).collect_view()}</div>
                    </div>
                    {lines::all(view)}
                    <div class="prose" aria-hidden="true" hidden=move || draft.read().as_ref().is_none_or(|draft| draft.words.0.is_empty())
                        inner_html=move || draft.get().map(|draft| draft.words.0).unwrap_or_default()></div>
                    <p class="answering" hidden=move || !view.read().is_answering>{status} "…"</p>
                    <div class="buttons" hidden=move || !view.read().can_retry><Button is_for_anyone=true label="Retry" on_press=move || send(None) /></div>
                </div>
            </div>
            <p class="answerer" class:failure=move || view.read().problem.is_some()>
                {move || view.with(|view| view.problem.clone().or(view.answerer.as_ref().map(|by| format!("Answered by {by}"))))}
            </p>
    }
    .into_any()
}

fn toolbar(chat: Chat, view: Signal<ChatView>) -> AnyView {
    let all = Memo::new(move |_| {
        (
            view.read().id.clone(),
            view.read().all.iter().map(|Summary { id, title, .. }| (id.clone(), title.clone())).collect::<Vec<_>>(),
        )
    });
    let options = move || {
        let (current, all) = all.get();
        let all = current.is_none().then(|| (NEW.into(), "New conversation".into())).into_iter().chain(all);
        let option = |(id, title): (ChatId, String)| view! { <option value=id.to_string() selected=current.as_ref().map_or(NEW, ChatId::as_str) == id.as_str()>{title}</option> };
        all.map(option).collect_view()
    };
    view! {
        <div class="chat-bar">
            <select aria-label="Conversation" on:change=move |event| chat.chosen.set(Some(event_target_value(&event).into()))>{options}</select>
            <Button is_for_anyone=true label="New" is_off=Signal::derive(move || view.read().id.is_none()) on_press=move || chat.chosen.set(Some(NEW.into())) />
        </div>
    }
    .into_any()
}
