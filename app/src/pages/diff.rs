//! A diff in colour. In a review, a press on a line opens a comment under it.

use forge_model::run::line_comments::{CommentedLine, DiffLine, numbered};
use leptos::html::Textarea;

use crate::line_comments::LineComments;
use crate::prelude::*;

fn sign(line: &str) -> Option<String> {
    line.get(..1).map(String::from)
}

pub fn diff_lines(diff: &str) -> AnyView {
    let line = |line: &str| view! { <span data-change=sign(line)>{format!("{line}\n")}</span> };
    view! { <pre class="diff" tabindex="0">{diff.lines().map(line).collect_view()}</pre> }.into_any()
}

/// One file's hunks, with the numbers of their lines.
pub fn diff_to_comment_on(path: &str, hunks: &str, comments: LineComments) -> AnyView {
    let line = |DiffLine { text, number }: DiffLine<'_>| match number {
        Some(number) => commentable(CommentedLine { path: path.into(), number, text: text.into() }, comments),
        None => view! { <span data-change=sign(text)>{text.to_owned()}</span> }.into_any(),
    };
    view! { <div class="diff numbered">{numbered(hunks).into_iter().map(line).collect_view()}</div> }.into_any()
}

fn commentable(line: CommentedLine, comments: LineComments) -> AnyView {
    let CommentedLine { number, text, .. } = line.clone();
    let label = format!("Comment on {}", line.name());
    let line = StoredValue::new(line);
    let is_open = Memo::new(move |_| comments.words_on(&line.read_value()).is_some());
    view! {
        <span class="code-line" data-change=sign(&text)>
            <button type="button" data-harmless data-line=number aria-label=label on:click=move |_| comments.open(line.get_value())></button>
            {text.clone()}
        </span>
        {move || is_open.get().then(|| untrack(|| editor(line, comments)))}
    }
    .into_any()
}

/// It keeps each letter as it is typed, so there is nothing to save.
fn editor(line: StoredValue<CommentedLine>, comments: LineComments) -> AnyView {
    let words = comments.words_on(&line.read_value()).unwrap_or_default();
    let field = NodeRef::<Textarea>::new();
    if words.is_empty() {
        field.on_load(|field| request_animation_frame(move || drop(field.focus())));
    }
    view! {
        <div class="line-comment">
            <textarea rows="2" aria-label=format!("Your comment on {}", line.read_value().name()) placeholder="What should change here?" node_ref=field
                prop:value=words on:input=move |event| comments.write(line.get_value(), event_target_value(&event))></textarea>
            <button type="button" class="close" aria-label="Remove this comment" on:click=move |_| comments.remove(&line.get_value())></button>
        </div>
    }
    .into_any()
}
