//! The audit log: who changed what, and what came of it.

use forge_model::access::Right;
use forge_model::action::{AuditEntry, Outcome, Refusal};
use forge_model::live::Topic;

use crate::calls;
use crate::live::from_home;
use crate::live::{live_view, may};
use crate::prelude::*;
use crate::ui::{Empty, PageHeader, Rows, Time};

#[component]
pub fn AuditPage() -> impl IntoView {
    let log = match may(Right::SeeScreens) {
        true => live_view(&[Topic::Activity], Signal::stored(()), |()| calls::audit(), content),
        false => view! { <Empty title="Your link does not show the audit log"><p>"It quotes prompts and messages."</p></Empty> }.into_any(),
    };
    view! { <PageHeader title="Audit" /> {log} }
}

fn content(log: Signal<Result<Vec<AuditEntry>, Refusal>>) -> AnyView {
    let rows = Memo::new(move |_| log.get().unwrap_or_default());
    let nothing = move || {
        match log.get() {
        Ok(_) => view! { <Empty title="Nothing has been changed through FORGE"><p>"Each change appears here, with who made it."</p></Empty> }.into_any(),
        Err(cause) => view! { <Empty title="The audit log cannot be read"><p>{cause.to_string()} "."</p></Empty> }.into_any(),
    }
    };
    view! {
        <Show when=move || !rows.read().is_empty() fallback=move || nothing>
            <table class="table audit">
                <thead><tr><th class="when">"When"</th> <th class="who">"Who"</th> <th class="via">"From"</th> <th class="what">"What"</th> <th class="outcome">"Outcome"</th></tr></thead>
                <Rows rows key=|entry: &AuditEntry| entry.id.clone() cells />
            </table>
            <p class="footnote">"These are the latest, up to 200. " <code>"forge audit"</code> " lists all."</p>
        </Show>
    }
    .into_any()
}

fn cells(AuditEntry { at, by, via, title, steps, outcome, result, .. }: AuditEntry) -> AnyView {
    let spaced = |word: String| word.replace('_', " ").replace("mcp", "MCP");
    view! {
        <td class="when"><Time at=Some(at) /></td>
        <td class="who">{by}</td>
        <td class="via capital">{spaced(via.to_string())}</td>
        <td class="what">
            <details>
                <summary>{from_home(&title)}</summary>
                <ul class="steps">{steps.into_iter().map(|step| view! { <li>{step}</li> }).collect_view()}</ul>
                {result.into_iter().map(|line| view! { <p class="muted">{from_home(&line)} "."</p> }).collect_view()}
            </details>
        </td>
        <td class="outcome capital" class:caution=outcome != Outcome::Done>{spaced(outcome.to_string())}</td>
    }
    .into_any()
}
