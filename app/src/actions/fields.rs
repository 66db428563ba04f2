//! The fields of each form. They hold their own text, and live data never writes to them.

use forge_model::action::{Fields, Prose};
use forge_model::ids::TaskKey;
use forge_model::task::{Kind, Priority, TaskQuery, TaskRow};
use forge_model::views::TasksQuestion;
use forge_model::worker::{Prompt, Worker, WorkerState};
use forge_model::workspace::{Tracker, Workspace};
use leptos::task::spawn_local;
use strum::VariantArray;

use super::inputs::menu;
use super::run_forms::Subject;
use super::{Form, run_forms, view_form, worker_forms};
use crate::calls;
use crate::prelude::*;
use crate::ui::{Choice, Field, Picker};

const MOST_CHOICES: usize = 6;

/// A form has a property for each field, so none may be named like one of its methods, such as `remove` or `focus`.
pub(super) fn of(form: &Form) -> AnyView {
    match form {
        Form::Create { workspaces, parent } => new_task(workspaces.clone(), parent.is_some()),
        Form::Edit { from, is_card, .. } => task_fields(from, Signal::stored(*is_card), ().into_any()),
        Form::Assign(tasks) => worker_picker(tasks),
        Form::Close { drop: true, .. } => view! {
            <p class="muted">"Something still holds this task. Dropping closes it without counting it as done. What waits on it is held until you say otherwise."</p>
            <Field label="Reason"><input name="reason" required autocomplete="off" /></Field>
        }
        .into_any(),
        Form::Close { .. } | Form::Reopen(_) => {
            view! { <Field label="Reason (optional)"><input name="reason" autocomplete="off" /></Field> }.into_any()
        }
        Form::Defer(_) => view! {
            <Field label="Until (optional)"><input name="until" type="datetime-local" /></Field>
            <p class="muted">"With a time it returns by itself. With none it stays deferred until you bring it back."</p>
        }
        .into_any(),
        Form::Label(_) => view! {
            <Field label="Labels"><input name="labels" placeholder="api, urgent" required autocomplete="off" autocapitalize="none" /></Field>
            <label class="check"><input type="checkbox" name="removes" /> "Remove them instead"</label>
        }
        .into_any(),
        Form::Prioritise(_) => priority(Some(Priority::default())),
        Form::Message(_) => view! { <Field label="Message"><textarea name="text" rows="5" required></textarea></Field> }.into_any(),
        Form::Reply(_, Prompt { text, .. }) | Form::Answer(_, text) => view! {
            <p class="steps">{text.clone()}</p>
            <Field label="Answer"><textarea name="text" rows="3" required></textarea></Field>
        }
        .into_any(),
        Form::Run { task, is_epic } => run_forms::run_fields(task.workspace.clone(), if *is_epic { Subject::Epic } else { Subject::Task }),
        Form::RunReady(workspace) => run_forms::run_fields(workspace.clone(), Subject::ReadyTasks),
        Form::NeedsWork(run) => run_forms::note_fields(run),
        Form::Resume { budget, setup, check, .. } => run_forms::resume_fields(*budget, setup.clone(), check.clone()),
        Form::Spawn(task) => worker_forms::spawn_fields(task.clone()),
        Form::HandOver(worker, _) => worker_forms::hand_over_fields(worker.clone()),
        Form::Rename(_, name) => worker_forms::rename_field(name.clone()),
        Form::Land { .. } => run_forms::land_fields(),
        Form::Reassociate { worker, candidates, is_corrected, .. } => worker_forms::reassociate_fields(worker.as_deref(), candidates, *is_corrected),
        Form::CorrectStretch { stretch, is_corrected, .. } => worker_forms::stretch_fields(stretch.as_deref(), *is_corrected),
        Form::Planning(form) => form.fields(),
        Form::SaveView(listing, _) => view_form::fields(*listing),
        Form::Snooze(_) => {
            let lengths = [(15, "15 minutes"), (60, "1 hour"), (240, "4 hours"), (1_440, "1 day")];
            menu("For", "minutes", lengths.map(|(minutes, label)| Choice::new(minutes, label)).into(), "60")
        }
        Form::Depend(task) => task_picker(task.clone()),
    }
}

fn priority(chosen: Option<Priority>) -> AnyView {
    let inherited = chosen.is_none().then(|| Choice::new("", "As its parent"));
    let choices = inherited.into_iter().chain(Priority::ALL.map(|priority| Choice::new(priority, priority))).collect();
    menu("Priority", "priority", choices, &chosen.map(|priority| priority.to_string()).unwrap_or_default())
}

fn new_task(workspaces: Vec<Workspace>, has_parent: bool) -> AnyView {
    let chosen = RwSignal::new(workspaces.first().map(|first| first.name.to_string()).unwrap_or_default());
    let choices: Vec<Choice> = workspaces.iter().map(|known| Choice::new(&known.name, &known.name)).collect();
    let is_only = choices.len() == 1;
    let is_card = Signal::derive(move || {
        workspaces.iter().any(|known| known.name.as_str() == *chosen.read() && known.tracker == Tracker::Cards)
    });
    let more = view! {
        <div hidden=is_only on:change=move |event| chosen.set(event_target_value(&event))>{menu("Workspace", "workspace", choices, "")}</div>
        <Field label="Labels"><input name="labels" placeholder="api, urgent" autocomplete="off" autocapitalize="none" /></Field>
    };
    task_fields(
        &Fields { priority: (!has_parent).then(Priority::default), ..Fields::default() },
        is_card,
        more.into_any(),
    )
}

fn task_fields(from: &Fields, is_card: Signal<bool>, more: AnyView) -> AnyView {
    let kind = from.kind.clone().unwrap_or(Kind::Task);
    let usual = [Kind::Task, Kind::Bug, Kind::Feature, Kind::Epic, Kind::Chore];
    let unusual = (!usual.contains(&kind)).then_some(&kind);
    let kinds = usual.iter().chain(unusual).map(|kind| Choice::new(kind, kind));
    let text_area = |&prose: &Prose| {
        let text = from.text(prose).unwrap_or_default().to_owned();
        let rows = if prose == Prose::Description { 7 } else { 3 };
        view! {
            <div hidden=move || prose == Prose::Context && !is_card.get()>
                <Field label=prose.to_string()><textarea name=prose.noun() rows=rows prop:value=text></textarea></Field>
            </div>
        }
    };
    let (description, others) = Prose::VARIANTS.split_at(1);
    let has_others = others.iter().any(|&prose| from.text(prose).is_some_and(|text| !text.is_empty()));
    let title = from.title.clone();
    view! {
        <Field label="Title"><input name="title" required autocomplete="off" value=title /></Field>
        <div class="field-row">{menu("Type", "type", kinds.collect(), kind.as_str())} {priority(from.priority)} {more}</div>
        {description.iter().map(text_area).collect_view()}
        <details open=has_others>
            <summary>"Design, acceptance criteria and notes"</summary>
            {others.iter().map(text_area).collect_view()}
        </details>
    }
    .into_any()
}

/// Suggests the idle workers of the task's own workspace first.
fn worker_picker(tasks: &[TaskKey]) -> AnyView {
    let workers = RwSignal::new(Vec::<Worker>::new());
    let typed = RwSignal::new(String::new());
    let workspace = tasks.first().map(|task| task.workspace.clone());
    spawn_local(async move {
        let mut found = calls::workers(None).await.map(|view| view.workers).unwrap_or_default();
        found.retain(|worker| {
            worker.stale_since.is_none() && !matches!(worker.state, WorkerState::Dead | WorkerState::Paused)
        });
        found.sort_by_key(|worker| (worker.workspace != workspace, worker.state != WorkerState::Idle));
        found.dedup_by(|one, other| one.full_name() == other.full_name());
        workers.try_set(found);
    });
    let choice = |worker: &Worker| {
        let facts = [
            Some(worker.state.to_string()),
            worker.tier.map(|tier| tier.to_string()),
            worker.workspace.as_ref().map(ToString::to_string),
        ];
        Choice::new(worker.full_name(), facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    };
    let choices = Signal::derive(move || {
        workers
            .read()
            .iter()
            .filter(|worker| worker.full_name().contains(typed.read().trim()))
            .take(MOST_CHOICES)
            .map(choice)
            .collect::<Vec<_>>()
    });
    let prompt = view! { <label class="check"><input type="checkbox" name="prompt" /> "Also send it the task as a message, once it has closed any that it has"</label> };
    view! { <Picker name="worker" label="Worker" choices typed /> {(tasks.len() == 1).then_some(prompt)} }.into_any()
}

fn task_picker(task: TaskKey) -> AnyView {
    let choices = RwSignal::new(Vec::new());
    let typed = RwSignal::new(String::new());
    Effect::new(move || {
        let search = typed.get();
        let task = task.clone();
        // Its own workspace's tasks are offered unasked, and the others' once they are searched for.
        let workspace = search.is_empty().then(|| task.workspace.clone());
        let query =
            TaskQuery { search: search.clone(), workspace, limit: Some(MOST_CHOICES * 5), ..TaskQuery::default() };
        spawn_local(async move {
            let Ok(view) = calls::tasks(TasksQuestion { query, ..TasksQuestion::default() }).await else { return };
            let Some(own) = view.workspaces.iter().find(|known| known.name == task.workspace) else { return };
            let choice = |row: TaskRow| {
                let theirs = view.workspaces.iter().find(|known| known.name == row.workspace)?;
                Some(Choice::new(own.name_for(theirs, &row.id).filter(|id| *id != task.id)?, row.title))
            };
            let mut rows = view.list.rows;
            rows.sort_by_key(|row| row.workspace != task.workspace);
            // Answers can overtake each other.
            if typed.try_get_untracked() == Some(search) {
                choices.set(rows.into_iter().filter_map(choice).take(MOST_CHOICES).collect());
            }
        });
    });
    view! { <Picker name="on" label="Task (type to search)" choices typed /> }.into_any()
}
