//! The sidebar. On a phone it is a bar of four pages, and the rest opens above it.

use forge_model::access::{Right, Who};
use forge_model::own_views::ViewLink;
use leptos::html::Div;
use leptos_router::hooks::use_location;

use super::overlay::{Overlay, Overlays};
use super::theme::ThemeMenu;
use crate::live::may;
use crate::prelude::*;
use crate::ui::{Needs, OwnViews, shortcut};
use crate::urls;

const IN_THE_BAR: usize = 4;

#[component]
pub fn Navigation() -> impl IntoView {
    let Overlays(overlay) = expect_context();
    let Needs(needs) = expect_context();
    let current = use_location().pathname;
    let more = NodeRef::<Div>::new();
    // It fails if the menu is not open, as at the desk.
    let close = move || more.get().map_or((), |more| drop(more.hide_popover()));
    let link = move |(key, title, path): (char, &'static str, &'static str)| {
        let count = move || (path == "/" && needs.get() > 0).then(|| needs.get());
        view! {
            <a href=path data-icon=title.to_ascii_lowercase() data-count=count aria-label=title aria-keyshortcuts=shortcut(key)
                aria-current=move || (current.get() == path).then_some("page") on:click=move |_| close()>{title}</a>
        }
    };
    let OwnViews(views) = expect_context();
    let own_link = move |ViewLink { name, title }| {
        let path = urls::view(&name);
        view! {
            <a href=path.clone() data-icon="view" aria-current=move || (current.get() == path).then_some("page") on:click=move |_| close()><span>{title}</span></a>
        }
    };
    let open = move |wanted| {
        close();
        overlay.set(Some(wanted));
    };
    let guest = match expect_context() {
        Who::Guest(share) => {
            let limit = share.workspaces_in_words().map(|names| format!(" of {names}")).unwrap_or_default();
            Some(view! { <p class="guest">{format!("{}, {}{limit}", share.name, share.role)}</p> })
        }
        Who::Owner | Who::Onlooker => None,
    };
    view! {
        <nav class="navigation" aria-label="Pages">
            {super::pages().take(IN_THE_BAR).map(link).collect_view()}
            <button class="show-more" data-harmless data-icon="more" popovertarget="more">"More"</button>
            <div id="more" popover="auto" node_ref=more>
                {super::pages().skip(IN_THE_BAR).map(link).collect_view()}
                <div class="own-views"><For each=move || views.get() key=Clone::clone children=own_link /></div>
                <div class="tools">
                    <button data-icon="search" data-harmless on:click=move |_| open(Overlay::Palette)>"Find"</button>
                    {may(Right::Share).then(|| view! { <button data-icon="share" data-harmless on:click=move |_| open(Overlay::Share)>"Share"</button> })}
                    <ThemeMenu />
                    <form method="post" action="/sign-out"><button data-icon="leave">"Sign out"</button></form>
                    {guest}
                </div>
            </div>
        </nav>
    }
}
