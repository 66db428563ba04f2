//! Stacked columns over time. They are drawn by attributes, since the page's policy allows no inline style.

use crate::prelude::*;

/// How many columns have their label shown.
const LABELS: usize = 6;

/// One stacked bar of a chart.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub label: String,
    /// From the bottom up. Each place has its colour.
    pub parts: Vec<f64>,
    /// What it shows, in words.
    pub tip: String,
    pub href: Option<String>,
}

/// The least round number that is at least `most`, and whose half is round too.
fn round_up(most: f64, least: f64) -> f64 {
    let unit = 10f64.powf(most.max(least).log10().floor());
    [1.0, 2.0, 4.0, 6.0, 8.0]
        .map(|step| step * unit)
        .into_iter()
        .find(|&top| top >= most.max(least))
        .unwrap_or(10.0 * unit)
}

#[component]
pub fn Chart(
    #[prop(into)] columns: Signal<Vec<Column>>,
    /// The lowest that the top of the scale can be.
    least: f64,
    unit: fn(f64) -> String,
) -> impl IntoView {
    let top = Memo::new(move |_| {
        round_up(columns.read().iter().map(|column| column.parts.iter().sum()).fold(0.0, f64::max), least)
    });
    let drawn = move || {
        let columns = columns.get();
        let top = top.get();
        let count = columns.len();
        let every = columns.len().div_ceil(LABELS + 1);
        let draw = |(index, Column { label, parts, tip, href }): (usize, Column)| {
            let mut upper_edge = 1_000;
            let part = |(series, value): (usize, f64)| {
                let height = (value / top * 1_000.0).round() as i32;
                upper_edge -= height;
                (height > 0).then(|| view! { <rect data-series=series y=upper_edge width="1" height=height></rect> })
            };
            let parts = parts.into_iter().enumerate().map(part).collect_view();
            view! {
                <a class="column" class:early={index < count / 2} href=href tabindex="0" aria-label=tip.clone() data-tip=tip data-noscroll>
                    <svg viewBox="0 0 1 1000" preserveAspectRatio="none" aria-hidden="true">{parts}</svg>
                    <span>{(index % every == 0).then_some(label)}</span>
                </a>
            }
        };
        columns.into_iter().enumerate().map(draw).collect_view()
    };
    view! {
        <div class="chart">
            <div class="scale" aria-hidden="true">{[1.0, 0.5, 0.0].map(|share| view! { <span>{move || unit(top.get() * share)}</span> })}</div>
            <div class="columns">{drawn}</div>
        </div>
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_ends_on_a_round_number() {
        assert_eq!(
            [0.0, 2.0, 3.0, 81.0, 100.0, 101.0].map(|most| round_up(most, 2.0)),
            [2.0, 2.0, 4.0, 100.0, 100.0, 200.0]
        );
    }
}
