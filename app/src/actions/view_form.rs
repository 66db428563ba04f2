//! The form that keeps a list as a view.

use forge_model::action::Action;
use forge_model::own_views::{Listing, NewView, Show};
use forge_model::spend::{FACETS, GroupBy};

use super::inputs::{Values, given, menu};
use crate::prelude::*;
use crate::ui::{Choice, Field};

pub(super) fn fields(listing: Listing) -> AnyView {
    let is_of_costs = listing == Listing::Costs;
    let shows = [(Show::Table, "A table"), (Show::Number, "A number"), (Show::Bars, "A chart")];
    let shows = shows.map(|(show, label)| Choice::new(show, label));
    let keys = FACETS.into_iter().chain([GroupBy::Day]).map(|by| Choice::new(by, by)).collect();
    view! {
        <Field label="Title"><input name="title" required maxlength="60" autocomplete="off" /></Field>
        <div class="field-row">
            {menu("Show as", "show", shows.into(), if is_of_costs { "bars" } else { "table" })}
            {is_of_costs.then(|| menu("By", "by", keys, "model"))}
        </div>
        <p class="muted">"It keeps these filters, stays live, and is in the navigation."</p>
    }
    .into_any()
}

pub(super) fn action(listing: Listing, query: &str, value: Values<'_>) -> Action {
    let by = given(value, "by").map(|by| format!("by={by}&")).unwrap_or_default();
    let query = format!("{by}{query}").trim_end_matches('&').into();
    Action::SaveView(NewView { title: value("title"), listing, query, show: value("show").parse().unwrap_or_default() })
}
