//! What is said in place of tasks, or about them.

use forge_model::access::Right;
use forge_model::action::Action;
use forge_model::health::Freshness;
use forge_model::task::{StateFilter, TaskQuery, TaskState};
use forge_model::views::{Folder, TasksView};
use forge_model::workspace::Workspace;

use crate::actions::{Button, Form, use_actions};
use crate::live::may;
use crate::pages::places;
use crate::prelude::*;
use crate::ui::{Empty, state_title};
use crate::urls::TasksPlace;

#[component]
pub fn Nothing(view: Signal<TasksView>, place: Signal<TasksPlace>) -> impl IntoView {
    move || nothing(&view.read(), place.get())
}

fn start_cards(folders: Vec<Folder>) -> impl IntoView {
    let actions = use_actions();
    let is_only = folders.len() == 1;
    let button = move |Folder { path, shown }| {
        let label = if is_only { "Start cards here".into() } else { format!("Start cards in {shown}") };
        view! { <Button label on_press=move || actions.submit(Action::InitCards { folder: path.clone(), prefix: None }) /> }
    };
    folders.into_iter().map(button).collect_view()
}

fn first_task(workspaces: &[Workspace]) -> AnyView {
    let actions = use_actions();
    let folders = workspaces.iter().map(|known| known.path.clone()).collect();
    let writable: Vec<Workspace> = workspaces.iter().filter(|known| known.writer.can_write()).cloned().collect();
    let next_step = (may(Right::Act) && !writable.is_empty()).then(|| {
        let form = Form::Create { workspaces: writable, parent: None };
        view! {
            <p>"Give a task a title and a description, and it is ready for a worker. In a terminal, use " <code>"forge task create"</code> "."</p>
            <div class="buttons"><Button label="Create the first task" is_harmless=true on_press=move || actions.ask(form.clone()) /> <a class="button" href="/plan">"Plan a goal with an agent"</a></div>
        }
    });
    view! { <Empty title="No tasks yet"><p>"FORGE is watching " {places(folders)} "."</p> {next_step}</Empty> }
        .into_any()
}

fn nothing(view: &TasksView, place: TasksPlace) -> AnyView {
    let state = place.query.state;
    let unfiltered = TaskQuery { state, sort: place.query.sort, ..TaskQuery::default() };
    let is_loading = view.workspaces.iter().any(|known| known.freshness == Freshness::Loading);
    match view.searched.clone().filter(|_| !is_loading) {
        None => view! { <Empty title="Reading tasks…" /> }.into_any(),
        Some(folders) if view.workspaces.is_empty() => {
            let searched = folders.iter().map(|folder| folder.shown.clone()).collect();
            view! {
            <Empty title="No workspace found">
                <p>"FORGE looked for " <code>".beads"</code> " and " <code>".ringmaster"</code> " in " {places(searched)} " and one level below."</p>
                <p>"Start it with your project's folder, " <code>"forge ~/code/shop"</code> ", or start cards, a queue that needs no tracker."</p>
                <div class="buttons">{start_cards(folders)}</div>
                <p>"For beads instead, run " <code>"bd init"</code> " in your project. It appears here by itself."</p>
            </Empty>
        }
        .into_any()
        }
        Some(_) if place.query != unfiltered => {
            let cleared = TasksPlace { query: unfiltered, ..place }.url();
            view! { <Empty title="No task matches"><p><a href=cleared>"Clear the filters"</a></p></Empty> }.into_any()
        }
        // The notes above say which stores cannot be read.
        Some(_) if view.list.counts.is_none() => ().into_any(),
        Some(_) if view.list.counts.is_some_and(|counts| counts.of(StateFilter::All) == 0) => {
            first_task(&view.workspaces)
        }
        Some(_) => {
            let title = match state {
                StateFilter::Only(TaskState::Other) | StateFilter::All => "No tasks".into(),
                StateFilter::Only(TaskState::Ready) if view.total > 0 => "Only epics are ready".into(),
                StateFilter::Only(state) => format!("Nothing is {}", state_title(state).to_lowercase()),
                StateFilter::Unfinished => "Nothing is open".into(),
            };
            let folders = view.workspaces.iter().map(|known| known.path.clone()).collect();
            view! { <Empty title><p>"FORGE is watching " {places(folders)} "."</p></Empty> }.into_any()
        }
    }
}
