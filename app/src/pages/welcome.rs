//! What a first run with no project says. The panels below it name where FORGE looked.

use forge_model::access::Right;
use forge_model::health::Freshness;
use forge_model::views::Overview;

use super::found_projects::found_projects;
use crate::live::may;
use crate::prelude::*;

#[component]
pub fn Welcome(overview: Signal<Overview>) -> impl IntoView {
    let has_no_project = move || {
        let Overview { workers, ready, .. } = &*overview.read();
        workers.freshness != Freshness::Loading && ready.searched.is_some() && ready.workspaces.is_empty()
    };
    let has_no_agent = move || overview.read().workers.workers.is_empty();
    let is_the_owner = may(Right::Share);
    // The offer outlasts the first project that is added, until the person leaves the page.
    let was_offered = Memo::new(move |was| was == Some(&true) || has_no_project());
    let offer = move || {
        view! {
            {found_projects()}
            <div><a class="button" href="/settings">"Add a project by its folder"</a></div>
        }
    };
    let step = |title: &'static str, words: &'static str, command: &'static str| {
        view! { <li><strong>{title}</strong> <p class="muted">{words}</p> <code>{command}</code></li> }
    };
    view! {
        <Show when=move || has_no_project() && (is_the_owner || has_no_agent())>
            <section class="welcome" class:has-agents=move || !has_no_agent() aria-label="Getting started">
                <h2>"FORGE is running, and has found no tasks " {move || has_no_agent().then_some("and no agents ")} "yet"</h2>
                {is_the_owner.then(offer)}
                <ol hidden=move || !has_no_agent()>
                    {step("Show it your work", "Name the folder that holds your projects, or start cards below.", "forge ~/code")}
                    {step("Start an agent in tmux", "It appears here at once. There is no wrapper.", "tmux new -s alpha claude")}
                    {step("Or look around first", "The demo is a scripted fleet, and touches nothing of yours.", "forge demo")}
                </ol>
                <p class="muted">"If you expected more, " <code>"forge doctor"</code> " says what is wrong and how to fix it."</p>
            </section>
        </Show>
        <Show when=move || is_the_owner && was_offered.get() && !has_no_project()><div class="still-found">{found_projects()}</div></Show>
    }
}
