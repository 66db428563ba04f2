//! What a review is of: the agent's report, the check's output, what was left out, and each changed file.

use forge_model::action::{Action, Refusal};
use forge_model::format::bytes;
use forge_model::ids::{CommitId, RunId};
use forge_model::run::{ChangedFile, FileChange, FileDiff, Lane, LeftOut, Outline, Replay, RunOrder};

use crate::actions::{Button, use_actions};
use crate::calls;
use crate::live::from_home;
use crate::live::live_view;
use crate::prelude::*;

/// `seen` is told which commit is shown.
pub fn changes(lane: Memo<Lane>, seen: RwSignal<Option<CommitId>>) -> AnyView {
    let id = StoredValue::new(lane.read_untracked().run.spec.id.clone());
    let checked = Memo::new(move |_| {
        let run = &lane.read().run;
        let last = run.attempts.last().filter(|last| last.ended_at.is_some() && run.is_reviewable())?;
        Some((last.number, last.report.clone(), run.submission.as_ref().map(|work| work.commit.clone())))
    });
    let left_out = Memo::new(move |_| lane.read().run.submission.clone().map(|work| work.left_out).unwrap_or_default());
    let outline = move |found: Signal<Result<Outline, Refusal>>| {
        Effect::new(move || seen.set(found.read().as_ref().ok().map(|changes| changes.commit.clone())));
        (move || found.get().map_or_else(refusal, |changes| untrack(|| files(id.get_value(), changes)))).into_any()
    };
    let check = |found: Signal<Result<Replay, Refusal>>| {
        let shown = |output| view! { <details class="file"><summary>"The check's output"</summary> <pre class="steps" tabindex="0">{output}</pre></details> };
        (move || found.get().ok()?.check_output.map(shown)).into_any()
    };
    let section = move |(attempt, report, _): (usize, String, _)| {
        view! {
            <Show when=move || !left_out.read().is_empty()>
                <section aria-label="Not in the merge">
                    <h3>"Not in the merge"</h3>
                    <p class="muted">{move || fate_of_the_rest(&lane.read())}</p>
                    <For each=move || left_out.get() key=|item| (item.path.clone(), item.version) children=move |item| apart(lane, item) />
                </section>
            </Show>
            <section aria-label="Changes">
                <h3>"Changes"</h3>
                {(!report.is_empty()).then(|| view! { <p class="report">{report}</p> })}
                {live_view(&[], Signal::stored((id.get_value(), attempt)), |(id, attempt)| calls::replay(id, attempt), check)}
                {live_view(&[], Signal::stored(id.get_value()), calls::changes, outline)}
            </section>
        }
    };
    (move || checked.get().map(|found| untrack(|| section(found)))).into_any()
}

fn refusal(cause: Refusal) -> AnyView {
    view! { <p class="muted">{cause.to_string()} "."</p> }.into_any()
}

fn fate_of_the_rest(Lane { run, .. }: &Lane) -> String {
    let left_out = || run.submission.iter().flat_map(|work| &work.left_out);
    let kept = match &run.kept {
        Some(folder) if run.has_ended() => format!("What the agent wrote is kept in {}.", from_home(folder)),
        _ if run.has_ended() || left_out().all(|item| item.why.is_disposable()) => String::new(),
        _ => "After the merge, FORGE keeps what the agent wrote.".into(),
    };
    match left_out().any(|item| item.why.is_disposable()) {
        true => format!("{kept} Dependencies and build output are not kept."),
        false => kept,
    }
}

fn apart(lane: Memo<Lane>, item: LeftOut) -> AnyView {
    let actions = use_actions();
    let run = lane.read_untracked().run.spec.id.clone();
    let include = Action::Direct { run: run.clone(), order: RunOrder::Include { paths: vec![item.path.clone()] } };
    let is_off = Signal::derive(move || lane.read().run.check_can_include().is_err());
    let is_offered = item.why.can_be_included() && !lane.read_untracked().run.has_ended();
    let button = is_offered
        .then(|| view! { <Button label="Include…" is_off on_press=move || actions.submit(include.clone()) /> });
    let is_held_back = item.why.is_held_back();
    let heading = view! {
        <code>{item.path.clone()}</code>
        <span class="muted number">{item.size.map(bytes)}</span>
        <span class="why" class:held=is_held_back>{if is_held_back { "Held back: " } else { "Left out: " }} {item.why.to_string()}</span>
    };
    let is_a_file = !item.path.ends_with('/') && item.size.is_some();
    let row = match is_a_file {
        true => opening(run, item.path, heading.into_any(), false),
        false => view! { <div class="file"><div class="file-line">{heading}</div></div> }.into_any(),
    };
    view! { <div class="apart">{row} {button}</div> }.into_any()
}

fn files(run: RunId, Outline { summary, files, opened, .. }: Outline) -> AnyView {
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
            None => opening(run.clone(), file.path, heading.into_any(), true),
        }
    };
    let summary = if summary.is_empty() { "No file has changed.".into() } else { summary };
    view! { <p class="muted">{summary}</p> {files.into_iter().map(file).collect_view()} }.into_any()
}

/// A file's line, which fetches its text when it is first opened.
fn opening(run: RunId, path: String, heading: AnyView, is_a_diff: bool) -> AnyView {
    let is_wanted = RwSignal::new(false);
    let text = move |found: Signal<Result<FileDiff, Refusal>>| {
        (move || found.get().map_or_else(refusal, |file| lines(&file, is_a_diff))).into_any()
    };
    let content = move || {
        let question = Signal::stored((run.clone(), path.clone()));
        is_wanted.get().then(|| untrack(|| live_view(&[], question, |(run, path)| calls::file(run, path), text)))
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
    let line = |line: &str| {
        let change = line.get(..1).filter(|_| is_a_diff).map(String::from);
        view! { <span data-change=change>{format!("{line}\n")}</span> }
    };
    view! {
        <pre class="diff" tabindex="0">{patch[start..].lines().map(line).collect_view()}</pre>
        {is_cut.then(|| view! { <p class="caution">"The rest of this file is too long to show."</p> })}
    }
    .into_any()
}
