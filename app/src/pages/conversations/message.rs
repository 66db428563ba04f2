//! One message: a prompt or an answer as Markdown, or a tool's call folded with its result.

use forge_model::action::Refusal;
use forge_model::conversation::{Message, Reading, Role, Subagent, Thread, ToolUse, TranscriptView};
use forge_model::views::SafeHtml;

use crate::calls;
use crate::live::{from_home, live_view};
use crate::pages::diff::diff_lines;
use crate::prelude::*;
use crate::ui::Time;

type Shown = Memo<Option<(Message, Option<SafeHtml>)>>;

/// Each part is drawn again only when it changes, so that what is open or selected stays so. `nested` draws a subagent.
pub fn message(shown: Shown, thread: StoredValue<Thread>, nested: fn(Thread) -> AnyView) -> AnyView {
    let said = Memo::new(move |_| shown.get().map(|(message, html)| (message.role, message.at, message.text, html)));
    let body = move || {
        let (role, at, text, html) = said.get()?;
        let prose = view! { <div class="prose" inner_html=html.map(|html| html.0)></div> };
        Some(match role {
            Role::User => {
                let cost = move || {
                    shown.read().as_ref()?.0.totals.map(|totals| format!("{} for this turn", totals.cost_text()))
                };
                view! { <article class="said prompt"><p class="line muted"><strong>"Prompt"</strong> <Time at=Some(at) /> <span class="number">{cost}</span></p> {prose}</article> }.into_any()
            }
            Role::Assistant => view! { <article class="said">{prose}</article> }.into_any(),
            Role::System => view! { <p class="said aside-note">{text}</p> }.into_any(),
            Role::Tool => untrack(|| tool_use(text, shown, thread)),
        })
    };
    let subagents = move || shown.get().map(|(message, _)| message.subagents).unwrap_or_default();
    let subagent = move |Subagent { id, title, .. }| {
        let own = Thread { subagent: Some(id), ..thread.get_value() };
        let is_wanted = RwSignal::new(false);
        view! {
            <details class="file subagent">
                <summary on:click=move |_| want(is_wanted)><strong>"Subagent"</strong> <span>{title}</span></summary>
                {move || is_wanted.get().then(|| untrack(|| nested(own.clone())))}
            </details>
        }
    };
    view! { {body} <For each=subagents key=|one: &Subagent| one.id.clone() children=subagent /> }.into_any()
}

fn want(is_wanted: RwSignal<bool>) {
    is_wanted.maybe_update(|is_wanted| !std::mem::replace(is_wanted, true));
}

/// Its output is fetched when it is first opened. A short edit is open from the start.
fn tool_use(text: String, shown: Shown, thread: StoredValue<Thread>) -> AnyView {
    let Some((Message { number, tool: Some(ToolUse { name, diff, .. }), .. }, _)) = shown.get_untracked() else {
        return ().into_any();
    };
    let outcome = Memo::new(move |_| shown.read().as_ref()?.0.tool.as_ref().map(|tool| (tool.has_ended, tool.failed)));
    let mark = move || match outcome.get()? {
        (_, true) => Some(view! { <span class="chip level" data-level="warning">"failed"</span> }.into_any()),
        (false, _) => Some(view! { <span class="chip">"no result yet"</span> }.into_any()),
        _ => None,
    };
    let is_wanted = RwSignal::new(false);
    let has_its_diff = diff.is_some();
    let question = Signal::derive(move || {
        (
            Reading { before: Some(number + 1), limit: Some(1), is_in_full: true, ..Reading::of(thread.get_value()) },
            outcome.get(),
        )
    });
    let result = move |found: Signal<Result<TranscriptView, Refusal>>| {
        let parts = move || match found.get().map(|mut view| view.transcript.messages.pop()) {
            Ok(Some(Message { text, tool: Some(ToolUse { output, diff, failed, .. }), .. })) => {
                // The summary has only its first line, and an edit that worked has nothing to add to its diff.
                let command = diff.is_none().then_some(text);
                let output = output.filter(|output| !output.trim().is_empty() && (diff.is_none() || failed));
                view! {
                    {command.map(|command| view! { <pre class="command">{command}</pre> })}
                    {diff.filter(|_| !has_its_diff).map(|diff| diff_lines(&from_home(&diff)))}
                    {output.map(|output| view! { <pre class="steps" tabindex="0">{output}</pre> })}
                }
                .into_any()
            }
            Ok(_) => view! { <p class="muted">"It is no longer in the log."</p> }.into_any(),
            Err(cause) => view! { <p class="muted">{cause.to_string()} "."</p> }.into_any(),
        };
        parts.into_any()
    };
    view! {
        <details class="file tool-use" open=has_its_diff>
            <summary on:click=move |_| want(is_wanted)><strong>{name}</strong> <code>{from_home(text.lines().next().unwrap_or_default())}</code> {mark}</summary>
            {diff.map(|diff| diff_lines(&from_home(&diff)))}
            {move || is_wanted.get().then(|| untrack(|| live_view(&[], question, |(reading, _)| calls::transcript(reading), result)))}
        </details>
    }
    .into_any()
}
