//! Changed files, each of which opens on its diff.

use forge_model::action::Refusal;
use forge_model::format::bytes;
use forge_model::run::{ChangedFile, ChangesOf, FileChange, FileDiff, Outline};

use super::diff::{diff_lines, diff_to_comment_on};
use crate::calls;
use crate::line_comments::LineComments;
use crate::live::{from_home, live_view};
use crate::prelude::*;

/// How a file's text is shown.
#[derive(Debug, Clone, Copy)]
pub enum Shown {
    Text,
    Diff,
    DiffWith(LineComments),
}

/// With `comments`, their lines can be commented on.
pub fn files(
    of: ChangesOf,
    Outline { summary, files, opened, .. }: Outline,
    comments: Option<LineComments>,
) -> AnyView {
    let shown = comments.map_or(Shown::Diff, Shown::DiffWith);
    let file = |file: ChangedFile| {
        let counts = file.lines_added.zip(file.lines_removed);
        let change = match (&file.old_path, file.change) {
            (Some(old), _) => format!("was {old} · "),
            (None, FileChange::Changed) => String::new(),
            (None, change) => format!("{change} · "),
        };
        let counts = counts.map_or("binary".into(), |(added, removed)| format!("+{added} −{removed}"));
        let size = file.size.map(|size| format!(" · {}", bytes(size)));
        let heading =
            view! { <code>{file.path.clone()}</code> <span class="muted number">{change} {counts} {size}</span> };
        match opened.iter().find(|diff| diff.path == file.path) {
            Some(diff) => {
                view! { <details class="file" open><summary>{heading}</summary> {lines(diff, shown)}</details> }
                    .into_any()
            }
            None => opening(of.clone(), file.path, heading.into_any(), shown),
        }
    };
    let summary = if summary.is_empty() { "No file has changed.".into() } else { summary };
    let hint = (comments.is_some() && !files.is_empty()).then_some(". Press a line's number to comment on it.");
    view! { <p class="muted">{summary} {hint}</p> {files.into_iter().map(file).collect_view()} }.into_any()
}

/// A file's line, which fetches its text when it is first opened.
pub fn opening(of: ChangesOf, path: String, heading: AnyView, shown: Shown) -> AnyView {
    let is_wanted = RwSignal::new(false);
    let text = move |found: Signal<Result<FileDiff, Refusal>>| {
        (move || found.get().map_or_else(refusal, |file| lines(&file, shown))).into_any()
    };
    let content = move || {
        let question = Signal::stored((of.clone(), path.clone()));
        is_wanted.get().then(|| untrack(|| live_view(&[], question, |(of, path)| calls::file(of, path), text)))
    };
    let want = move |_| {
        if !is_wanted.get_untracked() {
            is_wanted.set(true);
        }
    };
    view! { <details class="file"><summary on:click=want>{heading}</summary> {content}</details> }.into_any()
}

fn lines(FileDiff { path, patch, is_cut }: &FileDiff, shown: Shown) -> AnyView {
    // A renamed or binary file, or a change of mode, has only its header.
    let hunks = &patch[patch.find("\n@@").or(patch.find('\n')).map_or(0, |end| end + 1)..];
    let text = match shown {
        Shown::Text => view! { <pre class="diff" tabindex="0"><span>{patch.clone()}</span></pre> }.into_any(),
        Shown::Diff => diff_lines(hunks),
        Shown::DiffWith(comments) => diff_to_comment_on(path, hunks, comments),
    };
    view! { {text} {is_cut.then(|| view! { <p class="caution">"The rest of this file is too long to show."</p> })} }
        .into_any()
}

pub fn refusal(cause: Refusal) -> AnyView {
    view! { <p class="muted">{from_home(&cause.to_string())} "."</p> }.into_any()
}
