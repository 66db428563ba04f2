//! A task's short fields and its labels.

use std::collections::BTreeSet;

use forge_model::action::{Action, TaskChange};
use forge_model::format::{counted, or_unknown};
use forge_model::graph::Scope;
use forge_model::ids::TaskKey;
use forge_model::task::{RelatedTask, TaskRow, TaskState};
use forge_model::views::TaskDetail;
use forge_model::worker::OnIt;

use super::related::task_link;
use super::{Opening, can_write, items, part};
use crate::actions::{Button, Form, RemoveButton, use_actions};
use crate::prelude::*;
use crate::ui::{OnItMark, PriorityMark, TaskStateMark, Time};
use crate::urls::GraphPlace;

type Facts = (TaskRow, Option<RelatedTask>, Option<OnIt>, Option<String>);

pub fn facts(detail: Memo<TaskDetail>, opening: Opening) -> AnyView {
    let facts = |detail: &TaskDetail| {
        (detail.row.clone(), detail.parent.clone(), detail.on_it.clone(), detail.close_reason.clone())
    };
    view! {
        {part(detail, facts, move |facts| list(facts, opening))}
        {labels(detail)}
    }
    .into_any()
}

fn list((row, parent, on_it, close_reason): Facts, opening: Opening) -> AnyView {
    let wide =
        |name: &'static str, value: AnyView| view! { <dt class="wide">{name}</dt> <dd class="wide">{value}</dd> };
    let holder = on_it
        .map_or_else(|| or_unknown(row.assignee.clone()).into_any(), |on_it| view! { <OnItMark on_it /> }.into_any());
    let graph =
        |scope: fn(TaskKey) -> Scope| GraphPlace::default().scoped(scope(row.key())).opening(Some(row.key())).url();
    let unblocks = match row.unblocks_total {
        0 => "Nothing".into(),
        total => format!("{} directly, {total} in all", counted(row.unblocks, "task")),
    };
    let graphs = view! {
        <a href=graph(Scope::Around)>"Around it"</a>
        {row.progress.map(|_| view! { " · " <a href=graph(Scope::Epic)>"All below it"</a> })}
    };
    view! {
        <dl class="facts">
            <dt>"State"</dt>
            <dd><TaskStateMark state=row.state status=row.status.clone() /></dd>
            <dt>"Priority"</dt>
            <dd><PriorityMark priority=row.priority /></dd>
            <dt>"Status"</dt>
            <dd><code>{row.status.clone()}</code></dd>
            <dt>"Type"</dt>
            <dd class="capital">{row.kind.to_string()}</dd>
            <dt>"Created"</dt>
            <dd><Time at=row.created_at /></dd>
            <dt>"Updated"</dt>
            <dd><Time at=row.updated_at /></dd>
            {wide("Assignee", holder)}
            {parent.map(|parent| wide("Part of", task_link(&row.workspace, &parent, opening)))}
            {row.deferred_until.map(|until| wide("Returns", view! { <Time at=Some(until) /> }.into_any()))}
            {close_reason.map(|reason| wide("Closed as", reason.into_any()))}
            {(row.state != TaskState::Done).then(|| wide("Unblocks", unblocks.into_any()))}
            {wide("Graph", view! { <span class="links">{graphs}</span> }.into_any())}
        </dl>
    }
    .into_any()
}

fn labels(detail: Memo<TaskDetail>) -> AnyView {
    let actions = use_actions();
    let can_write = can_write(detail);
    let task = move || detail.read_untracked().row.key();
    let chip = move |label: String| {
        let action = Action::change(task(), TaskChange::RemoveLabels { labels: vec![label.clone()] });
        let words = format!("Remove the label {label}");
        let remove =
            move || can_write.get().then(|| view! { <RemoveButton label=words.clone() action=action.clone() /> });
        view! { <span class="chip"><span>{label}</span> {remove}</span> }.into_any()
    };
    // A hand-written file can have one twice.
    let labels = |detail: &TaskDetail| detail.row.labels.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect();
    view! {
        <div class="labels">
            {items(detail, labels, chip)}
            <Show when=move || can_write.get()><Button label="Add label" on_press=move || actions.ask(Form::Label(vec![task()])) /></Show>
        </div>
    }
    .into_any()
}
