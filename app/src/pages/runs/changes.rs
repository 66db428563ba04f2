//! What a review is of: the agent's report, the check's output, what was left out, and each changed file.

use forge_model::action::{Action, Refusal};
use forge_model::format::bytes;
use forge_model::ids::CommitId;
use forge_model::run::{ChangesOf, Lane, LeftOut, Outline, Replay, RunOrder};

use crate::actions::{Button, use_actions};
use crate::calls;
use crate::live::from_home;
use crate::live::live_view;
use crate::pages::changes::{files, opening, refusal};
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
        (move || found.get().map_or_else(refusal, |changes| untrack(|| files(ChangesOf::Run(id.get_value()), changes))))
            .into_any()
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
                {live_view(&[], Signal::stored(ChangesOf::Run(id.get_value())), calls::changes, outline)}
            </section>
        }
    };
    (move || checked.get().map(|found| untrack(|| section(found)))).into_any()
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
        true => opening(ChangesOf::Run(run), item.path, heading.into_any(), false),
        false => view! { <div class="file"><div class="file-line">{heading}</div></div> }.into_any(),
    };
    view! { <div class="apart">{row} {button}</div> }.into_any()
}
