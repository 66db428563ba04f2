//! Conversations, one a row.

use forge_model::conversation::Summary;
use forge_model::format::or_unknown;
use forge_model::worker::Agent;

use super::place::ConversationsPlace;
use crate::prelude::*;
use crate::ui::{Rows, Time, host_mark};

pub fn table(rows: Memo<Vec<Summary>>, place: Signal<ConversationsPlace>) -> AnyView {
    let selected = Signal::derive(move || place.get().open);
    view! {
        <div class="table-frame">
            <table class="table conversations">
                <thead>
                    <tr>
                        <th class="about">"First prompt"</th>
                        <th class="beads">"Tasks"</th>
                        <th class="workspace">"Workspace"</th>
                        <th class="agent">"Agent"</th>
                        <th class="cost number">"Cost"</th>
                        <th class="seen number">"Last active"</th>
                    </tr>
                </thead>
                <Rows rows key=|row: &Summary| row.id.clone() selected cells=move |row| cells(row, place) />
            </table>
        </div>
    }
    .into_any()
}

pub fn title_of(summary: &Summary) -> String {
    let id = &summary.id;
    summary.title.clone().unwrap_or_else(|| if summary.has_log { id.to_string() } else { format!("{id:.13} (no log)") })
}

fn cells(row: Summary, place: Signal<ConversationsPlace>) -> AnyView {
    let title = title_of(&row);
    let href = move || place.get().opening(Some(row.id.clone())).url();
    let beads = match &row.beads[..] {
        [] => or_unknown(None::<&str>),
        [only] => only.to_string(),
        [.., last] => format!("{last} +{}", row.beads.len() - 1),
    };
    view! {
        <th scope="row" class="about">
            <a class="row-link" class:muted=row.title.is_none() href=href data-noscroll>{title}</a>
            {row.excerpt.map(|excerpt| view! { <span class="excerpt">{excerpt}</span> })}
        </th>
        <td class="beads"><span class="id">{beads}</span></td>
        <td class="workspace" title=row.folder>{or_unknown(row.workspace)} {host_mark(&row.host)}</td>
        <td class="agent">{or_unknown(row.agent.map(Agent::title))}</td>
        <td class="cost number">{row.totals.cost_text()}</td>
        <td class="seen number"><Time at=Some(row.last_call_at) /></td>
    }
    .into_any()
}
