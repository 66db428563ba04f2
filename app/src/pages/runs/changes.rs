//! What a review is of: the agent's report, the check's output, what was left out, and each changed file.

use forge_model::access::Right;
use forge_model::action::{Action, Refusal};
use forge_model::format::{bytes, counted};
use forge_model::ids::{CommitId, RunId};
use forge_model::run::line_comments::{LineComment, note_with};
use forge_model::run::{ChangesOf, Lane, LeftOut, Opinion, Outline, Replay, ReviewVerdict, RunOrder, WorkSpan};

use crate::actions::{Button, Form, use_actions};
use crate::calls;
use crate::line_comments::LineComments;
use crate::live::{from_home, live_view, may};
use crate::pages::changes::{Shown, files, opening, refusal};
use crate::prelude::*;
use crate::urls::{parameter, url, use_parameters};

/// `seen` is told which commit is shown.
pub fn changes(
    lane: Memo<Lane>,
    was_reviewed_before: Memo<bool>,
    seen: RwSignal<Option<CommitId>>,
    comments: LineComments,
) -> AnyView {
    let id = StoredValue::new(lane.read_untracked().run.spec.id.clone());
    let may_act = may(Right::Act);
    let takes_comments = Memo::new(move |_| may_act && lane.read().run.check_can_be_told().is_ok());
    let parameters = use_parameters();
    let has_two_spans = Memo::new(move |_| was_reviewed_before.get() && !lane.read().run.has_ended());
    let span = Memo::new(move |_| {
        let wants_all = parameter(&parameters.read(), "changes").is_some();
        if has_two_spans.get() && !wants_all { WorkSpan::SinceReview } else { WorkSpan::Whole }
    });
    let checked = Memo::new(move |_| {
        let run = &lane.read().run;
        let last = run.attempts.last().filter(|last| last.ended_at.is_some() && run.is_reviewable())?;
        Some((last.number, last.report.clone(), run.submission.as_ref().map(|work| work.commit.clone())))
    });
    let left_out = Memo::new(move |_| lane.read().run.submission.clone().map(|work| work.left_out).unwrap_or_default());
    let outline = move |span: WorkSpan| {
        let of = ChangesOf::Run(id.get_value(), span);
        seen.set(None);
        live_view(&[], Signal::stored(of.clone()), calls::changes, move |found: Signal<Result<Outline, Refusal>>| {
            Effect::new(move || seen.set(found.read().as_ref().ok().map(|changes| changes.commit.clone())));
            let of = of.clone();
            let shown = move || {
                let comments = takes_comments.get().then_some(comments);
                found.get().map_or_else(refusal, |changes| untrack(|| files(of.clone(), changes, comments)))
            };
            shown.into_any()
        })
    };
    let tab = move |label: &'static str, own: WorkSpan| {
        let all = (own == WorkSpan::Whole).then(|| ("changes", "all".to_owned()));
        let href = url("/runs", [("run", id.get_value().to_string())].into_iter().chain(all));
        view! { <a class="tab" href=href data-noscroll aria-current=move || (span.get() == own).then_some("page")>{label}</a> }
    };
    let check = |found: Signal<Result<Replay, Refusal>>| {
        let shown = |output| view! { <details class="file"><summary>"The check's output"</summary> <pre class="steps" tabindex="0">{output}</pre></details> };
        (move || found.get().ok()?.check_output.map(shown)).into_any()
    };
    let section = move |(attempt, report, _): (usize, String, _)| {
        view! {
            {second_opinion(lane, comments)}
            <Show when=move || !left_out.read().is_empty()>
                <section aria-label="Not in the merge">
                    <h3>"Not in the merge"</h3>
                    <p class="muted">{move || fate_of_the_rest(&lane.read())}</p>
                    <For each=move || left_out.get() key=|item| (item.path.clone(), item.version) children=move |item| apart(lane, item) />
                </section>
            </Show>
            <section aria-label="Changes">
                <h3>"Changes"</h3>
                {(!report.is_empty()).then(|| view! { <p class="last-said">{report}</p> })}
                {live_view(&[], Signal::stored((id.get_value(), attempt)), |(id, attempt)| calls::replay(id, attempt), check)}
                <Show when=move || has_two_spans.get()>
                    <nav class="tabs spans" aria-label="Which changes">{tab("Since the last review", WorkSpan::SinceReview)} {tab("All changes", WorkSpan::Whole)}</nav>
                </Show>
                {move || { let span = span.get(); untrack(|| outline(span)) }}
            </section>
        }
    };
    view! { {move || checked.get().map(|found| untrack(|| section(found)))} {unsent_bar(id.get_value(), comments, takes_comments)} }.into_any()
}

/// It stays in sight, and lists all the comments, since a line that has changed no longer shows its own.
fn unsent_bar(run: RunId, comments: LineComments, can_be_sent: Memo<bool>) -> AnyView {
    let actions = use_actions();
    let count = Memo::new(move |_| comments.all().len());
    let listed = move |LineComment { line, words }| {
        let label = format!("Remove the comment on {}", line.name());
        view! { <li><p><code>{line.name()}</code> " " {words}</p> <button class="close" aria-label=label on:click=move |_| comments.remove(&line)></button></li> }
    };
    view! {
        <div class="unsent" hidden=move || count.get() == 0 || !can_be_sent.get()>
            <details class="file">
                <summary>{move || counted(count.get(), "comment")} ", not sent yet"</summary>
                <ul class="line-comments">{move || comments.all().into_iter().map(listed).collect_view()}</ul>
                <p class="muted">"Send or remove them before you approve."</p>
            </details>
            <Button label="Send back…" is_primary=true is_harmless=true on_press=move || actions.ask(Form::NeedsWork(run.clone())) />
        </div>
    }
    .into_any()
}

fn second_opinion(lane: Memo<Lane>, comments: LineComments) -> AnyView {
    let actions = use_actions();
    let opinion = Memo::new(move |_| lane.read().run.opinion().cloned());
    let shown = move |Opinion { verdict, findings, .. }| {
        let general = format!("A reviewer found these faults:\n{findings}");
        let send = move || {
            let order = RunOrder::NeedsWork { note: note_with(&general, untrack(|| comments.all())) };
            actions.submit(Action::Direct { run: lane.read_untracked().run.spec.id.clone(), order });
        };
        let can_be_sent = verdict == ReviewVerdict::Objected && !lane.read_untracked().run.has_ended();
        let is_off = Signal::derive(move || !lane.read().run.has_passed());
        view! {
            <section class="opinion" aria-label="Second opinion">
                <h3 class:doubted=verdict != ReviewVerdict::Passed>{verdict.sentence()}</h3>
                {(!findings.is_empty()).then(|| view! { <p class="last-said">{findings.clone()}</p> })}
                {can_be_sent.then(|| view! { <Button label="Send these to the agent" is_off on_press=send /> })}
            </section>
        }
    };
    (move || opinion.get().map(shown)).into_any()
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
        true => opening(ChangesOf::Run(run, WorkSpan::Whole), item.path, heading.into_any(), Shown::Text),
        false => view! { <div class="file"><div class="file-line">{heading}</div></div> }.into_any(),
    };
    view! { <div class="apart">{row} {button}</div> }.into_any()
}
