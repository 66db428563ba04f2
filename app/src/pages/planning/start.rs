//! The form that sets a planner to work, on a goal or on one task.

use forge_model::action::{Action, Refusal};
use forge_model::format::non_empty;
use forge_model::ids::{PlanningId, TaskKey, WorkspaceName};
use forge_model::planning::{PlanningRequest, USUAL_BUDGET, Wish};
use forge_model::refuse;
use forge_model::run::Driver;
use forge_model::worker::Agent;
use leptos::html;
use leptos::task::spawn_local;
use web_sys::{FormData, SubmitEvent};

use crate::actions::{Refusals, menu, perform};
use crate::drafts::Draft;
use crate::live::use_live;
use crate::prelude::*;
use crate::ui::{Choice, Empty, Field};
use crate::urls::{self, use_go};

const COMMAND: &str = "command";

pub fn form(workspaces: Vec<WorkspaceName>, agents: Vec<Agent>, task: Option<TaskKey>) -> AnyView {
    if workspaces.is_empty() {
        return view! {
            <Empty title="No workspace can take a plan">
                <p>"A plan is stored as beads or cards. " <a href="/tasks">"The Tasks page"</a> " says what is missing."</p>
            </Empty>
        }
        .into_any();
    }
    let live = use_live();
    let go = use_go();
    let element = NodeRef::<html::Form>::new();
    let refusals = RwSignal::new(Vec::new());
    let is_busy = RwSignal::new(false);
    // It stays until something is typed, so that pressing again after a lost answer finds the same planner.
    let id = StoredValue::new(None::<PlanningId>);
    let is_command = RwSignal::new(agents.is_empty());
    let subject = task.as_ref().map_or_else(goal_field, task_note);
    let hides_workspaces = task.is_some() || workspaces.len() == 1;
    let verb = if task.is_some() { "Fill it in" } else { "Plan it" };

    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(data) = element.get().and_then(|element| FormData::new_with_form(&element).ok()) else { return };
        let own_id = id.write_value().get_or_insert_with(new_id).clone();
        let request = match request(own_id.clone(), task.clone(), &data) {
            Ok(_) if is_busy.get() => return,
            Ok(request) => request,
            Err(refusal) => return refusals.set(vec![refusal]),
        };
        let is_a_goal = task.is_none();
        is_busy.set(true);
        spawn_local(async move {
            let report = perform(Action::StartPlanning(Box::new(request))).await;
            if report.refused.is_empty() && is_a_goal {
                goal_draft().discard();
            }
            // The person may have gone to another page meanwhile.
            if is_busy.try_set(false).is_some() {
                return;
            }
            if report.refused.is_empty() {
                go.run((urls::planning(&own_id), false))
            } else {
                refusals.set(report.refused)
            }
        });
    };
    let places = workspaces.iter().map(|name| Choice::new(name, name)).collect();
    let planners =
        agents.iter().map(|agent| Choice::new(agent, agent.title())).chain([Choice::new(COMMAND, "A shell command")]);
    view! {
        <form class="planning-start" aria-label="New plan" node_ref=element on:submit=submit on:input=move |_| id.set_value(None)>
            {subject}
            <div class="field-row">
                <div hidden=hides_workspaces>{menu("Workspace", "workspace", places, "")}</div>
                <div on:change=move |event| is_command.set(event_target_value(&event) == COMMAND)>{menu("Planner", "agent", planners.collect(), "")}</div>
                <div hidden=is_command>{line("Model", "model", "The default".into())}</div>
                {line("Most to spend, in dollars", "budget", USUAL_BUDGET.to_string())}
            </div>
            <div hidden=move || !is_command.get()>{line("Command", COMMAND, "It gets the prompt on its input".into())}</div>
            <Refusals refusals />
            <div class="buttons">
                <button class="button primary" disabled=move || !live.is_live() aria-busy=move || is_busy.get().to_string()>{verb}</button>
                <span class="muted">"The planner reads a copy of the project. Nothing is stored until you confirm."</span>
            </div>
        </form>
    }
    .into_any()
}

fn new_id() -> PlanningId {
    PlanningId::numbered((js_sys::Math::random() * f64::from(u32::MAX)) as u32)
}

fn goal_draft() -> Draft {
    Draft::of("goal")
}

fn goal_field() -> AnyView {
    let field = NodeRef::<html::Textarea>::new();
    field.on_load(|field| goal_draft().restore(&field));
    view! {
        <Field label="Goal">
            <textarea name="goal" rows="4" required placeholder="What should be true when the work is done?" node_ref=field
                on:input=|event| goal_draft().keep(&event_target_value(&event))></textarea>
        </Field>
    }
    .into_any()
}

fn task_note(task: &TaskKey) -> AnyView {
    view! {
        <div>
            <h2>{format!("Fill in {}", task.id)}</h2>
            <p class="muted">"An agent proposes its description, its acceptance criteria and the files that matter."</p>
        </div>
    }
    .into_any()
}

fn line(label: &'static str, name: &'static str, placeholder: String) -> AnyView {
    view! { <Field label><input name=name placeholder=placeholder autocomplete="off" autocapitalize="none" spellcheck="false" /></Field> }.into_any()
}

fn request(id: PlanningId, task: Option<TaskKey>, data: &FormData) -> Result<PlanningRequest, Refusal> {
    let value = |name: &str| data.get(name).as_string().unwrap_or_default();
    let given = |name: &str| non_empty(value(name).trim()).map(String::from);
    let (driver, model) = match (value("agent").parse(), given(COMMAND)) {
        (Ok(agent), _) => (Driver::Agent(agent), given("model")),
        (_, Some(command)) => (Driver::Command(command), None),
        _ => refuse!("Choose an agent, or give a command"),
    };
    Ok(PlanningRequest {
        id,
        wish: task
            .map_or_else(|| Wish::Goal { workspace: value("workspace").into(), goal: value("goal") }, Wish::Enrich),
        driver: Some(driver),
        account: None,
        model,
        budget_usd: given("budget").map(|text| text.parse().map_err(Refusal::new)).transpose()?,
    })
}
