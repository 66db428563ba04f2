//! What the agents have spent, on what, and how that stands against the limits.

mod breakdowns;
mod limits;
mod place;

use forge_model::format::{compact, grouped, or_unknown};
use forge_model::health::Freshness;
use forge_model::live::Topic;
use forge_model::spend::{CostsQuestion, CostsView, GroupBy, Period, Range, parse_day};

pub use limits::gauge;
pub use limits::limits;
pub use place::CostsPlace;

use super::spend::{no_calls, reading_logs};
use crate::calls;
use crate::live::{Connection, live_view, use_live};
use crate::pages::save_view::save_view;
use crate::prelude::*;
use crate::ui::{Empty, PageHeader, StaleNote, Tab};
use crate::urls::{use_go, use_place};
use forge_model::own_views::Listing;

#[component]
pub fn CostsPage() -> impl IntoView {
    let place = use_place(CostsPlace::read);
    let zone = use_live().zone;
    let question = Signal::derive(move || {
        let asked = place.get().0;
        CostsQuestion { zone: asked.zone.or_else(|| zone.get()), ..asked }
    });
    view! {
        <PageHeader title="Costs">{save_view(Listing::Costs, move || place.get().as_a_query())}</PageHeader>
        {live_view(&[Topic::Costs], question, calls::costs, move |view| content(view, place))}
    }
}

fn content(view: Signal<CostsView>, place: Signal<CostsPlace>) -> AnyView {
    let period = Memo::new(move |_| view.read().period.clone().and_then(Result::ok));
    let has_calls = Memo::new(move |_| period.read().as_ref().is_some_and(|period| period.totals.tokens() > 0));
    let nothing = move || {
        let CostsView { period, freshness, searched, progress, .. } = view.get();
        match period {
            Some(Err(cause)) => {
                view! { <Empty title="This period cannot be shown"><p>{cause} "."</p></Empty> }.into_any()
            }
            Some(Ok(_)) if place.read().0.filters.is_empty() => no_calls("No calls in this period", searched),
            Some(Ok(_)) => view! { <Empty title="No calls match in this period" /> }.into_any(),
            None if freshness == Freshness::Loading => reading_logs(progress),
            None => ().into_any(),
        }
    };
    view! {
        {choices(view, period, place)}
        {move || view! { <StaleNote what="Spend" freshness=view.read().freshness.clone() /> }}
        {move || period.read().as_ref().map(summary)}
        <div class="costs">
            <Show when=move || place.read().0.filters.is_empty()>{limits(Memo::new(move |_| view.read().limits.clone()).into())}</Show>
            <Show when=move || has_calls.get() fallback=move || view! { <div class="wide">{nothing}</div> }>
                {breakdowns::all(period, place)}
                <p class="footnote wide">{move || notes(&view.read())}</p>
            </Show>
        </div>
    }
    .into_any()
}

fn choices(view: Signal<CostsView>, period: Memo<Option<Period>>, place: Signal<CostsPlace>) -> AnyView {
    let ranges =
        [(Range::Today, "Today"), (Range::Week, "7 days"), (Range::Month, "This month"), (Range::All, "All time")];
    let tab = move |(range, label)| {
        let href = Signal::derive(move || place.get().over(range).url());
        view! { <Tab label href is_current=Signal::derive(move || place.read().is_over(range)) /> }
    };
    let days = Memo::new(move |_| {
        let asked = &place.read().0;
        let shown = period.read();
        let shown = shown.as_ref();
        [asked.since.or(shown.map(|period| period.since)), asked.until.or(shown.map(|period| period.until))]
    });
    let go = use_go();
    let field = move |end: usize, name, label| {
        let value = move || days.get()[end].map(|day| day.to_string()).unwrap_or_default();
        let change = move |event| {
            // A year that is half typed is not yet meant.
            let Some(day) = parse_day(&event_target_value(&event)).ok().filter(|day| day.year() >= 1970) else {
                return;
            };
            let mut days = days.get_untracked().map(|known| known.unwrap_or(day));
            days[end] = day;
            go.run((place.get_untracked().between(days[0], days[1]).url(), false));
        };
        view! { <input type="date" name=name aria-label=label value=value prop:value=value on:change=change /> }
    };
    let chip = move |(by, key): (GroupBy, String)| {
        let wider = place.get().only(by, None).url();
        let label = format!("Remove the {by} filter");
        view! { <span class="narrowed"><span class="muted capital">{by.to_string()}</span> <span>{key}</span> <a class="close" href=wider aria-label=label></a></span> }
    };
    let viewers_zone = use_live().zone;
    let other_zone = move || {
        let shown = view.read().zone.clone();
        let is_other = place.read().0.zone.is_some() && viewers_zone.read().as_ref() != Some(&shown);
        let own = place.get().in_zone(None).url();
        is_other.then(|| view! { <span class="narrowed"><span class="muted">"Days in"</span> <span>{shown}</span> <a class="close" href=own aria-label="Use your own time zone"></a></span> })
    };
    let is_static = use_live().connection.get_untracked() == Connection::Static;
    view! {
        <div class="period">
            <nav class="tabs" aria-label="Periods">{ranges.map(tab)}</nav>
            <form class="filters" action="/costs" on:submit=|event| event.prevent_default()>
                {field(0, "since", "First day")} <span class="muted">"to"</span> {field(1, "until", "Last day")}
                {is_static.then(|| view! { <button class="button">"Apply"</button> })}
            </form>
            <div class="filters">{other_zone} {move || place.get().0.filters.into_iter().map(chip).collect_view()}</div>
        </div>
    }
    .into_any()
}

fn summary(period: &Period) -> AnyView {
    let totals = period.totals;
    let cache = if period.cache_saving.is_ok() { " saved by the cache" } else { " lost to the cache" };
    let (Ok(difference) | Err(difference)) = period.cache_saving;
    let figure = |figure: String, words: &'static str| view! { <span><strong>{figure}</strong> {words}</span> };
    view! {
        <div class="summary">
            {figure(totals.cost_text(), if totals.is_unpriced() { " spend" } else { " spent" })}
            {figure(compact(totals.tokens()), " tokens")}
            {figure(grouped(totals.calls), if totals.calls == 1 { " call" } else { " calls" })}
            {figure(or_unknown((!totals.is_unpriced()).then_some(difference)), cache)}
        </div>
    }
    .into_any()
}

fn notes(view: &CostsView) -> String {
    let Some(Ok(period)) = &view.period else { return String::new() };
    let basis = format!("At API list prices of {}, with days as in {}.", view.prices_as_of, view.zone);
    let unpriced = period
        .totals
        .unpriced_note()
        .map(|note| note + " Set their prices in config.yaml, or run forge prices update.");
    let labels = "A task with several labels counts for an even share under each.".to_owned();
    let notes = [Some(basis), Some(labels), unpriced, period.unlogged.and_then(|gap| gap.unlogged_note())];
    notes.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
