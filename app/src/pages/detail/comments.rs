//! A task's comments, and the box for a new one.

use forge_model::action::{Action, Refusal, TaskChange};
use forge_model::format::{counted, or_unknown};
use forge_model::ids::TaskKey;
use forge_model::views::{ShownComment, TaskDetail};
use leptos::html::Textarea;
use web_sys::KeyboardEvent;

use super::{can_write, part};
use crate::actions::{Refusals, perform};
use crate::drafts::Draft;
use crate::live::use_live;
use crate::prelude::*;
use crate::ui::Time;

pub fn comments(detail: Memo<TaskDetail>) -> AnyView {
    let can_write = can_write(detail);
    let task = detail.read_untracked().row.key();
    view! {
        <section aria-label="Comments" hidden=move || !can_write.get() && detail.read().comment_count == 0>
            <h3>"Comments"</h3>
            {part(detail, |detail| (detail.comments.clone(), detail.comment_count), list)}
            <Show when=move || can_write.get()>{comment_box(task.clone())}</Show>
        </section>
    }
    .into_any()
}

fn list((comments, count): (Vec<ShownComment>, usize)) -> AnyView {
    let earlier = (count > comments.len()).then(|| count - comments.len());
    let comment = |ShownComment { author, at, html }| {
        view! {
            <article class="comment">
                <header><strong>{or_unknown(author)}</strong> <Time at /></header>
                <div class="prose" inner_html=html.0></div>
            </article>
        }
    };
    view! {
        {earlier.map(|earlier| view! { <p class="muted">{counted(earlier, "earlier comment")} " not shown"</p> })}
        {comments.into_iter().map(comment).collect_view()}
    }
    .into_any()
}

fn comment_box(task: TaskKey) -> AnyView {
    let live = use_live();
    let field = NodeRef::<Textarea>::new();
    let is_busy = RwSignal::new(false);
    let refusals = RwSignal::new(Vec::<Refusal>::new());
    let draft = StoredValue::new(Draft::of(format_args!("comment on {}/{}", task.workspace, task.id)));
    let task = StoredValue::new(task);
    let send = move || {
        if is_busy.get() || !live.is_live() {
            return;
        }
        let Some(field) = field.get() else { return };
        let task = task.get_value();
        let change = TaskChange::Comment { text: field.value() };
        refusals.set(change.check_limits().err().into_iter().collect());
        if !refusals.read().is_empty() {
            return;
        }
        is_busy.set(true);
        let draft = draft.get_value();
        leptos::task::spawn_local(async move {
            let report = perform(Action::change(task, change)).await;
            if report.refused.is_empty() {
                field.set_value("");
                draft.discard();
            }
            refusals.try_set(report.refused);
            is_busy.try_set(false);
        });
    };
    field.on_load(move |field| draft.read_value().restore(&field));
    view! {
        <form class="comment-box" on:submit=move |event| { event.prevent_default(); send(); }>
            <textarea
                rows="2"
                aria-label="Comment"
                placeholder="Write a comment, in Markdown"
                readonly=is_busy
                node_ref=field
                on:input=move |event| draft.read_value().keep(&event_target_value(&event))
                on:keydown=move |event: KeyboardEvent| {
                    if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
                        send();
                    }
                }
            ></textarea>
            <Refusals refusals />
            <button class="button" disabled=move || !live.is_live()>{move || if is_busy.get() { "Sending…" } else { "Comment" }}</button>
        </form>
    }
    .into_any()
}
