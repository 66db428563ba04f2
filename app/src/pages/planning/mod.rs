//! The Plan page: the form for a goal with the plans so far, or one plan in full.

mod diagram;
mod one;
mod proposal;
mod start;

use forge_model::access::Right;
use forge_model::format::or_unknown;
use forge_model::ids::{PlanningId, TaskKey};
use forge_model::live::Topic;
use forge_model::planning::{PlanningRow, PlanningsView};

use crate::calls;
use crate::live::{live_view, may};
use crate::prelude::*;
use crate::ui::{Empty, PageHeader, Panel, Rows, Time};
use crate::urls::{self, parameter, use_parameters};

#[component]
pub fn PlanPage() -> impl IntoView {
    if !may(Right::SeeScreens) {
        return view! {
            <PageHeader title="Plan" />
            <Empty title="Your link does not show plans"><p>"They quote prompts. A plan's tasks show once it has been stored."</p></Empty>
        }
        .into_any();
    }
    let parameters = use_parameters();
    let open = Memo::new(move |_| parameter(&parameters.read(), "plan").map(PlanningId::from));
    let task = Memo::new(move |_| parameter(&parameters.read(), "task").and_then(urls::split));
    let shown = move || match (open.get(), task.get()) {
        (Some(id), _) => untrack(|| one::page(id)),
        (None, task) => untrack(|| {
            let render = move |view| content(view, task.clone());
            live_view(&[Topic::Workers, Topic::Tasks], Signal::stored(()), |()| calls::plannings(), render)
        }),
    };
    view! {
        <PageHeader title="Plan"><a class="all-plans" href="/plan" hidden=move || open.read().is_none()>"All plans"</a></PageHeader>
        {shown}
    }
    .into_any()
}

fn content(view: Signal<PlanningsView>, task: Option<TaskKey>) -> AnyView {
    let rows = Memo::new(move |_| view.read().rows.clone());
    let choices = Memo::new(move |_| (view.read().workspaces.clone(), view.read().agents.clone()));
    let form = move || {
        let (workspaces, agents) = choices.get();
        may(Right::Act).then(|| untrack(|| start::form(workspaces, agents, task.clone())))
    };
    view! {
        {form}
        <Show when=move || !rows.read().is_empty() fallback=|| (!may(Right::Act)).then(|| view! { <Empty title="Nothing has been planned lately" /> })>
            <Panel id="plans" title="Plans" aside=|| "Newest first">
                <div class="table-frame">
                    <table class="table plannings">
                        <thead><tr><th>"Goal"</th> <th class="place">"Workspace"</th> <th class="standing">"State"</th> <th class="when">"Since"</th> <th class="cost number">"Cost"</th></tr></thead>
                        <Rows rows key=|row: &PlanningRow| row.id.clone() cells />
                    </table>
                </div>
            </Panel>
        </Show>
    }
    .into_any()
}

fn cells(row: PlanningRow) -> AnyView {
    let state = one::state_mark(&row);
    view! {
        <td><a href=urls::planning(&row.id)>{row.title}</a></td>
        <td class="place muted">{row.workspace.to_string()}</td>
        <td class="standing">{state}</td>
        <td class="when muted"><Time at=Some(row.since) /></td>
        <td class="cost number">{or_unknown(row.cost)}</td>
    }
    .into_any()
}
