//! Changed files, each of which opens on its diff.

use forge_model::action::Refusal;
use forge_model::format::bytes;
use forge_model::run::{ChangedFile, ChangesOf, FileChange, FileDiff, Outline};

use crate::calls;
use crate::live::{from_home, live_view};
use crate::prelude::*;

pub fn files(of: ChangesOf, Outline { summary, files, opened, .. }: Outline) -> AnyView {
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
                view! { <details class="file" open><summary>{heading}</summary> {lines(diff, true)}</details> }
                    .into_any()
            }
            None => opening(of.clone(), file.path, heading.into_any(), true),
        }
    };
    let summary = if summary.is_empty() { "No file has changed.".into() } else { summary };
    view! { <p class="muted">{summary}</p> {files.into_iter().map(file).collect_view()} }.into_any()
}

/// A file's line, which fetches its text when it is first opened.
pub fn opening(of: ChangesOf, path: String, heading: AnyView, is_a_diff: bool) -> AnyView {
    let is_wanted = RwSignal::new(false);
    let text = move |found: Signal<Result<FileDiff, Refusal>>| {
        (move || found.get().map_or_else(refusal, |file| lines(&file, is_a_diff))).into_any()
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

fn lines(FileDiff { patch, is_cut, .. }: &FileDiff, is_a_diff: bool) -> AnyView {
    // A renamed or binary file, or a change of mode, has only its header.
    let start = if is_a_diff { patch.find("\n@@").or(patch.find('\n')).map_or(0, |end| end + 1) } else { 0 };
    let text = &patch[start..];
    view! {
        {if is_a_diff { diff_lines(text) } else { view! { <pre class="diff" tabindex="0"><span>{text.to_owned()}</span></pre> }.into_any() }}
        {is_cut.then(|| view! { <p class="caution">"The rest of this file is too long to show."</p> })}
    }
    .into_any()
}

pub fn diff_lines(diff: &str) -> AnyView {
    let line = |line: &str| view! { <span data-change=line.get(..1).map(String::from)>{format!("{line}\n")}</span> };
    view! { <pre class="diff" tabindex="0">{diff.lines().map(line).collect_view()}</pre> }.into_any()
}

pub fn refusal(cause: Refusal) -> AnyView {
    view! { <p class="muted">{from_home(&cause.to_string())} "."</p> }.into_any()
}
