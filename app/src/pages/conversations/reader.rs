//! A conversation's messages, a page at a time. On its last page it follows the conversation.

use forge_model::action::Refusal;
use forge_model::conversation::{Reading, Thread, TranscriptView};
use forge_model::format::counted;
use forge_model::ids::TaskId;
use forge_model::live::Topic;

use super::message::message;
use super::place::ReaderPlace;
use crate::calls;
use crate::live::{from_home, live_view};
use crate::prelude::*;
use crate::ui::SearchField;

/// A page is shown from its end, so a match is in view with so few messages after it.
const AFTER_A_MATCH: usize = 3;

/// For a worker's or a task's panel, whose URL is about something else. With a bead, it has only the work on that.
pub fn own_reader(thread: Thread, bead: Option<TaskId>) -> AnyView {
    let place = RwSignal::new(ReaderPlace::default());
    reader(thread, bead, place.into(), Callback::new(move |next| place.set(next)))
}

pub fn reader(
    thread: Thread,
    bead: Option<TaskId>,
    place: Signal<ReaderPlace>,
    show: Callback<ReaderPlace>,
) -> AnyView {
    let mode = move |label: &'static str, is_brief: bool| {
        let choose = move |_| show.run(ReaderPlace { is_brief, before: None, ..place.get_untracked() });
        view! { <button class="tab" data-harmless aria-pressed=move || (place.read().is_brief == is_brief).to_string() on:click=choose>{label}</button> }
    };
    let find = Callback::new(move |find| show.run(ReaderPlace { find, before: None, ..place.get_untracked() }));
    view! {
        <div class="reader">
            <div class="reader-controls">
                {mode("All", false)} {mode("Prompts and answers", true)}
                <SearchField name="find" label="Find" value=Signal::derive(move || place.get().find) on_change=find />
            </div>
            <div class="messages" tabindex="0" role="region" aria-label="Messages"><div>{messages(thread, bead, place, show)}</div></div>
        </div>
    }
    .into_any()
}

fn subagents_messages(thread: Thread) -> AnyView {
    let place = RwSignal::new(ReaderPlace::default());
    messages(thread, None, place.into(), Callback::new(move |next| place.set(next)))
}

fn messages(thread: Thread, bead: Option<TaskId>, place: Signal<ReaderPlace>, show: Callback<ReaderPlace>) -> AnyView {
    let thread = StoredValue::new(thread);
    let question = Signal::derive(move || {
        let ReaderPlace { is_brief, find, before } = place.get();
        Reading { is_brief, find, before, bead: bead.clone(), ..Reading::of(thread.get_value()) }
    });
    live_view(&[Topic::Costs], question, calls::transcript, move |found| page(found, thread, place, show))
}

fn page(
    found: Signal<Result<TranscriptView, Refusal>>,
    thread: StoredValue<Thread>,
    place: Signal<ReaderPlace>,
    show: Callback<ReaderPlace>,
) -> AnyView {
    let shown = Memo::new(move |_| found.get().ok());
    let numbers = move || {
        shown.read().iter().flat_map(|view| &view.transcript.messages).map(|one| one.number).collect::<Vec<_>>()
    };
    let turn_to = move |before| show.run(ReaderPlace { before, ..place.get_untracked() });
    // From what a search has found to the messages around it.
    let go_to = Callback::new(move |number: usize| {
        show.run(ReaderPlace { before: Some(number + AFTER_A_MATCH), ..ReaderPlace::default() })
    });
    let is_finding = Signal::derive(move || !place.read().find.trim().is_empty());
    let row = move |number: usize| {
        let own = Memo::new(move |last: Option<&Option<_>>| {
            let view = shown.read();
            let mut all = view.iter().flat_map(|view| view.transcript.messages.iter().zip(&view.html));
            let found = all.find(|(one, _)| one.number == number).map(|(one, html)| (one.clone(), html.clone()));
            found.or_else(|| last?.clone())
        });
        view! {
            {message(own, thread, subagents_messages)}
            {move || is_finding.get().then(|| view! { <button class="in-place" data-harmless on:click=move |_| go_to.run(number)>"Show in place"</button> })}
        }
    };
    let earlier = move || shown.read().as_ref().map_or(0, |view| view.transcript.earlier);
    let has_later = move || shown.read().as_ref().is_some_and(|view| view.transcript.has_later);
    let next_before = move || shown.read_untracked().as_ref().and_then(|view| view.transcript.next_before);
    let note = move || match found.get() {
        Err(cause) => Some(cause.to_string()),
        Ok(view) if view.transcript.messages.is_empty() => Some(view.transcript.problem.unwrap_or(
            if is_finding.get() { "No message has those words" } else { "Nothing has been said yet" }.into(),
        )),
        Ok(_) => None,
    };
    view! {
        <button class="button more" data-harmless hidden=move || earlier() == 0 on:click=move |_| turn_to(untrack(numbers).first().copied())>
            {move || counted(earlier(), "earlier message")}
        </button>
        <For each=numbers key=|number| *number children=row />
        {move || note().map(|note| view! { <p class="muted">{from_home(&note)} "."</p> })}
        <div class="buttons more" hidden=move || !has_later()>
            <button class="button" data-harmless on:click=move |_| turn_to(next_before())>"Later"</button>
            <button class="button" data-harmless on:click=move |_| turn_to(None)>"Latest"</button>
        </div>
    }
    .into_any()
}
