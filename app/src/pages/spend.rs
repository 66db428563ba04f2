//! Today's spend by model, and the parts that every table of spend is made of.

use forge_model::format::{compact, grouped};
use forge_model::health::Freshness;
use forge_model::spend::{CostRow, GroupBy, Progress, Range, Totals};
use forge_model::views::SpendView;

use super::costs::CostsPlace;
use super::places;
use crate::prelude::*;
use crate::ui::{Empty, Meter, Panel, Rows, StaleNote};

#[component]
pub fn SpendPanel(#[prop(into)] view: Signal<SpendView>) -> impl IntoView {
    let total = Memo::new(move |_| view.read().by_model.totals);
    let cells = move |row: CostRow| {
        let share = row.totals.cost_usd.percent_of(total.get().cost_usd);
        let href = CostsPlace::of(Range::Today).only(GroupBy::Model, Some(&row.key)).url();
        view! {
            <th scope="row" class="model" title=row.key.clone()><a class="row-link" href=href>{row.key.clone()}</a></th>
            <td class="share"><Meter value=share of=100 /></td>
            {figures(row.totals)}
        }
        .into_any()
    };
    let nothing = move || match view.read().freshness {
        Freshness::Loading => reading_logs(view.read().progress),
        Freshness::Unavailable => ().into_any(),
        Freshness::Live | Freshness::Stale { .. } => no_calls("No calls today", view.read().searched.clone()),
    };
    view! {
        <Panel id="spend" title="Spend today" aside=|| view! { <a href="/costs">"All costs"</a> }>
            {move || view! { <StaleNote what="Spend" freshness=view.read().freshness.clone() /> }}
            <Show when=move || { total.get().calls > 0 } fallback=move || nothing>
                <table class="table spend">
                    {headings("Model")}
                    <Rows rows=Signal::derive(move || view.read().by_model.rows.clone()) key=|row: &CostRow| row.key.clone() cells />
                    <tfoot>
                        <tr>
                            <th scope="row" class="model">"Total"</th>
                            <td class="share"></td>
                            {move || figures(total.get())}
                        </tr>
                    </tfoot>
                </table>
                <p class="footnote">
                    {move || format!("At API list prices, since midnight in {}. ", view.read().zone)}
                    {move || total.get().unpriced_note()}
                </p>
            </Show>
        </Panel>
    }
}

pub fn reading_logs(progress: Option<Progress>) -> AnyView {
    let bar = progress.map(|Progress { done, total }| {
        view! {
            <progress class="meter" value=done max=total aria-label="Read so far"></progress>
            <p>{format!("{} of {} MB. Only the first import reads them all.", grouped(done / 1_000_000), grouped(total / 1_000_000))}</p>
        }
    });
    view! { <Empty title="Reading the agents' logs…">{bar}</Empty> }.into_any()
}

pub fn no_calls(title: &'static str, searched: Vec<String>) -> AnyView {
    view! { <Empty title><p>"FORGE looks for the agents' logs in " {places(searched)} "."</p></Empty> }.into_any()
}

pub fn headings(first: &'static str) -> impl IntoView {
    view! {
        <thead>
            <tr>
                <th class="model">{first}</th>
                <td class="share"></td>
                <th class="calls number">"Calls"</th>
                <th class="tokens number">"Tokens"</th>
                <th class="cost number">"Cost"</th>
            </tr>
        </thead>
    }
}

pub fn figures(totals: Totals) -> impl IntoView {
    let split = format!(
        "{} in, {} out, {} cache write, {} cache read",
        compact(totals.input_tokens),
        compact(totals.output_tokens),
        compact(totals.cache_write_tokens),
        compact(totals.cache_read_tokens)
    );
    view! {
        <td class="calls number">{grouped(totals.calls)}</td>
        <td class="tokens number"><span tabindex="-1" data-tip=split>{compact(totals.tokens())}</span></td>
        <td class="cost number">{totals.cost_text()}</td>
    }
}
