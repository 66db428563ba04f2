//! What a task and all under it have cost.

use forge_model::format::{compact, counted, duration, or_unknown};
use forge_model::ids::TaskKey;
use forge_model::spend::{CostRow, GroupBy, Range, Receipt};
use forge_model::views::TaskDetail;

use crate::pages::costs::{CostsPlace, gauge};
use crate::prelude::*;

type Part = (Option<Receipt>, GroupBy, TaskKey);

pub fn select(detail: &TaskDetail) -> Part {
    (
        detail.receipt.clone(),
        if detail.row.progress.is_some() { GroupBy::Epic } else { GroupBy::Bead },
        detail.row.key(),
    )
}

pub fn receipt((receipt, by, task): Part) -> AnyView {
    let Some(Receipt { totals, models, workers, working_seconds, waiting_seconds, tasks, budget }) =
        receipt.filter(|receipt| receipt.tasks > 0)
    else {
        return ().into_any();
    };
    let line = |CostRow { key, totals }| {
        view! { <li><span>{key}</span> <span class="number muted">{compact(totals.tokens())}</span> <span class="number">{totals.cost_text()}</span></li> }
    };
    let list = |name: &'static str, rows: Vec<CostRow>| {
        (!rows.is_empty()).then(|| view! { <dt class="wide">{name}</dt> <dd class="wide"><ul>{rows.into_iter().map(line).collect_view()}</ul></dd> })
    };
    let budget = budget.map(|budget| {
        view! { <dt class="wide">"Budget"</dt> <dd class="wide line">{budget.detail()} {gauge(Some(budget.percent), budget.level)}</dd> }
    });
    let calls =
        counted(totals.calls as usize, "call") + &if tasks > 1 { format!(" on {tasks} tasks") } else { String::new() };
    let key = CostRow::task_key(task.workspace.as_str(), task.id.as_str());
    let all = CostsPlace::of(Range::All).only(by, Some(&key)).url();
    view! {
        <section class="receipt" aria-label="Receipt">
            <h3>"Receipt " <strong>{totals.cost_or_unknown()}</strong></h3>
            <dl class="facts">
                <dt class="wide">"Tokens"</dt>
                <dd class="wide links"><a href=all>{format!("{} in {calls}", compact(totals.tokens()))}</a></dd>
                <dt>"Working"</dt>
                <dd>{or_unknown(working_seconds.map(duration))}</dd>
                <dt title="For a person">"Waiting"</dt>
                <dd>{or_unknown(waiting_seconds.map(duration))}</dd>
                {budget}
                {list("Models", models)}
                {list("Workers", workers)}
            </dl>
        </section>
    }
    .into_any()
}
