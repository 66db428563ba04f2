//! Tools' failures, and the workers' and models' records.

use forge_model::activity::{FeedQuery, Kind, Level};
use forge_model::format::{duration, grouped, or_unknown};
use forge_model::metrics::{ENOUGH, Median, MetricsView, RecordRow, Share};

use crate::prelude::*;
use crate::ui::{Empty, Panel, Rows};
use crate::urls;

pub fn tools(view: Signal<MetricsView>) -> AnyView {
    let rows = Memo::new(move |_| view.read().tools.clone());
    let cells = |(tool, share): (String, Share)| {
        let failures =
            FeedQuery { kind: Some(Kind::Tool), level: Level::Warning, search: tool.clone(), ..FeedQuery::default() };
        view! {
            <th scope="row"><a class="row-link" href=urls::logs(&failures)>{tool}</a></th>
            <td class="figure number">{or_unknown(share.percent())}</td>
            <td class="figure number muted">{grouped(share.count as u64)} " of " {grouped(share.of as u64)}</td>
        }
        .into_any()
    };
    let nothing = || view! { <Empty title="No tool calls in this period"><p>"They are counted as the workers make them."</p></Empty> };
    view! {
        <Panel id="tools" title="Tool errors" aside=|| "As far back as the logs go">
            <Show when=move || !rows.read().is_empty() fallback=nothing>
                <table class="table measures">
                    <thead><tr><th>"Tool"</th> <th class="figure number">"Failed"</th> <th class="figure number">"Calls"</th></tr></thead>
                    <Rows rows key=|row: &(String, Share)| row.0.clone() cells />
                </table>
            </Show>
        </Panel>
    }
    .into_any()
}

fn median<T>(class: &'static str, found: Option<Median<T>>, words: fn(T) -> String) -> impl IntoView {
    let (value, of) = found.map(|found| (words(found.value), format!("n={}", found.of))).unzip();
    view! { <td class=format!("median number {class}")>{or_unknown(value)} " " <small>{of}</small></td> }
}

/// A share of a few tasks would seem to say more than it does.
fn first_try(share: Share) -> String {
    or_unknown(if (1..ENOUGH).contains(&share.of) {
        Some(format!("{}/{}", share.count, share.of))
    } else {
        share.percent()
    })
}

pub fn specialties(sentences: Memo<Vec<String>>) -> AnyView {
    let list = move || {
        match sentences.get() {
        none if none.is_empty() => view! {
            <Empty title="No clear difference yet">
                <p>"It takes two models, agents or workers that have each begun eight priced tasks of one type, label or priority."</p>
            </Empty>
        }
        .into_any(),
        all => view! { <ul class="specialties">{all.into_iter().map(|one| view! { <li>{one}</li> }).collect_view()}</ul> }.into_any(),
    }
    };
    view! { <Panel id="specialties" title="Specialties" aside=|| "Suggestions and runs go by these">{list}</Panel> }
        .into_any()
}

pub fn records(id: &'static str, title: &'static str, heading: &'static str, rows: Memo<Vec<RecordRow>>) -> AnyView {
    let cells = |RecordRow { name, part, closed, cost, cycle_seconds, working_seconds, first_attempt }| {
        view! {
            <th scope="row" title=name.clone()><div class="line"><span>{name.clone()}</span> <span class="muted">{part}</span></div></th>
            <td class="closed number">{grouped(closed as u64)}</td>
            <td class="first number" title=format!("{} of {}", first_attempt.count, first_attempt.of)>{first_try(first_attempt)}</td>
            {median("", cost, |cost| cost.to_string())}
            {median("", cycle_seconds, duration)}
            {median("working", working_seconds, duration)}
        }
        .into_any()
    };
    let nothing = || {
        view! { <Empty title="No record in this period"><p>"A closed task counts here if FORGE has associated a worker or a call with it."</p></Empty> }
    };
    view! {
        <Panel id title aside=|| ()>
            <Show when=move || !rows.read().is_empty() fallback=nothing>
                <div class="table-frame">
                    <table class="table records">
                        <thead>
                            <tr>
                                <th>{heading}</th>
                                <th class="closed number">"Closed"</th>
                                <th class="first number">"First try"</th>
                                <th class="median number">"Cost"</th>
                                <th class="median number">"Cycle time"</th>
                                <th class="median number working">"Working"</th>
                            </tr>
                        </thead>
                        <Rows rows key=|row: &RecordRow| (row.name.clone(), row.part.clone()) cells />
                    </table>
                </div>
            </Show>
        </Panel>
    }
    .into_any()
}
