//! A proposal, with the buttons that edit it while it waits.

use forge_model::action::Action;
use forge_model::format::counted;
use forge_model::planning::{
    Breakdown, Edit, Enrichment, PlanningDetail, PlanningOrder, PlanningState, Proposal, ProposedTask,
};

use super::diagram::diagram;
use crate::actions::{Form, PlanningForm, ProposalPart, action_button, form_button};
use crate::prelude::*;

pub fn shown(detail: &PlanningDetail) -> AnyView {
    match &detail.proposal {
        Some(Proposal::Breakdown(plan)) => breakdown(detail, plan),
        Some(Proposal::Enrichment(texts)) => enrichment(detail, texts),
        None => ().into_any(),
    }
}

/// A button for a form. There is none once the plan has been stored or discarded.
pub fn opener(label: &str, detail: &PlanningDetail, part: ProposalPart) -> AnyView {
    let form = PlanningForm { planning: detail.row.id.clone(), revision: detail.revision, part };
    is_open(detail).then(|| form_button(label.into(), Form::Planning(Box::new(form)))).into_any()
}

fn is_open(detail: &PlanningDetail) -> bool {
    detail.row.state == PlanningState::Waiting
}

fn prose(detail: &PlanningDetail, place: usize) -> AnyView {
    let html = detail.descriptions.get(place).map(|html| html.0.clone()).unwrap_or_default();
    view! { <div class="prose" inner_html=html></div> }.into_any()
}

fn criteria(items: &[String]) -> AnyView {
    let item = |text: &String| view! { <li>{text.clone()}</li> };
    let list =
        view! { <h4>"Acceptance criteria"</h4> <ul class="criteria">{items.iter().map(item).collect_view()}</ul> };
    (!items.is_empty()).then_some(list).into_any()
}

fn task_form(plan: &Breakdown, task: ProposedTask) -> ProposalPart {
    let others = plan.tasks.iter().filter(|other| other.key != task.key);
    ProposalPart::Task { others: others.map(|other| (other.key.clone(), other.title.clone())).collect(), task }
}

fn breakdown(detail: &PlanningDetail, plan: &Breakdown) -> AnyView {
    let blank = ProposedTask {
        key: plan.unused_key(),
        title: String::new(),
        description: String::new(),
        acceptance_criteria: Vec::new(),
        depends_on: Vec::new(),
    };
    let tasks = plan.in_working_order().into_iter().map(|place| task(detail, plan, place));
    view! {
        <section aria-label="Epic">
            <header>
                <h3>{plan.epic.title.clone()} " " <span class="chip kind">"epic"</span></h3>
                <div class="quiet-buttons">{opener("Edit", detail, ProposalPart::Epic(plan.epic.clone()))}</div>
            </header>
            {prose(detail, 0)}
            {criteria(&plan.epic.acceptance_criteria)}
        </section>
        <section aria-label="Tasks">
            <header>
                <h3>{counted(plan.tasks.len(), "task")}</h3>
                <div class="quiet-buttons">{opener("Add a task", detail, task_form(plan, blank))}</div>
            </header>
            {diagram(&detail.drawing)}
            <ol class="proposed">{tasks.collect_view()}</ol>
        </section>
    }
    .into_any()
}

fn task(detail: &PlanningDetail, plan: &Breakdown, place: usize) -> AnyView {
    let task = &plan.tasks[place];
    let order = PlanningOrder::Edit { revision: detail.revision, edit: Box::new(Edit::Remove(task.key.clone())) };
    let removal = Action::DirectPlanning { planning: detail.row.id.clone(), order };
    let blockers: Vec<&str> = plan.blockers_of(place).into_iter().map(|on| plan.tasks[on].key.0.as_str()).collect();
    let after = (!blockers.is_empty())
        .then(|| view! { <p class="after">"Waits for " <span class="id">{blockers.join(", ")}</span></p> });
    view! {
        <li id=format!("proposed-{place}")>
            <header>
                <h4><span class="id">{task.key.0.clone()}</span> " " {task.title.clone()}</h4>
                <div class="quiet-buttons">
                    {opener("Edit", detail, task_form(plan, task.clone()))}
                    {is_open(detail).then(|| action_button("Remove".into(), removal))}
                </div>
            </header>
            {prose(detail, place + 1)}
            {criteria(&task.acceptance_criteria)}
            {after}
        </li>
    }
    .into_any()
}

fn enrichment(detail: &PlanningDetail, texts: &Enrichment) -> AnyView {
    let before = detail.before.clone().unwrap_or_default();
    let old = |name: &'static str, text: String| {
        let text = if text.trim().is_empty() { "None".into() } else { text };
        view! { <h4>{name}</h4> <p class="as-written">{text}</p> }
    };
    view! {
        <div class="before-and-after">
            <section aria-label="Before">
                <header><h3>"Before"</h3></header>
                {old("Description", before.description)}
                {old("Acceptance criteria", before.acceptance_criteria)}
            </section>
            <section aria-label="After">
                <header>
                    <h3>"After"</h3>
                    <div class="quiet-buttons">{opener("Edit", detail, ProposalPart::Enrichment(texts.clone()))}</div>
                </header>
                <h4>"Description"</h4>
                {prose(detail, 0)}
                {criteria(&texts.acceptance_criteria)}
            </section>
        </div>
    }
    .into_any()
}
