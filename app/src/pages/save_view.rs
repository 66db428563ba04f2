//! The button that keeps a filtered list as a view.

use forge_model::access::Who;
use forge_model::own_views::Listing;

use crate::actions::{Button, Form, use_actions};
use crate::prelude::*;
use crate::urls;

/// Where one is in a list is no filter of it.
const PLACES: [&str; 2] = ["offset", "upto"];

pub fn save_view(
    listing: Listing,
    filters: impl Fn() -> Vec<(&'static str, String)> + Send + Sync + 'static,
) -> AnyView {
    if matches!(expect_context(), Who::Guest(share) if share.workspaces.is_some()) {
        return ().into_any();
    }
    let actions = use_actions();
    let ask = move || {
        let query = urls::query(filters().into_iter().filter(|(name, _)| !PLACES.contains(name)));
        actions.ask(Form::SaveView(listing, query));
    };
    view! { <div class="quiet-buttons save-view"><Button label="Save as view" is_harmless=true on_press=ask /></div> }
        .into_any()
}
