//! When an epic will be done, and for how much.

use forge_model::Timestamp;
use forge_model::forecast::{BurnUpPoint, Forecast};
use forge_model::format::span;

use super::Opening;
use crate::live::use_live;
use crate::prelude::*;

/// The chart's own units. It is stretched to its box.
const SIDE: f64 = 100.0;
const SECONDS_A_DAY: f64 = 86_400.0;

pub fn forecast(forecast: Option<Forecast>, opening: Opening) -> AnyView {
    let Some(forecast) = forecast else { return ().into_any() };
    let figure =
        |(name, words): (&'static str, String)| view! { <dt class="wide">{name}</dt> <dd class="wide">{words}</dd> };
    let bottleneck = forecast.bottleneck().map(|key| {
        let id = key.seen_from(&forecast.workspace);
        let link = move || opening.run(Some(key.clone()));
        view! { <dt class="wide">"Bottleneck"</dt> <dd class="wide links"><a href=link data-noscroll>{id.to_string()}</a></dd> }
    });
    view! {
        <section class="forecast" aria-label="Forecast">
            <h3>"Forecast " <span class="muted">{forecast.summary()}</span></h3>
            {burn_up(&forecast, use_live().now.get_untracked())}
            <dl class="facts">{forecast.figures().into_iter().map(figure).collect_view()} {bottleneck}</dl>
            {forecast.notes.into_iter().map(|note| view! { <p class="note muted">{note}</p> }).collect_view()}
        </section>
    }
    .into_any()
}

/// The tasks added and done until now, and from there a wedge to where the forecast ends.
fn burn_up(forecast: &Forecast, now: Timestamp) -> Option<AnyView> {
    let first = forecast.burn_up.first()?;
    let last = forecast.burn_up.last()?;
    let now = now.max(last.at);
    let days_in = |at: Timestamp| at.duration_since(first.at).as_secs_f64() / SECONDS_A_DAY;
    let all_days = days_in(now) + forecast.days?.p90;
    let x = |days: f64| days / all_days * SIDE;
    let y = |tasks: usize| SIDE - tasks as f64 / last.total as f64 * SIDE;
    let x_now = x(days_in(now));
    let steps = |count: fn(&BurnUpPoint) -> usize| {
        let step = |point: &BurnUpPoint| format!("H{:.1}V{:.1}", x(days_in(point.at)), y(count(point)));
        format!("M0 {SIDE}{}", forecast.burn_up.iter().map(step).collect::<String>())
    };
    let likely = format!("M{x_now:.1} {:.1}L{:.1} 0", y(last.done), x(days_in(now) + forecast.days?.p50));
    let description = format!("{} of {} tasks done in {}", last.done, last.total, span(first.at, now));
    let chart = view! {
        <svg viewBox=format!("0 0 {SIDE} {SIDE}") preserveAspectRatio="none" role="img" aria-label=description.clone()>
            <path class="range" d=format!("{likely}H{SIDE}Z") />
            <path class="total" d=format!("{}H{SIDE}", steps(|point| point.total)) />
            <path class="done" d=format!("{}H{x_now:.1}", steps(|point| point.done)) />
            <path class="likely" d=likely />
        </svg>
        <p class="legend muted"><span>{description}</span> <span>"Dashed: forecast"</span></p>
    };
    Some(chart.into_any())
}
