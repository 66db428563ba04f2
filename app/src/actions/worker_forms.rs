//! The forms that start workers, and correct which bead a worker or a conversation is on.

use forge_model::action::{Action, HandOver, Reassociation, Refusal, Spawn, StretchCorrection};
use forge_model::conversation::BeadStretch;
use forge_model::ids::{HostName, TaskId, TaskKey, WorkerId, WorkspaceName};
use forge_model::refuse;
use forge_model::views::{LauncherChoice, SpawnChoices};
use forge_model::worker::{Candidate, Worker};
use leptos::task::spawn_local;

use super::inputs::{Values, account_menu, given, menu};
use crate::calls;
use crate::live::use_live;
use crate::prelude::*;
use crate::ui::{Choice, Field};
use crate::urls::{WorkersPlace, use_place};

/// Fields that go by what can be started on the machine.
fn with_choices(fields: impl Fn(SpawnChoices) -> AnyView + Send + 'static) -> AnyView {
    let choices = RwSignal::new(None::<Result<SpawnChoices, _>>);
    spawn_local(async move { _ = choices.try_set(Some(calls::spawn_choices().await)) });
    let shown = move || match choices.get() {
        None => view! { <p class="muted">"Looking for agents…"</p> }.into_any(),
        Some(Err(_)) => view! { <p class="caution">"FORGE did not answer. Close this and try again."</p> }.into_any(),
        Some(Ok(choices))
            if choices.launchers.is_empty() && choices.hosts.iter().all(|(_, own)| own.launchers.is_empty()) =>
        {
            view! {
                <p>"FORGE found no agent, such as " <code>"claude"</code> " or " <code>"codex"</code>
                    ", on its PATH, and no launcher. " <code>"forge doctor"</code> " says where it looked."</p>
            }
            .into_any()
        }
        Some(Ok(choices)) => untrack(|| fields(choices)),
    };
    shown.into_any()
}

fn agent_fields(launchers: Vec<LauncherChoice>) -> AnyView {
    let chosen = RwSignal::new(launchers.first().map(|first| first.name.clone()).unwrap_or_default());
    let names = launchers.iter().map(|one| Choice::new(&one.name, &one.title)).collect();
    let accounts = {
        let launchers = launchers.clone();
        move || account_menu(launchers.iter().filter(|one| one.name == *chosen.read()).flat_map(|one| &one.accounts))
    };
    let models = move || {
        let offered = launchers.iter().filter(|one| one.name == *chosen.read()).flat_map(|one| one.models.clone());
        offered.map(|model| view! { <option value=model></option> }).collect_view()
    };
    view! {
        <div class="field-row">
            <div on:change=move |event| chosen.set(event_target_value(&event))>{menu("Agent", "launcher", names, "")}</div>
            <Field label="Model"><input name="model" list="models" placeholder="The default" autocomplete="off" autocapitalize="none" /></Field>
            <datalist id="models">{models}</datalist>
        </div>
        {accounts}
    }
    .into_any()
}

fn name_field() -> AnyView {
    view! { <Field label="Session name (optional)"><input name="name" autocomplete="off" autocapitalize="none" /></Field> }.into_any()
}

pub fn spawn_fields(task: Option<TaskKey>) -> AnyView {
    with_choices(move |choices| on_a_machine(choices, task.clone()))
}

/// The other fields go by the machine that is chosen, if there is a choice.
fn on_a_machine(mut here: SpawnChoices, task: Option<TaskKey>) -> AnyView {
    if here.hosts.is_empty() {
        return spawn_choices(here, task);
    }
    let hosts = std::mem::take(&mut here.hosts);
    let mut machines: Vec<_> = [(HostName::local(), here)].into_iter().chain(hosts).collect();
    let has_the_task = |own: &SpawnChoices| {
        task.as_ref().is_none_or(|task| own.workspaces.iter().any(|name| name == task.workspace.as_str()))
    };
    machines.retain(|(_, own)| !own.launchers.is_empty() && has_the_task(own));
    let in_view = use_place(WorkersPlace::read).get_untracked().host.unwrap_or_default();
    let Some((first, _)) = machines.iter().find(|(name, _)| name.is_meant_by(&in_view)).or(machines.first()) else {
        return view! { <p>"No machine that has this project has an agent, or answers."</p> }.into_any();
    };
    let chosen = RwSignal::new(first.clone());
    let names = machines.iter().map(|(name, _)| Choice::new(name, name)).collect();
    let fields = move || {
        let (_, own) = machines.iter().find(|(name, _)| *name == *chosen.read())?;
        Some(untrack(|| spawn_choices(own.clone(), task.clone())))
    };
    view! {
        <div on:change=move |event| chosen.set(event_target_value(&event).into())>{menu("Machine", "host", names, chosen.get_untracked().as_str())}</div>
        {fields}
    }
    .into_any()
}

fn spawn_choices(
    SpawnChoices { launchers, workspaces, running, most, .. }: SpawnChoices,
    task: Option<TaskKey>,
) -> AnyView {
    let workspaces = workspaces.iter().map(|name| Choice::new(name, name)).collect();
    let is_for_a_task = task.is_some();
    view! {
        {agent_fields(launchers)}
        <div class="field-row" hidden=is_for_a_task>
            {menu("Workspace", "workspace", workspaces, task.as_ref().map_or("", |task| task.workspace.as_str()))}
            <Field label="How many"><input name="count" type="number" min="1" value="1" required /></Field>
        </div>
        <div class="field-row">
            <div hidden=is_for_a_task>
                <Field label="Task id (optional)"><input name="bead" autocomplete="off" autocapitalize="none" value=task.map(|task| task.id.to_string()) /></Field>
            </div>
            {name_field()}
        </div>
        <Field label="First message (optional)"><textarea name="prompt" rows="2"></textarea></Field>
        <Field label="Subfolder (optional)"><input name="subfolder" autocomplete="off" autocapitalize="none" /></Field>
        <label class="check"><input type="checkbox" name="shares" /> "Work in the checkout itself, with no worktree"</label>
        <p class="muted">{format!("{running} running, of at most {most}.")}</p>
    }
    .into_any()
}

pub fn rename_field(name: String) -> AnyView {
    view! { <Field label="Name"><input name="name" value=name placeholder="Its usual name" autocomplete="off" autocapitalize="none" /></Field> }.into_any()
}

pub fn hand_over_fields(worker: WorkerId) -> AnyView {
    with_choices(move |all| {
        let of_its_host = all.hosts.iter().find(|(host, _)| host.unqualify(worker.as_str()).is_some());
        let choices = of_its_host.map_or(&all, |(_, own)| own).clone();
        let note =
            "A new worker gets its task, its folder with all changes, and its last words. The old one is stopped.";
        view! { {agent_fields(choices.launchers)} {name_field()} <p class="muted">{note}</p> }.into_any()
    })
}

pub fn hand_over(worker: WorkerId, value: Values<'_>) -> Action {
    let [launcher, account, model, name] = ["launcher", "account", "model", "name"].map(|field| given(value, field));
    Action::HandOver(HandOver { worker, launcher, account, model, name })
}

pub fn spawn(value: Values<'_>) -> Result<Action, Refusal> {
    let (Some(launcher), Ok(count)) = (given(value, "launcher"), value("count").parse()) else {
        refuse!("Choose an agent, and how many to start");
    };
    let model = given(value, "model");
    let bead = given(value, "bead").map(Into::into);
    let name = given(value, "name");
    let account = given(value, "account");
    Ok(Action::Spawn(Spawn {
        host: given(value, "host").map(Into::into),
        brief: None,
        launcher: Some(launcher),
        account,
        model,
        workspace: value("workspace"),
        count,
        bead,
        name,
        prompt: given(value, "prompt"),
        subfolder: given(value, "subfolder"),
        has_a_worktree: given(value, "shares").map(|_| false),
        setup: None,
    }))
}

pub fn reassociate_fields(worker: Option<&Worker>, candidates: &[Candidate], is_corrected: bool) -> AnyView {
    let now = use_live().now.get_untracked();
    let conversation = |one: &Candidate| {
        let name = one.title.clone().unwrap_or_else(|| one.id.to_string());
        Choice::new(
            format!("in:{}", one.id),
            format!("It is in the conversation {name}, begun {}", forge_model::format::relative(one.started_at, now)),
        )
    };
    let choices = [Choice::new("bead", "It is on this task"), Choice::new("none", "It is on no task")].into_iter();
    let automatic = is_corrected.then(|| Choice::new("automatic", "Drop my corrections"));
    let choices = choices.chain(candidates.iter().map(conversation)).chain(automatic).collect();
    let note = "This changes what FORGE shows, and where the spend of the current association goes. It tells neither the worker nor the tracker.";
    truth_fields(choices, worker.and_then(|worker| worker.bead.as_ref()), note)
}

pub fn stretch_fields(stretch: Option<&BeadStretch>, is_corrected: bool) -> AnyView {
    let choices = [Choice::new("bead", "It was on this task"), Choice::new("none", "It was on no task")].into_iter();
    let automatic = is_corrected.then(|| Choice::new("automatic", "Drop this conversation's corrections"));
    let note = "This moves its spend. It changes neither the log nor the tracker.";
    truth_fields(choices.chain(automatic).collect(), stretch.and_then(|one| one.stretch.bead.as_ref()), note)
}

pub fn stretch_correction(
    stretch: Option<&BeadStretch>,
    workspace: Option<WorkspaceName>,
    value: Values<'_>,
) -> Result<StretchCorrection, Refusal> {
    Ok(match (value("truth").as_str(), given(value, "bead")) {
        ("bead", None) => refuse!("Name the task"),
        ("bead", bead) => StretchCorrection::of(stretch, bead.map(Into::into), workspace),
        ("none", _) => StretchCorrection::of(stretch, None, workspace),
        _ => StretchCorrection::Automatic,
    })
}

/// A menu of what is true. Its first choice, `bead`, also asks which.
fn truth_fields(choices: Vec<Choice>, bead: Option<&TaskId>, note: &'static str) -> AnyView {
    let names_a_task = RwSignal::new(true);
    let bead = bead.map(ToString::to_string);
    view! {
        <div on:change=move |event| names_a_task.set(event_target_value(&event) == "bead")>{menu("What is true", "truth", choices, "")}</div>
        <div hidden=move || !names_a_task.get()>
            <Field label="Task id"><input name="bead" autocomplete="off" autocapitalize="none" value=bead /></Field>
        </div>
        <p class="muted">{note}</p>
    }
    .into_any()
}

pub fn reassociate(worker: WorkerId, value: Values<'_>) -> Result<Action, Refusal> {
    let to = match (value("truth").as_str(), given(value, "bead")) {
        ("bead", None) => refuse!("Name the task"),
        ("bead", bead) => Reassociation::Bead(bead.map(Into::into)),
        ("none", _) => Reassociation::Bead(None),
        (other, _) => {
            other.strip_prefix("in:").map_or(Reassociation::Automatic, |id| Reassociation::Conversation(id.into()))
        }
    };
    Ok(Action::Reassociate { worker, to })
}
