//! A run's attempts, and one of them step by step: its prompt, what it said and did, and how it ended.

use forge_model::action::Refusal;
use forge_model::format::{compact, counted, lasted, or_unknown};
use forge_model::run::{Attempt, AttemptStep, Outcome, Replay, RunDetail};

use super::lanes::gist;
use crate::calls;
use crate::live::live_view;
use crate::prelude::*;
use crate::urls::{parameter, url, use_parameters};

pub fn attempts(detail: Memo<RunDetail>) -> AnyView {
    let parameters = use_parameters();
    let all = Memo::new(move |_| detail.read().lane.run.attempts.clone());
    let number = move |name| parameter(&parameters.read(), name)?.parse::<usize>().ok();
    let chosen = Memo::new(move |_| {
        let all = all.read();
        all.iter().find(|one| Some(one.number) == number("attempt")).or(all.last()).cloned()
    });
    let id = move || detail.read_untracked().lane.run.spec.id.clone();
    let step_url = Callback::new(move |(attempt, step): (usize, Option<usize>)| {
        let place = [("run", id().to_string()), ("attempt", attempt.to_string())];
        url("/runs", place.into_iter().chain(step.map(|step| ("step", step.to_string()))))
    });
    let line = move |attempt: Attempt| {
        let Attempt { number, started_at, ended_at, totals, .. } = attempt;
        let is_chosen = move || chosen.read().as_ref().is_some_and(|one| one.number == number).then_some("true");
        view! {
            <a href=step_url.run((number, None)) aria-current=is_chosen data-noscroll>
                <span class="muted number">{number}</span>
                <span>{attempt.summary()}</span>
                <span class="muted number">{ended_at.map(|end| lasted(started_at, end))}</span>
                <span class="number">{totals.cost_or_unknown()}</span>
            </a>
        }
    };
    // An attempt that is going on is asked for again with each step.
    let question = Signal::derive(move || {
        let (number, end) = chosen.get().map_or((0, None), |one| (one.number, one.ended_at));
        let rejection = chosen.get().and_then(|one| one.rejection);
        (id(), number, end, rejection, detail.read().lane.latest_step.clone().filter(|_| end.is_none()))
    });
    let step = Memo::new(move |_| number("step"));
    let shown = move |found: Signal<Result<Replay, Refusal>>| {
        let replay = move || match found.get().map(|replay| (replay, chosen.get())) {
            Ok((replay, Some(attempt))) => steps(replay, attempt, step.get(), step_url),
            Ok(_) => ().into_any(),
            Err(cause) => view! { <p class="muted">{cause.to_string()} "."</p> }.into_any(),
        };
        replay.into_any()
    };
    view! {
        <Show when=move || !all.read().is_empty()>
            <section><h3>"Attempts"</h3> <nav class="entries attempts" aria-label="Attempts">{move || all.get().into_iter().map(line).collect_view()}</nav></section>
            <section aria-label="Replay">{live_view(&[], question, |(id, number, ..)| calls::replay(id, number), shown)}</section>
        </Show>
    }
    .into_any()
}

/// Step 0 is the prompt, and the one after the agent's last is the end.
fn steps(
    replay: Replay,
    attempt: Attempt,
    open: Option<usize>,
    step_url: Callback<(usize, Option<usize>), String>,
) -> AnyView {
    let number = replay.attempt;
    let last = replay.steps.len() + usize::from(attempt.outcome.is_some());
    let entry = |index: usize, at: String, title: AnyView, has_failed: bool, full: &dyn Fn() -> String| {
        let is_open = open == Some(index);
        view! {
            <a href=step_url.run((number, (!is_open).then_some(index))) aria-current=is_open.then_some("step") data-noscroll>
                <span class="muted number">{at}</span>
                <span>{has_failed.then(|| view! { <span class="chip level" data-level="warning">"failed"</span> " " })} {title}</span>
            </a>
            {is_open.then(|| view! { <pre class="steps" tabindex="0">{full()}</pre> })}
        }
        .into_any()
    };
    let since_start = |at| lasted(attempt.started_at, at);
    let prompt = entry(0, String::new(), format!("Prompt, {:.12}", attempt.context_hash).into_any(), false, &|| {
        replay.prompt.clone()
    });
    let step = |(index, step): (usize, &AttemptStep)| {
        entry(index + 1, since_start(step.at), gist(step), step.failed, &|| {
            format!("{}\n\n{}", step.text.trim_end(), step.output).trim_end().into()
        })
    };
    let end = attempt.outcome.as_ref().zip(attempt.ended_at).map(|(outcome, at)| {
        let totals = attempt.totals;
        let full = || {
            let usage = format!("{} tokens in {}", compact(totals.tokens()), counted(totals.calls as usize, "call"));
            let check = replay.check_output.as_ref().map(|output| format!("\n\nThe check's output:\n{output}"));
            let detail =
                if let Outcome::Failed { detail, .. } = outcome { format!("\n\n{detail}") } else { String::new() };
            let landing = attempt.rejection.as_ref().map(|rejection| {
                let output = replay.landing_output.as_ref().unwrap_or(&rejection.detail);
                format!("\n\nIn the landing queue:\n{output}")
            });
            format!(
                "Exit status: {}\nCost: {}, for {usage}{}{}",
                or_unknown(attempt.exit_status),
                totals.cost_or_unknown(),
                check.unwrap_or(detail),
                landing.unwrap_or_default()
            )
        };
        entry(last, since_start(at), attempt.summary().into_any(), false, &full)
    });
    let to = |words: &'static str, step: Option<usize>| {
        let href = step.filter(|&step| step <= last).map(|step| step_url.run((number, Some(step))));
        view! { <a class="button" aria-disabled=href.is_none().then_some("true") href=href.clone() data-noscroll>{words}</a> }
    };
    view! {
        <h3>
            {format!("Attempt {number}, step by step")}
            <span class="stepper">
                {to("Previous", open.and_then(|step| step.checked_sub(1)))}
                {to("Next", Some(open.map_or(0, |step| step.saturating_add(1))))}
            </span>
        </h3>
        <div class="entries replay">
            {prompt}
            {(replay.skipped > 0).then(|| view! { <p class="muted">{counted(replay.skipped, "earlier step")} " left out"</p> })}
            {replay.steps.iter().enumerate().map(step).collect_view()}
            {end}
        </div>
    }
    .into_any()
}
