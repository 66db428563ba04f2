//! What a first run with nothing set up says. The panels below it name where FORGE looked.

use forge_model::health::Freshness;
use forge_model::views::Overview;

use crate::prelude::*;

#[component]
pub fn Welcome(overview: Signal<Overview>) -> impl IntoView {
    let has_found_nothing = move || {
        let Overview { workers, ready, .. } = &*overview.read();
        workers.workers.is_empty()
            && workers.freshness != Freshness::Loading
            && ready.searched.is_some()
            && ready.workspaces.is_empty()
    };
    let step = |title: &'static str, words: &'static str, command: &'static str| {
        view! { <li><strong>{title}</strong> <p class="muted">{words}</p> <code>{command}</code></li> }
    };
    view! {
        <Show when=has_found_nothing>
            <section class="welcome" aria-label="Getting started">
                <h2>"FORGE is running, and has found no tasks and no agents yet"</h2>
                <ol>
                    {step("Show it your work", "Name the folder that holds your projects, or start cards below.", "forge ~/code")}
                    {step("Start an agent in tmux", "It appears here at once. There is no wrapper.", "tmux new -s alpha claude")}
                    {step("Or look around first", "The demo is a scripted fleet, and touches nothing of yours.", "forge demo")}
                </ol>
                <p class="muted">"If you expected more, " <code>"forge doctor"</code> " says what is wrong and how to fix it."</p>
            </section>
        </Show>
    }
}
