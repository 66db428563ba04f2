//! Answers the page of one of the people's own views.

use forge_model::ids::ViewName;
use forge_model::own_views::{DrawnWidget, ViewOutline, WidgetPlace};
use forge_settings::views::{Data, Widget};

use super::drawing::draw;
use super::evaluating::evaluate;
use crate::commands::Patience;
use crate::session::Session;

pub fn view_outline(session: &Session, name: &ViewName) -> Option<ViewOutline> {
    let view = session.snapshot().view(name).ok()?;
    let place = |(index, widget): (usize, &Widget)| {
        let definition = widget.definition.as_ref().ok();
        let listing = match definition.map(|definition| &definition.data) {
            Some(Data::Listing { listing, .. }) => Some(*listing),
            Some(Data::Command(_)) | None => None,
        };
        WidgetPlace { index, listing, show: definition.map(|definition| definition.show).unwrap_or_default() }
    };
    Some(ViewOutline {
        file: session.environment().views_folder().join(&view.file).display().to_string(),
        problems: view.mistakes.iter().map(|mistake| view.explain(mistake)).collect(),
        widgets: view.widgets.iter().enumerate().map(place).collect(),
        title: view.title,
    })
}

pub async fn widget(session: &Session, name: &ViewName, index: usize) -> Option<DrawnWidget> {
    let view = session.snapshot().view(name).ok()?;
    let widget = view.widgets.get(index)?;
    Some(draw(widget, evaluate(session, &view, widget, Patience::TakesTheLatest).await))
}
