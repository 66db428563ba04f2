//! The command palette: pages, tasks, workers and actions by a few letters.

use forge_model::access::Right;
use forge_model::views::{Hit, Target};
use leptos::html::Input;
use leptos::task::spawn_local;
use web_sys::KeyboardEvent;

use super::overlay::{Overlay, Overlays};
use super::theme::{THEMES, Theme};
use crate::actions::{Form, use_actions};
use crate::calls;
use crate::live::may;
use crate::pages::ConversationsPlace;
use crate::prelude::*;
use crate::ui::OwnViews;
use crate::urls::{self, TasksPlace, WorkersPlace, use_go};

/// Those that need no server.
fn own_hits() -> Vec<Hit> {
    let hit = |label: &str, hint: &str, target| Hit { label: label.into(), hint: hint.into(), target };
    let pages = super::pages().map(|(_, title, path)| hit(title, "Page", Target::Page(path.into())));
    let themes = THEMES.iter().map(|name| hit(&format!("Theme: {name}"), "Setting", Target::Theme((*name).into())));
    let share = may(Right::Share).then(|| hit("Share", "Action", Target::Share));
    let plan = may(Right::Act).then(|| hit("Plan a goal", "Action", Target::Page("/plan".into())));
    let OwnViews(views) = expect_context();
    let views =
        views.get_untracked().into_iter().map(|view| hit(&view.title, "View", Target::Page(urls::view(&view.name))));
    pages.chain(views).chain(plan).chain(share).chain([hit("Keys", "Help", Target::Help)]).chain(themes).collect()
}

pub fn palette() -> AnyView {
    let Overlays(open) = expect_context();
    let theme = expect_context::<Theme>();
    let actions = use_actions();
    let go = use_go();
    let own = own_hits();
    let sees_screens = may(Right::SeeScreens);
    let field = NodeRef::<Input>::new();
    let typed = RwSignal::new(String::new());
    let chosen = RwSignal::new(0);
    // With the words that they were found for.
    let found = RwSignal::new(None::<(String, Vec<Hit>)>);
    let is_entered = RwSignal::new(false);
    Effect::new(move || {
        let words = typed.get();
        chosen.set(0);
        spawn_local(async move {
            let hits = calls::search(words.clone()).await.unwrap_or_default();
            if typed.try_get_untracked().as_ref() == Some(&words) {
                found.set(Some((words, hits)));
            }
        });
    });
    let hits = Memo::new(move |_| {
        let words = typed.get();
        let from_the_server = found.get().map(|(_, hits)| hits).unwrap_or_default();
        let is_offered = |hit: &&Hit| hit.fits(&words) && (!words.is_empty() || matches!(hit.target, Target::Page(_)));
        let search = (sees_screens && !words.trim().is_empty()).then(|| Hit {
            label: format!("Search conversations for “{}”", words.trim()),
            hint: "Search".into(),
            target: Target::Page(ConversationsPlace::searching(words.trim()).url()),
        });
        own.iter().filter(is_offered).cloned().chain(from_the_server).chain(search).collect::<Vec<_>>()
    });
    let take = move |target| {
        open.set(None);
        match target {
            Target::Page(path) => go.run((path, false)),
            Target::Task(key) => go.run((TasksPlace::default().opening(Some(key)).url(), false)),
            Target::Worker(id) => go.run((WorkersPlace::of(id).url(), false)),
            Target::Act(action) => actions.submit(*action),
            Target::NewTask(workspaces) => actions.ask(Form::Create { workspaces, parent: None }),
            Target::Spawn => actions.ask(Form::Spawn(None)),
            Target::Share => open.set(Some(Overlay::Share)),
            Target::Help => open.set(Some(Overlay::Help)),
            Target::Theme(name) => theme.choose(&name),
        }
    };
    // Enter waits for what has been typed to be looked up, so that it never takes a line from before.
    Effect::new(move || {
        if is_entered.get() && found.read().as_ref().is_some_and(|(words, _)| *words == *typed.read_untracked()) {
            is_entered.set(false);
            if let Some(hit) = hits.get_untracked().into_iter().nth(chosen.get_untracked()) {
                take(hit.target);
            }
        }
    });
    let by_key = move |event: KeyboardEvent| {
        let count = hits.read().len().max(1);
        match event.key().as_str() {
            "ArrowDown" => chosen.set((chosen.get() + 1) % count),
            "ArrowUp" => chosen.set((chosen.get() + count - 1) % count),
            "Enter" => is_entered.set(true),
            _ => return,
        }
        event.prevent_default();
        document()
            .get_element_by_id(&format!("hit-{}", chosen.get()))
            .inspect(|line| line.scroll_into_view_with_bool(false));
    };
    let line = move |(index, Hit { label, hint, target }): (usize, Hit)| {
        view! {
            <li id=format!("hit-{index}") role="option" aria-selected=move || (chosen.get() == index).to_string() on:click=move |_| take(target.clone())>
                <span>{label}</span> <span class="muted">{hint}</span>
            </li>
        }
    };
    field.on_load(|field| {
        let _ = field.focus();
        request_animation_frame(move || drop(field.focus()));
    });
    view! {
        <div class="palette">
            <input role="combobox" aria-label="Go to or do anything" placeholder="A task, a worker, a page or an action" autofocus autocomplete="off" autocapitalize="none"
                aria-expanded="true" aria-controls="hits" aria-activedescendant=move || (!hits.read().is_empty()).then(|| format!("hit-{}", chosen.get()))
                node_ref=field bind:value=typed on:keydown=by_key />
            <ul id="hits" role="listbox" aria-label="Found" tabindex="-1">{move || hits.get().into_iter().enumerate().map(line).collect_view()}</ul>
            <p class="muted" hidden=move || !hits.read().is_empty()>"Nothing matches."</p>
        </div>
    }
    .into_any()
}
