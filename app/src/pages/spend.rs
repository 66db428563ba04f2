//! Today's spend by model.

use forge_model::format::{compact, grouped};
use forge_model::health::Freshness;
use forge_model::spend::{CostRow, Totals};
use forge_model::views::SpendView;
use leptos::prelude::*;

use super::places;
use crate::ui::{Empty, Meter, Panel, Rows, StaleNote};

#[component]
pub fn SpendPanel(#[prop(into)] view: Signal<SpendView>) -> impl IntoView {
    let total = Memo::new(move |_| view.read().by_model.totals);
    let cells = move |row: CostRow| {
        let share = row.totals.cost_usd.percent_of(total.get().cost_usd);
        view! {
            <th scope="row" class="model" title=row.key.clone()>{row.key.clone()}</th>
            <td class="share"><Meter value=share of=100 /></td>
            {figures(row.totals)}
        }
        .into_any()
    };
    let nothing = move || match view.read().freshness {
        Freshness::Loading => view! { <Empty title="Reading transcripts…" /> }.into_any(),
        Freshness::Unavailable => ().into_any(),
        Freshness::Live | Freshness::Stale { .. } => {
            let searched = view.read().searched.clone();
            view! { <Empty title="No calls today"><p>"FORGE reads Claude Code's transcripts in " {places(searched)} "."</p></Empty> }.into_any()
        }
    };
    view! {
        <Panel id="spend" title="Spend today" aside=move || move || format!("Since midnight, {}", view.read().zone)>
            {move || view! { <StaleNote what="Spend" freshness=view.read().freshness.clone() /> }}
            <Show when=move || { total.get().calls > 0 } fallback=move || nothing>
                <table class="table spend">
                    <thead>
                        <tr>
                            <th class="model">"Model"</th>
                            <td class="share"></td>
                            <th class="calls number">"Calls"</th>
                            <th class="tokens number">"Tokens"</th>
                            <th class="cost number">"Cost"</th>
                        </tr>
                    </thead>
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
                    "Claude Code's calls at API list prices."
                    {move || {
                        let unpriced = total.get().unpriced_calls;
                        (unpriced > 0).then(|| format!(" Left out for want of a price: {}.", grouped(unpriced)))
                    }}
                </p>
            </Show>
        </Panel>
    }
}

fn figures(totals: Totals) -> impl IntoView {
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
