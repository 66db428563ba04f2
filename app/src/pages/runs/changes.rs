//! What a review is of: the agent's report, the check's output and the diff.

use forge_model::action::Refusal;
use forge_model::run::{Changes, Lane, Outcome, Replay};

use crate::calls;
use crate::live::live_view;
use crate::prelude::*;

/// `seen` is told which commit is shown.
pub fn changes(lane: Memo<Lane>, seen: RwSignal<Option<String>>) -> AnyView {
    let succeeded = Memo::new(move |_| {
        let last = lane.read().run.attempts.last().cloned()?;
        (last.outcome == Some(Outcome::Succeeded)).then_some((last.number, last.report))
    });
    let id = move || lane.read_untracked().run.charter.id.clone();
    // A refused merge may be because the branch has changed.
    let question = Signal::derive(move || (id(), lane.read().run.since, lane.read().run.reason.clone()));
    let diff = move |found: Signal<Result<Changes, Refusal>>| {
        Effect::new(move || seen.set(found.read().as_ref().ok().map(|changes| changes.commit.clone())));
        (move || {
            found.get().map_or_else(|cause| view! { <p class="muted">{cause.to_string()} "."</p> }.into_any(), files)
        })
        .into_any()
    };
    let check = |found: Signal<Result<Replay, Refusal>>| {
        let shown = |output| view! { <details class="file"><summary>"The check's output"</summary> <pre class="steps" tabindex="0">{output}</pre></details> };
        (move || found.get().ok()?.check_output.map(shown)).into_any()
    };
    let section = move |(attempt, report): (usize, String)| {
        view! {
            <section aria-label="Changes">
                <h3>"Changes"</h3>
                <p class="report">{report}</p>
                {live_view(&[], Signal::stored((id(), attempt)), |(id, attempt)| calls::replay(id, attempt), check)}
                {live_view(&[], question, |(id, ..)| calls::changes(id), diff)}
            </section>
        }
    };
    (move || succeeded.get().map(|found| untrack(|| section(found)))).into_any()
}

fn files(Changes { summary, patch, is_cut, .. }: Changes) -> AnyView {
    let file = |text: &str| {
        let (header, hunks) = text.find("\n@@").map_or((text, ""), |start| (&text[..start], &text[start + 1..]));
        let first = header.lines().next().unwrap_or_default();
        let name = first.rsplit_once(" b/").map_or(first, |(_, name)| name).to_owned();
        // A renamed or binary file, or a change of mode, has only its header.
        let lines = if hunks.is_empty() { header.split_once('\n').unwrap_or_default().1 } else { hunks }.lines();
        let line =
            |line: &str| view! { <span data-change=line.get(..1).map(String::from)>{format!("{line}\n")}</span> };
        view! { <details class="file" open><summary><code>{name}</code></summary> <pre class="diff" tabindex="0">{lines.map(line).collect_view()}</pre></details> }
    };
    let summary = if summary.is_empty() { "No file has changed.".into() } else { summary };
    view! {
        <p class="muted">{summary}</p>
        {patch.split("\ndiff --git ").filter(|text| !text.is_empty()).map(file).collect_view()}
        {is_cut.then(|| view! { <p class="caution">"The rest is too long to show. Look at the branch with git."</p> })}
    }
    .into_any()
}
