//! One line for each run, with what it is doing now.

use forge_model::ids::RunId;
use forge_model::run::{AttemptStep, Lane, RunState};

use crate::prelude::*;
use crate::ui::{Age, ProgressMark, Rows, RunStateMark, Time, host_mark};
use crate::urls;

/// A step in one line.
pub fn gist(step: &AttemptStep) -> AnyView {
    match step.tool.clone() {
        Some(tool) => view! { {tool} " " <code>{step.text.clone()}</code> }.into_any(),
        None => step.text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default().to_owned().into_any(),
    }
}

#[component]
pub fn Lanes(
    #[prop(into)] lanes: Signal<Vec<Lane>>,
    #[prop(into, optional)] selected: Signal<Option<RunId>>,
) -> impl IntoView {
    view! {
        <div class="table-frame">
            <table class="table lanes">
                <thead>
                    <tr>
                        <th class="task">"Task"</th>
                        <th class="standing">"State"</th>
                        <th class="now">"Now"</th>
                        <th class="tries number">"Attempts"</th>
                        <th class="age number">"For"</th>
                        <th class="cost number">"Cost"</th>
                    </tr>
                </thead>
                <Rows rows=lanes key=|lane: &Lane| lane.run.spec.id.clone() cells selected />
            </table>
        </div>
    }
}

fn cells(lane: Lane) -> AnyView {
    let status = lane.status();
    let Lane { run, totals, progress, latest_step, queue_place, .. } = lane;
    let now = match (latest_step, progress) {
        (Some(step), _) if run.state == RunState::Working => gist(&step),
        _ if run.reason.is_some() => status.into_any(),
        (_, Some(progress)) => view! { <ProgressMark progress /> }.into_any(),
        _ => view! { {run.resumes_at().map(|at| view! { "Again " <Time at=Some(at) /> ". " })} {status} }.into_any(),
    };
    let spec = run.spec.clone();
    let is_child = run.spec.parent.is_some() && !run.has_ended() && !run.is_in_the_queue();
    view! {
        <th scope="row" class="task" class:child=is_child>
            <div class="line">
                {queue_place.map(|place| view! { <span class="chip place" title="Its place in the queue">{place}</span> })}
                {spec.ready.is_none().then(|| view! { <span class="id">{spec.task.to_string()}</span> })}
                <a class="row-link" href=urls::run(&spec.id) data-noscroll>{spec.title}</a>
                {host_mark(&spec.host)}
                {run.is_a_parent().then(|| view! { <span class="chip kind">{if run.spec.ready.is_some() { "queue" } else { "epic" }}</span> })}
            </div>
        </th>
        <td class="standing"><RunStateMark state=run.state /></td>
        <td class="now muted">{now}</td>
        <td class="tries number">{(!run.is_a_parent()).then_some(run.attempts.len())}</td>
        <td class="age number"><Age since=Some(run.since) /></td>
        <td class="cost number">{totals.cost_or_unknown()}</td>
    }
    .into_any()
}
