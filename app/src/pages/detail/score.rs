//! The four parts of a task's score.

use forge_model::format::counted;
use forge_model::task::{TaskRow, Weights};

use crate::prelude::*;
use crate::ui::{Age, Meter};

pub fn score(row: &TaskRow, weights: Weights) -> AnyView {
    let parts = row.score_parts;
    let urgency = if parts.labels > 0 { "urgent" } else { "none urgent" };
    let lines = [
        ("Priority", row.priority.to_string().into_any(), parts.priority, weights.priority),
        ("Blocks", counted(row.blocks, "task").into_any(), parts.blockers, weights.blockers),
        ("Age", view! { <Age since=row.created_at /> }.into_any(), parts.age, weights.age),
        ("Labels", urgency.into_any(), parts.labels, weights.labels),
    ];
    let line = |(name, cause, points, most): (&'static str, AnyView, u8, u8)| {
        view! {
            <tr>
                <th scope="row">{name}</th>
                <td class="muted">{cause}</td>
                <td><Meter value=points of=most /></td>
                <td class="number">{points} <span class="muted">" / " {most}</span></td>
            </tr>
        }
    };
    view! {
        <section>
            <h3>"Score " <strong>{row.score}</strong></h3>
            <table class="score-parts"><tbody>{lines.map(line)}</tbody></table>
        </section>
    }
    .into_any()
}
